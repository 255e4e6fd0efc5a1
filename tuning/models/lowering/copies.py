"""A copy between two views, in as few axes as their strides allow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rvvtune.tuning.models.graph.nodes import Origin
from rvvtune.tuning.models.lowering.steps import WORK, Call, Descriptor, Pointer, Step
from rvvtune.tuning.models.lowering.views import View

_MAX_RANK = 6


class _Axis(NamedTuple):
    size: int
    x: int
    y: int


def copying(origins: Sequence[Origin], source: View, target: View, role: str) -> Step:
    every = _merged(source, target)
    looped, axes = every[:-_MAX_RANK], every[-_MAX_RANK:]
    sizes, x_strides, y_strides = zip(*axes, strict=True)
    fields = {"sizes": sizes, "x_strides": x_strides, "y_strides": y_strides}
    size = source.type.itemsize
    layout = Descriptor("rvvk_copying", {"element_size": size, "rank": len(axes), **fields})
    x = Pointer(source, (*((axis.size, axis.x) for axis in looped),))
    y = Pointer(target, (*((axis.size, axis.y) for axis in looped),))
    repeats = math.prod(axis.size for axis in looped)
    call = Call("strided_copy", [layout, x, y, WORK])
    return Step(origins, call, _workload(size, axes), repeats, "work", role=role)


def _merged(source: View, target: View) -> list[_Axis]:
    axes: list[_Axis] = []
    for place in target.order:
        axis = _Axis(target.shape[place], source.strides[place], target.strides[place])
        if axes and axes[-1][1:] == (axis.x * axis.size, axis.y * axis.size):
            axes[-1] = axis._replace(size=axis.size * axes[-1].size)
        elif axis.size > 1:
            axes.append(axis)
    return axes or [_Axis(1, 1, 1)]


def _workload(element_size: int, axes: Sequence[_Axis]) -> str:
    *others, column = axes
    whole = _Axis(1, column.size * column.x, column.size * column.y)
    row = min(reversed(others), key=lambda axis: abs(axis.x), default=whole)
    outer = math.prod(axis.size for axis in others) // row.size
    return (
        f"size={element_size},outer={outer},rows={row.size},columns={column.size},"
        f"x_row={abs(row.x)},x_column={abs(column.x)},y_row={row.y},y_column={column.y}"
    )
