"""Costs by our cycle model, and by the yardstick: llvm-mca and a table of throughputs."""

import csv
import importlib.util
import math
import statistics
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from rvvtune.generator.errors import UserError
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.records.results import Outcome
from rvvtune.tuning.records.targets import DEFAULT_TARGET, find_target
from rvvtune.tuning.run.runners import job_text
from rvvtune.tuning.toolchain.harness import Action
from rvvtune.tuning.toolchain.subjects import Subject

_YARDSTICK = Path("../shared/yardstick.py")
_PEERS = Path(__file__).with_name("peers.csv")


@dataclass(frozen=True)
class Cost:
    """Cycles for each element or MAC, or a ratio of them. NaN where an estimate is not at hand."""

    model: float
    mca: float = math.nan
    table: float = math.nan

    def __truediv__(self, other: "Cost") -> "Cost":
        return combined(lambda pair: pair[0] / pair[1], (self, other))

    def __add__(self, other: "Cost") -> "Cost":
        return combined(sum, (self, other))

    @property
    def per_cycle(self) -> "Cost":
        return Cost(1, 1, 1) / self


def combined(how: Callable[[tuple[float, ...]], float], costs: Iterable[Cost]) -> Cost:
    return Cost(*map(how, zip(*map(astuple, costs), strict=True)))


def geometric_mean(costs: Iterable[Cost]) -> Cost:
    return combined(lambda values: math.exp(statistics.fmean(map(math.log, values))), costs)


@dataclass(frozen=True)
class Figure:
    name: str
    value: Cost
    unit: str = "x"
    # The least that is asked for, by llvm-mca and by the table.
    goal: tuple[float, float] = (0, 0)

    @property
    def is_missed(self) -> bool:
        return self.value.mca < self.goal[0] or self.value.table < self.goal[1]


def has_yardstick() -> bool:
    return _YARDSTICK.exists()


def peer_costs(kernel: str, workload: str, target: str) -> dict[str, Cost]:
    """By peer, for a workload as peers.csv names it."""
    costs = {}
    with _PEERS.open() as file:
        for row in csv.DictReader(file):
            if (row["kernel"], row["workload"]) == (kernel, workload):
                cost = Cost(*(float(row[x] or "nan") for x in (target, "mca", "table")))
                costs[row["peer"]] = cost.per_cycle if row["unit"] == "MACs/cycle" else cost
    return costs


class Meter:
    def __init__(self, backends: Backends, target: str = DEFAULT_TARGET) -> None:
        self.backends, self.target = backends, find_target(target)
        self._estimator = backends.models.estimator(self.target)
        self._yardstick: Any = None
        # It knows only the K1.
        if target == DEFAULT_TARGET and has_yardstick():
            spec = importlib.util.spec_from_file_location("yardstick", _YARDSTICK)
            assert spec and spec.loader
            self._yardstick = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(self._yardstick)

    def peers(self, kernel: str, workload: str) -> dict[str, Cost]:
        return peer_costs(kernel, workload, self.target.name)

    def outcome(self, kernel: str, workload: str) -> Outcome:
        result = self.backends.project.results[self.target.name].kernels[kernel]
        return next(x for x in result.workloads if x.name == workload)

    def checker(self, kernel: str) -> Checker:
        return self.backends.checker(self.backends.project.catalog.specs[kernel], self.target)

    def public(self, kernel: str, workload: str, band: str | None = None) -> Cost:
        """Of the function that users call."""
        checker = self.checker(kernel)
        return self.cost(checker, checker.sources.public(), workload, band)

    def cost(self, checker: Checker, subject: Subject, text: str, band: str | None = None) -> Cost:
        """The yardstick is slow, so it gets the part `band`. If that is empty, it is left out."""
        [verdict] = checker.check([subject])
        if verdict.cause:
            raise UserError(f"{checker.spec.name}, {subject.name}: {verdict.cause}")
        return self.unchecked_cost(checker, subject, text, band)

    def unchecked_cost(
        self, checker: Checker, subject: Subject, text: str, band: str | None = None
    ) -> Cost:
        spec, harness = checker.spec, checker.harness
        workload = parse_workload(spec, text)
        ranking = self._estimator.rank(harness, [subject], workload)
        if ranking.failures:
            raise UserError(f"{spec.name}, {subject.name}: {ranking.failures[subject.name]}")
        model = ranking.times[subject.name] / workload.work(spec)
        if not self._yardstick or band == "":
            return Cost(model)
        part, program = parse_workload(spec, band or text), harness.program([subject])
        job = job_text(harness.job(program, subject, Action.MARK, part.job))
        [trace] = self._yardstick.regions(str(program.path), job)
        cycles = self._yardstick.mca(trace), self._yardstick.table(trace, "spacemit-x60")
        return Cost(model, *(x / part.work(spec) for x in cycles))
