"""Refuses a bundle that has not been checked as it now stands, and names any gaps."""

from rvvtune.generator.errors import UserError
from rvvtune.tuning.bundle.contents import Bundle, gone_warning, pick
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.results import VLENS


def audit(project: Project, bundle: Bundle) -> None:
    stale: list[str] = []
    estimated: list[str] = []
    gaps: list[str] = []
    untuned: list[str] = []
    for spec, target in ((spec, target) for spec in bundle.specs for target in bundle.targets):
        place = f"{spec.name} on {target.name}"
        chosen = pick(spec, target.name, project.results)
        was_tuned = spec.name in project.results[target.name].kernels
        if was_tuned and (chosen is None or chosen.origin != target.name):
            project.warn(gone_warning(spec, target))
        if chosen is None or not chosen.result.is_measured:
            estimated.append(place)
        if chosen is None:
            untuned.append(spec.name)
            continue
        for name, variant in chosen.variants.items():
            winner = chosen.result.winners[name]
            if winner.source != project.renderer.source_hash(spec, variant):
                stale.append(f"rvvk_{spec.name}.c")
            if missing := sorted(set(VLENS) - set(winner.vlens)):
                gaps.append(f"{place} at VLEN {'/'.join(map(str, missing))}")
    if stale:
        raise UserError(
            f"the templates of {_some(stale)} have changed since their winners were checked; "
            "run `rvvtune verify --refresh`, which needs no board, then `rvvtune emit`"
        )
    if untuned and project.config.require:
        raise UserError(f"only portable C for {_some(untuned)}; run `rvvtune tune`")
    if estimated and project.config.require == "measured":
        raise UserError(f"not measured on a board: {_some(estimated)}; run `rvvtune tune` on one")
    if gaps:
        project.warn(f"not yet checked: {_some(gaps)}; `rvvtune verify` with qemu closes the gap")
    if untuned:
        project.warn(f"only portable C for {_some(untuned)}; run `rvvtune tune`")


def _some(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - 6} more" if len(distinct) > 6 else ""
    return ", ".join(distinct[:6]) + more
