"""Convolution, pooling and resizing. Convolutions have their channels last."""

import math
from collections.abc import Sequence

from rvvtune.tuning.models.graph.attributes import Axis
from rvvtune.tuning.models.graph.nodes import F32, FLOATS, Node
from rvvtune.tuning.models.lowering.chains import following
from rvvtune.tuning.models.lowering.elementwise import int8_output, quantization
from rvvtune.tuning.models.lowering.frames import Frame
from rvvtune.tuning.models.lowering.placing import Placing
from rvvtune.tuning.models.lowering.products import (
    MACS_FOR_ELEMENT,
    multiply,
    pack,
    weights_companions,
)
from rvvtune.tuning.models.lowering.steps import (
    WORK,
    Argument,
    Call,
    Descriptor,
    Packed,
    PackedPointer,
    Pointer,
    Step,
    enumerator,
)
from rvvtune.tuning.models.lowering.views import channels_last, in_order
from rvvtune.tuning.problems.benchdnn import descriptor_text

_MOST_INT8_DEPTHWISE_TAPS = 512
# Each in the order of its enum.
_LAYOUTS = ("nchw", "nhwc")
_POOL_MODES = ("max", "average", "average_padded", "average_padded_evenly")
_COORDINATES = (
    "half_pixel",
    "align_corners",
    "asymmetric",
    "half_pixel_by_factor",
    "asymmetric_by_factor",
)


def _sizes(node: Node) -> dict[str, int]:
    """As benchdnn names them."""
    x, axes = node.inputs[0], node["axes"]
    sizes = {"dims": len(axes), "mb": x.shape[0], "ic": x.shape[1]}
    for name, axis in zip("dhw"[-len(axes) :], axes, strict=True):
        values = (
            axis.input,
            axis.output,
            axis.kernel,
            axis.stride,
            axis.padding,
            axis.dilation - 1,
        )
        sizes |= {letter + name: value for letter, value in zip("iokspd", values, strict=True)}
    return sizes


