"""Folds constant factors and terms, such as a BatchNorm's, into the layer before them.

A product's inputs become x, its weights and its bias; a norm's x, gamma and beta.
"""

from collections.abc import Collection
from dataclasses import dataclass

from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import ABSENT, F64, Graph, Node, Tensor, aligned, replace

_AFFINE = ("add", "sub", "mul", "div")


@dataclass(frozen=True)
class _Affine:
    """factor x + term, as some nodes in a row compute it."""

    nodes: list[Node]
    factor: Tensor
    term: Tensor


def _channel_axis(product: Node) -> int:
    return 1 if product.op == "conv" else product.output.rank - 1


def absorb_biases(graph: Graph) -> None:
    """Each stays as it is made, so that an int8 layer can find its int32."""
    for node in graph.each("conv", "matmul", "qd8_matmul"):
        y, axis = node.output, _channel_axis(node)
        add = y.only_used_by("add")
        if add and _has_plain_weights(node) and _is_along(add, y, [axis]):
            build = Builder.at(node, add)
            term = add.other_input(y)
            bias = build.expand(build.reshape(term, [term.size]), [y.shape[axis]])
            _remake(build, node, [*node.inputs[:2], bias, *node.inputs[3:]], add.output)


def reshape_before_products(graph: Graph) -> None:
    """So that what follows the reshape can become the product's post-ops."""
    for node in graph.each("matmul"):
        reshape = node.output.only_used_by("reshape")
        if not (reshape and node.inputs[1].rank == 2):
            continue
        (x, *weights), y, build = node.inputs, reshape.output, Builder.at(node)
        if y.rank > 1 and y.shape[-1] == node.output.shape[-1]:
            _remake(build, node, [build.reshape(x, (*y.shape[:-1], x.shape[-1])), *weights], y)


def fold_factors(graph: Graph) -> None:
    for node in graph.each("conv", "matmul"):
        y, axis = node.output, _channel_axis(node)
        if _has_plain_weights(node) and (run := _affine(y, [axis], node.input(2))):
            build, weights = Builder.at(node, *run.nodes), node.inputs[1]
            factor = build.along(run.factor, 0 if node.op == "conv" else -1, weights.rank)
            weights = build.binary("mul", weights, build.cast(factor, y.type))
            bias = _vector(build, run.term, y, [axis])
            _remake(build, node, [node.inputs[0], weights, bias], run.nodes[-1].output)
    for node in graph.each("norm"):
        y, axes = node.output, node["axes"]
        if run := _affine(y, axes):
            build = Builder.at(node, *run.nodes)
            gamma = _vector(build, run.factor, y, axes)
            has_term = any(x.op in ("add", "sub") for x in run.nodes)
            beta = _vector(build, run.term, y, axes) if has_term else ABSENT
            _remake(build, node, [node.inputs[0], gamma, beta], run.nodes[-1].output)
    for node in graph.each("mul"):
        _shorten(node)


def _shorten(node: Node) -> None:
    """Where no layer comes before, a BatchNorm and a scale still make one factor and one term."""
    x = node.inputs[0]
    if x.rank > 2 and node.inputs[1].size > 1 and _is_along(node, x, [1]):
        run = _affine(node.output, [1])
        if run and run.nodes[1:]:
            build = Builder.at(node, *run.nodes)
            factor = build.binary("mul", build.cast(node.inputs[1], F64), run.factor)
            y = build.binary("mul", x, build.cast(factor, x.type))
            replace(run.nodes[-1].output, build.binary("add", y, build.cast(run.term, x.type)))


def _has_plain_weights(product: Node) -> bool:
    weights = product.inputs[1]
    return weights.is_constant and (product.op == "conv" or weights.rank == 2)


def _is_along(node: Node, x: Tensor, axes: Collection[int]) -> bool:
    """Whether it applies a constant to x that varies only along those axes."""
    operand = node.other_input(x)
    if not operand.is_constant or node.output.shape != x.shape:
        return False
    if node.op in ("sub", "div") and x is not node.inputs[0]:
        return False
    return all(
        size == 1 or axis in axes for axis, size in enumerate(aligned(operand.shape, x.rank))
    )


def _affine(y: Tensor, axes: Collection[int], bias: Tensor = ABSENT) -> _Affine | None:
    nodes: list[Node] = []
    while (node := y.only_used_by(*_AFFINE)) and _is_along(node, y, axes):
        # With a factor that is not finite, a folded sum would be NaN where the true one is not.
        if node.op in ("mul", "div") and not _is_ordinary(node.other_input(y), node.op):
            break
        nodes.append(node)
        y = node.output
    if not nodes:
        return None
    build = Builder.at(*nodes)
    factor, term = constant(1, F64), constant(0, F64)
    if bias is not ABSENT:
        term = build.along(build.cast(bias, F64), min(axes), y.rank)
    for node in nodes:
        operand = build.cast(node.other_input(node.variables[0]), F64)
        term = build.binary(node.op, term, operand)
        if node.op in ("mul", "div"):
            factor = build.binary(node.op, factor, operand)
    return _Affine(nodes, factor, term)


def _is_ordinary(operand: Tensor, op: str) -> bool:
    if operand.value is None:
        return True
    sizes = abs(operand.value.astype(F64))
    return bool((sizes < 2**30 if op == "mul" else sizes > 2**-30).all())


def _vector(build: Builder, x: Tensor, y: Tensor, axes: Collection[int]) -> Tensor:
    """A value for each place along those axes of y."""
    x = build.expand(x, [size if axis in axes else 1 for axis, size in enumerate(y.shape)])
    return build.cast(build.reshape(x, [x.size]), y.type)


def _remake(build: Builder, node: Node, inputs: list[Tensor], result: Tensor) -> None:
    y = Tensor(result.type, result.shape)
    Node(node.op, inputs, [y], build.origins, node.attributes, note=node.note)
    replace(result, y)
