"""Finds the int8 layers among float ones and conversions. What it leaves runs in floats.

An int8 product's inputs are x, the weights' levels, the bias and the weights' scales.
"""

import dataclasses
import math

import numpy as np

from rvvtune.tuning.models.graph.attributes import Levels
from rvvtune.tuning.models.graph.building import VIEWS, Builder
from rvvtune.tuning.models.graph.constants import constant, known
from rvvtune.tuning.models.graph.nodes import (
    ABSENT,
    F32,
    F64,
    I8,
    I32,
    I64,
    U8,
    Array,
    Graph,
    Node,
    Tensor,
    replace,
)
from rvvtune.tuning.models.graph.quantising import to_int8

_CLAMPING = ("qs8_conv", "qs8_matmul", "qs8_add", "qs8_pool")
_LONGEST_DYNAMIC_SUM = 65536
_LONGEST_RUN = 16


def fuse_static_layers(graph: Graph) -> None:
    for node in graph.each("to_int8"):
        if y := _in_int8(node.inputs[0], node["levels"], [], _LONGEST_RUN):
            replace(node.output, y)


def keep_int8_weights(graph: Graph) -> None:
    for node in graph.each("matmul"):
        build, x = Builder.at(node), node.inputs[0]
        if x.type == F32 and (weights := _int8_weights(node)):
            inputs = [x, weights[0], node.input(2), weights[1]]
            replace(node.output, build.node("qc8w_matmul", inputs, node.output.shape))


def fuse_dynamic_products(graph: Graph) -> None:
    """Of (levels - zero point) weights, times the scale that was found with those levels."""
    quantised: dict[Node, list[Tensor]] = {}
    for node in graph.each("matmul"):
        source, scaling = _dynamic_source(node.inputs[0]), node.output.only_used_by("mul")
        if not (source and scaling) or node.inputs[0].shape[-1] > _LONGEST_DYNAMIC_SUM:
            continue
        factor = _beside(scaling.other_input(node.output), source.outputs[1])
        if not factor or factor.size != (factor.shape or (1,))[-1]:
            continue
        if scaling.output.shape == node.output.shape and (weights := _int8_weights(node)):
            build, x = Builder.at(node, scaling), source.inputs[0]
            if source not in quantised:
                # The second is an rvvk_quantization, which has the size of an int64.
                outputs = [Tensor(I8, x.shape), Tensor(I64)]
                quantised[source] = Node("qd8_quantise", [x], outputs, source.origins).outputs
            levels, quantization = quantised[source]
            scales = build.binary("mul", weights[1], build.reshape(factor, [factor.size]))
            inputs = [levels, weights[0], ABSENT, scales, quantization]
            replace(scaling.output, build.node("qd8_matmul", inputs, node.output.shape, F32))


def _dynamic_source(x: Tensor) -> Node | None:
    difference = x.made_by("sub")
    casts = [each.made_by("cast") for each in difference.inputs] if difference else []
    operands = [cast.inputs[0] for cast in casts if cast]
    source = operands[0].made_by("quantise_dynamically") if operands else None
    return source if source and operands == source.outputs[::2] else None


def _beside(product: Tensor, scale: Tensor) -> Tensor | None:
    """The constant by which the scale is multiplied."""
    if product is scale:
        return constant(1, F32)
    node = product.made_by("mul")
    return node.other_input(scale) if node and node.variables == [scale] else None


def _int8_weights(product: Node) -> tuple[Tensor, Tensor] | None:
    """Their levels, and a scale for each channel of the output."""
    build, weights = Builder.at(product), product.inputs[1]
    if product.op == "matmul" and weights.rank != 2:
        return None
    turn = weights.made_by("transpose")
    if not (source := (turn.inputs[0] if turn else weights).made_by("dequantise")):
        return None
    levels, scale, zero = (build.transpose(x, turn["order"]) if turn else x for x in source.inputs)
    axis, zeros = 0 if product.op == "conv" else 1, known(zero)
    if levels.type not in (I8, U8) or zeros is None:
        return None
    if (zeros != (128 if levels.type == U8 else 0)).any():
        product.note = "in floats, as its weights have a zero point; quantise them symmetrically"
        return None
    if scale.size != scale.shape[axis]:
        product.note = "in floats, as its weights' scales do not go by output channel"
        return None
    scales = build.reshape(build.cast(scale, F32), [scale.size])
    return build.signed(levels), build.expand(scales, [weights.shape[axis]])


