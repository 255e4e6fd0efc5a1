"""Replaces winners by those of other targets and workloads, where that costs next to nothing.

Recorded times say which replacements may do, and a set cover says which are worth making. Only
those are built, and each must then prove itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, algorithm, requirements
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.checking.xnnpack import check_xnnpack
from rvvtune.tuning.console import Progress
from rvvtune.tuning.problems.shrinking import shrunk
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.records.results import Estimate, KernelResult, Outcome, Winner
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import present_winners
from rvvtune.tuning.search.covering import cover
from rvvtune.tuning.timing.ranking import MIN_GAIN_TO_REPLACE
from rvvtune.tuning.toolchain.subjects import Subject

MOST_LOSS = 1.03


@dataclass(frozen=True, eq=False)
class Use:
    """One winner of one target. All its workloads change together, so no target gains a winner."""

    target: Target
    result: KernelResult
    name: str  # as stored
    variant: Variant

    @property
    def outcomes(self) -> list[Outcome]:
        return [x for x in self.result.workloads if x.winner == self.name]


@dataclass(frozen=True)
class Replacement:
    record: Winner
    outcomes: Mapping[str, Outcome]  # by workload


@dataclass(frozen=True)
class Shared:
    kernel: str
    before: int  # distinct winners, whatever their cache blocks
    after: int
    losses: Sequence[float]  # new time over old, for each workload that has changed


def share(backends: Backends) -> list[Shared]:
    project, config = backends.project, backends.config
    specs = project.callees_first(project.catalog.select(config.kernel))
    targets = project.tuned_targets(config.target)
    shared = []
    try:
        with Progress(len(specs)) as progress:
            for spec in specs:
                progress.start(spec.name)
                shared.append(_share_kernel(backends, spec, targets))
    finally:
        project.library.save()
    return shared


def _share_kernel(backends: Backends, spec: Spec, targets: Sequence[Target]) -> Shared:
    library = backends.project.library
    uses = [
        Use(results.target, result, name, variant)
        for results in library.by_target.values()
        if (result := results.kernels.get(spec.name))
        for name, variant in present_winners(spec, result).items()
    ]
    codes = [*dict.fromkeys(_code(spec, use.variant) for use in uses)]
    options = {use: substitutes(spec, use, codes) if use.target in targets else [] for use in uses}

    @cache
    def prove(use: Use, code: Variant) -> Replacement | None:
        return _proven(backends, spec, use, use.variant.changed(code.params), uses)

    while True:
        plan = cover({use: [_code(spec, use.variant), *options[use]] for use in uses})
        changes = {use: code for use, code in plan.items() if code in options[use]}
        refused = next((use for use, code in changes.items() if not prove(use, code)), None)
        if refused is None:
            break
        options[refused].remove(plan[refused])
    made = {use: x for use, code in changes.items() if (x := prove(use, code))}
    for target in targets:
        if own := {use: x for use, x in made.items() if use.target == target}:
            library.add(target, spec.name, _with_replacements(own))
            check_xnnpack(backends, spec, target)
    losses = [
        x.outcomes[old.name].time / old.time for use, x in made.items() for old in use.outcomes
    ]
    return Shared(spec.name, len(codes), len({*plan.values()}), losses)


def _code(spec: Spec, variant: Variant) -> Variant:
    """Cache blocks are a row in a table, and add no function. So each target keeps its own."""
    return Variant(tuple(x for x in variant.values if x[0] not in spec.blocks))


def substitutes(spec: Spec, use: Use, codes: Sequence[Variant]) -> list[Variant]:
    """Those of `codes` that are good enough by the target's recorded times, fastest first."""
    result, outcomes = use.result, use.outcomes
    if use.name in result.tiles:  # It serves shapes for which no time is on record.
        return []
    # It also runs as a fallback, or on a workload that the bundle cannot tell from one of its own.
    sizes = [x.features for x in outcomes]
    others = [x for x in result.workloads if x.winner != use.name]
    if any(use.name in x.fallbacks or x.features in sizes for x in others):
        return []
    limits = {x.name: _limit(result, x) for x in outcomes}
    losses = {}
    for code in codes:
        variant = use.variant.changed(code.params)
        trial = result.variants.get(variant.name)
        if (
            trial
            and variant != use.variant
            and algorithm(spec, variant) == algorithm(spec, use.variant)
            and requirements(spec, variant) == requirements(spec, use.variant)
            and all(0 < trial.times.get(name, 0) <= limit for name, limit in limits.items())
        ):
            losses[code] = max(trial.times[x.name] / x.time for x in outcomes)
    return sorted(losses, key=losses.__getitem__)


