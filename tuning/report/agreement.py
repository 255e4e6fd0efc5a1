"""How near the cycle model's estimates came to the times of a board or a simulator."""

import statistics
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from rvvtune.tuning.records.results import KernelResult, Outcome, Results


@dataclass(frozen=True)
class Pair:
    kernel: str
    workload: str
    variant: str
    is_winner: bool
    kind: str  # of the time: measured or simulated
    cycles: float
    estimate: float

    @property
    def ratio(self) -> float:
        return self.estimate / self.cycles

    @property
    def error(self) -> float:
        return self.ratio - 1


@dataclass(frozen=True)
class Agreement:
    pairs: list[Pair]  # none if the times are in ns, and the target has no ghz
    ghz: float  # by which ns were converted, as a median; 0 if none were

    @property
    def kinds(self) -> str:
        return " and ".join(sorted({pair.kind for pair in self.pairs}))

    @property
    def mean_error(self) -> float:
        return statistics.fmean(abs(pair.error) for pair in self.pairs)

    @property
    def worst(self) -> Pair:
        return max(self.pairs, key=lambda pair: abs(pair.error))

    @property
    def summary(self) -> str:
        if not self.pairs:
            return "To compare these ns with the cycle model, give the target's file its ghz."
        count, worst = len(self.pairs), self.worst
        times = f"{count:,} {self.kinds} time{'s' * (count > 1)}"
        times += f", taken at {self.ghz:g} GHz" if self.ghz else ""
        return (
            f"The cycle model against {times}: mean error {self.mean_error:.1%}, "
            f"worst {worst.error:+.0%} ({worst.kernel}, {worst.workload})."
        )


def agreement_of(results: Results, kernels: Collection[str] | None = None) -> Agreement | None:
    """None unless the core's own time has an estimate beside it. An emulator's says nothing."""
    pairs, has_any, rates = [], False, []
    for kernel, result in results.kernels.items():
        for outcome in result.workloads if kernels is None or kernel in kernels else ():
            to_cycles = outcome.cycles_per_tick(results.target)
            for variant, time, estimate in _both(result, outcome):
                has_any = True
                rates += [to_cycles] * (outcome.timing.clock == "ns")
                if to_cycles:
                    place = (kernel, outcome.name, variant, variant == outcome.winner)
                    pairs.append(Pair(*place, outcome.timing.kind, time * to_cycles, estimate))
    return Agreement(pairs, statistics.median_high(rates or [0])) if has_any else None


def _both(result: KernelResult, outcome: Outcome) -> Iterator[tuple[str, float, float]]:
    """Each variant that has such a time and an estimate, with the two."""
    if not outcome.timing.strength:
        return
    if outcome.estimate:  # The trials may be missing.
        yield outcome.winner, outcome.time, outcome.estimate.cycles
    for name, trial in result.variants.items():
        is_given = outcome.estimate and name == outcome.winner
        if outcome.name in trial.times.keys() & trial.estimates.keys() and not is_given:
            yield name, trial.times[outcome.name], trial.estimates[outcome.name]
