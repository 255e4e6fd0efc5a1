"""Operators that work along axes: reductions, softmax and norms."""

import math
from collections.abc import Sequence

from rvvtune.tuning.models.graph.building import Builder, require_floats
from rvvtune.tuning.models.graph.nodes import ABSENT, F32, F64, I64, Tensor, UncoveredError
from rvvtune.tuning.models.onnx.operators.source import Source, Spelling

# What is done to each element, how those are joined, and what is done to the result.
_REDUCTIONS = {
    "ReduceSum": ("", "sum", ""),
    "ReduceMean": ("", "mean", ""),
    "ReduceMax": ("", "max", ""),
    "ReduceMin": ("", "min", ""),
    "ReduceL1": ("abs", "sum", ""),
    "ReduceL2": ("square", "sum", "sqrt"),
    "ReduceSumSquare": ("square", "sum", ""),
    "ReduceLogSum": ("", "sum", "log"),
}
_LARGEST_FLOAT = 3.4028234663852886e38


def _axes(node: Source) -> Sequence[int]:
    node.ignore("keepdims")
    usual = () if node.get("noop_with_empty_axes") else range(node.x.rank)
    return node.fixed("axes", 1) or usual


def _reduce(node: Source) -> Tensor:
    build, x, (before, kind, after) = node.build, node.x, _REDUCTIONS[node.op]
    if before:
        x = build.unary(before, build.cast(require_floats(x), F32))
    y = build.reduce(kind, x, _axes(node))
    y = build.unary(after, y) if after else y
    return build.reshape(build.cast(y, node.x.type), node.shape)


