"""Finds one kernel's winners on one target, for some workloads."""

import math
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rvvtune.generator.errors import UserError
from rvvtune.generator.expressions import evaluate
from rvvtune.generator.variants import Variant, algorithm, block_neighbours
from rvvtune.tuning.problems.workloads import Workload, own_workloads
from rvvtune.tuning.records.results import KernelResult, Outcome, Timing, Trial, Winner
from rvvtune.tuning.search.checks import Checker, Verdict
from rvvtune.tuning.timing.estimate import Estimator
from rvvtune.tuning.timing.ranking import FINALIST, PAYS, Ranking, Timer
from rvvtune.tuning.toolchain.subjects import Subject


class NoWinnerError(UserError):
    """One kernel has come to nothing. The others can still be tuned."""


def prefer(ranking: Ranking, spilling: Collection[str], earlier: str = "") -> str:
    """The earlier winner in a tie. Else, of the finalists, that with the best second opinion, or
    the best that does not spill."""
    if earlier in ranking.tied:
        return earlier
    scores = ranking.scores
    best = min(ranking.tied or scores, key=scores.__getitem__)
    if best not in spilling and not ranking.opinions:
        return best
    finalists = (name for name, score in scores.items() if score <= FINALIST * scores[best])
    return min(
        finalists, key=lambda x: (ranking.opinions.get(x, math.inf), x in spilling, scores[x])
    )


@dataclass(frozen=True)
class Question:
    """What one search is to find out."""

    variants: Sequence[Variant]
    workloads: Sequence[Workload]
    # For each workload, the variants that have won it before. They are always timed.
    earlier: Sequence[tuple[str, ...]]
    in_bundle: Collection[str] = ()  # the winners of the workloads that are not timed again


