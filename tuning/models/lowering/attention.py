"""Attention, over a cache of keys and values that each run fills anew."""

from rvvtune.tuning.models.graph.nodes import ABSENT, Node, aligned
from rvvtune.tuning.models.lowering.frames import Frame
from rvvtune.tuning.models.lowering.placing import Placing
from rvvtune.tuning.models.lowering.products import MACS_FOR_ELEMENT
from rvvtune.tuning.models.lowering.steps import (
    COUNT,
    FIRST,
    WORK,
    Argument,
    Call,
    Packed,
    PackedPointer,
    Step,
    Struct,
)
from rvvtune.tuning.models.lowering.views import in_order


def lower_attention(at: Placing, node: Node) -> None:
    q, k, _, mask = node.inputs
    (batch, heads, queries, head_size), (_, kv_heads, tokens, _) = q.shape, k.shape
    # A row is one token, with its heads side by side.
    frame = Frame(q.shape, (0, 2, 1, 3), (1, 3), (0,))
    source, keys, values = (at.matrices(node, x, frame) for x in node.inputs[:3])
    hiding: list[Argument] = [None, 0]
    if mask is not ABSENT:
        shape = (*aligned(mask.shape, 4)[:3], tokens)
        rows = at.dense(node, mask, in_order(4), shape)
        hiding = [frame.pointer(rows), tokens * (shape[2] > 1)]

    sizes = [kv_heads, head_size, tokens]
    cache = PackedPointer(Packed(Call("f32_kv_cache_size", sizes), batch, True), ((batch, 1),))
    at.steps.append(
        Step(node.origins, Call("f32_kv_cache_init", [*sizes, cache]), "", batch, role="cache")
    )
    appended: list[Argument] = [cache, FIRST, COUNT]
    for view in (keys, values):
        appended += [frame.pointer(view, frame.row_stride(view)), frame.row_stride(view)]
    of_cache = f"kv_heads={kv_heads},head_size={head_size}"
    call, workload = Call("f32_kv_cache_append", appended), f"tokens={tokens},{of_cache}"
    at.add(Step(node.origins, call, workload, batch, "rows", tokens, role="cache"), 2 * k.size)

    target, causal = at.place(node.output, frame.order, frame.row_stride), int(node["is_causal"])
    fields: list[Argument] = [
        heads,
        kv_heads,
        head_size,
        queries,
        tokens,
        float(node["scale"]),
        causal,
    ]
    problem = Struct("rvvk_attention", [*fields, *hiding], is_addressed=True)
    operands: list[Argument] = [frame.pointer(source), frame.row_stride(source), cache]
    call = Call(
        "f32_attention", [problem, *operands, frame.pointer(target), frame.row_stride(target), WORK]
    )
    workload = f"queries={queries},tokens={tokens},heads={heads},{of_cache},causal={causal}"
    step = Step(node.origins, call, workload, batch, "work")
    unmasked = Struct("rvvk_attention", [*fields, None, 0], is_addressed=True)
    step.scratch = Call("f32_attention_scratch_size", [unmasked])
    at.add(step, 2 * q.size * tokens // MACS_FOR_ELEMENT)
