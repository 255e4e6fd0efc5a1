"""How a kernel sees a tensor: as a matrix, or as one for each turn of a loop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rvvtune.tuning.models.graph.nodes import Shape
from rvvtune.tuning.models.lowering.steps import Loop, Pointer
from rvvtune.tuning.models.lowering.views import Order, View


@dataclass(frozen=True)
class Frame:
    shape: Shape
    order: Order
    column_axes: Order  # the last of the order, but in a channels-first image
    loop_axes: Order = ()  # the first of the order

    @property
    def row_axes(self) -> Order:
        return (*(x for x in self.order if x not in (*self.column_axes, *self.loop_axes)),)

    @property
    def repeats(self) -> int:
        return self.extent(self.loop_axes)

    @property
    def rows(self) -> int:
        return self.extent(self.row_axes)

    @property
    def columns(self) -> int:
        return self.extent(self.column_axes)

    def extent(self, axes: Sequence[int]) -> int:
        return math.prod(self.shape[axis] for axis in axes)

    def of(self, shape: Shape) -> "Frame":
        return replace(self, shape=shape)

    def row_stride(self, view: View) -> int:
        """0 unless its rows are dense, and lie apart at one distance."""
        columns = max(math.prod(view.shape[axis] for axis in self.column_axes), 1)
        if not view.is_dense(self.column_axes):
            return 0
        if not view.size or all(view.shape[axis] == 1 for axis in self.row_axes):
            return columns
        stride = view.stride_along(self.row_axes) or 0
        return stride if stride >= columns else 0

    def loop(self, view: View) -> Loop:
        return (*((self.shape[x], view.strides[x] * (view.shape[x] > 1)) for x in self.loop_axes),)

    def pointer(self, view: View, row_stride: int = 0) -> Pointer:
        return Pointer(view, self.loop(view), row_stride)


def with_columns(view: View, axes: Sequence[int]) -> Frame:
    """Its other axes stay in the order in which they lie."""
    return Frame(view.shape, (*(x for x in view.order if x not in axes), *axes), (*axes,))
