"""Matrix products. Constant weights are packed once, and any others in each run."""

import math
from collections.abc import Sequence

from rvvtune.tuning.models.graph.nodes import ABSENT, FLOATS, I64, Node, aligned
from rvvtune.tuning.models.lowering.chains import Chain, following
from rvvtune.tuning.models.lowering.elementwise import int8_output, quantization
from rvvtune.tuning.models.lowering.frames import Frame, with_columns
from rvvtune.tuning.models.lowering.placing import Placing
from rvvtune.tuning.models.lowering.steps import (
    WORK,
    Argument,
    Call,
    Packed,
    PackedPointer,
    Pointer,
    Step,
)
from rvvtune.tuning.models.lowering.views import View, dense_view, in_order

# Multiply-adds in the time that a copy takes for an element.
MACS_FOR_ELEMENT = 4
# From this many on, each thread takes whole matrices.
_MANY_MATRICES = 8
_INT8_KERNELS = {"qs8": "qs8_gemm", "qc8w": "f32_qc8w_gemm", "qd8": "qd8_f32_qc8w_gemm"}


def lower_matmul(at: Placing, node: Node) -> None:
    (a, b, *_), y = node.inputs, node.output
    last = y.rank - 1
    if math.prod(b.shape[:-2]) == 1:
        # Matrices that share their weights are the rows of one.
        frame = with_columns(at.view(a).expanded(aligned(a.shape, y.rank)), [last]).of(y.shape)
    else:
        frame = Frame(y.shape, in_order(y.rank), (last,), in_order(last - 1))
    source = at.matrices(node, a, frame)
    chain = following(at, node, frame)
    weights = at.arranged(node, b, in_order(y.rank), lambda view: min(_matrix_strides(view)) > 0)
    multiply(
        at,
        node,
        frame,
        source,
        weights,
        chain,
        at.place(chain.output, frame.order, frame.row_stride),
    )


def multiply(
    at: Placing, node: Node, frame: Frame, a: View, b: View, chain: Chain, c: View
) -> None:
    """The last two axes of b are k and n, and any others are the frame's."""
    kind = node.op.rpartition("_")[0]
    name = _INT8_KERNELS.get(kind) or f"{FLOATS[c.type]}_gemm"
    stem = name.removeprefix("qd8_")
    m, (k, n) = frame.rows, b.shape[-2:]
    operands: list[Argument] = [frame.pointer(a), frame.row_stride(a)]
    if kind == "qd8":
        scales = at.dense(node, node.inputs[4], (0,), (m,))
        operands.append(Pointer(scales, as_type="rvvk_quantization"))
    operands += [_packed(at, node, stem, frame, b), frame.pointer(c), frame.row_stride(c)]
    call = Call(name, [m, n, k, *operands, *[chain.argument] * (kind != "qs8"), WORK])
    step = Step(chain.origins, call, f"{m}x{k}:{k}x{n}{chain.text}", frame.repeats, note=node.note)
    step.shares = "repeats" if frame.repeats >= _MANY_MATRICES else "work"
    step.scratch = Call(f"{stem}_scratch_size", [m, n, k])
    at.add(step, c.size * k // MACS_FOR_ELEMENT)


def weights_companions(at: Placing, node: Node) -> list[Argument]:
    """What a packer takes after the weights."""
    scales = [] if node.input(3) is ABSENT else [at.vector(node, node.inputs[3])]
    levels = (
        [quantization(node["input"]), int8_output(node["output"])]
        if node.op.startswith("qs8")
        else []
    )
    return [*scales, at.vector(node, node.input(2)), *levels]


def pack(at: Placing, node: Node, packed: Packed, call: Call, workload: str) -> None:
    step = Step(node.origins, call, workload, packed.count, role="packing")
    if packed.is_staged:
        step.shares = "repeats" if packed.count > 1 else ""
        at.add(step, node.inputs[1].size)
    else:
        at.packing.append(step)


def _matrix_strides(b: View) -> Sequence[int]:
    return [
        stride if size > 1 else 1 for size, stride in zip(b.shape[-2:], b.strides[-2:], strict=True)
    ]


def _packed(at: Placing, node: Node, stem: str, frame: Frame, b: View) -> PackedPointer:
    (k, n), own = b.shape[-2:], frame.of(b.shape) if frame.loop_axes else Frame((), (), ())
    packed = Packed(
        Call(f"{stem}_packed_size", [n, k]), own.repeats, not node.inputs[1].is_constant
    )
    # Which of the packed matrices is at each place of the batch.
    places = dense_view(b.buffer, I64, b.shape[:-2], in_order(len(b.shape) - 2))
    k_stride, n_stride = _matrix_strides(b)
    arguments = [n, k, own.pointer(b), k_stride, n_stride, *weights_companions(at, node)]
    call = Call(f"{stem}_pack", [*arguments, PackedPointer(packed, own.loop(places))])
    pack(at, node, packed, call, f"n={n},k={k},transposed={int(n_stride > 1)}")
    return PackedPointer(packed, frame.loop(places))
