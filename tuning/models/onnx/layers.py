"""An ONNX model's layers: each a node that a kernel does, with the nodes that it takes in."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.chains import MAX_STEPS, POSTOPS
from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.onnx.graph import BYTES, VIEWS, Graph, Node, Tensor, shape_text
from rvvtune.tuning.models.onnx.operators import Call, UncoveredError, calls_of
from rvvtune.tuning.models.onnx.patterns import join_patterns
from rvvtune.tuning.models.onnx.quantised import CLAMPS, join_quantised
from rvvtune.tuning.models.onnx.steps import ORDERED, policy, steps_of
from rvvtune.tuning.models.onnx.walking import read_graph
from rvvtune.tuning.records.models import Layer

# onnx's inference lets many malformed nodes through, and they then fail in one of these ways.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass
class _Group:
    """A node, and those that have joined it."""

    place: int  # in the order of running
    nodes: list[Node]
    calls: list[Call]
    note: str


def onnx_layers(path: Path, dimensions: Dimensions) -> tuple[list[Layer], dict[str, int]]:
    try:
        graph, sizes = read_graph(path, dimensions)
        join_patterns(graph)
        join_quantised(graph)
        return [layer for group in _groups(graph) for layer in _layers(group)], sizes
    except _MALFORMED as error:
        cause = f"{type(error).__name__}: {error}"[:120]
        raise UserError(f"a node is malformed ({cause!a}); try onnx.checker on it") from None


def _groups(graph: Graph) -> list[_Group]:
    groups: list[_Group] = []
    makers: dict[Tensor, _Group] = {}
    for node in graph.nodes:
        latest = max(
            (x for x in node.inputs if x in makers), key=lambda x: makers[x].place, default=None
        )
        if _is_free(node):
            group = makers.get(node.input(0))
        elif latest and _joins(node, latest, makers[latest]):
            group = makers[latest]
            group.nodes.append(node)
        else:
            group = _start(node, len(groups), graph.opset)
            groups.append(group)
        makers |= dict.fromkeys(node.outputs, group) if group else {}
    return groups


def _is_free(node: Node) -> bool:
    x, y = node.input(0), node.output
    is_idle_cast = node.op == "Cast" and x.type == y.type
    return node.op in VIEWS or is_idle_cast or not (y.lost or y.size)


def _start(node: Node, place: int, opset: int) -> _Group:
    try:
        if lost := next((x.lost for x in (*node.inputs, node.output) if x.lost), ""):
            raise UncoveredError(node.note or lost)
        return _Group(place, [node], calls_of(node, opset), node.note)
    except UncoveredError as cause:
        return _Group(place, [node], [], str(cause) or node.note)


def _joins(node: Node, x: Tensor, group: _Group) -> bool:
    """Adds the node to the call that makes x, the last of its inputs to be made, if it can."""
    if not (group.calls and x is group.nodes[-1].output and x.only_used_by(node.op)):
        return False
    call = group.calls[-1]
    if x.type in BYTES:
        return node.op in CLAMPS and call.kernel != "qs8_from_f32"
    if call.channel_axis is None:
        return False
    if call.takes_bias and not call.chain and _folds_into_weights(node, x, call.channel_axis):
        return True
    steps = steps_of(node, x, call.channel_axis)
    if not steps or len(call.chain) + len(steps) > MAX_STEPS:
        return False
    call.chain += steps
    return True


def _folds_into_weights(node: Node, x: Tensor, channel_axis: int) -> bool:
    """A constant factor or term for each channel is applied once, before packing."""
    if not all(each is x or each.is_constant for each in node.inputs):
        return False
    if node.op == "BatchNormalization":
        return channel_axis == 1
    is_linear = node.op in ("Add", "Mul") or (node.op in ORDERED and x is node.input(0))
    if not is_linear or node.output.shape != x.shape or node.other_input(x) is x:
        return False
    operand = node.other_input(x)
    is_one_pixel = operand.size == x.size == x.shape[channel_axis]
    return is_one_pixel or policy(operand, x.shape, channel_axis) in ("common", "per_oc")


def _layers(group: _Group) -> Iterator[Layer]:
    first, output = group.nodes[0], group.nodes[-1].output
    # The parts of a fused operator are named once.
    op = " + ".join(label for label, _ in dict.fromkeys((x.label, x.name) for x in group.nodes))
    if not group.calls:
        shape = "" if output.lost else shape_text(output.shape)
        yield Layer(first.name, op, workload=shape, note=group.note)
    for call in group.calls:
        kernel, workload = _kernel_and_workload(call, output)
        label = f"{first.label} ({call.role})" if call.role else op
        yield Layer(first.name, label, kernel, workload, call.count, note=group.note)


def _kernel_and_workload(call: Call, output: Tensor) -> tuple[str, str]:
    post = f",post={'+'.join(call.chain)}" if call.chain else ""
    if call.sizes:
        return call.kernel, call.sizes + post
    # One step has a kernel of its own, unless its operand is a row.
    name, *fields = call.chain[0].split(":")
    if len(call.chain) == 1 and "per_oc" not in fields:
        kernels = POSTOPS[name].kernels(call.kernel.removesuffix("_chain"))
        return kernels[-1 if "common" in fields else 0], f"n={output.size}"
    channels = output.shape[call.channel_axis or 0] if output.shape else 1
    return call.kernel, f"rows={output.size // channels},channels={channels}{post}"
