"""Convolution and pooling."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rvvtune.tuning.models.graph.attributes import Axis, Levels
from rvvtune.tuning.models.graph.building import Builder, require_floats
from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import ABSENT, F32, I8, U8, Tensor, UncoveredError
from rvvtune.tuning.models.onnx.operators.source import (
    MOST_PIECES,
    Source,
    Spelling,
    require_few,
)

_LARGEST_NUMBER = (1 << 31) - 1


def _window(node: Source, kernel: Sequence[int], most: int) -> tuple[list[Axis], list[int]]:
    """With the padding on the right. The output's size settles ceil_mode."""
    node.ignore("kernel_shape", "ceil_mode", "pads")
    count = len(kernel)
    if not 1 <= count <= most:
        raise UncoveredError(
            f"its window has {count} dimensions, and the kernel takes up to {most}"
        )
    ones, way = [1] * count, node.get("auto_pad", "NOTSET")
    given = (node.get("strides") or ones, node.get("dilations") or ones)
    axes = [Axis(*x) for x in zip(node.x.shape[2:], node.shape[2:], kernel, *given, strict=True)]
    pads = (node.get("pads") if way == "NOTSET" else None) or [0] * 2 * count
    if way.startswith("SAME"):
        totals = [max(axis.overhang, 0) for axis in axes]
        lefts = [(total + (way == "SAME_LOWER")) // 2 for total in totals]
        pads = [*lefts, *(total - left for total, left in zip(totals, lefts, strict=True))]
    axes = [replace(axis, padding=left) for axis, left in zip(axes, pads, strict=False)]
    if any(not 0 <= x <= _LARGEST_NUMBER for axis in axes for x in vars(axis).values()):
        raise UncoveredError(
            f"a size of its window is negative, or beyond the limit of {_LARGEST_NUMBER:,}"
        )
    return axes, pads[count:]


def _convolved(
    build: Builder, x: Tensor, weights: Tensor, axes: Sequence[Axis], groups: int
) -> Tensor:
    if groups < 1 or weights.shape[1] * groups != x.shape[1] or weights.shape[0] % groups:
        raise UncoveredError("its weights do not fit its input's channels")
    padding = x.made_by("pad")
    if padding and padding.inputs[1].scalar == 0 and not any(map(any, padding["widths"][:2])):
        x = padding.inputs[0]
        axes = [
            replace(axis, input=size, padding=axis.padding + before)
            for axis, size, (before, _) in zip(
                axes, x.shape[2:], padding["widths"][2:], strict=True
            )
        ]
    shape = (x.shape[0], weights.shape[0], *(axis.output for axis in axes))
    return build.node("conv", [require_floats(x), weights], shape, axes=axes, groups=groups)


def _with_bias(node: Source, y: Tensor) -> Tensor:
    bias = node.input(2)
    return y if bias is ABSENT else node.build.binary("add", y, node.build.along(bias, 1, y.rank))


def _conv(node: Source) -> Tensor:
    weights = node.inputs[1]
    axes, _ = _window(node, weights.shape[2:], 2)
    return _with_bias(node, _convolved(node.build, node.x, weights, axes, node.get("group", 1)))


def _conv_transpose(node: Source) -> Tensor:
    """The outputs that lie a stride apart are a plain convolution, with some of the taps."""
    build, x, weights, groups = node.build, node.x, node.inputs[1], node.get("group", 1)
    axes = _transposed_window(node)
    count, (batch, channels, *_) = len(axes), node.shape
    # Each axis of the weights becomes its phases, and their taps.
    spatial = range(3, 3 + 2 * count)
    by_group = build.reshape(weights, (groups, x.shape[1] // groups, *weights.shape[1:]))

    def convolved(runs: Sequence[tuple[Axis, list[list[int]]]]) -> Tensor:
        windows, phases = [axis for axis, _ in runs], [len(taps) for _, taps in runs]
        sizes = [axis.output for axis in windows]
        shape = (batch, groups, *phases, channels // groups, *sizes)
        if all(axis.kernel for axis in windows):
            own = by_group
            for place, (_, taps) in enumerate(runs):
                own = build.gather(own, constant(taps), 3 + 2 * place)
            own = build.transpose(own, (0, *spatial[::2], 2, 1, *spatial[1::2]))
            own = build.reshape(own, (channels * math.prod(phases), *own.shape[-count - 1 :]))
            y = build.reshape(_convolved(build, x, own, windows, groups), shape)
        else:
            y = build.expand(constant(0, x.type), shape)
        pairs = ((count + 3 + place, 2 + place) for place in range(count))
        return build.transpose(y, (0, 1, count + 2, *itertools.chain(*pairs)))

    def interleaved(runs: Sequence[tuple[Axis, list[list[int]]]]) -> Tensor:
        if len(runs) == count:
            return convolved(runs)
        parts = [interleaved([*runs, run]) for run in _phases(axes[len(runs)])]
        return build.concat(parts, 4 + 2 * len(runs))

    y = interleaved([])
    y = build.reshape(y, (batch, channels, *(y.shape[a] * y.shape[a + 1] for a in spatial[::2])))
    for place, axis in enumerate(axes):
        y = build.slice(y, 2 + place, range(axis.padding, axis.padding + axis.output))
    return _with_bias(node, y)


def _transposed_window(node: Source) -> list[Axis]:
    axes, _ = _window(node, node.inputs[1].shape[2:], 2)
    require_few(math.prod(x.stride * x.kernel for x in axes), MOST_PIECES**2, "taps and phases")
    require_few(math.prod(x.stride for x in axes), MOST_PIECES, "phases")
    way, extra = node.get("auto_pad", "NOTSET"), node.get("output_padding") or [0] * len(axes)
    if not (node.get("output_shape") or way.startswith("SAME")):
        return axes
    totals = [
        (x.input - 1) * x.stride + (x.kernel - 1) * x.dilation + 1 + more - x.output
        for x, more in zip(axes, extra, strict=True)
    ]
    lefts = (max(total + (way != "SAME_UPPER"), 0) // 2 for total in totals)
    return [replace(axis, padding=left) for axis, left in zip(axes, lefts, strict=True)]


def _phases(axis: Axis) -> list[tuple[Axis, list[list[int]]]]:
    """Neighbouring phases that read the same inputs: their window, and the taps of each."""
    stride, outputs = axis.stride, -(-(axis.padding + axis.output) // axis.stride)
    dilation = axis.dilation // math.gcd(axis.dilation, stride)

    def window(taps: list[int]) -> Axis:
        padding = taps[0] * axis.dilation // stride if taps else 0
        return Axis(axis.input, outputs, len(taps), 1, dilation, padding)

    backwards = np.arange(axis.kernel)[::-1]
    phases = (backwards[backwards * axis.dilation % stride == x].tolist() for x in range(stride))
    return [(key, [*run]) for key, run in itertools.groupby(phases, window)]


def _pool(node: Source) -> Tensor:
    build, x = node.build, node.x
    node.ignore("storage_order")
    kernel = x.shape[2:] if node.op.startswith("Global") else node.get("kernel_shape")
    axes, rights = _window(node, kernel, 3)
    mode = "max" if "Max" in node.op else "average"
    is_beyond = (x.dilation > 1 and x.overhang > end for x, end in zip(axes, rights, strict=True))
    if node.get("count_include_pad") and any(is_beyond):
        raise UncoveredError("runtimes differ on the count of a dilated window beyond its padding")
    if node.get("count_include_pad") and (any(rights) or any(x.padding for x in axes)):
        pairs = [*zip(axes, rights, strict=True)]
        if all(x.overhang <= right for x, right in pairs):
            mode = "average_padded"
        elif all(min(x.overhang, right) == min(x.overhang, x.padding) for x, right in pairs):
            mode = "average_padded_evenly"
        else:
            x = build.pad(x, [(0, 0), (0, 0), *((x.padding, right) for x, right in pairs)])
            sizes = zip(axes, x.shape[2:], strict=True)
            axes = [replace(axis, input=size, padding=0) for axis, size in sizes]
    if x.type not in (I8, U8):
        return build.node("pool", [require_floats(x)], node.shape, axes=axes, mode=mode)
    levels: dict[str, Any] = {"input": Levels(), "output": Levels()}
    y = build.node("qs8_pool", [build.signed(x)], node.shape, axes=axes, mode=mode, **levels)
    return build.unsigned(y) if x.type == U8 else y


def _lrn(node: Source) -> Tensor:
    """x (bias + alpha m)^-beta, where m is the average of the squares in a window of channels."""
    build, size = node.build, node.get("size")
    x = build.cast(require_floats(node.x), F32)
    last = build.transpose(build.unary("square", x), (0, *range(2, x.rank), 1))
    rows = build.reshape(last, (x.size // x.shape[1], 1, x.shape[1]))
    window = {"kernel_shape": [size], "pads": [(size - 1) // 2, size // 2]}
    means = node.standard("AveragePool", rows, count_include_pad=1, **window)
    base = build.unary("linear", means, node.get("alpha", 1e-4), node.get("bias", 1))
    power = build.unary("linear", build.unary("log", base), -node.get("beta", 0.75))
    factors = build.reshape(build.unary("exp", power), last.shape)
    y = build.binary("mul", x, build.transpose(factors, (0, x.rank - 1, *range(1, x.rank - 1))))
    return build.cast(y, node.x.type)


SPELLINGS: dict[str, Spelling] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    **dict.fromkeys(("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"), _pool),
    "LRN": _lrn,
}
