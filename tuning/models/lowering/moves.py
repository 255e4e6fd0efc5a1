"""Nodes that only move data. Most become strides, and take no step."""

import math

from rvvtune.tuning.models.graph.building import VIEWS
from rvvtune.tuning.models.graph.nodes import Node, Tensor
from rvvtune.tuning.models.lowering.placing import Placing
from rvvtune.tuning.models.lowering.steps import WORK, Call, Pointer, Step
from rvvtune.tuning.models.lowering.views import View, in_order, regroupings


def lower_view(at: Placing, node: Node) -> None:
    views = [*filter(None, (_seen(node, x) for x in at.views(node.inputs[0])))]
    for view in views:
        at.record(node.output, view)
    if not views:
        _copy_to_reshape(at, node)
    at.done.add(node)


def is_ready(at: Placing, x: Tensor) -> bool:
    """Whether x can be had now, though the file may make it later."""
    while not at.has(x) and (node := x.made_by(*VIEWS)):
        x = node.inputs[0]
    return at.has(x)


def make_ready(at: Placing, x: Tensor) -> None:
    nodes = []
    while not at.has(x) and x.producer:
        nodes.append(x.producer)
        x = x.producer.inputs[0]
    for node in reversed(nodes):
        lower_view(at, node)


def _seen(node: Node, x: View) -> View | None:
    match node.op:
        case "transpose":
            return x.transposed(node["order"])
        case "slice":
            return x.sliced(node["axis"], node["kept"])
        case "expand":
            return x.expanded(node.output.shape)
    return x.reshaped(node.output.shape)


def _copy_to_reshape(at: Placing, node: Node) -> None:
    """The copy keeps what it can of the order in memory, so that channels stay last."""
    x, y = at.view(node.inputs[0]), node.output
    places = {axis: place for place, axis in enumerate(x.order)}
    groups = sorted(
        regroupings(x.shape, y.shape), key=lambda pair: max(map(places.__getitem__, pair[0]))
    )
    long = [axis for _, axes in groups for axis in axes]
    order = (*(axis for axis in range(y.rank) if axis not in long), *long)
    target = at.place(y, order, lambda view: view.reshaped(x.shape)).reshaped(x.shape)
    assert target
    at.copy(node, x, target)


def lower_concat(at: Placing, node: Node) -> None:
    largest = max(node.inputs, key=lambda x: (not x.is_constant, x.size))
    whole, *places = at.joined(node, at.view(largest).order)
    for x, place in zip(node.inputs, places, strict=True):
        at.copy(node, at.view(x), place)
    at.record(node.output, whole)
    at.placed.append((node.output, whole))


def lower_pad(at: Placing, node: Node) -> None:
    x, filler = map(at.view, node.inputs)
    inside = at.place(node.output, x.order, lambda _: True)
    for axis, (before, after) in enumerate(node["widths"]):
        end = before + x.shape[axis]
        for edge in (range(before), range(end, end + after)):
            border = inside.sliced(axis, edge)
            at.copy(node, filler.expanded(border.shape), border)
        inside = inside.sliced(axis, range(before, end))
    at.copy(node, x, inside)


def lower_gather(at: Placing, node: Node) -> None:
    (x, indices), axis, y = node.inputs, node["axis"], node.output
    order = in_order(x.rank) if x.is_constant else at.view(x).order
    outer, inner = order[: order.index(axis)], order[order.index(axis) + 1 :]
    before, after = ([a + (indices.rank - 1) * (a > axis) for a in axes] for axes in (outer, inner))
    sizes = {
        "outer": math.prod(x.shape[a] for a in outer),
        "length": x.shape[axis],
        "count": indices.size,
        "bytes": math.prod(x.shape[a] for a in inner) * x.type.itemsize,
    }
    source, places = Pointer(at.dense(node, x, order)), at.vector(node, indices)
    target = at.place(y, (*before, *range(axis, axis + indices.rank), *after))
    call = Call("gather", [*sizes.values(), source, places, Pointer(target), WORK])
    workload = ",".join(f"{name}={size}" for name, size in sizes.items())
    at.add(Step(node.origins, call, workload, shares="work"), y.size)
