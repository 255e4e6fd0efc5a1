"""Finds softmax(scale q k + mask) v, however an exporter has scaled, masked and reshaped it."""

import math
from dataclasses import dataclass

import numpy as np

from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.constants import constant, known
from rvvtune.tuning.models.graph.nodes import (
    ABSENT,
    BOOL,
    F32,
    FLOATS,
    Graph,
    Node,
    Shape,
    Tensor,
    aligned,
    replace,
)

# Any score that is added to this is rounded away, so adding it is as good as selecting it.
_HIDING = -1e30
_LONGEST_RUN = 12


@dataclass
class _Scores:
    """scale q k + mask."""

    nodes: list[Node]  # from the product on
    scale: float = 1
    mask: Tensor = ABSENT


def fuse_attention(graph: Graph) -> None:
    for node in graph.each("matmul"):
        softmax = _softmax(node.inputs[0])
        scores = softmax and _scores(softmax.inputs[0], _LONGEST_RUN)
        if not (softmax and scores):
            continue
        q, v, batch = scores.nodes[0].inputs[0], node.inputs[1], node.output.shape[:-2]
        if q.shape[-1] == v.shape[-1] and batch == node.inputs[0].shape[:-2]:
            build = Builder.at(*scores.nodes, softmax, node)
            # The mask is for the softmax's batch, which may be shaped otherwise.
            masked = softmax.output.shape[:-2]
            values = _rebatched(build, v, batch, masked)
            y = build.reshape(_attention(build, scores, values, masked), node.output.shape)
            replace(node.output, build.cast(y, node.output.type))


def _keeps_matrices(y: Tensor) -> Node | None:
    """What makes y, if that changes only its precision or the shape of its batch."""
    node = y.made_by("cast", "reshape")
    x = node.inputs[0] if node else y
    return node if x.type in FLOATS and x.shape[-2:] == y.shape[-2:] else None


def _softmax(weights: Tensor) -> Node | None:
    uses = 1
    while len(weights.consumers) == uses:
        if node := _keeps_matrices(weights):
            weights, uses = node.inputs[0], 1
        elif guarded := _guarded(weights):
            weights, uses = guarded, 3
        else:
            node = weights.made_by("softmax")
            return node if node and node["axes"] == [weights.rank - 1] else None
    return None


def _guarded(y: Tensor) -> Tensor | None:
    """x, if y is x with 0 for NaN. That is what the kernel gives for a query that sees nothing."""
    if not (select := y.made_by("select")):
        return None
    zero, x, condition = select.inputs
    cast = condition.made_by("cast")
    test = cast and cast.inputs[0].made_by("ne")
    return x if test and test.inputs == [x, x] and zero.scalar == 0 and x.shape == y.shape else None


def _scores(y: Tensor, depth: int) -> _Scores | None:
    if not depth or y.is_constant or len(y.consumers) != 1:
        return None
    if product := y.made_by("matmul"):
        return _Scores([product])
    if node := _keeps_matrices(y):
        carriers = node.inputs
    elif node := y.made_by("add", "mul", "div", "select"):
        carriers = [x for x in node.inputs[: 1 if node.op == "div" else 2] if x.shape == y.shape]
    else:
        return None
    for x in carriers:
        if (scores := _scores(x, depth - 1)) and _takes_in(scores, node, x):
            scores.nodes.append(node)
            return scores
    return None


def _takes_in(scores: _Scores, node: Node, x: Tensor) -> bool:
    build, mask = Builder.at(node), scores.mask
    if node.op == "add":
        term = build.cast(node.other_input(x), F32)
        scores.mask = term if mask is ABSENT else build.binary("add", mask, term)
    elif node.op == "select":
        if not (fill := node.other_input(x).scalar) or not fill <= _HIDING:
            return False
        sides = [constant(0, F32) if mask is ABSENT else mask, constant(fill, F32)]
        scores.mask = build.select(node.inputs[2], *sides[:: 1 if x is node.inputs[0] else -1])
    elif node.op in ("mul", "div"):
        if not (factor := _factor(node, x)):
            return False
        scores.scale *= factor
        scores.mask = mask if mask is ABSENT else build.binary("mul", mask, factor)
    elif node.op == "reshape" and mask is not ABSENT:
        scores.mask = _rebatched(build, mask, x.shape[:-2], node.output.shape[:-2])
    return True


def _factor(node: Node, x: Tensor) -> float | None:
    """By which a mul or a div scales x, if that is an ordinary number."""
    number = node.other_input(x).scalar
    if number is None or not 2**-30 < number < 2**30 or node.output.shape != x.shape:
        return None
    return number if node.op == "mul" else 1 / number


def _unscaled(x: Tensor) -> tuple[Tensor, float]:
    node = x.made_by("mul", "div")
    if node and (factor := _factor(node, node.inputs[0])):
        return node.inputs[0], factor
    return x, 1


def _rebatched(build: Builder, x: Tensor, batch: Shape, wanted: Shape) -> Tensor:
    """Matrices that broadcast over one batch, for another of as many."""
    shape = aligned(x.shape, len(batch) + 2)
    if batch == wanted or math.prod(shape[:-2]) == 1:
        return build.reshape(x, aligned(shape[-2:], len(wanted) + 2) if batch != wanted else shape)
    return build.reshape(build.expand(x, (*batch, *shape[-2:])), (*wanted, *shape[-2:]))


def _attention(build: Builder, scores: _Scores, v: Tensor, batch: Shape) -> Tensor:
    """Its operands are by sequence, head, token and element."""
    product, mask = scores.nodes[0], scores.mask
    (q, q_factor), (k, k_factor) = map(_unscaled, product.inputs)
    own = product.output.shape[:-2]
    heads = batch[-1] if batch else 1
    if mask is not ABSENT and aligned(mask.shape, 3)[-3] > 1:
        heads = 1  # the kernel has one mask for all its heads
    wanted = (math.prod(batch) // heads, heads)
    q, k, v = (
        build.reshape(build.expand(x, (*its, *x.shape[-2:])), (*wanted, *x.shape[-2:]))
        for x, its in ((q, own), (build.swapped(k), own), (v, batch))
    )
    keys, values = _before_repeating(build, k), _before_repeating(build, v)
    if keys.shape == values.shape:
        k, v = keys, values
    is_causal = mask is not ABSENT and _is_causal(mask, q.shape[2], k.shape[2])
    if is_causal:
        mask = ABSENT
    elif mask is not ABSENT:
        mask = _rebatched(build, mask, (*batch[:-1], 1) if heads > 1 else batch, (wanted[0], 1))
    operands = [*(build.cast(x, F32) for x in (q, k, v)), mask]
    scale = scores.scale * q_factor * k_factor
    return build.node("attention", operands, scale=scale, is_causal=is_causal)


def _before_repeating(build: Builder, x: Tensor) -> Tensor:
    """Where several heads share their keys and values, exporters repeat those."""
    merge = x.made_by("reshape")
    if merge and (spread := merge.inputs[0].made_by("expand")):
        few, many = spread.inputs[0], spread.output.shape
        is_repeat = few.rank == 5 and few.shape == (*many[:2], 1, *many[3:])
        if is_repeat and x.shape == (many[0], many[1] * many[2], *many[3:]):
            return build.reshape(few, (*many[:2], *many[3:]))
    return x


def _is_causal(mask: Tensor, queries: int, tokens: int) -> bool:
    values = known(mask) if mask.shape[-2:] == (queries, tokens) and queries <= tokens else None
    if values is None:
        return False
    visible = np.tri(queries, tokens, tokens - queries, BOOL)
    return bool(np.where(visible, values == 0, values <= _HIDING).all())
