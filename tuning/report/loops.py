"""Parts the instructions that a call ran into its loops, and what lies outside them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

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

    @property
    def goes_on(self) -> bool:
        """A jump through a table counts as doing so, since where it leads is not known."""
        return self.word & 0xFFF != _JAL and self.word != _RETURN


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


def regions_of(instructions: Sequence[Instruction]) -> list[Region]:
    """The costliest first. Each instruction is in one."""
    regions = []
    in_order = sorted(instructions, key=lambda x: x.address)
    for _, group in groupby(in_order, key=lambda x: x.function):
        left = list(group)
        for start, end in sorted(dict(_loops(left)).items(), key=lambda span: span[1] - span[0]):
            regions.append(Region([x for x in left if start <= x.address <= end], True))
            left = [x for x in left if not start <= x.address <= end]
        regions.append(Region(left, False))
    return sorted((x for x in regions if x.instructions), key=lambda x: -x.cycles)


def _loops(function: Sequence[Instruction]) -> Iterator[tuple[int, int]]:
    """The first and last address of each."""
    runs = {x.address: x.runs for x in function}
    for last in function:
        start = last.destination
        if start is not None and start <= last.address and runs.get(start, 0) > 1:
            if _leads_to_its_end([x for x in function if start <= x.address <= last.address]):
                yield start, last.address


def _leads_to_its_end(span: Sequence[Instruction]) -> bool:
    """Not so where a block that was moved out of line only jumps back."""
    reached: set[int | None] = {span[0].address}
    for instruction, following in zip(span, span[1:], strict=False):
        if instruction.address in reached:
            is_next = instruction.goes_on and following.address - instruction.address <= 4
            is_indirect = instruction.word & 0xFFF == _JALR and instruction.goes_on
            reached |= {
                instruction.destination,
                following.address if is_next or is_indirect else None,
            }
    return span[-1].address in reached
