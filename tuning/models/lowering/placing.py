"""The state of a lowering: where each tensor lies, and the steps so far.

A tensor stays as its producer leaves it. It is copied only for a kernel that cannot read it so,
and it is made in its place within a Concat or an output wherever its kernel can write there.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np

from rvvtune.tuning.models.graph.constants import SMALL, value_of
from rvvtune.tuning.models.graph.nodes import ABSENT, Array, Graph, Node, Shape, Tensor, aligned
from rvvtune.tuning.models.lowering.copies import copying
from rvvtune.tuning.models.lowering.frames import Frame
from rvvtune.tuning.models.lowering.steps import Pointer, Step, bytes_of
from rvvtune.tuning.models.lowering.views import Buffer, Order, View, dense_view, in_order

Test = Callable[[View], object]
_FURTHEST_AHEAD = 8


class Placing:
    def __init__(self, graph: Graph, is_winograd: Callable[[str], bool]) -> None:
        self.is_winograd = is_winograd  # for a workload of f32_conv
        self.steps: list[Step] = []
        self.packing: list[Step] = []  # of constants, which is done once
        self.done: set[Node] = set()
        self.placed: list[tuple[Tensor, View]] = []  # by the node that is being lowered
        self._views: dict[Tensor, list[View]] = {}
        self._weights: dict[tuple[Tensor, Shape, Order], View] = {}
        self._concats: dict[Node, list[View]] = {}
        self._outputs = [*graph.outputs]
        self.output_views = [_at_edge("outputs", *each) for each in enumerate(graph.outputs)]
        for index, x in enumerate(graph.inputs):
            self.record(x, _at_edge("inputs", index, x))

    def add(self, step: Step, effort: int) -> None:
        step.effort = effort
        self.steps.append(step)

    def record(self, x: Tensor, view: View) -> None:
        self._views.setdefault(x, []).append(view)

    def has(self, x: Tensor) -> bool:
        return x.is_constant or x in self._views

    # Reading

    def views(self, x: Tensor) -> list[View]:
        """The first is as it was made."""
        return [self._stored(x, x.shape, in_order(x.rank))] if x.is_constant else self._views[x]

    def view(self, x: Tensor) -> View:
        return self.views(x)[0]

    def order(self, inputs: Iterable[Tensor], shape: Shape) -> Order:
        """For an output of that shape: that of the first input that is not broadcast."""
        whole = (self.view(x) for x in inputs if not x.is_constant and x.shape == shape)
        return next((x.order for x in whole), in_order(len(shape)))

    def dense(self, node: Node, x: Tensor, order: Order, shape: Shape | None = None) -> View:
        """Of x, broadcast to the shape if one is given."""
        return self.arranged(node, x, order, lambda view: view.is_dense(order), shape)

    def vector(self, node: Node, x: Tensor) -> Pointer | None:
        return None if x is ABSENT else Pointer(self.dense(node, x, in_order(x.rank)))

    def matrices(self, node: Node, x: Tensor, frame: Frame) -> View:
        return self.arranged(node, x, frame.order, frame.row_stride)

    def arranged(
        self, node: Node, x: Tensor, order: Order, fits: Test, shape: Shape | None = None
    ) -> View:
        """A view that fits, or else a copy that is dense in that order."""
        shape = aligned(x.shape, len(order)) if shape is None else shape
        size = math.prod(shape)
        if x.is_constant and size <= max(x.size, SMALL):
            return self._stored(x, shape, order)
        views = [view.expanded(shape) for view in self.views(x)]
        if found := next(filter(fits, views), None):
            return found
        copy = self.fresh(Tensor(x.type, shape), order)
        self.copy(node, views[0], copy, "layout" if size == x.size else "broadcast")
        if size == x.size and (same := copy.reshaped(x.shape)):
            self.record(x, same)
        return copy

    def _stored(self, x: Tensor, shape: Shape, order: Order) -> View:
        def load() -> Array:
            return np.broadcast_to(value_of(x), shape).transpose(order)

        if (x, shape, order) not in self._weights:
            buffer = Buffer("weights", bytes_of(x.type, shape), load=load)
            self._weights[x, shape, order] = dense_view(buffer, x.type, shape, order)
        return self._weights[x, shape, order]

    # Writing

    def fresh(self, y: Tensor, order: Sequence[int]) -> View:
        return dense_view(Buffer("arena", bytes_of(y.type, y.shape)), y.type, y.shape, order)

    def place(self, y: Tensor, order: Order, fits: Test | None = None) -> View:
        """Where to make y: dense in that order, or with any strides that fit."""
        view = self._room(y, order, fits, _FURTHEST_AHEAD)
        self.placed.append((y, view))
        self.record(y, view)
        return view

    def joined(self, concat: Node, order: Order, depth: int = _FURTHEST_AHEAD) -> list[View]:
        """The whole, and then the place of each part. The first to ask chooses the order."""
        if concat not in self._concats:
            whole, axis = self._room(concat.output, order, None, depth), concat["axis"]
            ends = itertools.accumulate((x.shape[axis] for x in concat.inputs), initial=0)
            parts = (whole.sliced(axis, range(*each)) for each in itertools.pairwise(ends))
            self._concats[concat] = [whole, *parts]
        return self._concats[concat]

    def _room(self, y: Tensor, order: Order, fits: Test | None, depth: int) -> View:
        wanted = self._wanted(y, order, depth)
        if wanted and (wanted.is_dense(order) or (fits and fits(wanted))):
            return wanted
        return self.fresh(y, order)

    def _wanted(self, y: Tensor, order: Order, depth: int) -> View | None:
        """Where it would be copied to."""
        for user in y.consumers if depth else ():
            if user.op == "output":
                return self.output_views[self._outputs.index(y)]
            if user.op == "concat":
                return self.joined(user, order, depth - 1)[1 + user.inputs.index(y)]
            if user.op == "transpose":
                back = (*map(int, np.argsort(user["order"])),)
                turned = self._wanted(user.output, (*(back[x] for x in order),), depth - 1)
                return turned and turned.transposed(back)
            if user.op == "reshape":
                seen = self.fresh(y, order).reshaped(user.output.shape)
                reshaped = seen and self._wanted(user.output, seen.order, depth - 1)
                return reshaped and reshaped.reshaped(y.shape)
        return None

    def copy(self, node: Node | None, source: View, target: View, role: str = "") -> None:
        if source.size and not _is_same(source, target):
            self.add(copying(node.origins if node else (), source, target, role), source.size)


def _at_edge(region: Literal["inputs", "outputs"], index: int, x: Tensor) -> View:
    buffer = Buffer(region, bytes_of(x.type, x.shape), index)
    return dense_view(buffer, x.type, x.shape, in_order(x.rank))


def _is_same(a: View, b: View) -> bool:
    a, b = a.expanded(a.shape), b.expanded(b.shape)
    return a == b
