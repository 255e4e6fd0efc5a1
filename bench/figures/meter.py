"""Costs on the K1 model, by the yardstick that made the peers' figures."""

import csv
import importlib.util
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rvvtune.generator.errors import UserError
from rvvtune.generator.variants import Variant
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.run.runners import job_text
from rvvtune.tuning.search.backends import Backends
from rvvtune.tuning.search.checks import Checker
from rvvtune.tuning.timing.reduction import periods_of, reduced_problems
from rvvtune.tuning.toolchain.harness import Action
from rvvtune.tuning.toolchain.subjects import Subject

SHARED = Path("../shared")


@dataclass(frozen=True)
class Cost:
    """Cycles for each element or MAC, estimated in two independent ways. Also their ratios."""

    mca: float
    table: float

    def __truediv__(self, other: "Cost") -> "Cost":
        return Cost(self.mca / other.mca, self.table / other.table)

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.mca + other.mca, self.table + other.table)

    @property
    def per_cycle(self) -> "Cost":
        return Cost(1, 1) / self


def geometric_mean(costs: Iterable[Cost]) -> Cost:
    mca, table = zip(*((cost.mca, cost.table) for cost in costs), strict=True)
    return Cost(statistics.geometric_mean(mca), statistics.geometric_mean(table))


@dataclass(frozen=True)
class Figure:
    name: str
    value: Cost
    unit: str = "x"
    # The least that is asked for, by llvm-mca and by the table.
    goal: tuple[float, float] = (0, 0)

    @property
    def is_met(self) -> bool:
        return self.value.mca >= self.goal[0] and self.value.table >= self.goal[1]


class Meter:
    def __init__(self, backends: Backends) -> None:
        self.backends = backends
        self.target = find_target("spacemit-k1")
        if not (SHARED / "yardstick.py").exists():
            raise UserError(f"these figures need the yardstick and the peers' data in {SHARED}")
        spec = importlib.util.spec_from_file_location("yardstick", SHARED / "yardstick.py")
        assert spec and spec.loader
        self._yardstick: Any = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._yardstick)
        with (SHARED / "data/peer-cycles.csv").open() as file:
            self._peers = list(csv.DictReader(file))

    def peers(self, kernel: str, workload: str) -> dict[str, Cost]:
        """By peer, for a workload as peer-cycles.csv names it."""
        costs = {}
        for row in self._peers:
            if (row["kernel"], row["workload"]) == (kernel, workload):
                cost = Cost(float(row["mca_x60"]), float(row["table_x60"]))
                costs[row["peer"]] = cost.per_cycle if row["unit"] == "MACs/cycle" else cost
        return costs

    def checker(self, kernel: str) -> Checker:
        return self.backends.checker(self.backends.project.catalog.specs[kernel], self.target)

    def whole(self, kernel: str, workload: str) -> Cost:
        """One full trace of the public function."""
        checker = self.checker(kernel)
        return self.cost(checker, checker.sources.public(), workload, reduce=False)

    def reduced(self, kernel: str, workload: str) -> Cost:
        """The winner of one of the tuned workloads, from reduced problems."""
        checker = self.checker(kernel)
        outcomes = self.backends.project.results[self.target.name].kernels[kernel].workloads
        winner = next(outcome.winner for outcome in outcomes if outcome.name == workload)
        return self.cost(checker, checker.sources.variant(Variant.parse(winner)), workload)

    def cost(self, checker: Checker, subject: Subject, text: str, reduce: bool = True) -> Cost:
        """Of any subject, once it has passed the kernel's check."""
        [verdict] = checker.check([subject])
        if verdict.cause:
            raise UserError(f"{checker.spec.name}, {subject.name}: {verdict.cause}")
        workload = parse_workload(checker.spec, text)
        periods = periods_of(checker.spec, subject, workload, self.target) if reduce else {}
        problems = reduced_problems(workload.job, periods)
        program = checker.harness.program([subject])
        jobs = [
            job_text(checker.harness.job(program, subject, Action.TRACE, job))
            for job, _ in problems
        ]
        traces = self._yardstick.regions(str(program.path), *jobs)
        mca = table = 0.0
        for trace, (_, weight) in zip(traces, problems, strict=True):
            mca += weight * self._yardstick.mca(trace)
            table += weight * self._yardstick.table(trace, "spacemit-x60")
        return Cost(mca / workload.work(checker.spec), table / workload.work(checker.spec))