class KernelSearch:
    def __init__(
        self, checker: Checker, timer: Timer, estimator: Estimator | None, question: Question
    ) -> None:
        self._estimator = estimator
        self._checker, self._timer, self._question = checker, timer, question
        self._spec, self._sources = checker.spec, checker.sources
        self._rejected: dict[str, str] = {}
        self._passed: dict[str, tuple[Subject, Verdict]] = {}
        self._winners: dict[str, Winner] = {}
        self._times: dict[str, dict[str, float]] = {}  # by variant and workload
        self._centres: dict[str, Variant] = {}  # whose cache blocks each is a step from
        self._estimates: dict[str, dict[str, float]] = {}
        self._screens: dict[str, tuple[float | None, ...]] = {}

    def run(self, baseline: Subject | None) -> KernelResult:
        subjects = self._sources.variants(self._question.variants)
        others = [self._sources.portable(), *([baseline] if baseline else [])]
        self._admit([*subjects, *others])
        for other in others:
            if cause := self._rejected.get(other.name):
                raise NoWinnerError(f"{self._spec.name}: the {other.name} C fails: {cause}")
        chosen, rankings = self._find_winners(subjects)
        # Cores that lack an extension of those winners' get the best of the variants without.
        tiers = [chosen]
        while subjects := self._doing_without(subjects, tiers[-1][0]):
            try:
                tiers.append(self._find_winners(subjects)[0])
            except NoWinnerError:
                break
        outcomes = [
            self._outcome(workload, ranking, names, others)
            for workload, ranking, *names in zip(
                self._question.workloads, rankings, *tiers, strict=True
            )
        ]
        winners = {name: self._winners[name] for x in outcomes for name in x.winners}
        return KernelResult(
            self._spec.unit,
            tuple(outcomes),
            winners,
            variants=self._trials(),
            rejected=self._rejected,
        )

    def _find_winners(self, subjects: list[Subject]) -> tuple[list[str], list[Ranking]]:
        while True:
            chosen, rankings = self._choose(self._leaders(self._alive(subjects)))
            finalists = [self._passed[name][0] for name in dict.fromkeys(chosen)]
            self._checker.harness.tick("checking the winners")
            records = self._checker.check_winners(finalists)
            for subject, record in zip(finalists, records, strict=True):
                if isinstance(record, str):
                    self._rejected[subject.name] = record
                else:
                    self._winners[subject.name] = record
            if not self._rejected.keys() & chosen:
                return chosen, rankings

    def _doing_without(self, subjects: list[Subject], winner: str) -> list[Subject]:
        required = set(self._passed[winner][0].requires)
        return [subject for subject in subjects if not required <= set(subject.requires)]

    def _admit(self, subjects: Sequence[Subject]) -> None:
        """No variant is timed until it has passed."""
        for subject, verdict in zip(subjects, self._checker.check(subjects), strict=True):
            if verdict.cause:
                self._rejected[subject.name] = verdict.cause
            else:
                self._passed[subject.name] = subject, verdict

    def _alive(self, subjects: Sequence[Subject]) -> list[Subject]:
        alive = [subject for subject in subjects if subject.name not in self._rejected]
        if not alive:
            cause = Counter(self._rejected.values()).most_common(1)[0][0]
            raise NoWinnerError(f"{self._spec.name}: no variant passed; most often: {cause}")
        return alive

    def _rank(self, subjects: Sequence[Subject], workload: Workload) -> Ranking:
        ranking = self._timer.rank(self._checker.harness, self._alive(subjects), workload)
        self._rejected |= ranking.failures
        self._alive(subjects)
        return ranking

    def _leaders(self, subjects: list[Subject]) -> list[Subject]:
        """The best on short runs."""
        spec, question = self._spec, self._question
        known = {*question.in_bundle, *(name for names in question.earlier for name in names)}
        if spec.screens:
            screens = [self._rank(subjects, x) for x in own_workloads(spec, spec.screens)]
            for name in (subject.name for subject in subjects):
                self._screens[name] = tuple(
                    _rounded(x.times[name]) if name in x.times else None for x in screens
                )
            for screen in screens:
                best = sorted(screen.scores, key=screen.scores.__getitem__)[: spec.leaders]
                known |= {*best, *screen.favourites}
            subjects = [subject for subject in subjects if subject.name in known]
        return subjects

    def _rank_with_blocks(self, subjects: list[Subject], workload: Workload) -> Ranking:
        """The best tile is tried with other cache blocks too."""
        ranking = self._rank(subjects, workload)
        if self._spec.blocks:
            best = Variant.parse(prefer(ranking, self._spilling))
            best = self._centres.get(best.name, best)
            near = self._sources.variants(block_neighbours(self._spec, best))
            self._centres |= {x.name: best for x in near if x.name not in self._passed}
            self._admit(near)
            subjects = [*dict.fromkeys([*subjects, *near])]
            ranking = self._rank(subjects, workload)
        for name, time in ranking.times.items():
            self._times.setdefault(name, {})[workload.name] = _rounded(time)
        if self._estimator and self._timer.evidence != "estimated":
            estimates = self._estimator.cycles(
                self._checker.harness, self._alive(subjects), workload
            )
            for name, cycles in estimates.items():
                self._estimates.setdefault(name, {})[workload.name] = _rounded(cycles)
        return ranking

    @property
    def _spilling(self) -> set[str]:
        return {name for name, (_, verdict) in self._passed.items() if verdict.spills}

    def _choose(self, subjects: list[Subject]) -> tuple[list[str], list[Ranking]]:
        """A winner for each workload. The first workload settles the algorithm for them all."""
        spec, question = self._spec, self._question
        rankings: list[Ranking] = []
        chosen: list[str] = []
        for workload, names in zip(question.workloads, question.earlier, strict=True):
            ranking = self._rank_with_blocks(subjects, workload)
            rankings.append(ranking)
            # An estimate has no ties, and so is the same whatever has won before.
            earlier = next((x for x in names if x in ranking.tied), "")
            best, scores = prefer(ranking, self._spilling, earlier), ranking.scores
            present = [x for x in (*chosen, *question.in_bundle) if x in scores]
            kept = min(present, key=scores.__getitem__, default=best)
            views = (x for x in (scores, ranking.opinions) if kept in x and best in x)
            pays = any(view[kept] > PAYS * view[best] for view in views)
            chosen.append(best if pays or best == earlier else kept)
            subjects = [*dict.fromkeys([*subjects, self._passed[chosen[-1]][0]])]
            shared = algorithm(spec, Variant.parse(chosen[0]))
            subjects = [x for x in subjects if x.variant and algorithm(spec, x.variant) == shared]
        if not spec.choose_by:
            if spec.blocks:
                rankings = [self._rank(subjects, workload) for workload in question.workloads]
            overall = min(
                chosen, key=lambda x: sum(math.log(y.scores.get(x, math.inf)) for y in rankings)
            )
            chosen = [overall] * len(chosen)
        # One that won an early workload may have crashed on a later one.
        return self._choose(subjects) if self._rejected.keys() & chosen else (chosen, rankings)

    def _outcome(
        self, workload: Workload, ranking: Ranking, winners: Sequence[str], others: list[Subject]
    ) -> Outcome:
        spec, timer, estimator = self._spec, self._timer, self._estimator
        harness, winner = self._checker.harness, self._passed[winners[0]][0]
        times = timer.rank(harness, others, workload).times
        portable, baseline = (
            _rounded(times[x]) if x in times else None for x in ("portable", "baseline")
        )
        compiler = harness.compiler
        return Outcome(
            name=workload.name,
            work=workload.work(spec),
            winner=winners[0],
            time=_rounded(ranking.times[winners[0]]),
            timing=Timing(
                timer.evidence,
                timer.method,
                compiler.banner,
                shlex.join(compiler.flags),
                timer.clock,
                board=timer.board_seen,
            ),
            portable=portable,
            baseline=baseline,
            tie=len(ranking.tied) > 1,
            features={
                x: int(evaluate(x, {**spec.names, **workload.values})) for x in spec.choose_by
            },
            fallbacks=tuple(winners[1:]),
            problem=workload.problem * (workload.problem != workload.name),
            estimate=estimator.describe(harness, winner, workload) if estimator else None,
        )

    def _trials(self) -> dict[str, Trial]:
        return {
            name: Trial(
                subject.source,
                self._times.get(name, {}),
                verdict.error,
                verdict.spills,
                self._screens.get(name, ()),
                self._estimates.get(name, {}),
            )
            for name, (subject, verdict) in self._passed.items()
            if subject.variant and name not in self._rejected
        }


def _rounded(time: float) -> float:
    """Always a float, as it will be when read back."""
    return round(float(time), 0 if time >= 1000 else 1) or 0.1
