"""What the options ask to be tuned on a target: kernels, their variants and their workloads."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.extensions import Extensions
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, enumerate_variants, requirements
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.problems.workloads import (
    Workload,
    assign_workloads,
    expand_names,
    own_workloads,
)
from rvvtune.tuning.records.results import KernelResult
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.search.kernel import ModelShapes

EVERYTHING = "all"


@dataclass(frozen=True)
class Task:
    spec: Spec
    wanted: Sequence[Variant]  # those that can be tried, and meet --where
    pruned: int
    workloads: Sequence[Workload]
    known: KernelResult | None  # less what is to be forgotten
    forgotten: tuple[str, ...]
    baseline: str
    can_try: Callable[[Extensions], bool]
    model_shapes: ModelShapes | None = None
    is_spread: bool = False  # whether the workloads stand for all shapes, and not for themselves


def plan_tasks(
    backends: Backends, specs: Sequence[Spec], target: Target, shares: Mapping[str, list[Workload]]
) -> list[Task]:
    config, library = backends.config, backends.project.library
    conditions = _conditions(config.where, specs)
    unwanted = _to_forget(
        config.forget, specs, [library.result(target.name, x.name) for x in specs]
    )

    def can_try(required: Extensions) -> bool:
        return not backends.obstacle(required, target)

    tasks, obstacles = [], []
    for spec in specs:
        variants, pruned = enumerate_variants(spec, target.machine)
        wanted = [x for x in variants if _meets(x, conditions)]
        if not wanted:
            cause = f"--where {' '.join(config.where)}" if conditions else "its constraints"
            raise UserError(f"no variant of {spec.name} meets {cause} and fits in the registers")
        able = {x: can_try(x) for x in {requirements(spec, y) for y in wanted}}
        if not any(able[requirements(spec, x)] for x in wanted):
            obstacles.append(backends.obstacle(requirements(spec, wanted[0]), target))
            continue
        known, forgotten = _forget(library.result(target.name, spec.name), unwanted)
        given = {workload.problem: workload for workload in shares.get(spec.name, [])}
        workloads = [*given.values()] or _default_workloads(spec, known, unwanted)
        wanted = [x for x in wanted if able[requirements(spec, x)]]
        baseline = config.baseline.rpartition(":")[2]
        task = Task(spec, wanted, pruned, workloads, known, forgotten, baseline, can_try)
        tasks.append(replace(task, is_spread=bool(spec.tile) and not given))
    backends.report_skipped(obstacles, len(specs))
    return tasks


def _default_workloads(
    spec: Spec, known: KernelResult | None, unwanted: set[str]
) -> list[Workload]:
    """The spec's own, less those that the user has had forgotten."""
    left_out = set() if EVERYTHING in unwanted else {*unwanted, *(known.forgotten if known else ())}
    own = own_workloads(spec, spec.workloads)
    return [x for x in own if left_out.isdisjoint({x.name, x.problem})] or own[: not known]


def _to_forget(
    texts: Sequence[str], specs: Sequence[Spec], results: Sequence[KernelResult | None]
) -> set[str]:
    """Each workload by every name that it may be stored under."""
    if EVERYTHING in map(str.lower, texts):
        return {EVERYTHING}
    stored = {name for x in results if x for y in x.workloads for name in y.names}
    already = {name for x in results if x for name in x.forgotten}
    unwanted = set()
    for text in expand_names(texts):
        shares = assign_workloads(specs, [text])[0].values()
        names = {text, *(workload.problem for share in shares for workload in share)}
        if names.isdisjoint(stored | already):
            raise unknown("stored workload", text, stored)
        unwanted |= names
    return unwanted


def _forget(
    known: KernelResult | None, unwanted: set[str]
) -> tuple[KernelResult | None, tuple[str, ...]]:
    if known is None:
        return None, ()
    kept = tuple(
        x for x in known.workloads if EVERYTHING not in unwanted and not x.names & unwanted
    )
    gone = {name for x in known.workloads if x not in kept for name in x.names}
    forgotten = tuple(sorted({*known.forgotten, *gone}))
    winners = {name: known.winners[name] for outcome in kept for name in outcome.winners}
    rest = replace(known, workloads=kept, winners=winners, forgotten=forgotten)
    return (rest if kept else None), forgotten


def _conditions(where: Sequence[str], specs: Sequence[Spec]) -> dict[str, list[str]]:
    """`lmul=4,unroll=2`, or `lmul=2,4`. The answer is in lower case."""
    axes: dict[str, set[str]] = {}
    for axis, values in (x for spec in specs for x in spec.axes.items()):
        axes.setdefault(axis.lower(), set()).update(str(x).lower() for x in values)
    wanted: dict[str, list[str]] = {}
    for text in where:
        if not re.fullmatch(r"\w+=\w+(,(\w+=)?\w+)*", "".join(text.split())):
            raise UserError(f"--where {text!r} must read AXIS=VALUE, such as lmul=4")
        axis = ""
        for part in "".join(text.lower().split()).split(","):
            named, _, value = part.rpartition("=")
            axis = named or axis
            if axis not in axes:
                raise unknown("axis", axis, axes)
            if value not in axes[axis]:
                known = ", ".join(sorted(axes[axis]))
                raise UserError(f"{axis} has no value {value}; it has {known}")
            wanted.setdefault(axis, []).append(value)
    return wanted


def _meets(variant: Variant, conditions: Mapping[str, Sequence[str]]) -> bool:
    values = ((axis.lower(), str(value).lower()) for axis, value in variant.values)
    return all(value in conditions.get(axis, [value]) for axis, value in values)
