"""Finds norms where they are spelled out, and other such uses of sums and means."""

from rvvtune.tuning.models.graph.attributes import Axis
from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.nodes import Graph, Node, Tensor, replace


def fuse_norms(graph: Graph) -> None:
    for node in graph.each("div", "mul"):
        for numerator, divisor in _quotients(node):
            if norm := _norm(node, numerator, divisor):
                replace(node.output, norm)
                break


def sharpen_log_softmax(graph: Graph) -> None:
    """Where one class is all but certain, the sum rounds to 1. This adds back what that loses."""
    for node in graph.each("sub"):
        x, log = node.inputs[0], node.inputs[1].made_by("log")
        total = log and log.inputs[0].made_by("reduce")
        powers = total and total["kind"] == "sum" and total.inputs[0].made_by("exp")
        if not (log and total and powers) or powers.inputs[0] is not x or not x.made_by("sub"):
            continue
        build, whole, axes = Builder.at(log, node), total.output, total["axes"]
        ones = build.binary("eq", powers.output, 1)
        rest = build.reduce("sum", build.binary("sub", powers.output, ones), axes)
        kept = build.binary("sub", whole, build.reduce("sum", ones, axes))
        lost = build.binary("div", build.binary("sub", rest, kept), whole)
        replace(node.output, build.binary("sub", x, build.binary("add", log.output, lost)))


def pool_images(graph: Graph) -> None:
    """A pool takes post-ops, and int8."""
    for node in graph.each("reduce"):
        x, y = node.inputs[0], node.output
        if node["kind"] == "mean" and x.rank == 4 and node["axes"] == [2, 3]:
            axes = [Axis(size, 1, size) for size in x.shape[2:]]
            replace(y, Builder.at(node).node("pool", [x], y.shape, axes=axes, mode="average"))


def _quotients(node: Node) -> list[tuple[Tensor, Tensor]]:
    a, b = node.inputs
    if node.op == "div":
        return [(a, b)]
    inverses = ((x, factor.made_by("div")) for x, factor in ((a, b), (b, a)))
    return [(x, div.inputs[1]) for x, div in inverses if div and div.inputs[0].scalar == 1]


def _norm(node: Node, numerator: Tensor, divisor: Tensor) -> Tensor | None:
    """Of numerator / sqrt(mean(numerator^2) + epsilon)."""
    if not (root := divisor.made_by("sqrt")) or not (total := root.inputs[0].made_by("add")):
        return None
    variance, epsilon = sorted(total.inputs, key=lambda x: x.is_constant)
    mean = _mean(variance)
    square = mean and mean.inputs[0].made_by("square")
    if not (mean and square) or epsilon.scalar is None or node.output.shape != numerator.shape:
        return None
    axes, nodes = mean["axes"], [square, mean, total, root, node]
    centring, again = (_centring(x, axes) for x in (numerator, square.inputs[0]))
    if centring and again and (x := centring[0].inputs[0]) is again[0].inputs[0]:
        return Builder.at(*centring, *nodes).norm("layernorm", x, axes, epsilon.scalar)
    if square.inputs[0] is numerator:
        return Builder.at(*nodes).norm("rmsnorm", numerator, axes, epsilon.scalar)
    return None


def _mean(y: Tensor) -> Node | None:
    node = y.made_by("reduce")
    return node if node and node["kind"] == "mean" else None


def _centring(y: Tensor, axes: list[int]) -> list[Node]:
    """The mean and the subtraction, if y is a tensor less its mean."""
    difference = y.made_by("sub")
    mean = difference and _mean(difference.inputs[1])
    if difference and mean and mean.inputs[0] is difference.inputs[0] and mean["axes"] == axes:
        return [mean, difference]
    return []