def _source(x: Tensor, depth: int = _LONGEST_RUN) -> tuple[Tensor, Levels] | None:
    """The int8 tensor for which x stands."""
    if node := x.made_by("from_int8"):
        return node.inputs[0], node["levels"]
    node = x.made_by(*VIEWS) if depth and not x.is_constant else None
    if node and (before := _source(node.inputs[0], depth - 1)):
        return Builder.at(node).again(node, before[:1]), before[1]
    return None


def _in_int8(x: Tensor, levels: Levels, clamps: list[Node], depth: int) -> Tensor | None:
    """x in those levels, if that takes no floats."""
    if not (node := x.producer) or x.is_constant or not depth:
        return None
    if node.op == "from_int8":
        return _relevelled(node, levels, clamps)
    if len(x.consumers) > 1:
        return None
    if node.op == "clip" or (node.op == "relu" and not node["alpha"]):
        ends = (node["alpha"], node["beta"]) if node.op == "clip" else (0, math.inf)
        return _in_int8(node.inputs[0], _clamped(levels, *ends), [*clamps, node], depth - 1)
    if node.op in (*VIEWS, "concat"):
        return _moved(node, levels, clamps, depth)
    return _layer(Builder.at(node, *clamps), node, levels)


def _clamped(levels: Levels, low: float, high: float) -> Levels:
    with np.errstate(all="ignore"):
        ends = np.rint(np.array([low, high], F32) / np.float32(levels.scale)) + levels.zero_point
    lowest, highest = map(int, ends.clip(levels.min, levels.max))
    return dataclasses.replace(levels, min=lowest, max=highest)


def _relevelled(node: Node, levels: Levels, clamps: list[Node]) -> Tensor | None:
    x, given = node.inputs[0], node["levels"]
    if levels == given:
        return x
    layer = x.made_by(*_CLAMPING)
    is_alone = len(x.consumers) == len(node.output.consumers) == 1
    if not (layer and is_alone) or (levels.scale, levels.zero_point) != (
        given.scale,
        given.zero_point,
    ):
        return None
    own = layer["output"]
    low, high = (min(max(end, levels.min), levels.max) for end in (own.min, own.max))
    attributes = layer.attributes | {"output": dataclasses.replace(own, min=low, max=high)}
    return Builder.at(layer, *clamps).node(layer.op, layer.inputs, x.shape, **attributes)


def _moved(node: Node, levels: Levels, clamps: list[Node], depth: int) -> Tensor | None:
    build = Builder.at(node)
    parts = [_in_int8(x, levels, clamps, depth - 1) for x in node.inputs]
    # A part of a concat that has other levels is converted by itself.
    can_convert = node.op == "concat" and not clamps
    if not all(parts) and not can_convert:
        return None
    pairs = zip(parts, node.inputs, strict=True)
    return build.again(node, [part or to_int8(build, x, levels) for part, x in pairs])


def _layer(build: Builder, node: Node, output: Levels) -> Tensor | None:
    shape = node.output.shape
    if node.op not in ("add", "pool", "conv", "matmul") or not (first := _source(node.inputs[0])):
        return None
    x, given = first[0], node.attributes | {"input": first[1], "output": output}
    if node.op == "pool":
        return build.node("qs8_pool", [x], shape, **given)
    if node.op == "add":
        second = _source(node.inputs[1])
        return second and build.node("qs8_add", [x, second[0]], shape, other=second[1], **given)
    if not (weights := _int8_weights(node)):
        return None
    levels, scales = weights
    bias = _int32_bias(build, node.input(2), scales, first[1].scale)
    if not bias:
        node.note = "in floats, as its bias is beyond int32"
        return None
    return build.node(f"qs8_{node.op}", [x, levels, bias, scales], shape, **given)


def _int32_bias(build: Builder, bias: Tensor, scales: Tensor, input_scale: float) -> Tensor | None:
    """In units of the input's scale times the weights', if it fits."""
    if bias is ABSENT:
        return ABSENT
    whole = bias
    while node := whole.made_by("reshape", "expand"):
        whole = node.inputs[0]
    # f32 would round the levels of a bias that has them.
    source = whole.made_by("dequantise")
    parts = source.inputs if source else [bias, constant(1, F32), constant(0, F32)]

    def fold(scales: Array, *parts: Array) -> Array:
        levels, scale, zero = (x.astype(F64).ravel() for x in parts)
        ratio = scale / (scales * np.float32(input_scale))
        ratio = np.where(np.isclose(ratio, 1, rtol=1e-6, atol=0), 1, ratio)
        sums: Array = np.rint((levels - zero) * ratio)
        return sums

    sums = build.node("quantise", [scales, *parts], None, F64, fold)
    values = known(sums)
    fits = values is None or ((values >= -(2**31)) & (values < 2**31)).all()
    return build.cast(sums, I32) if fits else None
