"""What a trace costs, and what can price one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class InstructionCost:
    """One instruction of the program."""

    address: int
    word: int  # in its 32-bit form
    kind: str  # its class, as a core's file names it
    runs: float
    cycles: float  # by how much all its runs put off the end of the call
    price: float  # of one run, in its unit
    spills: bool


@dataclass(frozen=True)
class Cost:
    cycles: float
    instructions: float = 0
    l2_bytes: float = 0
    dram_bytes: float = 0
    busy: Mapping[str, float] = field(default_factory=dict)  # cycles, by unit or level of memory
    profile: Sequence[InstructionCost] = ()
    weight_bytes: int = 0  # of the call that was traced, if it marked them

    @property
    def least_in_core(self) -> float:
        """The cycles of its busiest unit, which no memory could shorten."""
        return max((x for name, x in self.busy.items() if name not in ("L2", "DRAM")), default=0)

    def scaled(self, factor: float) -> "Cost":
        return Cost(
            factor * self.cycles,
            factor * self.instructions,
            factor * self.l2_bytes,
            factor * self.dram_bytes,
            {name: factor * cycles for name, cycles in self.busy.items()},
            [replace(x, runs=factor * x.runs, cycles=factor * x.cycles) for x in self.profile],
            self.weight_bytes,
        )


class Pricer(Protocol):
    @property
    def identity(self) -> str:
        """Changes with anything that a price depends on."""

    @property
    def longest(self) -> int | None:
        """The most instructions that it takes. None if it can price a call from a part."""

    def price(self, traces: Sequence[Path], with_profile: bool = False) -> list[Cost | str]:
        """Each one's cost, or why it has none."""


# With fewer runs than this, an instruction's mean is that of a start-up.
_ENOUGH_RUNS = 16


def extrapolated(start: Cost, small: Cost) -> Cost:
    """A call too long to trace, from its start and from a smaller problem scaled to its work.

    The smaller problem says how often each instruction runs, and the start what it costs with the
    true strides and working set.
    """
    seen = {x.address: x.cycles / x.runs for x in start.profile if x.runs >= _ENOUGH_RUNS}
    profile = [
        replace(x, cycles=x.runs * seen[x.address]) if x.address in seen else x
        for x in small.profile
    ]
    whole = start.scaled(sum(x.cycles for x in profile) / start.cycles)
    return replace(whole, instructions=small.instructions, profile=profile)
