"""Finds the activations and norms that exporters spell out in several nodes."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rvvtune.tuning.models.onnx.graph import Graph, Node, Tensor, rewrite

Floats = NDArray[np.float64]
_LONGEST_SPELLING = 12
# Of tensors, in one spelling. Otherwise a chain of squares would cost twice as much for each.
_MOST_USES = 32
_erf = np.vectorize(math.erf)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Erf": _erf,
    "Tanh": np.tanh,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Clip": lambda x, min=-np.inf, max=np.inf: np.clip(x, min, max),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: np.clip(alpha * x + beta, 0, 1),
}
# Each exporter has its own order of steps, so a spelling is known by its values at these points.
_X = np.linspace(-4, 4, 33)
_ACTIVATIONS: list[tuple[str, dict[str, Any], Floats]] = [
    ("Gelu", {}, _X * (1 + _erf(_X / math.sqrt(2))) / 2),
    ("Gelu", {"approximate": "tanh"}, _X * (1 + np.tanh(0.79788456 * (_X + 0.044715 * _X**3))) / 2),
    ("Swish", {}, _X / (1 + np.exp(-_X))),
    ("Swish", {"alpha": 1.702}, _X / (1 + np.exp(-1.702 * _X))),
    ("HardSwish", {}, _X * np.clip(_X / 6 + 0.5, 0, 1)),
]
# Constants in f16 are this far off.
_TOLERANCE = 2e-3


def join_patterns(graph: Graph) -> None:
    for node in graph.with_op("Mul", "Div"):
        _join_activation(node)
    graph.prune()
    for node in graph.with_op("Mul", "Div"):
        _join_norm(node)
    graph.prune()
    for node in graph.with_op("LayerNormalization", "RMSNormalization"):
        for op in ("Mul", "Add"):
            user = node.output.only_used_by(op)
            if user and _is_row_of_weights(user.other_input(node.output), node.output):
                rewrite(node, node.op, node.inputs, user.output)
    for node in graph.with_op("ReduceMean"):
        rank = len(node.input(0).shape)
        if rank > 3 and node.axes() == list(range(2, rank)):
            node.op = "GlobalAveragePool"
    for node in graph.with_op("Sum"):
        if len(node.inputs) == 2:
            node.op = "Add"
    graph.prune()


def _is_row_of_weights(tensor: Tensor, rows: Tensor) -> bool:
    return tensor.is_constant and tensor.shape[-1:] == rows.shape[-1:] == (tensor.size,)


def _join_activation(last: Node) -> None:
    for x in _ancestors(last.output):
        with np.errstate(all="ignore"):
            values = _values(last.output, x, iter(range(_MOST_USES)))
        if values is not None and x.shape == last.output.shape:
            errors = [np.abs(values - wanted).max() for *_, wanted in _ACTIVATIONS]
            if min(errors) < _TOLERANCE:
                op, attributes, _ = _ACTIVATIONS[int(np.argmin(errors))]
                rewrite(last, op, [x], last.output)
                last.attributes, last.label = attributes, op
                return


def _ancestors(tensor: Tensor) -> Iterator[Tensor]:
    """By way of each node's first input that is not constant. An activation's own is among them."""
    for _ in range(_LONGEST_SPELLING):
        node = tensor.made_by(*_FUNCTIONS)
        if not node or not (inputs := [x for x in node.inputs[:3] if not x.is_constant]):
            return
        tensor = inputs[0]
        yield tensor


def _values(tensor: Tensor, x: Tensor, uses: Iterator[int]) -> Floats | float | None:
    """The tensor at the points _X, if it depends on nothing but x."""
    if next(uses, None) is None:
        return None
    if tensor is x:
        return _X
    node = tensor.made_by(*_FUNCTIONS)
    if tensor.is_constant or not node:
        return tensor.scalar
    arguments = []
    for each in node.inputs:
        if (values := _values(each, x, uses)) is None:
            return None
        arguments.append(values)
    found: Floats = _FUNCTIONS[node.op](*arguments, **node.attributes)
    return found


def _join_norm(last: Node) -> None:
    """x / sqrt(mean(x^2) + epsilon), where x may be a row less its mean."""
    for x in last.inputs:
        root = last.other_input(x)
        if last.op == "Mul":
            inverse = root.made_by("Reciprocal", "Div")
            if not inverse or (inverse.op == "Div" and inverse.input(0).scalar != 1):
                continue
            root = inverse.inputs[-1]
        if _is_root_mean_square(root, x):
            centring = x.made_by("Sub")
            if centring and _row_mean_of(centring.input(1)) is centring.input(0):
                rewrite(last, "LayerNormalization", centring.inputs[:1], last.output)
            else:
                rewrite(last, "RMSNormalization", [x], last.output)
            last.label = last.op
            return


def _is_root_mean_square(root: Tensor, x: Tensor) -> bool:
    sqrt = root.made_by("Sqrt")
    guarded = sqrt and sqrt.input(0).made_by("Add")
    for mean in guarded.inputs if guarded else ():
        squares = _row_mean_of(mean)
        if square := squares and squares.made_by("Pow", "Mul"):
            second = square.input(1)
            return square.input(0) is x and (
                second is x if square.op == "Mul" else second.scalar == 2
            )
    return False


def _row_mean_of(mean: Tensor) -> Tensor | None:
    node = mean.made_by("ReduceMean")
    return node.input(0) if node and node.axes() == [len(node.input(0).shape) - 1] else None
