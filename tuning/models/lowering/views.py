"""Where a tensor's elements lie: a buffer, and strides into it."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rvvtune.tuning.models.graph.nodes import Array, Shape, Type, aligned

Order = tuple[int, ...]  # a tensor's axes, from the outermost in memory

# Tensors take whole ones, so that two threads never write to one line of different tensors.
CACHE_LINE = 64


@dataclass(eq=False)
class Buffer:
    region: Literal["inputs", "outputs", "arena", "weights"]
    bytes: int
    index: int = 0  # of an input or an output
    load: Callable[[], Array] | None = None  # of weights

    @property
    def room(self) -> int:
        return -(-self.bytes // CACHE_LINE) * CACHE_LINE


@dataclass(frozen=True)
class View:
    buffer: Buffer
    type: Type
    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def order(self) -> Order:
        """Axes that take no room of their own go first."""

        def outermost_first(axis: int) -> float:
            return -((self.shape[axis] > 1 and abs(self.strides[axis])) or math.inf)

        return (*sorted(range(len(self.shape)), key=outermost_first),)

    def stride_along(self, axes: Sequence[int]) -> int | None:
        """If those axes can be walked as one."""
        long = [axis for axis in axes if self.shape[axis] > 1]
        pairs = itertools.pairwise(long)
        if any(self.strides[a] != self.strides[b] * self.shape[b] for a, b in pairs):
            return None
        return self.strides[long[-1]] if long else 1

    def is_dense(self, order: Sequence[int]) -> bool:
        return not self.size or self.stride_along(order) == 1

    def transposed(self, order: Sequence[int]) -> "View":
        shape, strides = (tuple(x[axis] for axis in order) for x in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides)

    def sliced(self, axis: int, kept: range) -> "View":
        shape, strides = [*self.shape], [*self.strides]
        shape[axis], strides[axis] = len(kept), strides[axis] * kept.step
        offset = self.offset + kept.start * self.strides[axis]
        return replace(self, shape=(*shape,), strides=(*strides,), offset=offset)

    def expanded(self, shape: Shape) -> "View":
        rank = len(shape)
        pairs = zip(aligned(self.shape, rank), aligned(self.strides, rank), strict=True)
        return replace(self, shape=shape, strides=(*(step * (size > 1) for size, step in pairs),))

    def reshaped(self, shape: Shape) -> "View | None":
        strides = [0] * len(shape)
        for old, new in regroupings(self.shape, shape):
            if (stride := self.stride_along(old)) is None:
                return None
            for axis in reversed(new):
                strides[axis], stride = stride, stride * shape[axis]
        return replace(self, shape=shape, strides=(*strides,))


def dense_view(buffer: Buffer, type: Type, shape: Shape, order: Sequence[int]) -> View:
    strides, stride = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis], stride = stride, stride * shape[axis]
    return View(buffer, type, shape, (*strides,))


def in_order(rank: int) -> Order:
    return (*range(rank),)


def channels_last(rank: int) -> Order:
    return (0, *range(2, rank), 1)


def regroupings(old: Shape, new: Shape) -> Iterator[tuple[list[int], list[int]]]:
    """The shortest runs of axes that hold the same elements before a reshape and after it."""
    left, right = ([axis for axis, size in enumerate(x) if size > 1][::-1] for x in (old, new))
    while left and right and 0 not in old:
        before, after = [left.pop()], [right.pop()]
        while surplus := math.prod(old[x] for x in before) - math.prod(new[x] for x in after):
            if surplus > 0:
                after.append(right.pop())
            else:
                before.append(left.pop())
        yield before, after
