"""Operators that only move data."""

import itertools
import math

import numpy as np

from rvvtune.tuning.models.graph.constants import constant, known
from rvvtune.tuning.models.graph.nodes import ABSENT, BOOL, Array, Tensor, UncoveredError
from rvvtune.tuning.models.onnx.operators.source import (
    MOST_INDICES,
    Source,
    Spelling,
    require_few,
    require_short_axis,
)


def _reshape(node: Source) -> Tensor:
    node.ignore("allowzero", "axis", "axes")
    if math.prod(node.shape) != node.x.size:
        raise UncoveredError("its output has another number of elements than its input")
    return node.build.reshape(node.x, node.shape)


def _transpose(node: Source) -> Tensor:
    return node.build.transpose(node.x, node.get("perm", range(node.x.rank)[::-1]))


def _slice(node: Source) -> Tensor:
    x, starts, ends = node.x, node.fixed("starts", 1) or [], node.fixed("ends", 2) or []
    axes = node.fixed("axes", 3) or range(len(starts))
    steps = node.fixed("steps", 4) or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Going backwards from before the first element, ONNX still takes that one.
        size = x.shape[axis]
        x = node.build.slice(x, axis, range(size)[max(start, -size) : end : step])
    return x


def _split(node: Source) -> list[Tensor]:
    node.ignore("split", "num_outputs")
    axis = node.get("axis", 0)
    ends = itertools.accumulate((y.shape[axis] for y in node.outputs), initial=0)
    return [node.build.slice(node.x, axis, range(*each)) for each in itertools.pairwise(ends)]


def _tile(node: Source) -> Tensor:
    build, x = node.build, node.x
    pairs = [(whole // size, size) for whole, size in zip(node.shape, x.shape, strict=True)]
    x = build.reshape(x, [each for _, size in pairs for each in (1, size)])
    return build.reshape(build.expand(x, [*itertools.chain(*pairs)]), node.shape)


def _pad(node: Source) -> Tensor:
    build, x, pads, mode = (
        node.build,
        node.x,
        node.fixed("pads", 1) or [],
        node.get("mode", "constant"),
    )
    axes = node.fixed("axes", 3) or range(x.rank)
    widths = [(0, 0)] * x.rank
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        x = build.slice(x, axis, range(max(-before, 0), x.shape[axis] - max(-after, 0)))
        widths[axis] = max(before, 0), max(after, 0)
    if mode == "constant":
        value = node.input(2)
        return build.pad(
            x, widths, node.get("value", 0) if value is ABSENT or not value.size else value
        )
    if mode not in ("edge", "reflect", "wrap") or not x.size:
        raise UncoveredError(f"it cannot pad this input in the mode {mode}")
    for axis, width in enumerate(widths):
        if any(width):
            require_short_axis(node.shape[axis])
            x = build.gather(x, constant(np.pad(np.arange(x.shape[axis]), width, mode)), axis)
    return x


def _depth_to_space(node: Source) -> Tensor:
    build, block, (batch, _, height, width) = node.build, node.get("blocksize"), node.x.shape
    if node.get("mode", "DCR") == "DCR":
        split, order = (block, block, node.shape[1]), (0, 3, 4, 1, 5, 2)
    else:
        split, order = (node.shape[1], block, block), (0, 1, 4, 2, 5, 3)
    x = build.reshape(node.x, (batch, *split, height, width))
    return build.reshape(build.transpose(x, order), node.shape)


def _space_to_depth(node: Source) -> Tensor:
    build, block, (_, _, height, width) = node.build, node.get("blocksize"), node.shape
    x = build.reshape(node.x, (*node.x.shape[:2], height, block, width, block))
    return build.reshape(build.transpose(x, (0, 3, 5, 1, 2, 4)), node.shape)


def _fixed_indices(node: Source) -> Array:
    if (indices := known(node.inputs[1])) is None:
        raise UncoveredError("its indices are not known until it runs")
    return indices


def _gather_at(node: Source, places: list[Array]) -> Tensor:
    """`places` has the indices along each of the first axes."""
    build, x, sizes = node.build, node.x, node.x.shape[: len(places)]
    if any(
        ((each < -size) | (each >= size)).any() for each, size in zip(places, sizes, strict=True)
    ):
        raise UncoveredError("an index is out of range")
    rows = build.reshape(x, (math.prod(sizes), *x.shape[len(places) :]))
    return build.gather(rows, constant(np.ravel_multi_index(places, sizes, "wrap")), 0)


def _gather_elements(node: Source) -> Tensor:
    indices = _fixed_indices(node)
    places = [*np.indices(indices.shape)]
    places[node.get("axis", 0)] = indices
    return _gather_at(node, places)


def _gather_nd(node: Source) -> Tensor:
    indices = _fixed_indices(node)
    batches = np.indices(indices.shape[:-1])[: node.get("batch_dims", 0)]
    return _gather_at(node, [*batches, *np.moveaxis(indices, -1, 0)])


def _trilu(node: Source) -> Tensor:
    [diagonal], (rows, columns) = node.fixed("k", 1) or [0], node.shape[-2:]
    require_few(rows * columns, MOST_INDICES, "elements in a matrix")
    keep = np.triu if node.get("upper", 1) else np.tril
    return node.build.select(constant(keep(np.ones((rows, columns), BOOL), diagonal)), node.x, 0)


SPELLINGS: dict[str, Spelling] = {
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze"), _reshape),
    "Transpose": _transpose,
    "Slice": _slice,
    "Split": _split,
    "Concat": lambda node: node.build.concat(node.inputs, node.get("axis")),
    "Expand": lambda node: node.build.expand(node.x, node.shape),
    "Tile": _tile,
    "Pad": _pad,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
    "Gather": lambda node: node.build.gather(node.x, node.inputs[1], node.get("axis", 0)),
    "GatherElements": _gather_elements,
    "GatherND": _gather_nd,
    "Trilu": _trilu,
}