def _less_its_max(build: Builder, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
    """x less its largest; that largest; and the logarithm of the sum of e to the first."""
    x = build.cast(require_floats(x), F32)
    top = build.unary("clip", build.reduce("max", x, axes), -_LARGEST_FLOAT, _LARGEST_FLOAT)
    lowered = build.binary("sub", x, top)
    return lowered, top, build.unary("log", build.reduce("sum", build.unary("exp", lowered), axes))


def _log_sum_exp(node: Source) -> Tensor:
    build = node.build
    _, top, rest = _less_its_max(build, node.x, _axes(node))
    return build.reshape(build.cast(build.binary("add", rest, top), node.x.type), node.shape)


def _softmax_axes(node: Source) -> list[int]:
    """Until opset 13 it took in every axis from its own on."""
    axis = node.get("axis", 1 if node.opset < 13 else -1) % node.x.rank
    return [*range(axis, node.x.rank)] if node.opset < 13 else [axis]


def _softmax(node: Source) -> Tensor:
    return node.build.node("softmax", [require_floats(node.x)], axes=_softmax_axes(node))


def _log_softmax(node: Source) -> Tensor:
    lowered, _, total = _less_its_max(node.build, node.x, _softmax_axes(node))
    return node.build.cast(node.build.binary("sub", lowered, total), node.x.type)


def _argmax(node: Source) -> Tensor:
    node.ignore("keepdims")
    build, axis = node.build, node.get("axis", 0) % node.x.rank
    x = build.cast(node.x if node.x.type.itemsize <= 2 else require_floats(node.x), F32)
    x = build.unary("linear", x, -1) if node.op == "ArgMin" else x
    length, is_last = x.shape[axis], node.get("select_last_index")
    if not length:
        raise UncoveredError("its axis is empty")
    x = build.slice(x, axis, range(length)[:: -1 if is_last else 1])
    y = build.node("argmax", [x], (*x.shape[:axis], 1, *x.shape[axis + 1 :]), I64, axes=[axis])
    return build.reshape(build.binary("sub", length - 1, y) if is_last else y, node.shape)


def _cumulative_sum(node: Source) -> Tensor:
    """Each round adds the sums so far to themselves, twice as far along."""
    build, x, [axis] = node.build, node.x, node.fixed("axis", 1) or [0]
    axis %= x.rank
    length, is_reversed = x.shape[axis], node.get("reverse")

    def shifted(x: Tensor, by: int) -> Tensor:
        kept = build.slice(x, axis, range(by, length) if is_reversed else range(length - by))
        width = (0, by) if is_reversed else (by, 0)
        return build.pad(kept, [width if each == axis else (0, 0) for each in range(x.rank)])

    x = shifted(x, 1) if node.get("exclusive") else x
    for power in range((length - 1).bit_length()):
        x = build.binary("add", x, shifted(x, 1 << power))
    return x


def _affine(build: Builder, x: Tensor, factor: Tensor, term: Tensor) -> Tensor:
    y = build.binary("mul", x, build.cast(factor, x.type))
    return y if term is ABSENT else build.binary("add", y, build.cast(term, x.type))


def _batch_norm(node: Source) -> Tensor:
    node.ignore("momentum")
    if node.get("training_mode") or node.outputs[1:]:
        raise UncoveredError("it is in training mode")
    build, x = node.build, node.x
    wide = F64 if all(each.is_constant for each in node.inputs[1:]) else F32
    axis = min(1, x.rank - 1)
    gamma, beta, mean, variance = (
        build.along(build.cast(each, wide), axis, x.rank) for each in node.inputs[1:]
    )
    deviation = build.unary("sqrt", build.binary("add", variance, node.get("epsilon", 1e-5)))
    factor = build.binary("div", gamma, deviation)
    return _affine(build, x, factor, build.binary("sub", beta, build.binary("mul", mean, factor)))


def _layer_norm(node: Source) -> list[Tensor]:
    node.ignore("stash_type")
    build, x, epsilon = node.build, node.x, node.get("epsilon", 1e-5)
    axes = range(node.get("axis", -1) % x.rank, x.rank)
    kind = "rmsnorm" if node.op == "RMSNormalization" else "layernorm"
    y = build.cast(build.norm(kind, x, axes, epsilon), node.outputs[0].type)
    y = _affine(build, y, node.inputs[1], node.input(2))
    if not node.outputs[1:]:
        return [y]
    x = build.cast(x, F32)
    mean = build.reduce("mean", x, axes)
    variance = build.reduce("mean", build.unary("square", build.binary("sub", x, mean)), axes)
    deviation = build.unary("sqrt", build.binary("add", variance, epsilon))
    return [y, mean, build.binary("div", 1, deviation)]


def _group_norm(node: Source) -> Tensor:
    node.ignore("stash_type")
    build, x = node.build, node.x
    batch, channels, groups = *x.shape[:2], node.get("num_groups", x.shape[1])
    grouped = build.reshape(x, (batch, groups, channels // groups, math.prod(x.shape[2:])))
    y = build.reshape(build.norm("layernorm", grouped, (2, 3), node.get("epsilon", 1e-5)), x.shape)
    # In opset 18 there was one of each for a group.
    factor, term = (build.repeat(each, 0, channels // each.size) for each in node.inputs[1:])
    return _affine(build, y, build.along(factor, 1, x.rank), build.along(term, 1, x.rank))


def _lp_norm(node: Source) -> Tensor:
    build, x, op = node.build, node.x, f"ReduceL{node.get('p', 2)}"
    if op not in _REDUCTIONS:
        raise UncoveredError("its p is neither 1 nor 2")
    length = build.reduce(
        "sum",
        build.unary(_REDUCTIONS[op][0], build.cast(require_floats(x), F32)),
        [node.get("axis", -1)],
    )
    length = build.unary("sqrt", length) if op == "ReduceL2" else length
    # A row of zeros stays as it is.
    length = build.binary("add", length, build.binary("eq", length, 0))
    return build.binary("div", x, build.cast(length, x.type))


SPELLINGS: dict[str, Spelling] = {
    **dict.fromkeys(_REDUCTIONS, _reduce),
    "ReduceLogSumExp": _log_sum_exp,
    **dict.fromkeys(("ArgMax", "ArgMin"), _argmax),
    "CumSum": _cumulative_sum,
    "Softmax": _softmax,
    "LogSoftmax": _log_softmax,
    "BatchNormalization": _batch_norm,
    **dict.fromkeys(("LayerNormalization", "RMSNormalization"), _layer_norm),
    **dict.fromkeys(("GroupNormalization", "InstanceNormalization"), _group_norm),
    "LpNormalization": _lp_norm,
}
