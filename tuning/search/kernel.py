"""Finds one kernel's winners on one target."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from rvvtune.generator.errors import UserError
from rvvtune.generator.expressions import evaluate
from rvvtune.generator.variants import Variant, algorithm, block_neighbours
from rvvtune.tuning.problems.workloads import Workload, own_workloads
from rvvtune.tuning.records.results import Candidate, Outcome, Winner
from rvvtune.tuning.search.checks import Checkers
from rvvtune.tuning.timing.ranking import Ranking, Timer
from rvvtune.tuning.toolchain.harness import Effort, Lab, Verdict
from rvvtune.tuning.toolchain.programs import Subject

FINALIST = 1.03
# A further variant earns its place in the bundle by beating those already there by this much.
PAYS = 1.04


class NoWinnerError(UserError):
    """One kernel has come to nothing. The others can still be tuned."""


def prefer(ranking: Ranking, spilling: Collection[str], earlier: str = "") -> str:
    """The earlier winner in a tie; else the fastest, unless it spills and a finalist does not."""
    if earlier in ranking.tied:
        return earlier
    times = {name: ranking.times[name] for name in ranking.tied} or ranking.times
    best = min(times, key=lambda name: times[name])
    if best not in spilling:
        return best
    finalists = (name for name, time in ranking.times.items() if time <= FINALIST * times[best])
    return min(finalists, key=lambda name: (name in spilling, ranking.times[name]))


@dataclass
class Search:
    lab: Lab
    timer: Timer
    checkers: Checkers
    workloads: Sequence[Workload]
    earlier: Mapping[str, str]  # the measured winner of each workload, if any
    rejected: dict[str, str] = field(default_factory=dict)
    _passed: dict[str, tuple[Subject, Verdict]] = field(default_factory=dict)
    _screens: list[Ranking] = field(default_factory=list)
    _rankings: list[Ranking] = field(default_factory=list)

    def run(
        self, variants: Sequence[Variant], baseline: Subject | None
    ) -> tuple[tuple[Outcome, ...], dict[str, Winner]]:
        spec = self.lab.spec
        subjects = self.lab.subjects(variants)
        others = [self.lab.workshop.portable(), *([baseline] if baseline else [])]
        self._admit([*subjects, *others])
        for other in others:
            if other.name in self.rejected:
                raise NoWinnerError(
                    f"{spec.name}: the {other.name} C fails: {self.rejected[other.name]}"
                )
        while True:
            chosen = self._choose(self._leaders(self._alive(subjects)))
            finalists = [self._passed[name][0] for name in dict.fromkeys(chosen)]
            self.lab.tick("confirming")
            records = zip(finalists, self.checkers.confirm(self.lab, finalists), strict=True)
            winners = {}
            for subject, record in records:
                if isinstance(record, str):
                    self.rejected[subject.name] = record
                else:
                    winners[subject.name] = record
            if len(winners) == len(finalists):
                return self._outcomes(chosen, others), winners

    def candidates(self) -> dict[str, Candidate]:
        def times(rankings: list[Ranking], name: str) -> tuple[float | None, ...]:
            return tuple(_rounded(x.times[name]) if name in x.times else None for x in rankings)

        return {
            name: Candidate(
                times(self._rankings, name), x.error, x.spills, times(self._screens, name)
            )
            for name, (subject, x) in self._passed.items()
            if subject.variant and name not in self.rejected
        }

    def _admit(self, subjects: Sequence[Subject]) -> None:
        """No variant is timed until it has passed."""
        verdicts = self.lab.check_at(subjects, self.checkers.near, Effort.QUICK)
        for subject, verdict in zip(subjects, verdicts, strict=True):
            if verdict.cause:
                self.rejected[subject.name] = verdict.cause
            else:
                self._passed[subject.name] = subject, verdict

    def _alive(self, subjects: Sequence[Subject]) -> list[Subject]:
        alive = [subject for subject in subjects if subject.name not in self.rejected]
        if not alive:
            cause = Counter(self.rejected.values()).most_common(1)[0][0]
            raise NoWinnerError(f"{self.lab.spec.name}: no variant passed; most often: {cause}")
        return alive

    def _rank(self, subjects: Sequence[Subject], workload: Workload) -> Ranking:
        ranking = self.timer.rank(self.lab, self._alive(subjects), workload)
        self.rejected |= ranking.failures
        self._alive(subjects)
        return ranking

    def _leaders(self, subjects: list[Subject]) -> list[Subject]:
        """The best on short runs. Only a board can tell cache blocks apart, so there they vary."""
        spec = self.lab.spec
        if spec.screens:
            names = set(self.earlier.values())
            self._screens = [self._rank(subjects, x) for x in own_workloads(spec, spec.screens)]
            for times in (ranking.times for ranking in self._screens):
                names.update(sorted(times, key=lambda name: times[name])[: spec.leaders])
            subjects = [subject for subject in subjects if subject.name in names]
        if spec.blocks and self.timer.evidence == "measured":
            near = (x for s in subjects if s.variant for x in block_neighbours(spec, s.variant))
            subjects = self.lab.subjects(near)
            self._admit(subjects)
        return subjects

    def _choose(self, subjects: list[Subject]) -> list[str]:
        """A winner for each workload. The first workload settles the algorithm for them all."""
        spec = self.lab.spec
        spilling = {name for name, (_, verdict) in self._passed.items() if verdict.spills}
        self._rankings = []
        chosen: list[str] = []
        for workload in self.workloads:
            ranking = self._rank(subjects, workload)
            self._rankings.append(ranking)
            name = prefer(ranking, spilling, self.earlier.get(workload.name, ""))
            kept = min(chosen, key=lambda x: ranking.times.get(x, math.inf), default=name)
            pays = ranking.times.get(kept, math.inf) > PAYS * ranking.times[name]
            chosen.append(name if pays or name == self.earlier.get(workload.name) else kept)
            shared = algorithm(spec, Variant.parse(chosen[0]))
            subjects = [x for x in subjects if x.variant and algorithm(spec, x.variant) == shared]
        if not spec.choose_by and len(set(chosen)) > 1:
            chosen = [min(chosen, key=self._overall)] * len(chosen)
        # One that won an early workload may have crashed on a later one.
        return self._choose(subjects) if self.rejected.keys() & chosen else chosen

    def _overall(self, name: str) -> float:
        return math.prod(ranking.times.get(name, math.inf) for ranking in self._rankings)

    def _outcomes(self, chosen: list[str], others: list[Subject]) -> tuple[Outcome, ...]:
        spec = self.lab.spec
        outcomes = []
        for workload, ranking, winner in zip(self.workloads, self._rankings, chosen, strict=True):
            times = self.timer.rank(self.lab, others, workload).times
            portable, baseline = (
                _rounded(times[x]) if x in times else None for x in ("portable", "baseline")
            )
            features = {x: int(evaluate(x, spec.names | workload.values)) for x in spec.choose_by}
            time, tie = _rounded(ranking.times[winner]), len(ranking.tied) > 1
            work = workload.work(spec)
            outcomes.append(
                Outcome(workload.name, work, winner, time, portable, baseline, tie, features)
            )
        return tuple(outcomes)


def _rounded(time: float) -> float:
    return round(time) if time >= 1000 else round(time, 1)
