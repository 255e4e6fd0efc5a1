"""Times variants on a board."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.results import Clock
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.board import Board
from rvvtune.tuning.run.probe import Core
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.timing.race import race
from rvvtune.tuning.timing.ranking import OnCore, Ranking
from rvvtune.tuning.toolchain.harness import Action, Harness, failure_text
from rvvtune.tuning.toolchain.subjects import Subject

METHODS: dict[Clock, str] = {"cycles": "perf's cycle counter", "ns": "the monotonic clock"}


@dataclass(frozen=True)
class Sample:
    calls: int
    ns: int
    running_ns: int
    cycles: int  # 0 without perf
    khz: int  # 0 without cpufreq

    @staticmethod
    def of(answer: Answer) -> "Sample":
        return Sample(*map(int, answer.text.split()))

    def per_call(self, clock: Clock) -> float:
        return (self.cycles if clock == "cycles" else self.ns) / self.calls


def clock_rate(samples: Sequence[Sample]) -> float:
    """In GHz, by the cycle counter or else by cpufreq; 0 without either."""
    rates = [x.cycles / max(x.running_ns, 1) or x.khz / 1e6 for x in samples]
    return statistics.median(rates) if rates else 0


def disturbances(samples: Sequence[Sample]) -> list[str]:
    """What makes these samples hard to trust."""
    warnings = []
    if sum(x.running_ns < 0.9 * x.ns for x in samples) > 0.1 * len(samples):
        warnings.append("the core is busy with other work; stop that, or choose a CPU with taskset")
    speeds = [x.khz or 1e6 * x.cycles / max(x.running_ns, 1) for x in samples]
    if len(speeds) >= 10:
        deciles = statistics.quantiles(speeds, n=10)
        if deciles[-1] > 1.1 * deciles[0]:
            warnings.append(
                "the clock speed is changing; use the performance governor, and cool the board"
            )
    return warnings


@dataclass
class Measurer(OnCore):
    evidence_of_hardware = "measured"

    board: Board
    core: Core
    runner: str
    store: Store
    warn: Callable[[str], None]
    timeouts: Budget = field(default_factory=Budget)  # for telling close variants apart
    clock: Clock = "ns"
    _clock_is_known: bool = False

    @property
    def method(self) -> str:
        return METHODS[self.clock]

    def rank(
        self,
        harness: Harness,
        subjects: Sequence[Subject],
        workload: Workload,
        is_rough: bool = False,
    ) -> Ranking:
        by_name = {subject.name: subject for subject in subjects}
        setting = (self.board.identity, self.core.kernel, workload.job)
        keys = {subject.name: harness.key(subject, setting) for subject in subjects}
        kept = {
            name: [Sample(*row) for row in self.store.get(key) or []] for name, key in keys.items()
        }
        failures: dict[str, str] = {}

        def take(names: Sequence[str]) -> None:
            def receive(answer: Answer) -> None:
                name = names[answer.job]
                if answer.kind == "time":
                    kept[name].append(Sample.of(answer))
                    self.store.put({keys[name]: list(map(astuple, kept[name]))})
                else:
                    failures[name] = failure_text(answer)
                harness.tick("timing")

            program = harness.program(subjects)
            jobs = [
                harness.job(program, by_name[name], Action.TIME, workload.job) for name in names
            ]
            self.board.run(program.path, jobs, receive)

        def sample(names: Sequence[str], count: int) -> dict[str, list[float]]:
            # The first round goes alone, so that a variant that hangs does so only once.
            for rounds in (range(1), range(1, count)):
                wanted = [
                    x
                    for turn in rounds
                    for x in names
                    if len(kept[x]) <= turn and x not in failures
                ]
                if wanted:
                    take(wanted)
            return {
                x: [self._time(each) for each in kept[x][:count]]
                for x in names
                if x not in failures
            }

        times, tied = race(list(by_name), sample, lambda: not is_rough and self.timeouts.left > 0)
        taken = [each for samples in kept.values() for each in samples]
        for warning in disturbances(taken):
            self.warn(f"{self.board.host.name}: {warning}")
        return Ranking(times, tuple(tied), failures, ghz=self._ghz(taken))

    def _ghz(self, samples: Sequence[Sample]) -> float:
        if self.core.emulator:
            return 0
        return round(clock_rate(samples), 2) or self.core.target.ghz

    def _time(self, sample: Sample) -> float:
        if not self._clock_is_known:
            self.clock, self._clock_is_known = "cycles" if sample.cycles else "ns", True
        if self.clock == "cycles" and not sample.cycles:
            raise UserError(f"perf no longer counts on {self.board.host.name}; tune with --fresh")
        return sample.per_call(self.clock)
