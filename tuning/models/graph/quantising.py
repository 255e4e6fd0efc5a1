"""Conversions between floats and levels. Scales and zero points broadcast over the tensor.

Where there is one constant scale for 8-bit levels, they are the int8 kernels' conversions, around
which a pass finds the int8 layers. Any other is plain arithmetic.
"""

import math

import numpy as np

from rvvtune.tuning.models.graph.attributes import Levels
from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.nodes import F32, I8, U8, Array, Tensor, Type, UncoveredError

_OFFSET = {I8: 0, U8: 128}


def _levels(type: Type, scale: Tensor, zero: Tensor) -> Levels | None:
    if type not in _OFFSET or scale.scalar is None or zero.scalar is None:
        return None
    is_sound = 0 < scale.scalar < math.inf
    return Levels(scale.scalar, int(zero.scalar) - _OFFSET[type]) if is_sound else None


def to_int8(build: Builder, x: Tensor, levels: Levels) -> Tensor:
    return build.node("to_int8", [x], None, I8, levels=levels)


def from_int8(build: Builder, x: Tensor, levels: Levels) -> Tensor:
    return build.node("from_int8", [x], None, F32, levels=levels)


def quantised(build: Builder, x: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    """In the zero point's type."""
    type = zero.type
    if type.kind not in "iu" or type.itemsize > 2:
        raise UncoveredError(f"it works on {type}")
    low, high = np.iinfo(type).min, np.iinfo(type).max
    if all(each.is_constant for each in (x, scale, zero)):

        def fold(value: Array, scale: Array, zero: Array) -> Array:
            levels: Array = np.rint(value / scale).astype(F32) + zero
            return levels.clip(low, high)

        return build.node("quantise", [x, scale, zero], None, type, fold)
    if x.type == F32 and (levels := _levels(type, scale, zero)):
        y = to_int8(build, x, levels)
        return build.unsigned(y) if type == U8 else y
    steps = build.cast(build.binary("div", build.cast(x, scale.type), scale), F32)
    steps = build.rounded(build.unary("clip", steps, -(2.0**17), 2.0**17))
    y = build.unary("clip", build.binary("add", steps, build.cast(zero, F32)), low, high)
    return build.exact_cast(y, type)


def dequantised(build: Builder, x: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    """In f32."""
    if all(each.is_constant for each in (x, scale, zero)):
        inputs = [x, *(build.with_rank(each, x.rank) for each in (scale, zero))]
        return build.node("dequantise", inputs, None, F32, _dequantised)
    if levels := _levels(x.type, scale, zero):
        return from_int8(build, build.signed(x), levels)
    steps = build.cast(x, F32)
    steps = steps if zero.scalar == 0 else build.binary("sub", steps, build.cast(zero, F32))
    return build.binary("mul", steps, build.cast(scale, F32))


def _dequantised(levels: Array, scale: Array, zero: Array) -> Array:
    values: Array = (levels.astype(F32) - zero.astype(F32)) * scale.astype(F32)
    return values


def dynamically_quantised(build: Builder, x: Tensor) -> list[Tensor]:
    """uint8 levels that span the whole tensor and 0, with their scale and zero point."""
    axes = range(x.rank)
    low = build.unary("clip", build.reshape(build.reduce("min", x, axes), ()), -math.inf, 0)
    high = build.unary("clip", build.reshape(build.reduce("max", x, axes), ()), 0, math.inf)
    scale = build.binary("div", build.binary("sub", high, low), 255)
    scale = build.binary("add", scale, build.binary("eq", scale, 0))
    zero = build.unary("clip", build.unary("linear", build.binary("div", low, scale), -1), 0, 255)
    zero = build.exact_cast(build.rounded(zero), U8)
    return [quantised(build, x, scale, zero), scale, zero]
