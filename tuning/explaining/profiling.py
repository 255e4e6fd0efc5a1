"""Checks one variant, and finds where its cycles go on one core."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.generator.variants import Variant, conform, requirements
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.explaining.cases import Case, winner_for
from rvvtune.tuning.explaining.what_ifs import Loss, losses, what_ifs
from rvvtune.tuning.records.winners import own_winners
from rvvtune.tuning.timing.costs import Cost
from rvvtune.tuning.timing.cycle_model import CycleModel
from rvvtune.tuning.timing.estimate import ModelledCore
from rvvtune.tuning.toolchain.subjects import Subject

_MOST_RIVALS = 4


@dataclass(frozen=True)
class Profile:
    subject: Subject
    program: Path
    target: str  # whose core it is of
    core: str
    cost: Cost
    losses: Mapping[str, Loss]  # by cause
    extremes: Sequence[float]  # cycles, with the fastest and the slowest memory seen
    # For a target that serves others: on each, the cycles over those of the best variant known.
    over_best: Mapping[str, float]


class Profiler:
    def __init__(self, backends: Backends, case: Case, tick: Callable[[str], None]) -> None:
        self._backends, self._case = backends, case
        self._cores = backends.models.estimator(case.target).cores
        if obstacle := backends.obstacle(requirements(case.spec, case.variant), case.target):
            raise UserError(obstacle)
        self._checker = backends.checker(case.spec, case.target, tick)
        self._subject = self._checker.sources.variant(case.variant)

    def run(self) -> Profile:
        harness, subject = self._checker.harness, self._subject
        for core in self._cores:
            [verdict] = self._checker.check([subject], runner=core.tracer.qemu)
            if verdict.cause:
                raise UserError(f"{self._title} fails its check, so has no speed: {verdict.cause}")
        over_best = self._over_best() if self._cores[1:] else {}
        core = max(self._cores, key=lambda x: over_best.get(x.target, 0))
        assert isinstance(core.model, CycleModel)
        models = what_ifs(core.model)
        harness.tick("estimating")
        answers = core.tracer.profiles(
            harness, subject, self._case.workload, [*models, *core.extremes]
        )
        costs = [self._priced(answer) for answer in answers]
        return Profile(
            subject,
            harness.program([subject]).path,
            core.target,
            core.model.name,
            costs[0],
            losses(costs[: len(models)]),
            [cost.cycles for cost in costs[len(models) :]],
            over_best,
        )

    @property
    def _title(self) -> str:
        return f"{self._case.spec.name} {self._case.variant.name}"

    def _priced(self, answer: Cost | str) -> Cost:
        if isinstance(answer, str):
            raise UserError(
                f"{self._title} has no estimate on {self._case.workload.name}: {answer}"
            )
        return answer

    def _over_best(self) -> dict[str, float]:
        ratios = {}
        for core in self._cores:
            if rivals := self._rivals(core):
                subjects = list(dict.fromkeys([self._subject, *rivals]))
                found = core.tracer.costs(
                    self._checker.harness, subjects, self._case.workload, [core.model]
                )
                cycles = self._priced(found[self._subject][0]).cycles
                best = min(cost.cycles for [cost] in found.values() if isinstance(cost, Cost))
                ratios[core.target] = max(cycles, 1) / max(best, 1)
        return ratios

    def _rivals(self, core: ModelledCore) -> list[Subject]:
        """The core's own winner, or else the best of the variants that were tried for them all."""
        case, project = self._case, self._backends.project
        winner_set = own_winners(
            case.spec, core.target, project.library.result(core.target, case.spec.name)
        )
        own = winner_set and winner_for(case.spec, case.target, winner_set, case.workload)
        variants = [own] if own else self._best_tried()
        able = (
            x
            for x in variants
            if not self._backends.obstacle(requirements(case.spec, x), case.target)
        )
        subjects = self._checker.sources.variants(able)
        verdicts = self._checker.check(subjects, runner=core.tracer.qemu)
        return [x for x, verdict in zip(subjects, verdicts, strict=True) if not verdict.cause]

    def _best_tried(self) -> list[Variant]:
        case = self._case
        result = self._backends.project.library.result(case.target.name, case.spec.name)
        if result is None:
            return []
        first = result.workloads[0].name
        times = {name: x.times[first] for name, x in result.variants.items() if first in x.times}
        present = (
            conform(case.spec, Variant.parse(x)) for x in sorted(times, key=times.__getitem__)
        )
        return [variant for variant in present if variant][:_MOST_RIVALS]
