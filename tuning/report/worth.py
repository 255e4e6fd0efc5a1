"""What tuning is worth on each core: the time of generic's winners there, over its own winners'."""

import statistics
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rvvtune.tuning.console import show_table
from rvvtune.tuning.records.results import Outcome, Results
from rvvtune.tuning.report.rows import ratio

Place = tuple[str, str]  # a kernel and a workload


@dataclass(frozen=True)
class CoreWorth:
    losses: Mapping[Place, float]

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(self.losses.values())

    @property
    def worst_place(self) -> Place:
        return max(self.losses, key=self.losses.__getitem__)

    @property
    def worst(self) -> float:
        return self.losses[self.worst_place]


@dataclass(frozen=True)
class Worth:
    target: str  # that serves the others
    cores: Mapping[str, CoreWorth]  # by target
    places: list[Place]

    @property
    def meaning(self) -> str:
        return f"the estimated time of {self.target}'s winner there, over that of the core's own"

    def at(self, place: Place) -> dict[str, float]:
        return {name: x.losses[place] for name, x in self.cores.items() if place in x.losses}


def worth_of(
    results: Results, everything: Mapping[str, Results], kernels: Collection[str]
) -> Worth | None:
    """None unless the target serves others that have estimates of their own."""
    losses: dict[str, dict[Place, float]] = {name: {} for name in results.target.serves}
    places: dict[Place, None] = {}
    for kernel, result in results.kernels.items():
        for outcome in result.workloads if kernel in kernels else ():
            for name, cycles in (outcome.estimate.by_target if outcome.estimate else {}).items():
                if own := _own_cycles(everything.get(name), kernel, outcome):
                    losses.setdefault(name, {})[kernel, outcome.name] = cycles / own
                    places[kernel, outcome.name] = None
    cores = {name: CoreWorth(each) for name, each in losses.items() if each}
    return Worth(results.target.name, cores, list(places)) if cores else None


def _own_cycles(results: Results | None, kernel: str, shared: Outcome) -> float | None:
    """Only from the same compiler and flags, whose gain would otherwise pass for the tuner's."""
    result = results.kernels.get(kernel) if results else None
    for x in result.workloads if result else ():
        builds = {(y.timing.compiler, y.timing.flags) for y in (x, shared)}
        if x.estimate and x.names & shared.names and len(builds) == 1:
            return x.estimate.cycles
    return None


def show_worth(worth: Worth) -> None:
    cores = worth.cores.values()
    rows, previous = [], ""
    for kernel, workload in worth.places:
        losses = (ratio(core.losses.get((kernel, workload))) for core in cores)
        rows.append([kernel * (kernel != previous), workload, *losses])
        previous = kernel
    rows.append(["all", "geometric mean", *(ratio(core.mean) for core in cores)])
    rows.append(["", "worst", *(ratio(core.worst) for core in cores)])
    columns = ["kernel", "workload", *(f">{name}" for name in worth.cores)]
    show_table(f"What tuning is worth on each core: {worth.meaning}", columns, rows)
