"""Refuses a bundle that has not been checked as it now stands, and names any gaps."""

from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import requirements
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.results import VLENS
from rvvtune.tuning.records.targets import GENERIC, Target
from rvvtune.tuning.records.winners import WinnerSet


def require_checked(project: Project, bundle: Bundle) -> None:
    renderer, require = project.renderer, project.config.require
    unchecked: list[str] = []
    unmeasured: list[str] = []
    gaps: list[str] = []
    untuned: list[str] = []
    borrowed: dict[tuple[str, str], list[str]] = {}
    for spec, by_target in bundle.serving.items():
        if not project.library.has_passed(renderer.common_hash(spec)):
            unchecked.append(f"rvvk_{spec.name}")
        for target, chosen in by_target.items():
            place = f"{spec.name} on {target.name}"
            _warn_of_unused(project, spec, target, chosen)
            if chosen is None:
                untuned.append(spec.name)
                continue
            is_own = chosen.origin in (target.name, GENERIC)
            if not is_own:
                borrowed.setdefault((target.name, chosen.origin), []).append(spec.name)
            unmeasured += (
                f"{place} ({x.name})"
                for x in chosen.outcomes
                if not (is_own and x.timing.is_measured)
            )
            for name, variant in chosen.variants.items():
                winner = chosen.result.winners[name]
                if winner.source != renderer.source_hash(spec, variant):
                    unchecked.append(f"rvvk_{spec.name}")
                only = {x.vlen for x in requirements(spec, variant) if x.vlen}
                if missing := sorted((only or set(VLENS)) - set(winner.vlens)):
                    gaps.append(f"{place} at VLEN {'/'.join(map(str, missing))}")
    only_portable = f"only portable C for {_some(untuned)}; run `rvvtune tune`"
    if untuned and require:
        raise UserError(only_portable)
    if unchecked:
        raise not_checked(unchecked)
    if unmeasured and require == "measured":
        raise UserError(f"not measured on a board: {_some(unmeasured)}; run `rvvtune tune` on one")
    if gaps:
        project.warn(f"not yet checked: {_some(gaps)}; `rvvtune verify` with qemu closes the gap")
    for (name, origin), kernels in borrowed.items():
        project.warn(
            f"{name} uses {origin}'s winners of {_some(kernels)}; "
            f"`rvvtune tune --target {name}` finds its own"
        )
    if untuned:
        project.warn(only_portable)


def not_checked(names: list[str]) -> UserError:
    return UserError(
        f"the C of {_some(names)} has not been checked as it now stands; "
        "run `rvvtune verify --refresh`, which needs no board, then `rvvtune emit`"
    )


def _warn_of_unused(project: Project, spec: Spec, target: Target, chosen: WinnerSet | None) -> None:
    result = project.library.result(target.name, spec.name)
    if result and (chosen is None or chosen.origin != target.name):
        project.warn(
            f"{spec.name} no longer has the parameters that won on {target.name}, and falls back "
            f"to {chosen.origin if chosen else 'the portable C'} until it is tuned again"
        )
    elif chosen and chosen.origin == target.name and spec.choose_by and (unused := _unused(chosen)):
        project.warn(
            f"{spec.name} on {target.name} cannot use the winners of {_some(unused)} beside its "
            "others; tune those workloads again"
        )


def _unused(chosen: WinnerSet) -> list[str]:
    return [x.name for x in chosen.result.workloads if x not in chosen.outcomes]


def _some(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - 6} more" if len(distinct) > 6 else ""
    return ", ".join(distinct[:6]) + more
