"""Our kernels' costs by the cycle model, in cycles for each element or MAC."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from rvvtune.bench.figures.recorded import Record, records_of
from rvvtune.bench.figures.tables import cycles, per_cycle, times
from rvvtune.generator.errors import UserError
from rvvtune.generator.extensions import uses_ime
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.explaining.cases import winner_for
from rvvtune.tuning.problems.workloads import Workload, parse_workload
from rvvtune.tuning.records.results import Outcome
from rvvtune.tuning.records.targets import DEFAULT_TARGET, find_target
from rvvtune.tuning.records.winners import find_winners
from rvvtune.tuning.toolchain.subjects import Subject


@dataclass(frozen=True)
class Comparison:
    kernel: str
    workload: Workload
    ours: float
    theirs: float

    @property
    def gain(self) -> float:
        return self.theirs / self.ours

    @property
    def speeds(self) -> list[str]:
        return [per_cycle(self.ours), f"{1 / self.theirs:.2f}", times(self.gain)]

    @property
    def costs(self) -> list[str]:
        return [cycles(self.ours), f"{self.theirs:.2f}", times(self.gain)]


def speed_columns(peer: str) -> list[str]:
    return [">our MACs a cycle", f">{peer}'s MACs a cycle", ">speed-up"]


def mean_gain(comparisons: Iterable[Comparison]) -> float:
    return statistics.geometric_mean(x.gain for x in comparisons)


def clipped(workload: str) -> str:
    """XNNPACK's products always clamp, so ours get a clip unless they have post-ops already."""
    return workload if "post=" in workload else f"{workload},post=clip:0:6"


class Meter:
    def __init__(self, backends: Backends, target: str = DEFAULT_TARGET) -> None:
        self.backends, self.target = backends, find_target(target)
        self._estimator = backends.models.estimator(self.target)
        self._checkers: dict[str, Checker] = {}

    def checker(self, kernel: str) -> Checker:
        if kernel not in self._checkers:
            spec = self.backends.project.catalog.specs[kernel]
            self._checkers[kernel] = self.backends.checker(spec, self.target)
        return self._checkers[kernel]

    def tuned(self, kernel: str) -> dict[str, Outcome]:
        """By workload."""
        result = self.backends.project.results[self.target.name].kernels[kernel]
        return {x.name: x for x in result.workloads}

    def workload(self, kernel: str, text: str) -> Workload:
        return parse_workload(self.checker(kernel).spec, text)

    def cost(self, kernel: str, text: str, subject: Subject | None = None) -> float:
        """Of the function that users call, unless another subject is given."""
        checker, workload = self.checker(kernel), self.workload(kernel, text)
        subject = subject or checker.sources.public()
        [verdict] = checker.check([subject])
        if verdict.cause:
            raise UserError(f"{kernel}, {subject.name}: {verdict.cause}")
        ranking = self._estimator.rank(checker.harness, [subject], workload)
        if ranking.failures:
            raise UserError(f"{kernel}, {subject.name}: {ranking.failures[subject.name]}")
        return ranking.times[subject.name] / workload.work(checker.spec)

    def cost_with_ime(self, kernel: str, text: str) -> float:
        """The harness does not opt in to IME, so it is given the winner itself."""
        checker = self.checker(kernel)
        spec, workload = checker.spec, self.workload(kernel, text)
        serving = find_winners(spec, self.target, self.backends.project.library)
        winner = serving and winner_for(spec, self.target, serving, workload)
        if not winner:
            raise UserError(f"{kernel} has not been tuned")
        subject = checker.sources.variant(winner)
        if not uses_ime(subject.requires):
            raise UserError(f"{kernel}'s winner for {text} does not use IME")
        return self.cost(kernel, text, subject)

    def compare(self, record: Record, kernel: str = "", with_clip: bool = False) -> Comparison:
        """`kernel` takes the place of the record's."""
        kernel = kernel or record.kernel
        text = clipped(record.workload) if with_clip else record.workload
        workload = self.workload(kernel, record.workload)
        return Comparison(kernel, workload, self.cost(kernel, text), record.cost)

    def against(self, peer: str, kernel: str, with_clip: bool = False) -> list[Comparison]:
        """On every workload for which that peer has a figure."""
        records = records_of(peer, kernel, self.target.name)
        return [self.compare(x, with_clip=with_clip) for x in records]