def lower_conv(at: Placing, node: Node) -> None:
    (x, weights, *_), y, groups = node.inputs, node.output, node["groups"]
    frame = Frame(y.shape, channels_last(y.rank), (1,))
    # Only a matrix product takes strides, with which a Slice or a Concat needs no copy.
    is_product = groups == 1 and all(axis == Axis(axis.input, axis.input) for axis in node["axes"])
    source = at.matrices(node, x, frame) if is_product else at.dense(node, x, frame.order)
    chain = following(at, node, frame)
    target = at.place(chain.output, frame.order, frame.row_stride if is_product else None)
    if not (source.is_dense(frame.order) and target.is_dense(frame.order)):
        matrix = at.dense(node, weights, in_order(y.rank)).reshaped(weights.shape[:2])
        assert matrix
        multiply(at, node, frame, source, matrix.transposed((1, 0)), chain, target)
        return
    height, width = (Axis(), *node["axes"])[-2:]
    fields: dict[str, Argument] = {
        "layout": enumerator("nhwc"),
        "batch": x.shape[0],
        "groups": groups,
    }
    fields |= {
        "in_channels": x.shape[1],
        "out_channels": y.shape[1],
        "height": height,
        "width": width,
    }
    conv = Descriptor("rvvk_convolution", fields)
    workload = descriptor_text("conv", _sizes(node) | {"g": groups, "oc": y.shape[1]}) + ",nhwc=1"
    name = _conv_kernel(at, node, workload + chain.text)
    operands = _conv_weights(at, node, name, conv, workload)
    post = [chain.argument] * (node.op == "conv")
    call = Call(name, [conv, Pointer(source), *operands, Pointer(target), *post, WORK])
    step = Step(chain.origins, call, workload + chain.text, shares="work", note=node.note)
    step.scratch = None if "depthwise" in name else Call(f"{name}_scratch_size", [conv])
    at.add(step, y.size * weights.size // y.shape[1] // MACS_FOR_ELEMENT)


def _conv_kernel(at: Placing, node: Node, workload: str) -> str:
    (x, weights, *_), y = node.inputs, node.output
    family = FLOATS.get(y.type, "qs8")
    is_too_wide = family == "qs8" and math.prod(weights.shape[2:]) > _MOST_INT8_DEPTHWISE_TAPS
    if 1 < node["groups"] == x.shape[1] == y.shape[1] and not is_too_wide:
        return f"{family}_conv_depthwise"
    return f"{family}_conv" + "_winograd" * (y.type == F32 and at.is_winograd(workload))


def _conv_weights(
    at: Placing, node: Node, name: str, conv: Descriptor, workload: str
) -> Sequence[Argument]:
    weights, rank = node.inputs[1], node.output.rank
    if name.endswith("depthwise") and node.op == "conv":
        taps_first = at.dense(node, weights, (*range(1, rank), 0))
        return [Pointer(taps_first), *weights_companions(at, node)]
    source = at.dense(node, weights, channels_last(rank))
    tile = [Call("f32_conv_winograd_tile", [conv])] * name.endswith("winograd")
    packed = Packed(Call(f"{name}_packed_size", [conv, *tile]), 1, not weights.is_constant)
    arguments = [conv, *tile, Pointer(source), *weights_companions(at, node), PackedPointer(packed)]
    pack(at, node, packed, Call(f"{name}_pack", arguments), workload)
    return [PackedPointer(packed)]


def lower_pool(at: Placing, node: Node) -> None:
    x, y, axes, mode = node.inputs[0], node.output, node["axes"], node["mode"]
    is_first, is_last = (
        any(view.is_dense(order) for view in at.views(x))
        for order in (in_order(x.rank), channels_last(x.rank))
    )
    # One channel would fill one lane.
    is_last = node.op == "qs8_pool" or (x.shape[1] > 1 and (is_last or not is_first))
    frame = Frame(y.shape, channels_last(y.rank) if is_last else in_order(y.rank), (1,))
    source, chain = Pointer(at.dense(node, x, frame.order)), following(at, node, frame)
    target = Pointer(at.place(chain.output, frame.order))
    fields: dict[str, Argument] = {
        "mode": enumerator(f"pool_{mode}"),
        "layout": enumerator(_LAYOUTS[is_last]),
    }
    fields |= {
        "batch": x.shape[0],
        "channels": x.shape[1],
        "dimensions": len(axes),
        "axes": (*axes,),
    }
    operands: list[Argument] = [source, target, chain.argument]
    if node.op == "qs8_pool":
        operands = [source, quantization(node["input"]), target, int8_output(node["output"])]
    call = Call(
        f"{FLOATS.get(y.type, 'qs8')}_pool", [Descriptor("rvvk_pooling", fields), *operands, WORK]
    )
    kind = f"layout={int(is_last)},mode={_POOL_MODES.index(mode)}"
    workload = f"{descriptor_text('pool', _sizes(node))},{kind}{chain.text}"
    at.add(Step(chain.origins, call, workload, shares="work"), x.size + y.size)


def lower_resize(at: Placing, node: Node) -> None:
    x, y, factors, way = node.inputs[0], node.output, node["factors"], node["coordinates"]
    resized, own = (*factors,), at.view(x).order
    start = own.index(resized[0])
    before = (*(axis for axis in own[:start] if axis not in resized),)
    after = (*(axis for axis in own[start:] if axis not in resized),)
    if math.prod(x.shape[axis] for axis in after) == 1:
        before, after = (*before, *after), ()
    is_last = bool(after)
    frame = Frame(y.shape, (*before, *resized, *after), after or before[-1:])
    source, chain = Pointer(at.dense(node, x, frame.order)), following(at, node, frame)
    target = Pointer(at.place(chain.output, frame.order))
    batch = frame.rows // frame.extent(resized)
    given, made = ([1, *(each.shape[axis] for axis in resized)][-2:] for each in (x, y))
    fields: dict[str, Argument] = {
        "coordinates": enumerator(way),
        "layout": enumerator(_LAYOUTS[is_last]),
    }
    fields |= {"batch": batch, "channels": frame.columns}
    fields |= {"input_height": given[0], "input_width": given[1]}
    fields |= {"output_height": made[0], "output_width": made[1]}
    resizing = Descriptor("rvvk_resizing", fields)
    if way.endswith("by_factor"):
        exact = (repr(float(factor)) for factor in (1, *factors.values())[-2:])
        fields = {
            "resizing": (*fields.values(),),
            "height_factor": next(exact),
            "width_factor": next(exact),
        }
        resizing = Descriptor("rvvk_resizing_by_factor", fields, member="resizing")
    call = Call(
        f"{FLOATS[y.type]}_resize_bilinear", [resizing, source, target, chain.argument, WORK]
    )
    # A workload has one image and one factor, so these are those that give as many pixels.
    percent = max(round(100 * math.sqrt(y.size / x.size)), 1)
    workload = f"ih={batch * given[0]},iw={given[1]},c={frame.columns},percent={percent}"
    workload += f",layout={int(is_last)},coordinates={_COORDINATES.index(way)}{chain.text}"
    at.add(Step(chain.origins, call, workload, shares="work"), y.size)
