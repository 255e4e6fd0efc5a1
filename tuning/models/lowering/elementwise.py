"""Nodes that take their elements one by one: arithmetic that follows no layer, and conversions."""

import itertools
from collections.abc import Callable, Sequence

from rvvtune.tuning.models.graph.attributes import Levels
from rvvtune.tuning.models.graph.nodes import CAST_TYPES, F16, FLOATS, Node
from rvvtune.tuning.models.lowering.chains import (
    Chain,
    Link,
    can_carry,
    links_after,
    repetition,
    take,
)
from rvvtune.tuning.models.lowering.frames import Frame
from rvvtune.tuning.models.lowering.placing import Placing
from rvvtune.tuning.models.lowering.steps import (
    COUNT,
    Argument,
    Call,
    Pointer,
    Step,
    Struct,
    enumerator,
)
from rvvtune.tuning.models.lowering.views import Order, View, in_order

# What a call costs before it does anything, in elements of a copy.
_CALL = 400
_INTEGER_OPS = ("add", "sub", "mul", "div", "max", "min", "eq", "lt")  # as rvvk_integer_op


def quantization(levels: Levels) -> Struct:
    return Struct("rvvk_quantization", [float(levels.scale), levels.zero_point])


def int8_output(levels: Levels) -> Struct:
    return Struct(
        "rvvk_qs8_output", [float(levels.scale), levels.zero_point, levels.min, levels.max]
    )


def lower_arithmetic(at: Placing, node: Node) -> None:
    y, places = node.output, range(len(node.inputs))
    carriers = sorted(
        (x for x in places if can_carry(node, x)), key=lambda x: node.inputs[x].is_constant
    )
    first = Link(node, next(iter(carriers), 0))
    order = at.order([node.inputs[first.place], *node.inputs], y.shape)
    frame, links = _best_frame(at, first, order)
    x = at.dense(node, node.inputs[first.place], order, y.shape)
    # Threads share the rows, or the elements of a single one.
    row = 0 if frame.repeats > 1 else frame.columns if frame.rows > 1 else 1
    chain = take(at, node, links, frame, row)
    target = at.place(chain.output, order)
    step = _by_own_kernel(chain, first, x, target) or _by_chain(chain, frame, x, target, row)
    step.in_place = x, target
    at.add(step, y.size * len(links))


def _best_frame(at: Placing, first: Link, order: Order) -> tuple[Frame, list[Link]]:
    """That with the fewest calls and copies, and the longest chain."""
    y = first.node.output
    long = [place for place, axis in enumerate(order) if y.shape[axis] > 1] or [0]
    cuts = itertools.combinations_with_replacement(sorted({0, *long}), 2)
    frames = [Frame(y.shape, order, order[b:], order[:a]) for a, b in reversed([*cuts])]
    choices = [(frame, links_after(at, y, frame, first)) for frame in frames]

    def cost(choice: tuple[Frame, list[Link]]) -> int:
        frame, links = choice
        copies = sum(_CALL + size for link in links if (size := repetition(link, frame)))
        return frame.repeats * _CALL + copies - len(links) * (_CALL + y.size)

    return min(choices, key=cost)


def _by_chain(chain: Chain, frame: Frame, x: View, y: View, row: int) -> Step:
    sizes: list[Argument] = [frame.rows, frame.columns]
    if row:
        sizes[frame.rows == 1] = COUNT
    arguments = [*sizes, frame.pointer(x, row), frame.pointer(y, row), chain.argument]
    call = Call(f"{FLOATS[y.type]}_chain", arguments)
    workload = f"rows={frame.rows},channels={frame.columns}{chain.text}"
    if row:
        return Step(chain.origins, call, workload, shares="rows", rows=y.size // row)
    return Step(chain.origins, call, workload, frame.repeats, "repeats")


def _by_own_kernel(chain: Chain, link: Link, x: View, y: View) -> Step | None:
    postop, *others = chain.steps
    step, name = postop.step, f"{FLOATS[y.type]}_{postop.step.op.name}"
    if others or postop.condition:
        return None
    operands: list[Argument] = [Pointer(x, row_stride=1)]
    if link.operand and link.operand.scalar is not None:
        name += "_scalar"
        operands.append(link.operand.scalar)
    elif postop.operand and (view := postop.operand.view).size == y.size and view.is_dense(y.order):
        operands.append(Pointer(view, row_stride=1))
    elif postop.operand:
        return None
    numbers = [float(step.alpha), float(step.beta)][: len(step.op.parameters)]
    call = Call(name, [COUNT, *operands, Pointer(y, row_stride=1), *numbers])
    return Step(chain.origins, call, f"n={y.size}", shares="rows", rows=y.size, result="nothing")


def _flat(
    at: Placing, node: Node, name: str, arrange: Callable[..., Sequence[Argument]], more: str = ""
) -> Step:
    """`arrange` gives the arguments that follow the count, from the inputs and the output."""
    y = node.output
    order = at.order(node.inputs, y.shape)
    views = [*(at.dense(node, x, order, y.shape) for x in node.inputs), at.place(y, order)]
    call = Call(name, [COUNT, *arrange(*(Pointer(view, row_stride=1) for view in views))])
    step = Step(node.origins, call, f"n={y.size}{more}", shares="rows", rows=y.size)
    if node.inputs[1:]:
        step.in_place = views[0], views[-1]
    at.add(step, y.size)
    return step


def lower_cast(at: Placing, node: Node) -> None:
    types = node.inputs[0].type, node.output.type
    if F16 in types:
        name = "f16_to_f32" if types[0] == F16 else "f16_from_f32"
        _flat(at, node, name, lambda x, y: [x, y]).result = "nothing"
        return
    source, result = map([*CAST_TYPES].index, types)
    before, after = (enumerator(CAST_TYPES[x]) for x in types)
    _flat(at, node, "cast", lambda x, y: [before, x, after, y], f",source={source},result={result}")


def lower_integers(at: Placing, node: Node) -> None:
    op, number = enumerator(f"integer_{node['function']}"), _INTEGER_OPS.index(node["function"])
    _flat(at, node, "i64_binary", lambda a, b, y: [op, a, b, y], f",op={number}")


def lower_conversion(at: Placing, node: Node) -> None:
    name = "qs8_from_f32" if node.op == "to_int8" else "qs8_to_f32"
    _flat(at, node, name, lambda x, y: [x, y, quantization(node["levels"])])


def lower_int8_add(at: Placing, node: Node) -> None:
    left, right = quantization(node["input"]), quantization(node["other"])
    _flat(at, node, "qs8_add", lambda a, b, y: [a, left, b, right, y, int8_output(node["output"])])


def lower_dynamic_quantising(at: Placing, node: Node) -> None:
    """ONNX has one scale for the whole tensor, so that is a single row."""
    x, (levels, scale) = node.inputs[0], node.outputs
    order = in_order(x.rank)
    source, target = Pointer(at.dense(node, x, order)), Pointer(at.place(levels, order))
    found = Pointer(at.place(scale, ()), as_type="rvvk_quantization")
    call = Call("qd8_f32_quantize", [1, x.size, source, x.size, target, x.size, found])
    at.add(Step(node.origins, call, f"m=1,k={x.size}", result="nothing"), x.size)
