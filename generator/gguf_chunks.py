"""How the codes of a few steps share a few lines of packed bytes, and how vectors take them apart.

The places of the bits are stored data. Multiplies do the work of shifts and masks, which cost an
X60 twice as much. The order of the operations is that in which an in-order core waits least.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from rvvtune.generator.registers import Group


class Piece(NamedTuple):
    """So many bits of a step's code, from its bit `low`, are in a line from the bit `shift`."""

    step: int
    low: int
    bits: int
    line: int
    shift: int


Register = str  # b0, b1... for the lines, and t0, t1... for temporaries


@dataclass(frozen=True)
class Multiply:
    instruction: str
    target: Register
    source: Register
    factor: int

    @property
    def accumulates(self) -> bool:
        return self.instruction in ("vmacc", "vnmsac")


@dataclass(frozen=True)
class LookUp:
    """Each byte of the source is an index into the type's table. The target must be another."""

    target: Register
    source: Register


@dataclass(frozen=True)
class Ready:
    """The register now holds a step's codes, and is free once they have been used."""

    target: Register
    step: int


Operation = Multiply | LookUp | Ready


@dataclass(frozen=True)
class Chunk:
    steps: int
    lines: int
    is_signed: bool  # whether codes come out in two's complement
    pieces: tuple[Piece, ...]
    operations: tuple[Operation, ...]

    @property
    def line_registers(self) -> list[Register]:
        return [f"b{line}" for line in range(self.lines)]

    @property
    def temporaries(self) -> list[Register]:
        return sorted({x.target for x in self.operations} - {*self.line_registers})

    @property
    def registers(self) -> list[Register]:
        return self.line_registers + self.temporaries

    @property
    def order(self) -> list[int]:
        """The steps, as they become ready."""
        return [x.step for x in self.operations if isinstance(x, Ready)]

    def step_of_turn(self, turn: int) -> int:
        """Turns go on into the chunks that follow."""
        return turn // self.steps * self.steps + self.order[turn % self.steps]

    def placed_in(self, groups: list[Group]) -> dict[Register, Group]:
        return dict(zip(self.registers, groups, strict=True))

    def operations_with_lines_freed(self) -> Iterator[tuple[Operation, list[Register]]]:
        """After each, the lines that can be loaded for the next chunk. They load in their order."""
        waiting = self.line_registers
        for done, operation in enumerate(self.operations, 1):
            later = self.operations[done:]
            needed = {x.target for x in later} | {
                x.source for x in later if not isinstance(x, Ready)
            }
            freed = []
            while waiting and waiting[0] not in needed:
                freed.append(waiting.pop(0))
            yield operation, freed

    def side_by_side(self, count: int) -> "Chunk":
        """So many consecutive chunks as one, whose operations take turns."""

        def register(x: Register, copy: int) -> Register:
            count = self.lines if x[0] == "b" else max(self.lines, len(self.temporaries))
            return f"{x[0]}{int(x[1:]) + copy * count}"

        def operation(x: Operation, copy: int) -> Operation:
            if isinstance(x, Ready):
                return Ready(register(x.target, copy), x.step + copy * self.steps)
            return replace(x, target=register(x.target, copy), source=register(x.source, copy))

        pieces = (
            x._replace(step=x.step + copy * self.steps, line=x.line + copy * self.lines)
            for copy in range(count)
            for x in self.pieces
        )
        operations = (operation(x, copy) for x in self.operations for copy in range(count))
        return Chunk(
            count * self.steps, count * self.lines, self.is_signed, (*pieces,), (*operations,)
        )

    def code_in_c(self, step: int) -> str:
        """A step's bits, from the lines' bytes in the integers b0, b1..."""
        parts = []
        for x in (x for x in self.pieces if x.step == step):
            bits = f"b{x.line}" + f" >> {x.shift}" * bool(x.shift)
            bits += f" & {(1 << x.bits) - 1}" * (x.shift + x.bits < 8)
            parts.append((f"({bits})" if x.bits < 8 else bits) + f" << {x.low}" * bool(x.low))
        return f"({' | '.join(parts)})" if parts[1:] else parts[0]


