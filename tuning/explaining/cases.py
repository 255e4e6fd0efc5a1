"""Which one variant, workload and target the options of `explain` mean."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec, Value
from rvvtune.generator.variants import Variant, most_like
from rvvtune.tuning.axes import asked_axes
from rvvtune.tuning.bundle.choice import called
from rvvtune.tuning.problems.workloads import (
    Workload,
    assign_workloads,
    own_workloads,
    parse_workload,
)
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import DEFAULT_TARGET, Target
from rvvtune.tuning.records.winners import WinnerSet, find_winners


@dataclass(frozen=True)
class Case:
    spec: Spec
    target: Target
    workload: Workload
    variant: Variant
    winner: Variant | None  # what a bundle would run
    origin: str  # the target on which that has won
    forced: tuple[str, ...]  # axes that were left out, and yet cannot be as the winner's


def find_case(project: Project, variant_text: str, is_workload_named: bool) -> Case:
    spec = _one_kernel(project)
    target = _one_target(project, spec)
    winner_set = find_winners(spec, target, project.library)
    workload = _one_workload(project, spec, winner_set, is_workload_named)
    winner = winner_for(spec, target, winner_set, workload) if winner_set else None
    wanted = asked_axes(spec, variant_text)
    variant = winner if winner and not wanted else _nearest(spec, target, wanted, winner)
    others = (x for x in spec.axes if x not in wanted)
    forced = tuple(x for x in others if winner and variant.params[x] != winner.params[x])
    return Case(
        spec, target, workload, variant, winner, winner_set.origin if winner_set else "", forced
    )


def winner_for(
    spec: Spec, target: Target, winner_set: WinnerSet, workload: Workload
) -> Variant | None:
    """That of the stored workload, or else the one that the bundle chooses for these sizes."""
    for required, won in winner_set.by_requirements(spec).items():
        if all(extension.name in target.extensions for extension in required):
            for outcome, variant in won:
                if outcome.names & {workload.name, workload.problem}:
                    return variant
            return called(winner_set, won, workload.features(spec))
    return None


def _one_kernel(project: Project) -> Spec:
    patterns = project.config.kernel
    first, *others = project.catalog.select(patterns)
    if others or not patterns:
        example = first.name if patterns else "f32_exp"
        raise UserError(f"explain takes one kernel; name it, as in --kernel {example}")
    return first


def _one_target(project: Project, spec: Spec) -> Target:
    """Given none, the default, unless the kernel has been tuned only for others."""
    targets = list(dict.fromkeys(map(project.target, project.config.target)))
    if targets[1:]:
        raise UserError(f"explain takes one target; name it, as in --target {targets[0].name}")
    tuned = [name for name, results in project.results.items() if spec.name in results.kernels]
    default = tuned[0] if tuned and DEFAULT_TARGET not in tuned else DEFAULT_TARGET
    return targets[0] if targets else project.target(default)


def _one_workload(
    project: Project, spec: Spec, winner_set: WinnerSet | None, is_named: bool
) -> Workload:
    """Unless it is named: the first of rvvtune.toml, of the results, or of the spec."""
    shares, refusals = assign_workloads([spec], project.workload_texts())
    given = shares.get(spec.name, [])
    if is_named and refusals:
        raise UserError(refusals[0])
    if is_named and given[1:]:
        names = " or ".join(workload.name for workload in given[:4])
        raise UserError(f"explain takes one workload, and these are {len(given)}; give {names}")
    if given:
        return given[0]
    for outcome in winner_set.outcomes if winner_set else ():
        with suppress(UserError):  # The spec may no longer take it.
            return replace(parse_workload(spec, outcome.problem or outcome.name), name=outcome.name)
    return own_workloads(spec, spec.workloads)[0]


def _nearest(
    spec: Spec, target: Target, wanted: Mapping[str, Value], winner: Variant | None
) -> Variant:
    """Of the variants that have those values, the one most like the winner."""
    matching = most_like(spec, winner, wanted, target.machine)
    if not (winner or wanted) and matching[1:]:
        raise UserError(
            f"{spec.name} has no winner for {target.name}; run `rvvtune tune --kernel {spec.name}`,"
            f" or name a variant, as in --variant {matching[0].name}"
        )
    return matching[0]
