"""Finds one kernel's winners on one target, for some workloads."""

import math
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from rvvtune.generator.extensions import EXTENSIONS
from rvvtune.generator.variants import Variant, algorithm, requirements
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.problems.workloads import Workload, own_workloads
from rvvtune.tuning.records.results import KernelResult, Outcome, Timing, Winner
from rvvtune.tuning.records.tile_costs import TileCost
from rvvtune.tuning.search.baseline import baseline_error
from rvvtune.tuning.search.candidates import Candidates, NoWinnerError, rounded
from rvvtune.tuning.search.space import Space
from rvvtune.tuning.search.spread import FEWEST_SHAPES, Spread, SpreadSearch
from rvvtune.tuning.search.trials import SearchSettings, Trials
from rvvtune.tuning.timing.ranking import MIN_GAIN_TO_ADD, Ranking
from rvvtune.tuning.toolchain.harness import Harness
from rvvtune.tuning.toolchain.subjects import Subject

# A variant chosen for other shapes is replaced only by one that is this much faster on the model.
_MIN_GAIN_FOR_A_MODEL = 1.005


@dataclass(frozen=True)
class ModelShapes:
    """The workloads of a model that share one winner."""

    runs: Mapping[str, float]  # by problem
    present: Sequence[Variant]  # their winners so far, with the one that is called first


@dataclass(frozen=True)
class Incumbent:
    """The stored winner of a workload, which stays until another is clearly faster."""

    winners: tuple[str, ...] = ()  # and then its fallbacks
    margin: float = 1  # by which another must be faster to replace one

    def unbeaten(self, ranking: Ranking) -> str | None:
        return next((x for x in self.winners if ranking.is_within(x, self.margin)), None)


@dataclass(frozen=True)
class SearchRequest:
    """The inputs of one search."""

    variants: Sequence[Variant]  # to search among
    workloads: Sequence[Workload]
    incumbents: Sequence[Incumbent]  # for each workload
    in_bundle: Collection[str] = ()  # the winners of the workloads that are not timed again
    always: Sequence[Variant] = ()  # those of both that may win again. They are always timed.
    model_shapes: ModelShapes | None = None
    # For a winner, the variant from which other cache blocks are tried, if that is not itself.
    centres: Mapping[str, Variant] = field(default_factory=dict)
    spread: Spread | None = None


