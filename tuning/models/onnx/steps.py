"""Elementwise nodes as post-ops, in the text of a chain."""

import math
from typing import Any

from rvvtune.tuning.models.onnx.graph import ABSENT, FLOATS, Node, Shape, Tensor

_PLAIN = {
    x: x.lower() for x in ("Relu", "Sigmoid", "Tanh", "Exp", "Log", "Sin", "Cos", "Abs", "Sqrt")
} | {"Neg": "linear:-1", "HardSwish": f"hardswish:{1 / 6}:0.5"}
# With the defaults of their attributes.
_WITH_NUMBERS: dict[str, tuple[str, dict[str, float]]] = {
    "LeakyRelu": ("relu", {"alpha": 0.01}),
    "Elu": ("elu", {"alpha": 1}),
    "HardSigmoid": ("hardsigmoid", {"alpha": 0.2, "beta": 0.5}),
}
BINARY = ("Add", "Sub", "Mul", "Div", "Max", "Min")
ORDERED = ("Sub", "Div")


def steps_of(node: Node, x: Tensor, channel_axis: int) -> list[str]:
    """What the node does to x. Empty if no chain can do that."""
    if x.type not in FLOATS or x.shape != node.output.shape or node.output.lost:
        return []
    if node.op in BINARY:
        return _binary(node, x, channel_axis) if len(node.inputs) == 2 else []
    return _unary(node, channel_axis) if x is node.input(0) else []


def padded(shape: Shape, rank: int) -> Shape:
    """As broadcasting sees it."""
    return (1,) * (rank - len(shape)) + shape


def policy(operand: Tensor, shape: Shape, channel_axis: int) -> str | None:
    """How a post-op would spread the operand over an output of that shape."""
    if operand.size == 1:
        return "common"
    if operand.size == math.prod(shape):
        return "per_tensor"
    is_row = padded(operand.shape, len(shape))[channel_axis] == operand.size
    return "per_oc" if is_row else None


def _binary(node: Node, x: Tensor, channel_axis: int) -> list[str]:
    other = node.other_input(x)
    if other is x and node.op == "Mul":
        return ["square"]
    spread = policy(other, x.shape, channel_axis)
    if spread is None or other is x:
        return []
    if node.op in ORDERED and x is not node.input(0):
        return ["linear:-1", f"add:f32:{spread}"] if node.op == "Sub" else []
    return [f"{node.op.lower()}:f32:{spread}"]


def _unary(node: Node, channel_axis: int) -> list[str]:
    op, given = node.op, node.attributes
    if op in _PLAIN:
        return [_PLAIN[op]]
    if op in _WITH_NUMBERS:
        name, defaults = _WITH_NUMBERS[op]
        return [_step(name, *(given.get(key, usual) for key, usual in defaults.items()))]
    if op == "Gelu":
        return ["approxgelu" if given.get("approximate") == "tanh" else "gelu"]
    if op == "Swish" and (alpha := given.get("alpha", 1)):
        scaled = [_step("linear", alpha), "silu", _step("linear", 1 / alpha)]
        return ["silu"] if alpha == 1 else scaled
    if op == "Clip":
        low, high = _limit(node, 1, "min", -math.inf), _limit(node, 2, "max", math.inf)
        return [] if low is None or high is None else [_step("clip", low, high)]
    if op == "Pow":
        return {2.0: ["square"], 0.5: ["sqrt"]}.get(node.input(1).scalar or 0, [])
    if op == "PRelu" and (slope := node.input(1).scalar) is not None:
        return [_step("relu", slope)]
    if op == "BatchNormalization" and channel_axis == 1:
        return ["mul:f32:per_oc", "add:f32:per_oc"]
    return []


def _limit(node: Node, place: int, name: str, usual: float) -> float | None:
    """It was an attribute until opset 11."""
    given = node.input(place)
    return node.attributes.get(name, usual) if given is ABSENT else given.scalar


def _step(name: str, *numbers: Any) -> str:
    return ":".join([name, *(f"{float(x):.9g}" for x in numbers)])
