"""Ranks variants without a board, by what their traces cost on one core or on several."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.results import WIDE_RANGE, Estimate
from rvvtune.tuning.timing.costs import Cost, Pricer
from rvvtune.tuning.timing.ranking import MIN_GAIN_TO_ADD, Ranking
from rvvtune.tuning.timing.traces import Tracer
from rvvtune.tuning.toolchain.harness import Harness
from rvvtune.tuning.toolchain.subjects import Subject

_MOST_FINALISTS = 6
_REAL_DIFFERENCE = 1.25


@dataclass(frozen=True)
class ModelledCore:
    """One target's core."""

    target: str
    tracer: Tracer
    model: Pricer
    alternative: Pricer | None = None  # with the other plausible value of each uncertain figure
    extremes: Sequence[Pricer] = ()  # with the fastest and the slowest memory seen on such boards


@dataclass(frozen=True)
class Estimator:
    cores: Sequence[ModelledCore]
    method: str
    evidence: Literal["estimated"] = "estimated"
    clock: Literal["cycles"] = "cycles"
    board_seen: None = None

    def rank(
        self,
        harness: Harness,
        subjects: Sequence[Subject],
        workload: Workload,
        is_rough: bool = False,
    ) -> Ranking:
        """The best variant is the one whose worst loss is least, over cores or alternatives."""
        is_choice = len(self.cores) == 1 and any(subject.variant for subject in subjects)
        views, failures = self._views(harness, subjects, workload, with_alternatives=is_choice)
        names = [x.name for x in subjects if x.name not in failures]
        if not names:
            return Ranking({}, failures=failures)
        times = {x: mean_over_cores([view[x] for view in views[: len(self.cores)]]) for x in names}
        bests = [min(view[x] for x in names) for view in views]
        scale = mean_over_cores(bests[: len(self.cores)])
        worst_case_times = {
            x: scale * max(view[x] / best for view, best in zip(views, bests, strict=True))
            for x in names
        }
        close = MIN_GAIN_TO_ADD * min(worst_case_times.values())
        near = [
            x for x in subjects if x.variant and worst_case_times.get(x.name, math.inf) <= close
        ]
        near.sort(key=lambda x: worst_case_times[x.name])
        return Ranking(
            times,
            failures=failures,
            worst_case_times=worst_case_times,
            in_core_times={} if is_rough else self._in_core_times(harness, near, workload),
            best_by_model=tuple(min(names, key=view.__getitem__) for view in views),
        )

    def cycles(
        self, harness: Harness, subjects: Sequence[Subject], workload: Workload
    ) -> dict[str, float]:
        """Of those that can be priced."""
        views, failures = self._views(harness, subjects, workload)
        return {x: mean_over_cores([y[x] for y in views]) for x in views[0] if x not in failures}

    def worst_loss(self, harness: Harness, old: Subject, new: Subject, workload: Workload) -> float:
        """New time over old, on the core and by the answer to open questions that suit it least."""
        views, failures = self._views(harness, [old, new], workload, len(self.cores) == 1)
        if failures:
            return math.inf
        if cached := self._if_cached(harness, [old, new], workload):
            views.append({x.name: cycles for x, cycles in cached.items()})
        return max(view[new.name] / view[old.name] for view in views)

    def describe(self, harness: Harness, subject: Subject, workload: Workload) -> Estimate | None:
        found = [x.tracer.costs(harness, [subject], workload, [x.model]) for x in self.cores]
        costs = [cost for x in found for cost in x[subject] if isinstance(cost, Cost)]
        if len(costs) < len(self.cores):
            return None
        if len(costs) > 1:
            by_target = {x.target: round(y.cycles) for x, y in zip(self.cores, costs, strict=True)}
            return Estimate(
                round(mean_over_cores([x.cycles for x in costs])) or 1, by_target=by_target
            )
        [core], [cost] = self.cores, costs
        cycles = [cost.cycles]
        if core.extremes and cost.l2_bytes + cost.dram_bytes:
            others = core.tracer.costs(harness, [subject], workload, core.extremes)[subject]
            cycles += [x.cycles for x in others if isinstance(x, Cost)]
        is_wide = max(cycles) > WIDE_RANGE * min(cycles)
        return Estimate(
            round(cost.cycles),
            (round(min(cycles)), round(max(cycles))) if is_wide else (),
            round(cost.l2_bytes),
            round(cost.dram_bytes),
        )

    def _views(
        self,
        harness: Harness,
        subjects: Sequence[Subject],
        workload: Workload,
        with_alternatives: bool = False,
    ) -> tuple[list[dict[str, float]], dict[str, str]]:
        """The cycles by each pricer, and why some variants have none."""
        views = []
        failures: dict[str, str] = {}
        for core in self.cores:
            pricers = [
                core.model,
                *([core.alternative] if core.alternative and with_alternatives else []),
            ]
            costs = core.tracer.costs(harness, subjects, workload, pricers)
            for index in range(len(pricers)):
                own = {subject.name: each[index] for subject, each in costs.items()}
                views.append({k: max(v.cycles, 1) for k, v in own.items() if isinstance(v, Cost)})
                failures |= {k: v for k, v in own.items() if isinstance(v, str)}
        return views, failures

    def _in_core_times(
        self, harness: Harness, subjects: Sequence[Subject], workload: Workload
    ) -> Mapping[str, float]:
        """Of near ties, by the core's own work, on which cache blocks have no bearing."""
        tiles: dict[object, list[Subject]] = {}
        for subject in subjects:
            values = subject.variant.values if subject.variant else ()
            tile = tuple(x for x in values if x[0] in harness.spec.axes)
            tiles.setdefault(tile, []).append(subject)
        groups = [*tiles.values()][:_MOST_FINALISTS]
        finalists = [group[0] for group in groups]
        if len(finalists) < 2:
            return {}
        found = self._if_cached(harness, finalists, workload)
        return {x.name: found[group[0]] for group in groups for x in group if group[0] in found}

    def _if_cached(
        self, harness: Harness, subjects: Sequence[Subject], workload: Workload
    ) -> dict[Subject, float]:
        """Where memory hides a real difference, which a smaller problem would show."""
        views = []
        for core in self.cores:
            costs = core.tracer.costs(harness, subjects, workload, [core.model])
            views.append({x: y.least_in_core for x, [y] in costs.items() if isinstance(y, Cost)})
        cycles = {x: mean_over_cores([max(view[x], 1) for view in views]) for x in subjects}
        return cycles if max(cycles.values()) > _REAL_DIFFERENCE * min(cycles.values()) else {}


def mean_over_cores(cycles: Sequence[float]) -> float:
    return statistics.geometric_mean(cycles) if cycles[1:] else cycles[0]
