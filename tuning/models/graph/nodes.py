"""Nodes, the tensors between them, and the graph that its outputs define."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Type = np.dtype[Any]

F16, F32, F64 = map(np.dtype, ("float16", "float32", "float64"))
BOOL, I8, U8, I32, I64 = map(np.dtype, ("bool", "int8", "uint8", "int32", "int64"))
UNKNOWN: Type = np.dtype("void")
FLOATS = {F32: "f32", F16: "f16"}
# As rvvk_type names and orders them.
CAST_TYPES: dict[Type, str] = {
    F32: "f32",
    F64: "f64",
    BOOL: "bool",
    I8: "i8",
    U8: "u8",
    np.dtype("int16"): "i16",
    np.dtype("uint16"): "u16",
    I32: "i32",
    np.dtype("uint32"): "u32",
    I64: "i64",
}
TYPES = (F16, *CAST_TYPES)


class UncoveredError(Exception):
    """Why no kernel does what a node asks."""


@dataclass(frozen=True)
class Origin:
    """The node of the file for which a node works."""

    place: int
    name: str
    op: str


@dataclass(eq=False)
class Tensor:
    type: Type = UNKNOWN
    shape: Shape = ()
    lost: str = ""  # why the shape is not known, if it is not
    is_constant: bool = False  # once the sizes are fixed
    value: Array | None = None  # of a small constant; the producer computes a large one
    name: str = ""  # in the file, if it is there
    producer: "Node | None" = field(default=None, repr=False)
    consumers: list["Node"] = field(default_factory=list, repr=False)  # once for each use

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def scalar(self) -> float | None:
        value = self.value
        if value is None or value.size != 1 or value.dtype.kind not in "biuf":
            return None
        return float(value.item())

    def made_by(self, *ops: str) -> "Node | None":
        return self.producer if self.producer and self.producer.op in ops else None

    def only_used_by(self, *ops: str) -> "Node | None":
        users = self.consumers
        return users[0] if len(users) == 1 and users[0].op in ops else None


# What an optional input that is left out stands for.
ABSENT = Tensor(is_constant=True)
_serials = itertools.count()


@dataclass(eq=False)
class Node:
    op: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    origins: tuple[Origin, ...]  # several, once it is fused
    attributes: dict[str, Any] = field(default_factory=dict)
    fold: Callable[..., Sequence[Array]] | None = None  # gives constants from constants
    note: str = ""
    serial: int = field(default_factory=lambda: next(_serials))

    def __post_init__(self) -> None:
        for tensor in self.outputs:
            tensor.producer = self
        if not all(x.is_constant for x in self.outputs) or not self.outputs:
            for tensor in self.variables:
                tensor.consumers.append(self)

    def __getitem__(self, attribute: str) -> Any:
        return self.attributes[attribute]

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    @property
    def variables(self) -> list[Tensor]:
        return [x for x in self.inputs if not x.is_constant]

    def input(self, place: int) -> Tensor:
        return self.inputs[place] if place < len(self.inputs) else ABSENT

    def other_input(self, tensor: Tensor) -> Tensor:
        return self.inputs[self.inputs[0] is tensor]


class Graph:
    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[tuple[str, Tensor]]) -> None:
        self.inputs = [*inputs]
        self.stored_bytes = 0  # of the weights as the file has them
        self.output_names = [name for name, _ in outputs]
        self._end = Node("output", [tensor for _, tensor in outputs], [], ())

    @property
    def outputs(self) -> list[Tensor]:
        return self._end.inputs

    def nodes(self) -> list[Node]:
        """Those that an output needs, as nearly in the file's order as they can run."""
        waiting = self._recount()
        ready = [_turn(node) for node, count in waiting.items() if not count]
        heapq.heapify(ready)
        order = []
        while ready:
            order.append(node := heapq.heappop(ready)[-1])
            for user in (x for tensor in node.outputs for x in tensor.consumers):
                waiting[user] -= 1
                if not waiting[user]:
                    heapq.heappush(ready, _turn(user))
        return [node for node in order if node is not self._end]

    def each(self, *ops: str) -> Iterator[Node]:
        """For a pass, which may meanwhile replace nodes that are still to come."""
        for node in self.nodes():
            if node.op in ops and any(x.consumers for x in node.outputs):
                yield node

    def _recount(self) -> dict[Node, int]:
        """Forgets the uses by dead nodes. Returns how many results each live node waits for."""
        waiting, seen, stack = {self._end: 0}, set(), [self._end]
        while stack:
            node = stack.pop()
            for tensor in node.variables:
                if tensor not in seen:
                    seen.add(tensor)
                    tensor.consumers = []
                tensor.consumers.append(node)
                if producer := tensor.producer:
                    waiting[node] += 1
                    if producer not in waiting:
                        waiting[producer] = 0
                        stack.append(producer)
        for tensor in (x for node in waiting for x in node.outputs if x not in seen):
            tensor.consumers = []
        return waiting


def _turn(node: Node) -> tuple[int, int, Node]:
    return max((x.place for x in node.origins), default=0), node.serial, node


def replace(old: Tensor, new: Tensor) -> None:
    """Gives all the uses of one to the other, and drops what nothing then needs."""
    assert (old.type, old.shape) == (new.type, new.shape)
    new.name = new.name or old.name
    for user in old.consumers:
        user.inputs[user.inputs.index(old)] = new
    new.consumers += old.consumers
    old.consumers = []
    unused = [old]
    while unused:
        node = unused.pop().producer
        if node and not any(x.consumers for x in node.outputs):
            for tensor in (x for x in node.variables if node in x.consumers):
                tensor.consumers.remove(node)
                unused.append(tensor)


def aligned(shape: Shape, rank: int) -> Shape:
    """As broadcasting sees it."""
    return (1,) * (rank - len(shape)) + shape


def type_text(type: Type) -> str:
    return "text" if type.kind == "O" else str(type)


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "1"