class KernelSearch:
    def __init__(self, checker: Checker, settings: SearchSettings, request: SearchRequest) -> None:
        self._checker, self._settings, self._request = checker, settings, request
        self._spec = checker.spec
        self._candidates = Candidates(checker)
        self._trials = Trials(checker.harness, self._candidates, settings, request.centres)
        self._winners: dict[str, Winner] = {}
        self._tiles: dict[str, TileCost] = {}
        wanted = request.spread.problems if request.spread else ()
        places = [i for i, x in enumerate(request.workloads) if x.problem in wanted]
        self._spread_places = places if len(places) >= FEWEST_SHAPES else []

    def run(self, baseline: Subject | None) -> KernelResult:
        request, candidates = self._request, self._candidates
        space, always = Space(self._spec, request.variants), request.always
        portable = self._checker.sources.portable()
        its_error = baseline_error(self._checker, baseline) if baseline else ""
        first = map(candidates.subject, [*always, *space.seeds()])
        candidates.admit([*dict.fromkeys(first), portable])
        if cause := candidates.rejected.get(portable.name):
            raise NoWinnerError(f"{self._spec.name}: the portable C fails: {cause}")
        chosen, rankings = self._find_winners(space, always, range(len(request.workloads)), ())
        won = [[name] for name in chosen]
        self._add_fallbacks(space, always, won)
        outcomes = [
            self._outcome(workload, ranking, names, baseline)
            for workload, ranking, names in zip(request.workloads, rankings, won, strict=True)
        ]
        for place in self._spread_places:
            outcomes[place] = replace(outcomes[place], by_estimate=True)
        winners = {name: self._winners[name] for x in outcomes for name in x.winners}
        screens = [x.name for x in own_workloads(self._spec, self._spec.screens)]
        return KernelResult(
            self._spec.unit,
            tuple(outcomes),
            winners,
            {name: self._tiles[name] for name in sorted(self._tiles) if name in winners},
            baseline_error=its_error,
            variants=candidates.trials(screens),
            rejected=candidates.rejected,
        )

    def _add_fallbacks(self, space: Space, always: Sequence[Variant], won: list[list[str]]) -> None:
        """Cores that lack an extension of a winner's get the best of the variants without. `won`
        has the winners of each workload."""
        spec, order = self._spec, list(EXTENSIONS.values())
        needs = [self._candidates[names[-1]].requires for names in won]
        rarest = set(max(needs, key=lambda x: sorted(map(order.index, x), reverse=True)))
        places = [place for place, required in enumerate(needs) if rarest <= set(required)]
        # The workloads that keep their winners have settled the algorithm.
        kept = {algorithm(spec, Variant.parse(x[-1])) for i, x in enumerate(won) if i not in places}

        def does_without(variant: Variant) -> bool:
            is_alike = not kept or algorithm(spec, variant) in kept
            return is_alike and not rarest <= set(requirements(spec, variant))

        space, always = space.where(does_without), [x for x in always if does_without(x)]
        if not (space.variants or always):
            return
        try:
            chosen, _ = self._find_winners(space, always, places, [x for y in won for x in y])
        except NoWinnerError:
            return
        for place, name in zip(places, chosen, strict=True):
            won[place].append(name)
        self._add_fallbacks(space, always, won)

    def _find_winners(
        self, space: Space, always: Sequence[Variant], places: Sequence[int], taken: Sequence[str]
    ) -> tuple[list[str], list[Ranking]]:
        """For the workloads at those places. `taken` are in the bundle already."""
        rejected = self._candidates.rejected
        while True:
            if model_shapes := self._request.model_shapes:
                chosen, rankings = self._choose_one(space, always, places, model_shapes)
            else:
                chosen, rankings = self._choose(space, always, places, taken)
            # One that won an early workload may have crashed on a later one.
            if rejected.keys() & chosen:
                continue
            finalists = [self._candidates[name] for name in dict.fromkeys(chosen)]
            self._checker.harness.tick("checking the winners")
            records = self._checker.check_winners(finalists)
            for subject, record in zip(finalists, records, strict=True):
                if isinstance(record, str):
                    rejected[subject.name] = record
                else:
                    self._winners[subject.name] = record
            if not rejected.keys() & chosen:
                return chosen, rankings

    def _choose(
        self, space: Space, always: Sequence[Variant], places: Sequence[int], taken: Sequence[str]
    ) -> tuple[list[str], list[Ranking]]:
        """A winner for each workload. The first workload settles the algorithm for them all."""
        spec, request, trials = self._spec, self._request, self._trials
        rankings: list[Ranking] = []
        chosen: list[str] = []
        workloads = [request.workloads[place] for place in places]
        is_spread = not {*places}.isdisjoint(self._spread_places)
        by_estimate = self._choose_spread(space, always, taken) if is_spread else {}
        for workload, place in zip(workloads, places, strict=True):
            if place in by_estimate:
                winner, ranking = by_estimate[place]
            else:
                variants = [*trials.leaders(space, workload), *always, *map(Variant.parse, chosen)]
                ranking = trials.rank_with_blocks(variants, workload)
                present = [*chosen, *taken, *request.in_bundle]
                held = request.incumbents[place].unbeaten(ranking)
                winner = held or self._new_winner(ranking, workload, present)
            rankings.append(ranking)
            chosen.append(winner)

            def is_alike(variant: Variant) -> bool:
                return algorithm(spec, variant) == algorithm(spec, Variant.parse(chosen[0]))

            if not chosen[1:]:
                space, always = space.where(is_alike), [*filter(is_alike, always)]
        if not spec.choose_by:
            return self._one_for_all(chosen, rankings, workloads, request.incumbents[places[0]])
        return chosen, rankings

    def _choose_spread(
        self, space: Space, always: Sequence[Variant], taken: Sequence[str]
    ) -> dict[int, tuple[str, Ranking]]:
        """By place. The best on the first workload settles the algorithm for them all."""
        spec, trials, spread = self._spec, self._trials, self._request.spread
        assert spread
        workloads = [self._request.workloads[place] for place in self._spread_places]
        held = [x for x in map(Variant.parse, taken) if x.name in self._tiles and space.allows(x)]
        pool = [*dict.fromkeys([*held, *always, *trials.all_leaders(space, workloads)])]
        scores = trials.rank(pool, workloads[0]).scores
        settled = algorithm(spec, Variant.parse(min(scores, key=scores.__getitem__)))
        search = SpreadSearch(spec, trials, workloads, spread)
        tiles = search.run([x for x in pool if algorithm(spec, x) == settled], taken)
        self._tiles = tiles | self._tiles if taken else tiles
        found = zip(search.choices([*tiles]), search.rankings, strict=True)
        return dict(zip(self._spread_places, found, strict=True))

    def _new_winner(self, ranking: Ranking, workload: Workload, in_bundle: Sequence[str]) -> str:
        best, scores = self._trials.best(ranking, workload), ranking.scores
        kept = min((x for x in in_bundle if x in scores), key=scores.__getitem__, default=best)
        views = (x for x in (scores, ranking.in_core_times) if kept in x and best in x)
        return best if any(view[kept] > MIN_GAIN_TO_ADD * view[best] for view in views) else kept

    def _one_for_all(
        self,
        chosen: Sequence[str],
        rankings: list[Ranking],
        workloads: Sequence[Workload],
        incumbent: Incumbent,
    ) -> tuple[list[str], list[Ranking]]:
        """For a kernel that does not choose by size: the best by the geometric mean."""
        held = [x for x in incumbent.winners if x in rankings[0].scores][:1]
        finalists = [*dict.fromkeys([*held, *chosen])]
        if finalists[1:]:
            rankings = [self._trials.rank(map(Variant.parse, finalists), x) for x in workloads]

        def mean(name: str) -> float:
            logs = [math.log(ranking.scores.get(name, math.inf)) for ranking in rankings]
            return sum(logs) / len(logs) - math.log(incumbent.margin) * (name in held)

        return [min(finalists, key=mean)] * len(workloads), rankings

    def _choose_one(
        self,
        space: Space,
        always: Sequence[Variant],
        places: Sequence[int],
        model_shapes: ModelShapes,
    ) -> tuple[list[str], list[Ranking]]:
        """Searches on the heaviest workload, and takes the finalist that is fastest over all."""
        trials, finalists = self._trials, list(always)
        workloads = [self._request.workloads[place] for place in places]
        runs = {x.problem: model_shapes.runs.get(x.problem, 0) for x in workloads}
        if space.variants:
            heaviest = max(workloads, key=lambda x: runs[x.problem] * x.work(self._spec))
            # With the usual cache blocks, so that a second run tries no others than the first.
            tiles = {x.values[: len(self._spec.axes)] for x in always}
            known = [x for x in space.variants if x.values[: len(self._spec.axes)] in tiles]
            variants = [*known, *trials.leaders(space, heaviest)]
            ranking = trials.rank_with_blocks(variants, heaviest, tiles=1)
            names = [trials.best(ranking, heaviest)]
            if not self._settings.other_compiler:
                names += sorted(ranking.scores, key=ranking.scores.__getitem__)[:2]
            finalists += map(Variant.parse, names)
        rankings = [trials.rank(finalists, workload) for workload in workloads]
        totals = {
            name: sum(
                runs[x.problem] * y.times[name] for x, y in zip(workloads, rankings, strict=True)
            )
            for name in rankings[0].times
            if all(name in ranking.times for ranking in rankings)
        }
        if not totals:
            raise NoWinnerError(f"{self._spec.name}: no variant ran all of the model's shapes")
        held = next((x.name for x in always if x.name in totals), "")
        incumbents = [self._request.incumbents[place] for place in places]
        margin = max([_MIN_GAIN_FOR_A_MODEL, *(x.margin for x in incumbents if held in x.winners)])
        best = min(totals, key=lambda x: totals[x] * (1 if x == held else margin))
        is_tie = all(held in ranking.tied for ranking in rankings)
        return [held if is_tie else best] * len(workloads), rankings

    def _outcome(
        self, workload: Workload, ranking: Ranking, winners: Sequence[str], baseline: Subject | None
    ) -> Outcome:
        spec, timer, estimator = self._spec, self._settings.timer, self._settings.estimator
        harness, winner = self._checker.harness, self._candidates[winners[0]]

        def time(subject: Subject, within: Harness) -> float | None:
            times = timer.rank(within, [subject], workload).times
            return rounded(times[subject.name]) if times else None

        portable = time(self._checker.sources.portable(), harness.scalar)
        compiler, model_shapes = harness.compiler, self._request.model_shapes
        served = [*(x.name for x in model_shapes.present), winners[0]] if model_shapes else []
        return Outcome(
            name=workload.name,
            work=workload.work(spec),
            winner=winners[0],
            time=rounded(ranking.times[winners[0]]),
            timing=Timing(
                timer.evidence,
                timer.method,
                compiler.banner,
                shlex.join(compiler.flags),
                timer.clock,
                board=timer.board_seen,
            ),
            portable=portable,
            baseline=time(baseline, harness) if baseline else None,
            tie=len(ranking.tied) > 1,
            features=workload.features(spec),
            fallbacks=tuple(winners[1:]),
            problem=workload.problem * (workload.problem != workload.name),
            estimate=estimator.describe(harness, winner, workload) if estimator else None,
            before=next((rounded(ranking.times[x]) for x in served if x in ranking.times), None),
            ghz=ranking.ghz,
        )
