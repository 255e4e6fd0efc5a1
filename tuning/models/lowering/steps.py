"""A step of a compiled model: one call, which may stand in a loop and be shared among threads."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rvvtune.generator.chains import Step as ChainStep
from rvvtune.tuning.models.graph.attributes import Axis
from rvvtune.tuning.models.graph.nodes import Origin, Tensor, Type
from rvvtune.tuning.models.lowering.views import Buffer, View

# Where threads share rows, or any other count: how many are this thread's, and the first of them.
COUNT, FIRST = "count", "first"
WORK = "work"
# Waking the other threads costs about this effort.
_LEAST_TO_SHARE = 4096
Loop = tuple[tuple[int, int], ...]  # the size and the stride of each axis, from the outermost


@dataclass(frozen=True)
class Pointer:
    view: View
    loop: Loop = ()
    row_stride: int = 0  # where threads share rows
    as_type: str = ""  # in C, if not that of its elements


@dataclass(eq=False)
class Packed:
    """Operands in a kernel's own form, whose size only the C knows."""

    size: "Call"
    count: int = 1
    is_staged: bool = False  # made in each run, and needed only by the step that follows


@dataclass(frozen=True)
class PackedPointer:
    packed: Packed
    loop: Loop = ()


@dataclass(frozen=True)
class Struct:
    """Made where it is passed."""

    type: str
    fields: Sequence["Argument"]
    is_addressed: bool = False


@dataclass(eq=False)
class Descriptor:
    """A constant struct, which is passed by its address."""

    type: str
    fields: Mapping[str, "Argument"]
    member: str = ""  # whose address is passed instead


@dataclass(frozen=True)
class Postop:
    step: ChainStep
    operand: Pointer | None = None
    condition: Pointer | None = None


@dataclass(frozen=True)
class Postops:
    steps: Sequence[Postop]


@dataclass(frozen=True)
class Call:
    function: str  # without the prefix
    arguments: Sequence["Argument"]


# A str is C as it stands, None a null pointer, and a tuple or an Axis a list in braces.
Argument = (
    int
    | float
    | str
    | Axis
    | tuple["Argument", ...]
    | Pointer
    | PackedPointer
    | Struct
    | Descriptor
    | Postops
    | Call
    | None
)


@dataclass
class Step:
    origins: Sequence[Origin]
    call: Call
    workload: str = ""  # of one call, as `tune` takes it; none if it is not worth timing
    repeats: int = 1
    # What threads divide: the call by its `work`, the `rows` that COUNT stands for, or the repeats.
    shares: Literal["", "work", "rows", "repeats"] = ""
    rows: int = 0
    result: Pointer | Literal["status", "nothing"] = "status"
    scratch: Call | None = None
    in_place: tuple[View, View] | None = None  # an input that its output may overwrite
    role: str = ""  # where a node takes several steps
    note: str = ""
    effort: int = 0  # about the number of elements that a copy would move in its time
    results: Sequence[tuple[Tensor, View]] = ()  # that are whole once it has run

    @property
    def is_shared(self) -> bool:
        return bool(self.shares) and self.effort >= _LEAST_TO_SHARE

    @property
    def name(self) -> str:
        return self.origins[0].name if self.origins else "output"

    @property
    def operators(self) -> str:
        return " + ".join(x.op for x in self.origins) + f" ({self.role})" * bool(self.role)

    def buffers(self) -> list[Buffer]:
        """Once for each use."""
        return [x.view.buffer for x in self.parts() if isinstance(x, Pointer)]

    def parts(self) -> Iterator["Argument"]:
        return _parts((self.call, self.result, self.scratch))


def _parts(argument: Argument) -> Iterator[Argument]:
    yield argument
    inner: Sequence[Argument] = ()
    if isinstance(argument, tuple):
        inner = argument
    elif isinstance(argument, Call):
        inner = argument.arguments
    elif isinstance(argument, Struct):
        inner = argument.fields
    elif isinstance(argument, Postops):
        inner = [pointer for x in argument.steps for pointer in (x.operand, x.condition)]
    for each in inner:
        yield from _parts(each)


def bytes_of(type: Type, shape: Sequence[int]) -> int:
    return type.itemsize * math.prod(shape)


def enumerator(name: str) -> str:
    return f"RVVK_{name.upper()}"
