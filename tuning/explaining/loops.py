"""Parts the instructions that a call ran into its loops, and what lies outside them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest

_BRANCH, _JAL, _JALR = 0x63, 0x6F, 0x67
_RETURN = 0x00008067


@dataclass(frozen=True)
class Instruction:
    address: int
    word: int  # in its 32-bit form
    kind: str
    function: str
    runs: float
    cycles: float  # of all its runs
    price: float  # of one run, in its unit
    spills: bool = False
    losses: Mapping[str, float] = field(default_factory=dict)  # of those cycles, by cause

    @property
    def destination(self) -> int | None:
        """Of a branch or a jump, but not of a call."""

        def bits(high: int, low: int, place: int) -> int:
            return (self.word >> low & ((2 << high - low) - 1)) << place

        if self.word & 0x7F == _BRANCH:
            offset = bits(11, 8, 1) + bits(30, 25, 5) + bits(7, 7, 11) - bits(31, 31, 12)
        elif self.word & 0xFFF == _JAL:
            offset = bits(30, 21, 1) + bits(20, 20, 11) + bits(19, 12, 12) - bits(31, 31, 20)
        else:
            return None
        return self.address + offset

    def successors(self, following: int | None) -> set[int | None]:
        """`following` is the next address that ran, which stands for any in a table of jumps."""
        if self.word & 0xFFF == _JALR:
            return set() if self.word == _RETURN else {following}
        goes_on = self.word & 0xFFF != _JAL and following and following - self.address <= 4
        return {self.destination, following if goes_on else None}


@dataclass(frozen=True)
class Region:
    """A loop without those inside it, or a function without its loops."""

    instructions: Sequence[Instruction]
    is_loop: bool

    @property
    def function(self) -> str:
        return self.instructions[0].function

    @property
    def trips(self) -> float:
        return max(x.runs for x in self.instructions)

    @property
    def cycles(self) -> float:
        return sum(x.cycles for x in self.instructions)


Edges = Mapping[int, set[int]]  # by address


def regions_of(instructions: Sequence[Instruction]) -> list[Region]:
    """The costliest first. Each instruction is in one."""
    regions = []
    in_order = sorted(instructions, key=lambda x: x.address)
    for _, group in groupby(in_order, key=lambda x: x.function):
        function = {x.address: x for x in group}
        left = set(function)
        for loop in _Flow(function).loops(set(function)):
            regions.append(Region([function[x] for x in sorted(loop & left)], True))
            left -= loop
        regions.append(Region([function[x] for x in sorted(left)], False))
    return sorted((x for x in regions if x.instructions), key=lambda x: -x.cycles)


class _Flow:
    """Where control can go in one function. Addresses alone mislead: compilers move blocks."""

    def __init__(self, function: Mapping[int, Instruction]) -> None:
        self._function = function
        self._after: Edges = {address: set() for address in function}
        self._before: Edges = {address: set() for address in function}
        for x, following in zip_longest(function.values(), list(function)[1:]):
            for address in function.keys() & x.successors(following):
                self._after[x.address].add(address)
                self._before[address].add(x.address)

    def loops(self, within: set[int]) -> Iterator[set[int]]:
        """Each after those inside it, which are the cycles that are left without its header."""
        left = {x for x in within if self._function[x].runs > 1}
        for start in sorted(left):
            if start in left and max(self._before[start], default=0) >= start:
                loop = _reached(start, self._after, left) & _reached(start, self._before, left)
                if loop:
                    entries = [x for x in loop if self._before[x] - loop] or [start]
                    header = min(entries, key=lambda x: (self._function[x].runs, x))
                    yield from self.loops(loop - {header})
                    yield loop
                    left -= loop


def _reached(start: int, edges: Edges, within: set[int]) -> set[int]:
    """In one step or more."""
    reached: set[int] = set()
    waiting = [start]
    while waiting:
        fresh = (edges[waiting.pop()] & within) - reached
        reached |= fresh
        waiting += fresh
    return reached
