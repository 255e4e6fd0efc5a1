"""Chooses a few micro-kernels that together are fast on a spread of shapes, and so on any other.

A set is judged by what the bundle would do with it: each shape goes to the member whose estimate
is least, and counts with that member's true time.
"""

import math
import statistics
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, tile_shape
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.tile_costs import TileCost, cheapest
from rvvtune.tuning.search.fitting import fit_costs
from rvvtune.tuning.search.trials import Trials
from rvvtune.tuning.timing.ranking import Ranking

FEWEST_SHAPES = 8  # to which costs can be fitted
_MOST_MEMBERS = 4
# A set's loss is its mean one, with so much of its worst, and so much for each member's code.
_WEIGHT_OF_WORST, _PRICE_OF_MEMBER = 0.25, 0.012
# The stored set stays, and a set that a second compiler builds well is preferred, within this.
_NEAR_LOSS = 0.03


@dataclass(frozen=True)
class Spread:
    """What is to be searched."""

    problems: Collection[str]
    vlen: int  # at which the tiles' columns are counted
    stored: Collection[Sequence[str]] = ()  # each shape's winner so far, and its fallbacks


class SpreadSearch:
    def __init__(
        self, spec: Spec, trials: Trials, workloads: Sequence[Workload], spread: Spread
    ) -> None:
        self._spec, self._trials, self._workloads, self._spread = spec, trials, workloads, spread
        self._sizes = [[*x.features(spec).values()] for x in workloads]
        self.rankings: list[Ranking] = []
        self._costs: dict[str, TileCost] = {}
        self._estimates: dict[str, list[float]] = {}

    def run(self, pool: Sequence[Variant], taken: Collection[str]) -> dict[str, TileCost]:
        """The members, with their costs. Any of the pool that are `taken` are among them."""
        self._time(pool)
        first = self._best(self._costs, taken)
        self._time([*pool, *(x for name in first for x in self._with_other_blocks(name, first))])
        members = self._built_well(self._best(self._costs, taken), taken)
        firsts = {next((x for x in names if x in self._costs), "") for names in self._spread.stored}
        stored = tuple(x for x in self._costs if x in firsts)
        if stored and self._loss(stored) < self._loss(members) + _NEAR_LOSS:
            members = stored
        return {x: self._costs[x] for x in members if x in self.choices(members)}

    def choices(self, members: Sequence[str]) -> list[str]:
        """For each workload."""
        costs = {name: self._costs[name] for name in members}
        return [cheapest(costs, sizes) for sizes in self._sizes]

    def _time(self, pool: Sequence[Variant]) -> None:
        self.rankings = [self._trials.rank(pool, workload) for workload in self._workloads]
        names = [x for x in self.rankings[0].times if all(x in y.times for y in self.rankings)]
        self._costs = self._fitted(sorted(names))
        self._estimates = {x: [*map(y.estimate, self._sizes)] for x, y in self._costs.items()}

    def _fitted(self, names: Sequence[str]) -> dict[str, TileCost]:
        spec, vlen = self._spec, self._spread.vlen
        shapes = {x: TileCost(*tile_shape(spec, Variant.parse(x), vlen)) for x in names}
        # A workload may be several products, such as a batch.
        each = zip(self._workloads, self._sizes, self.rankings, strict=True)
        times = [{x: z.times[x] * math.prod(y) / w.work(spec) for x in names} for w, y, z in each]
        return fit_costs(shapes, self._sizes, times)

    def _loss(self, members: Sequence[str]) -> float:
        losses = []
        for place, ranking in enumerate(self.rankings):
            chosen = min(members, key=lambda name: self._estimates[name][place])
            losses.append(math.log(ranking.scores[chosen] / min(ranking.scores.values())))
        price = _PRICE_OF_MEMBER * len(members)
        return statistics.fmean(losses) + _WEIGHT_OF_WORST * max(losses) + price

    def _best(self, names: Iterable[str], taken: Collection[str]) -> tuple[str, ...]:
        names = [*names]
        held, others = [x for x in names if x in taken], [x for x in names if x not in taken]
        counts = range(not held, max(_MOST_MEMBERS - len(held), 1) + 1)
        sets = (tuple(sorted([*held, *x])) for n in counts for x in combinations(others, n))
        return min(sets, key=self._loss)

    def _heaviest(self, name: str, members: Sequence[str]) -> list[int]:
        """The place of the workload that it takes longest on, if any goes to it."""
        own = (place for place, x in enumerate(self.choices(members)) if x == name)
        return sorted(own, key=lambda place: self.rankings[place].times[name])[-1:]

    def _with_other_blocks(self, name: str, members: Sequence[str]) -> Iterable[Variant]:
        for place in self._heaviest(name, members):
            scores = self._trials.rank_with_blocks(
                [Variant.parse(name)], self._workloads[place]
            ).scores
            best = min(scores, key=scores.__getitem__)
            if math.log(scores[name] / scores[best]) > _PRICE_OF_MEMBER:
                yield Variant.parse(best)

    def _built_well(self, best: tuple[str, ...], taken: Collection[str]) -> tuple[str, ...]:
        members, names = best, [*self._costs]
        while slowed := [x for x in members if x not in taken and self._is_slowed(x, members)]:
            names = [x for x in names if x not in slowed]
            if not names:
                return best
            members = self._best(names, taken)
            if self._loss(members) > self._loss(best) + _NEAR_LOSS:
                return best
        return members

    def _is_slowed(self, name: str, members: Sequence[str]) -> bool:
        return any(
            self._trials.is_slowed(name, self.rankings[place], self._workloads[place])
            for place in self._heaviest(name, members)
        )