class _Unpacker:
    """Records operations on vectors of bytes, and gives each new value the first free register."""

    def __init__(self, is_signed: bool) -> None:
        self.operations: list[Operation] = []
        self._high_half = "vmulh" if is_signed else "vmulhu"
        self._in_use: set[Register] = set()

    def top(self, x: Register, bits: int, in_place: bool = False) -> Register:
        """x >> (8 - bits)"""
        return self._multiply(self._high_half, x if in_place else self._new(), x, 1 << bits)

    def shifted_up(self, x: Register, bits: int, in_place: bool = False) -> Register:
        """x << bits"""
        return self._multiply("vmul", x if in_place else self._new(), x, 1 << bits)

    def add(self, total: Register, x: Register, shift: int) -> None:
        """total += x << shift"""
        self._multiply("vmacc", total, x, 1 << shift)

    def subtract(self, total: Register, x: Register, shift: int) -> None:
        """total -= x << shift"""
        self._multiply("vnmsac", total, x, 1 << shift)

    def looked_up(self, x: Register) -> Register:
        """table[x], after which x is free."""
        target = self._new()
        self.operations.append(LookUp(target, x))
        self.free(x)
        return target

    def free(self, x: Register) -> None:
        self._in_use.discard(x)

    def ready(self, step: int, x: Register) -> None:
        self.operations.append(Ready(x, step))
        self.free(x)

    def _new(self) -> Register:
        temporaries = (f"t{number}" for number in itertools.count())
        free = next(x for x in temporaries if x not in self._in_use)
        self._in_use.add(free)
        return free

    def _multiply(self, name: str, target: Register, source: Register, factor: int) -> Register:
        self.operations.append(Multiply(name, target, source, factor))
        return target


def _two_bits(u: _Unpacker, *lines: Register) -> None:
    for turn, bits in enumerate((2, 4, 6)):
        codes = [u.top(line, bits) for line in lines]
        for line, code in zip(lines, codes, strict=True):
            u.subtract(line, code, 8 - bits)
        for i, code in enumerate(codes):
            u.ready(2 * turn + i, code)
    for i, line in enumerate(lines):
        u.ready(6 + i, line)


def _three_bits(u: _Unpacker, *lines: Register) -> None:
    """The last two codes have their high bits in b0 and b1, and their lowest in b2."""
    b0, b1, b2 = lines
    for first in (0, 3):
        codes = [u.top(line, 3) for line in lines]
        for i, line in enumerate(reversed(lines)):
            u.shifted_up(line, 3, in_place=True)
            u.ready(first + i, codes[i])
    # A lone bit comes out as 0 or -1.
    low6 = u.top(b2, 1)
    u.shifted_up(b2, 1, in_place=True)
    u.top(b0, 3, in_place=True)
    u.top(b1, 3, in_place=True)
    u.top(b2, 1, in_place=True)
    u.subtract(b0, low6, 0)
    u.subtract(b1, b2, 0)
    u.ready(6, b0)
    u.ready(7, b1)


def _four_bits_looked_up(u: _Unpacker, b0: Register, b1: Register) -> None:
    high0 = u.top(b0, 4)
    high1 = u.top(b1, 4)
    u.subtract(b0, high0, 4)
    u.subtract(b1, high1, 4)
    q0 = u.looked_up(high0)
    q1 = u.looked_up(high1)
    u.ready(0, q0)
    q2 = u.looked_up(b0)
    u.ready(1, q1)
    q3 = u.looked_up(b1)
    u.ready(2, q2)
    u.ready(3, q3)


def _four_bits(u: _Unpacker, b0: Register, b1: Register) -> None:
    q0 = u.top(b0, 4)
    q1 = u.top(b1, 4)
    u.subtract(b0, q0, 4)
    u.subtract(b1, q1, 4)
    u.ready(0, q0)
    u.ready(2, b0)
    u.ready(3, b1)
    u.ready(1, q1)


