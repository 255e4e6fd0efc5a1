"""Matrix products and attention."""

import math

import numpy as np

from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import ABSENT, BOOL, Tensor, UncoveredError
from rvvtune.tuning.models.onnx.operators.source import (
    MOST_INDICES,
    Source,
    Spelling,
    require_few,
)


def _product(node: Source, a: Tensor, b: Tensor) -> Tensor:
    build = node.build
    a = build.with_rank(a, max(a.rank, 2))
    b = build.reshape(b, (b.size, 1)) if b.rank == 1 else b
    return build.reshape(build.matmul(a, b), node.shape)


def gemm_operands(node: Source) -> list[Tensor]:
    return [
        node.build.swapped(x) if node.get(name) and x.rank > 1 else x
        for x, name in zip(node.inputs, ("transA", "transB"), strict=False)
    ]


def _gemm(node: Source) -> Tensor:
    build, term, beta = node.build, node.input(2), node.get("beta", 1)
    y = build.binary("mul", _product(node, *gemm_operands(node)), node.get("alpha", 1))
    if term is ABSENT or not beta:
        return y
    return build.binary("add", y, build.binary("mul", term, beta))


def _by_heads(build: Builder, x: Tensor, heads: int | None) -> Tensor:
    if x.rank == 4:
        return x
    assert heads
    return build.transpose(
        build.reshape(x, (*x.shape[:2], heads, x.shape[2] // heads)), (0, 2, 1, 3)
    )


def _side_by_side(build: Builder, y: Tensor, shape: tuple[int, ...]) -> Tensor:
    return y if len(shape) == 4 else build.reshape(build.transpose(y, (0, 2, 1, 3)), shape)


def _attention(node: Source) -> list[Tensor]:
    """In plain operations, of which a pass makes the kernel where that can do them."""
    build = node.build
    node.ignore("qk_matmul_output_mode", "softmax_precision")
    if node.input(6) is not ABSENT:
        raise UncoveredError("its number of keys is not known until it runs")
    q = _by_heads(build, node.x, node.get("q_num_heads"))
    k, v = (_by_heads(build, x, node.get("kv_num_heads")) for x in node.inputs[1:3])
    past = 0
    if node.input(4) is not ABSENT:
        past = node.inputs[4].shape[2]
        k, v = build.concat([node.inputs[4], k], 2), build.concat([node.inputs[5], v], 2)
    keys, values = (build.repeat(x, 1, q.shape[1] // x.shape[1]) for x in (k, v))
    scores = build.matmul(q, build.swapped(keys))
    scores = build.binary("mul", scores, node.get("scale", q.shape[-1] ** -0.5))
    if (cap := node.get("softcap", 0)) > 0:
        scores = build.binary("mul", build.unary("tanh", build.binary("div", scores, cap)), cap)
    for mask in _masks(node, scores, past):
        scores = build.binary("add", scores, mask)
    weights = node.standard("Softmax", scores)
    if node.input(3) is not ABSENT:
        # A query that sees no key gives zeros.
        weights = build.select(build.compare("ne", weights, weights), 0, weights)
    return [_side_by_side(build, build.matmul(weights, values), node.shape), k, v]


def _masks(node: Source, scores: Tensor, past: int) -> list[Tensor]:
    build, (queries, tokens) = node.build, scores.shape[-2:]
    masks, zero = [], constant(0, scores.type)
    if (mask := node.input(3)) is not ABSENT:
        mask = build.select(mask, zero, -math.inf) if mask.type == BOOL else mask
        widths = [*[(0, 0)] * (mask.rank - 1), (0, tokens - mask.shape[-1])]
        masks.append(build.pad(build.cast(mask, scores.type), widths, -math.inf))
    if node.get("is_causal"):
        require_few(queries * tokens, 4 * MOST_INDICES, "scores in a head")
        visible = constant(np.tri(queries, tokens, past, BOOL))
        masks.append(build.select(visible, zero, -math.inf))
    return masks


def _rotary(node: Source) -> Tensor:
    build = node.build
    x = _by_heads(build, node.x, node.get("num_heads"))
    size = node.get("rotary_embedding_dim", 0) or x.shape[-1]
    tables = [*node.inputs[1:3]]
    if node.input(3) is not ABSENT:
        tables = [build.gather(table, node.inputs[3], 0) for table in tables]
    cos, sin = (build.reshape(x, (x.shape[0], 1, *x.shape[1:])) for x in tables)
    is_interleaved = node.get("interleaved", 0)
    halves = (
        (range(0, size, 2), range(1, size, 2))
        if is_interleaved
        else (range(size // 2), range(size // 2, size))
    )
    a, b = (build.slice(x, -1, half) for half in halves)
    rotated = [
        build.binary("sub", build.binary("mul", a, cos), build.binary("mul", b, sin)),
        build.binary("add", build.binary("mul", b, cos), build.binary("mul", a, sin)),
    ]
    if is_interleaved:
        pairs = build.concat([build.reshape(each, (*each.shape, 1)) for each in rotated], -1)
        rotated = [build.reshape(pairs, (*x.shape[:-1], size))]
    y = build.concat([*rotated, build.slice(x, -1, range(size, x.shape[-1]))], -1)
    return _side_by_side(build, y, node.shape)


SPELLINGS: dict[str, Spelling] = {
    "MatMul": lambda node: _product(node, *node.inputs),
    "Gemm": _gemm,
    "Attention": _attention,
    "RotaryEmbedding": _rotary,
}
