"""Quantised operators.

Each becomes its float twin between conversions, so that one pass finds the int8 layers of every
form, and whatever that pass leaves is still right.
"""

from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import ABSENT, F32, I32, U8, Node, Tensor, Type
from rvvtune.tuning.models.graph.quantising import dequantised, quantised
from rvvtune.tuning.models.onnx.operators.source import Source, Spelling

WINDOW = ("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")
# Up to this depth, f32 holds every sum of products of 8-bit levels less their zero points.
_EXACT_DEPTH = 2**24 // 255**2


def _spread(build: Builder, given: Tensor, x: Tensor, axis: int, block: int = 0) -> Tensor:
    """A scale or a zero point, so that it broadcasts over x."""
    if given.size == 1:
        return build.reshape(given, ())
    if block:
        axis %= x.rank
        return build.slice(build.repeat(given, axis, block), axis, range(x.shape[axis]))
    return build.along(given, axis, x.rank) if given.rank == 1 else given


def _parameters(
    node: Source, x: Tensor, place: int, type: Type, axis: int, block: int = 0
) -> list[Tensor]:
    scale, zero = node.input(place), node.input(place + 1)
    given = (scale, constant(0, type) if zero is ABSENT else zero)
    return [_spread(node.build, each, x, axis, block) for each in given]


def floats(node: Source, place: int, axis: int = 0) -> Tensor:
    """Of the input at that place, whose scale and zero point follow it."""
    x = node.inputs[place]
    return dequantised(node.build, x, *_parameters(node, x, place + 1, x.type, axis))


def levels(node: Source, y: Tensor, place: int, usual: Type) -> Tensor:
    """By the scale at that place, and the zero point after it."""
    scale, zero = _parameters(node, y, place, usual, 1)
    return quantised(node.build, y, node.build.cast(scale, F32), zero)


def bias(node: Source, place: int, *scales: Tensor) -> Tensor:
    """From int32, in units of the product of the input's scale and the weights'."""
    if (given := node.input(place)) is ABSENT:
        return ABSENT
    build = node.build
    scale = build.binary("mul", *(build.reshape(build.cast(x, F32), (x.size,)) for x in scales))
    return dequantised(build, given, scale, constant(0, I32))


def _quantize(node: Source) -> Tensor:
    node.ignore("output_dtype", "saturate")
    layout = node.get("axis", 1), node.get("block_size", 0)
    return quantised(
        node.build, node.x, *_parameters(node, node.x, 1, node.outputs[0].type, *layout)
    )


def _dequantize(node: Source) -> Tensor:
    node.ignore("output_dtype")
    layout = node.get("axis", 1), node.get("block_size", 0)
    y = dequantised(node.build, node.x, *_parameters(node, node.x, 1, node.x.type, *layout))
    return node.build.cast(y, node.outputs[0].type)


def quantise_dynamically(build: Builder, x: Tensor) -> list[Tensor]:
    """Kept whole, for a pass to join with the products that read it."""
    outputs = [Tensor(U8, x.shape), Tensor(F32), Tensor(U8)]
    return Node("quantise_dynamically", [x], outputs, build.origins).outputs


def _linear_conv(node: Source) -> Tensor:
    term = bias(node, 8, node.inputs[1], node.inputs[4])
    y = node.standard("Conv", floats(node, 0), floats(node, 3), term, **node.given(*WINDOW))
    return levels(node, y, 6, node.x.type)


def _linear_matmul(node: Source) -> Tensor:
    y = node.standard("MatMul", floats(node, 0, -2), floats(node, 3, -1))
    return levels(node, y, 6, node.x.type)


def centred(build: Builder, x: Tensor, zero: Tensor, axis: int) -> Tensor:
    """Levels less their zero point, as floats."""
    zero = constant(0, x.type) if zero is ABSENT else _spread(build, zero, x, axis)
    return dequantised(build, x, constant(1, F32), zero)


def _integer_product(node: Source) -> Tensor:
    build, is_conv = node.build, node.op == "ConvInteger"
    x = centred(build, node.x, node.input(2), -2)
    weights = centred(build, node.inputs[1], node.input(3), 0 if is_conv else -1)
    y = node.standard(node.op.removesuffix("Integer"), x, weights, **node.given(*WINDOW))
    sums = build.exact_cast(y, I32)
    depth = weights.size // weights.shape[0] if is_conv else x.shape[-1]
    if depth > _EXACT_DEPTH and (cast := sums.made_by("cast")):
        cast.attributes["refusal"] = (
            "its sums are wanted in int32, and are too long to be exact in f32"
        )
    return sums


SPELLINGS: dict[str, Spelling] = {
    "QuantizeLinear": _quantize,
    "DequantizeLinear": _dequantize,
    "DynamicQuantizeLinear": lambda node: quantise_dynamically(node.build, node.x),
    "QLinearConv": _linear_conv,
    "QLinearMatMul": _linear_matmul,
    **dict.fromkeys(("MatMulInteger", "ConvInteger"), _integer_product),
}
