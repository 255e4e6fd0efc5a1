"""What the stored trials say of one variant, and of those that came nearest to winning."""

from collections.abc import Collection
from dataclasses import dataclass

from rvvtune.tuning.records.results import KernelResult, Outcome

_RUNNERS_UP = 3


@dataclass(frozen=True)
class Placing:
    variant: str
    time: float
    spills: int
    source: str  # a hash of the C that was timed


@dataclass(frozen=True)
class Standings:
    outcome: Outcome
    is_same_workload: bool  # False if the one that was asked for has not been tuned
    leaders: list[Placing]  # the winner, and then the runners-up
    own: Placing | None


def standings_of(result: KernelResult, workload_names: Collection[str], variant: str) -> Standings:
    same = [x for x in result.workloads if not x.names.isdisjoint(workload_names)]
    outcome = (same or result.workloads)[0]
    record = result.winners[outcome.winner]
    winner = Placing(outcome.winner, outcome.time, record.spills, record.source)
    others = [
        Placing(name, trial.times[outcome.name], trial.spills, trial.source)
        for name, trial in result.variants.items()
        if outcome.name in trial.times and name != outcome.winner
    ]
    others.sort(key=lambda placing: placing.time)
    own = next((x for x in (winner, *others) if x.variant == variant), None)
    # Cache blocks that a workload does not fill give many variants the very same time.
    distinct = {winner.time: winner}
    for other in others:
        distinct.setdefault(other.time, other)
    return Standings(outcome, bool(same), [*distinct.values()][: 1 + _RUNNERS_UP], own)