def _limit(result: KernelResult, outcome: Outcome) -> float:
    """Counted from the fastest on record, so that sharing again and again loses no more."""
    times = (x.times[outcome.name] for x in result.variants.values() if outcome.name in x.times)
    return max(outcome.time, MOST_LOSS * min([outcome.time, *times]))


def _proven(
    backends: Backends, spec: Spec, use: Use, variant: Variant, uses: Sequence[Use]
) -> Replacement | None:
    """None unless its times hold for today's C, and it is as well checked as the winner."""
    if backends.obstacle(requirements(spec, variant), use.target):
        return None
    checker = backends.checker(spec, use.target)
    old, new = (checker.sources.variant(x) for x in (use.variant, variant))
    held, trial = use.result.winners[use.name], use.result.variants[variant.name]
    if held.source != old.source:
        raise UserError(f"{spec.name}: its template has changed; run `rvvtune verify --refresh`")
    outcomes = {}
    for outcome in use.outcomes:
        estimate = None
        if outcome.timing.is_estimated:
            if not (estimate := _if_no_slower(backends, checker, use.target, old, new, outcome)):
                return None
        elif outcome.timing.carried_from or trial.source != new.source:
            return None  # These times were taken of other C, and only a board can take them again.
        changed = replace(
            outcome, winner=variant.name, time=trial.times[outcome.name], estimate=estimate
        )
        outcomes[outcome.name] = changed if trial.source == new.source else changed.carried()
    records = (x.result.winners[x.name] for x in uses if x.variant == variant)
    known = next((x for x in records if x.source == new.source and _is_as_sound(x, held)), None)
    record = known or checker.check_winners([new])[0]
    if isinstance(record, str) or not _is_as_sound(record, held):
        return None
    return Replacement(record, outcomes)


def _if_no_slower(
    backends: Backends,
    checker: Checker,
    target: Target,
    old: Subject,
    new: Subject,
    outcome: Outcome,
) -> Estimate | None:
    """The new one's estimate. A tie may be an accident of one size, so a smaller is tried too."""
    spec, harness, estimator = checker.spec, checker.harness, backends.models.estimator(target)
    try:
        workload = parse_workload(spec, outcome.problem or outcome.name, is_limited=False)
    except UserError:  # The spec no longer takes it.
        return None
    smaller = shrunk(spec, workload, lambda x: 3 * x.work(spec) <= workload.work(spec))
    for problem, margin in ((workload, MOST_LOSS), (smaller, MIN_GAIN_TO_REPLACE)):
        if estimator.worst_loss(harness, old, new, problem) > margin:
            return None
    other = backends.other_compiler(checker, estimator)
    if other and other.is_slowed(new, outcome.time, workload):
        return None
    return estimator.describe(harness, new, workload)


def _is_as_sound(new: Winner, old: Winner) -> bool:
    """It has passed whatever the old one has, and spills only if that does."""
    return (
        {*new.vlens} >= {*old.vlens}
        and bool(new.all_inputs) >= bool(old.all_inputs)
        and (new.ime == "real") >= (old.ime == "real")
        and bool(new.spills) <= bool(old.spills)
    )


def _with_replacements(made: Mapping[Use, Replacement]) -> KernelResult:
    """All of one target."""
    result = next(iter(made)).result
    changed = {name: y for x in made.values() for name, y in x.outcomes.items()}
    records = {y.winner: x.record for x in made.values() for y in x.outcomes.values()}
    outcomes = tuple(changed.get(x.name, x) for x in result.workloads)
    return replace(result, workloads=outcomes, winners={**records, **result.winners})
