"""Hands out the registers of one `asm` statement. assembly.py writes the statement."""

import math
from dataclasses import dataclass

from rvvtune.generator.elements import Element
from rvvtune.generator.errors import UserError
from rvvtune.generator.vector import Vector

VECTOR_REGISTERS = 32
# Those that a function need not save come first. ra, s0 and s1 are left to the compiler.
INTEGER_REGISTERS = (
    *(f"t{i}" for i in range(7)),
    *(f"a{i}" for i in range(7, -1, -1)),
    *(f"s{i}" for i in range(2, 12)),
)
FLOAT_REGISTERS = (
    *(f"ft{i}" for i in range(12)),
    *(f"fa{i}" for i in range(7, -1, -1)),
    *(f"fs{i}" for i in range(12)),
)


class DoesNotFit(UserError):
    """A statement needs more registers or operands than there are."""


@dataclass(frozen=True)
class Register:
    """An integer or float register, and the type of what is loaded to it."""

    name: str
    element: Element

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Group:
    """The registers, from `number` on, that hold one vector of type `v`."""

    v: Vector
    number: int
    operand: str = ""  # its name, if the compiler may choose other registers for it

    def __str__(self) -> str:
        return f"%[{self.operand}]" if self.operand else f"v{self.number}"

    @property
    def element(self) -> Element:
        return self.v.element

    @property
    def numbers(self) -> range:
        return range(self.number, self.number + size_of(self.v))

    def part(self, v: Vector, index: int = 0) -> "Group":
        """One of the vectors of type `v` into which these registers divide."""
        if self.operand:
            raise UserError(f"{self.operand} has no parts; declare it with pinned=true")
        if not 0 <= index < size_of(self.v) // size_of(v):
            raise UserError(f"a group at {self.v.group} has no part {index} at {v.group}")
        return Group(v, self.number + index * size_of(v))


def size_of(v: Vector) -> int:
    """A fraction of a register takes all of it."""
    return math.ceil(v.lmul)


class VectorFile:
    """Gives aligned groups. Each is cut from the smallest free block that holds it, so groups that
    add up to 32 registers always fit, in whatever order they are taken."""

    def __init__(self) -> None:
        self.used: set[int] = set()  # at any time
        self._held: set[int] = set()

    def take(self, v: Vector) -> Group:
        """From the bottom, which keeps C's own vectors out of v0, where its masks go."""
        return self._hold(v, min(self._best_places(v, self._held)))

    def take_throughout(self, v: Vector) -> Group:
        """For a value that is there from the start, and so cannot be where anything was before."""
        return self._hold(v, max(self._best_places(v, self.used)))

    def take_mask(self, v: Vector) -> Group:
        if 0 in self._held:
            raise UserError("v0 is taken; ask for the mask before any other vector")
        return self._hold(v, 0)

    def release(self, group: Group) -> None:
        if not self._held.issuperset(group.numbers):
            raise UserError(f"{group} is released twice")
        self._held.difference_update(group.numbers)

    def _hold(self, v: Vector, number: int) -> Group:
        group = Group(v, number)
        self._held.update(group.numbers)
        self.used.update(group.numbers)
        return group

    @staticmethod
    def _best_places(v: Vector, taken: set[int]) -> list[int]:
        size = size_of(v)
        if size not in (1, 2, 4, 8):
            raise DoesNotFit(f"no group has an LMUL of {v.lmul}")
        # Whole blocks of 8 are broken last.
        for block in (x for x in (1, 2, 4, 8) if x >= size):
            busy, around = {x // block for x in taken}, {x // (2 * block) for x in taken}
            free = (x for x in range(VECTOR_REGISTERS // block) if x not in busy)
            if best := [x * block for x in free if block == 8 or x // 2 in around]:
                return [x + offset for x in best for offset in range(0, block, size)]
        raise DoesNotFit(f"no group of {size} is free beside {len(taken)} vector registers")