def _five_bits(u: _Unpacker, *lines: Register) -> None:
    """The low bits of b0 and b1 are joined, and give two bits each to those of the other lines."""
    b0, b1, b2, b3, b4 = lines
    q0 = u.top(b0, 5)
    q1 = u.top(b1, 5)
    tops = u.shifted_up(b1, 5, in_place=True)
    q2 = u.top(b2, 5)
    u.subtract(b0, q0, 3)
    u.ready(0, q0)
    q3 = u.top(b3, 5)
    u.ready(1, q1)
    u.add(tops, b0, 2)
    q4 = u.top(b4, 5)
    u.subtract(b2, q2, 3)
    u.ready(2, q2)
    top5 = u.top(tops, 2)
    u.subtract(b3, q3, 3)
    u.ready(3, q3)
    top6 = u.shifted_up(tops, 2)
    u.subtract(b4, q4, 3)
    u.ready(4, q4)
    top7 = u.shifted_up(tops, 4)
    u.top(top6, 2, in_place=True)
    u.add(b2, top5, 3)
    u.top(top7, 2, in_place=True)
    u.add(b3, top6, 3)
    u.ready(5, b2)
    u.add(b4, top7, 3)
    u.ready(6, b3)
    u.ready(7, b4)


def _six_bits(u: _Unpacker, b0: Register, b1: Register, b2: Register) -> None:
    """The last code is made of the low two bits of each line. Those of b2 bring its sign."""
    q0 = u.top(b0, 6)
    q1 = u.top(b1, 6)
    q2 = u.top(b2, 6)
    q3 = u.shifted_up(b2, 6, in_place=True)
    u.subtract(b0, q0, 2)
    u.subtract(b1, q1, 2)
    u.top(q3, 6, in_place=True)
    u.ready(0, q0)
    u.add(b1, b0, 2)
    u.ready(1, q1)
    u.add(q3, b1, 0)
    u.ready(2, q2)
    u.ready(3, q3)


def _eight_bits(u: _Unpacker, b0: Register, b1: Register) -> None:
    u.ready(0, b0)
    u.ready(1, b1)


def _chunk(
    unpack: Callable[..., None], is_signed: bool, *lines: list[tuple[int, int, int]]
) -> Chunk:
    """Each line lists its pieces from the top down: a step, and its code's bits high:low."""
    pieces = []
    for line, held in enumerate(lines):
        shift = 8
        for step, high, low in held:
            shift -= high - low + 1
            pieces.append(Piece(step, low, high - low + 1, line, shift))
    unpacker = _Unpacker(is_signed)
    unpack(unpacker, *(f"b{line}" for line in range(len(lines))))
    steps = len({x.step for x in pieces})
    return Chunk(steps, len(lines), is_signed, (*sorted(pieces),), (*unpacker.operations,))


_NIBBLES = [(0, 3, 0), (2, 3, 0)], [(1, 3, 0), (3, 3, 0)]
LOOKED_UP = _chunk(_four_bits_looked_up, False, *_NIBBLES)
# By the bits of a code.
CHUNKS = {
    2: _chunk(_two_bits, False, *([(step, 1, 0) for step in range(i, 8, 2)] for i in (0, 1))),
    3: _chunk(
        _three_bits,
        True,
        [(0, 2, 0), (3, 2, 0), (6, 2, 1)],
        [(1, 2, 0), (4, 2, 0), (7, 2, 1)],
        [(2, 2, 0), (5, 2, 0), (6, 0, 0), (7, 0, 0)],
    ),
    4: _chunk(_four_bits, False, *_NIBBLES),
    5: _chunk(
        _five_bits,
        True,
        [(0, 4, 0), (6, 3, 3), (7, 4, 3)],
        [(1, 4, 0), (5, 4, 3), (6, 4, 4)],
        [(2, 4, 0), (5, 2, 0)],
        [(3, 4, 0), (6, 2, 0)],
        [(4, 4, 0), (7, 2, 0)],
    ),
    6: _chunk(
        _six_bits, True, [(0, 5, 0), (3, 3, 2)], [(1, 5, 0), (3, 1, 0)], [(2, 5, 0), (3, 5, 4)]
    ),
    8: _chunk(_eight_bits, True, [(0, 7, 0)], [(1, 7, 0)]),
}
