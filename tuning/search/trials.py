"""Times variants: roughly while a space is explored, and then those that may win."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, block_neighbours, named_in
from rvvtune.tuning.checking.other_compiler import OtherCompiler
from rvvtune.tuning.problems.workloads import Workload, own_workloads
from rvvtune.tuning.search.candidates import Candidates
from rvvtune.tuning.search.exploring import Thoroughness, explore
from rvvtune.tuning.search.space import Scores, Space
from rvvtune.tuning.timing.estimate import Estimator
from rvvtune.tuning.timing.ranking import Ranking, Timer
from rvvtune.tuning.timing.simulation import Simulation
from rvvtune.tuning.toolchain.harness import Harness
from rvvtune.tuning.toolchain.subjects import Subject


@dataclass(frozen=True)
class SearchSettings:
    """How variants are timed, and how many are tried."""

    timer: Timer
    estimator: Estimator | None  # the timer itself, or the model beside a board
    thoroughness: Thoroughness = field(default_factory=Thoroughness)
    other_compiler: OtherCompiler | None = None

    @property
    def model_beside_board(self) -> Estimator | None:
        return None if self.estimator is self.timer else self.estimator


class Trials:
    def __init__(
        self,
        harness: Harness,
        candidates: Candidates,
        settings: SearchSettings,
        centres: Mapping[str, Variant],
    ) -> None:
        self._harness, self._candidates, self._settings = harness, candidates, settings
        self._spec = harness.spec
        self._promising: list[Variant] = []
        self._centres = dict(centres)  # whose cache blocks each has come from

    def _explore(self, space: Space, workload: Workload) -> list[Variant]:
        settings, inside = self._settings, set(space.variants)
        model = settings.model_beside_board
        tried = explore(
            space,
            partial(self._scores, settings.timer, workload),
            settings.thoroughness,
            [x for x in self._promising if x in inside],
            partial(self._scores, model, workload) if model else None,
        )
        scores = self._scores(settings.timer, workload, tried)
        self._promising += space.best_of_each_group(scores)[:2]
        # The spec's order settles exact ties.
        return sorted(tried, key={x: place for place, x in enumerate(space.variants)}.__getitem__)

    def leaders(self, space: Space, workload: Workload) -> list[Variant]:
        """Those worth timing on it: all that are tried on it, or the best on a shorter run."""
        if not (self._spec.screens and space.variants):
            return self._explore(space, workload)
        screens = _screens_for(self._spec, workload)
        is_shorter = workload.work(self._spec) <= sum(x.work(self._spec) for x in screens)
        if is_shorter and isinstance(self._settings.timer, Simulation):
            return self._explore(space, workload)
        return [x for screen in screens for x in self._screen(space, screen)]

    def all_leaders(self, space: Space, workloads: Sequence[Workload]) -> list[Variant]:
        """Those of each screen, or else of each workload."""
        screens = own_workloads(self._spec, self._spec.screens) or workloads
        return [x for screen in screens if space.variants for x in self._screen(space, screen)]

    def _screen(self, space: Space, screen: Workload) -> list[Variant]:
        """No two of the best have the same shape: the numbers that its registers depend on."""
        subjects = self._alive(self._explore(space, screen))
        ranking = self._ranking(self._settings.timer, subjects, screen, is_rough=True)
        self._candidates.note_screen(screen.name, ranking.times)
        by_shape: dict[object, str] = {}
        for name in sorted(ranking.scores, key=ranking.scores.__getitem__):
            counts = (x for x in Variant.parse(name).values if isinstance(x[1], int))
            by_shape.setdefault(named_in(self._spec.registers, counts) or name, name)
        names = [*[*by_shape.values()][: self._spec.leaders], *ranking.best_by_model]
        return [*map(Variant.parse, dict.fromkeys(names))]

    def rank(self, variants: Iterable[Variant], workload: Workload) -> Ranking:
        subjects = self._alive(variants)
        ranking = self._ranking(self._settings.timer, subjects, workload)
        subjects = self._candidates.require_some(subjects)
        self._candidates.note_times(workload.name, ranking.times)
        if model := self._settings.model_beside_board:
            cycles = model.cycles(self._harness, subjects, workload)
            self._candidates.note_estimates(workload.name, cycles)
        return ranking

    def rank_with_blocks(
        self, variants: Sequence[Variant], workload: Workload, tiles: int = 2
    ) -> Ranking:
        """So many tiles, the best and those near it, are tried with other cache blocks too."""
        ranking = self.rank(variants, workload)
        if not self._spec.blocks:
            return ranking
        near = sorted(ranking.finalists(), key=ranking.scores.__getitem__)
        centres = dict.fromkeys(self._centres.get(x, Variant.parse(x)) for x in near)
        blocked = {
            variant: centre
            for centre in [*centres][:tiles]
            for variant in block_neighbours(self._spec, centre)
        }
        self._centres |= {variant.name: centre for variant, centre in blocked.items()}
        return self.rank([*variants, *blocked], workload)

    def best(self, ranking: Ranking, workload: Workload) -> str:
        names = ranking.finalists(self._candidates.spilling)
        if not (other := self._settings.other_compiler):
            return names[0]
        # Cache blocks are data, and a compiler makes the same of any.
        tiles = {self._centres.get(x, Variant.parse(x)): x for x in reversed(names)}
        names = [name for name in names if name in tiles.values()]
        finalists = [self._candidates[name] for name in names]
        return other.first_not_slowed(finalists, [ranking.times[x] for x in names], workload).name

    def is_slowed(self, name: str, ranking: Ranking, workload: Workload) -> bool:
        """By the second compiler, if there is one."""
        other, subject = self._settings.other_compiler, self._candidates[name]
        if not other:
            return False
        [verdict] = other.checker.check([subject])
        return bool(verdict.cause) or other.is_slowed(subject, ranking.times[name], workload)

    def _scores(self, timer: Timer, workload: Workload, variants: Sequence[Variant]) -> Scores:
        subjects = self._candidates.build(variants)
        scores = self._ranking(timer, subjects, workload, is_rough=True).scores if subjects else {}
        return {x: scores.get(self._candidates.subject(x).name, math.inf) for x in variants}

    def _ranking(
        self, timer: Timer, subjects: Sequence[Subject], workload: Workload, is_rough: bool = False
    ) -> Ranking:
        ranking = timer.rank(self._harness, subjects, workload, is_rough)
        # What a model cannot price may yet run well on the board.
        if timer is self._settings.timer:
            self._candidates.rejected |= ranking.failures
        return ranking

    def _alive(self, variants: Iterable[Variant]) -> list[Subject]:
        return self._candidates.require_some(
            [*dict.fromkeys(map(self._candidates.subject, variants))]
        )


def _screens_for(spec: Spec, workload: Workload) -> list[Workload]:
    """The one that is most like it in the sizes that the bundle chooses by, or else all."""
    wanted = workload.features(spec)

    def distance(screen: Workload) -> float:
        sizes = screen.features(spec).items()
        return sum(abs(math.log((abs(x) + 1) / (abs(wanted[name]) + 1))) for name, x in sizes)

    screens = own_workloads(spec, spec.screens)
    return [min(screens, key=distance)] if wanted else screens
