"""What runs in an ONNX model once its sizes are fixed: nodes, and the tensors between them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray
from onnx import TensorProto

FLOATS: dict[int, str] = {TensorProto.FLOAT: "f32", TensorProto.FLOAT16: "f16"}
BYTES = (TensorProto.INT8, TensorProto.UINT8)
# They move no data.
VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
Shape = tuple[int, ...]


@dataclass(eq=False)
class Tensor:
    type: int = TensorProto.UNDEFINED
    shape: Shape = ()
    lost: str = ""  # why the shape is not known, if it is not
    is_constant: bool = False  # once the sizes are fixed
    value: NDArray[Any] | None = None  # of a small constant
    producer: "Node | None" = None
    consumers: list["Node"] = field(default_factory=list)  # from the last to run

    @property
    def size(self) -> int:
        return math.prod(self.shape)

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
        return users[0] if users and users[0] is users[-1] and users[0].op in ops else None


# What an optional input that is left out stands for.
ABSENT = Tensor(is_constant=True)


@dataclass(eq=False)
class Node:
    name: str
    op: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    attributes: dict[str, Any] = field(default_factory=dict)
    label: str = ""  # the operators that it stands for, as the file names them
    note: str = ""

    def input(self, place: int) -> Tensor:
        return self.inputs[place] if place < len(self.inputs) else ABSENT

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def other_input(self, tensor: Tensor) -> Tensor:
        return self.input(1) if self.input(0) is tensor else self.input(0)

    def axes(self) -> list[int]:
        """Those of a reduction, which later opsets give as an input."""
        given, rank = self.input(1).value, len(self.input(0).shape)
        axes = self.attributes.get("axes", range(rank) if given is None else given.ravel())
        return sorted(int(axis) % max(rank, 1) for axis in axes)


class Graph:
    def __init__(self, nodes: Sequence[Node], outputs: Sequence[Tensor], opset: int) -> None:
        self.nodes, self.opset = list(nodes), opset
        self._end = Node("", "Output", list(outputs), [])
        self.prune()

    def prune(self) -> None:
        """Drops the nodes that no output needs, and notes who uses each tensor."""
        for node in (*self.nodes, self._end):
            for tensor in (*node.inputs, *node.outputs):
                tensor.consumers = []
        live = []
        for node in (self._end, *reversed(self.nodes)):
            if node is self._end or any(x.consumers and x.producer is node for x in node.outputs):
                live.append(node)
                for tensor in node.inputs:
                    tensor.consumers.append(node)
        self.nodes = live[:0:-1]
        ABSENT.consumers = []

    def with_op(self, *ops: str) -> list[Node]:
        return [node for node in self.nodes if node.op in ops]


def rewrite(node: Node, op: str, inputs: Iterable[Tensor], output: Tensor) -> None:
    """Makes the node do the work of several. The others stay until the graph is pruned."""
    node.op, node.inputs, node.outputs = op, list(inputs), [output]
    output.producer = node


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "1"
