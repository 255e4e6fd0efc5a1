"""What tuning has found out about each kernel on a target."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.tile_costs import TileCost

VLENS = (128, 256, 512, 1024)
# Below this, a range of estimates says nothing that the one figure does not.
WIDE_RANGE = 1.05
Evidence = Literal["measured", "estimated", "emulated", "simulated"]
Clock = Literal["cycles", "ns"]


def strength_of(evidence: str) -> int:
    """Weaker evidence never replaces a time. Above 0, the time is the core's own."""
    return {"measured": 2, "simulated": 1}.get(evidence, 0)


@dataclass(frozen=True)
class BoardSeen:
    ids: tuple[str, ...]  # mvendorid, marchid and mimpid
    kernel: str
    runner: str


@dataclass(frozen=True)
class Timing:
    """How a time came about."""

    evidence: Literal[Evidence, "carried"]
    method: str
    compiler: str
    flags: str
    clock: Clock
    carried_from: Literal["", Evidence] = ""
    board: BoardSeen | None = None

    @property
    def is_measured(self) -> bool:
        return self.kind == "measured"

    @property
    def is_estimated(self) -> bool:
        return self.kind == "estimated"

    @property
    def kind(self) -> str:
        """The evidence, carried or not."""
        return self.carried_from or self.evidence

    @property
    def strength(self) -> int:
        return strength_of(self.kind)

    @property
    def label(self) -> str:
        return f"carried, {self.carried_from}" if self.carried_from else self.evidence

    def compares_with(self, other: "Timing") -> bool:
        ours, theirs = (replace(x, method=model_of(x.method)) for x in (self, other))
        return ours == theirs

    def carried(self) -> "Timing":
        if self.evidence == "carried":
            return self
        return replace(self, evidence="carried", carried_from=self.evidence)


@dataclass(frozen=True)
class Winner:
    source: str  # a hash of its C
    vlens: tuple[int, ...]  # at which it has passed
    cases: int
    error: float = 0.0  # the worst, as a share of the bound
    worst: str = ""
    spills: int = 0
    ime: Literal["", "emulated", "real"] = ""  # the vmadot with which it has passed
    all_inputs: Literal["", "host", "target"] = ""  # where it has passed on every one


@dataclass(frozen=True)
class Trial:
    source: str = ""  # a hash of the C that passed the short check
    times: Mapping[str, float] = field(default_factory=dict)  # by workload
    error: float = 0.0
    spills: int = 0
    screens: tuple[float | None, ...] = ()  # on the short runs that chose the leaders
    estimates: Mapping[str, float] = field(default_factory=dict)  # cycles, beside a board's times


@dataclass(frozen=True)
class Estimate:
    """What the cycle model says of a winner."""

    cycles: int
    range: tuple[int, ...] = ()  # where memory decides: with the fastest seen, and the slowest
    l2_bytes: int = 0  # moved to or from there
    dram_bytes: int = 0
    by_target: Mapping[str, int] = field(default_factory=dict)  # cycles, on each that it serves


@dataclass(frozen=True)
class Outcome:
    """One workload."""

    name: str
    work: float
    winner: str
    time: float
    timing: Timing
    portable: float | None = None
    baseline: float | None = None
    tie: bool = False
    features: Mapping[str, int] = field(default_factory=dict)  # by which the bundle chooses
    fallbacks: tuple[str, ...] = ()  # the winners on cores that lack an extension of `winner`'s
    problem: str = ""  # in full, where `name` leaves some of it out
    estimate: Estimate | None = None
    before: float | None = None  # of what served it until it was tuned for a model
    ghz: float = 0.0  # the board's clock while it was measured
    by_estimate: bool = False  # whether its winners are those that the tiles' costs choose

    @property
    def names(self) -> frozenset[str]:
        """Two outcomes that share one of these are of the same workload."""
        return frozenset({self.name, self.problem or self.name})

    @property
    def winners(self) -> tuple[str, ...]:
        return (self.winner, *self.fallbacks)

    def clock_rate(self, target: Target) -> float:
        """In GHz, for converting its times; 0 if unknown. Boards of one kind differ in it."""
        return self.ghz or target.ghz

    def cycles_per_tick(self, target: Target) -> float:
        return self.clock_rate(target) if self.timing.clock == "ns" else 1

    def carried(self) -> "Outcome":
        return replace(self, timing=self.timing.carried())


@dataclass(frozen=True)
class KernelResult:
    unit: str  # of work
    workloads: tuple[Outcome, ...]
    winners: Mapping[str, Winner]
    tiles: Mapping[str, TileCost] = field(default_factory=dict)  # of those that serve any shape
    baseline: str = ""
    baseline_error: str = ""  # what its check found
    forgotten: tuple[str, ...] = ()  # workloads that earlier results must not bring back
    variants: Mapping[str, Trial] = field(default_factory=dict)
    rejected: Mapping[str, str] = field(default_factory=dict)
    pruned: int = 0

    @property
    def has_measurements(self) -> bool:
        """On a board or in a simulation."""
        return any(outcome.timing.strength for outcome in self.workloads)

    def with_winners(self, records: Mapping[str, Winner]) -> "KernelResult":
        """After another check. The times of a winner whose C has changed are now carried."""
        changed = {x for x in records if records[x].source != self.winners[x].source}
        workloads = (x.carried() if changed & {*x.winners} else x for x in self.workloads)
        winners = {x: _widened(old, records.get(x, old)) for x, old in self.winners.items()}
        return replace(self, workloads=tuple(workloads), winners=winners)


@dataclass(frozen=True)
class Results:
    target: Target
    kernels: Mapping[str, KernelResult] = field(default_factory=dict)
    # By kernel, a hash of the C that ships beside its winners, as it last passed.
    checked: Mapping[str, str] = field(default_factory=dict)


def model_of(method: str) -> str:
    """Release 2 went on to say how near ties were broken, which has no bearing on a time."""
    return method.partition(";")[0]


def _widened(old: Winner, new: Winner) -> Winner:
    """With every VLEN, the longer sweep and the real vmadot, that the same C has passed."""
    if old.source != new.source:
        return new
    longer = new if new.cases > 2 * old.cases else old
    ime = old.ime if old.ime == "real" else new.ime
    return replace(longer, vlens=tuple(sorted({*old.vlens, *new.vlens})), ime=ime)
