"""Nodes that work along axes: softmax, norms, argmax and reductions."""

import math

from rvvtune.tuning.models.graph.nodes import FLOATS, Node
from rvvtune.tuning.models.lowering.frames import Frame, with_columns
from rvvtune.tuning.models.lowering.placing import Placing
from rvvtune.tuning.models.lowering.steps import (
    COUNT,
    WORK,
    Argument,
    Call,
    Pointer,
    Step,
    enumerator,
)

_REDUCTIONS = ("sum", "mean", "max", "min")  # as rvvk_reduction


def lower_rows(at: Placing, node: Node) -> None:
    x, y = node.inputs[0], node.output
    frame = with_columns(at.view(x), node["axes"])
    source = at.matrices(node, x, frame)
    name = "softmax"
    more: list[Argument] = []
    if node.op == "norm":
        name = node["kind"]
        more = [*(at.vector(node, node.input(place)) for place in (1, 2)), float(node["epsilon"])]
    target = at.place(y, frame.order, frame.row_stride)
    arguments: list[Argument] = [COUNT, frame.columns]
    for view in (source, target):
        arguments += [Pointer(view, row_stride=frame.row_stride(view)), frame.row_stride(view)]
    call = Call(f"{FLOATS[y.type]}_{name}", [*arguments, *more])
    workload = f"rows={frame.rows},n={frame.columns}"
    step = Step(node.origins, call, workload, shares="rows", rows=frame.rows, result="nothing")
    step.in_place = source, target
    at.add(step, 4 * y.size)


def lower_argmax(at: Placing, node: Node) -> None:
    x, axes = node.inputs[0], (*node["axes"],)
    order = with_columns(at.view(x), axes).order
    frame = Frame(x.shape, order, axes, order[:-1])
    source = at.matrices(node, x, frame)
    result = frame.pointer(at.place(node.output, order))
    call = Call("f32_argmax", [frame.columns, frame.pointer(source)])
    step = Step(node.origins, call, f"n={frame.columns}", frame.repeats, "repeats", result=result)
    at.add(step, x.size)


def lower_reduce(at: Placing, node: Node) -> None:
    x, y, view = node.inputs[0], node.output, at.view(node.inputs[0])
    order = (*(axis for axis in view.order if x.shape[axis] != 1),)
    reduced = [axis for axis in order if axis in node["axes"]]
    first = order.index(reduced[0])
    if [*order[first : first + len(reduced)]] != reduced:
        first = len(order) - len(reduced)
        order = (*(axis for axis in order if axis not in reduced), *reduced)
    groups = order[:first], reduced, order[first + len(reduced) :]
    outer, length, inner = (math.prod(x.shape[axis] for axis in axes) for axes in groups)
    order = (*(axis for axis in range(x.rank) if axis not in order), *order)
    tensors = Pointer(at.dense(node, x, order)), Pointer(at.place(y, order))
    kind = node["kind"]
    call = Call("f32_reduce", [enumerator(f"reduce_{kind}"), outer, length, inner, *tensors, WORK])
    workload = f"outer={outer},length={length},inner={inner},reduction={_REDUCTIONS.index(kind)}"
    at.add(Step(node.origins, call, workload, shares="work"), x.size)
