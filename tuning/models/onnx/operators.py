"""The kernel and the workload for a node by itself. Images are taken to be channels last."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import TensorProto

from rvvtune.tuning.models.onnx.graph import ABSENT, BYTES, FLOATS, Node, Shape, Tensor
from rvvtune.tuning.models.onnx.quantised import POOLS
from rvvtune.tuning.models.onnx.steps import BINARY, ORDERED, padded, steps_of
from rvvtune.tuning.problems.benchdnn import descriptor_text

_MOST_INT8_DEPTHWISE_TAPS = 512
_COORDINATES = {"align_corners": 1, "asymmetric": 2}


class UncoveredError(Exception):
    """No kernel does it. There is a cause where one might have been expected to."""


@dataclass
class Call:
    """It grows as the nodes after its own join it."""

    kernel: str
    sizes: str
    count: int = 1
    channel_axis: int | None = None  # of its output, if it takes post-ops
    chain: list[str] = field(default_factory=list)
    takes_bias: bool = False
    role: str = ""  # where a node makes several calls


def calls_of(node: Node, opset: int) -> list[Call]:
    """The last gives the node's output."""
    readers: dict[str, Callable[[Node], list[Call]]] = {
        "Conv": _convolution,
        **dict.fromkeys(("Gemm", "MatMul"), _product),
        **dict.fromkeys(POOLS, _pooling),
        **dict.fromkeys(("Resize", "Upsample"), _resizing),
        **dict.fromkeys(("LayerNormalization", "RMSNormalization"), _norm),
        **dict.fromkeys(("QuantizeLinear", "DequantizeLinear", "Cast"), _conversion),
        "DynamicQuantizeLinear": _dynamic_quantising,
        "Softmax": lambda node: _softmax(node, opset),
        "ArgMax": _argmax,
        "Attention": _attention,
    }
    return readers.get(node.op, _elementwise)(node)


def _family(tensor: Tensor, takes_int8: bool = False) -> str:
    if tensor.type in BYTES and takes_int8:
        return "qs8"
    if tensor.type not in FLOATS:
        raise UncoveredError(f"it works on {TensorProto.DataType.Name(tensor.type).lower()}")
    return FLOATS[tensor.type]


def _window(given: Mapping[str, Any], x: Shape, y: Shape, kernel: Sequence[int]) -> dict[str, int]:
    """benchdnn's sizes. The output's settles ceil_mode, and the padding on the right."""
    dims = len(kernel)
    if not 1 <= dims <= 3:
        raise UncoveredError(f"it has {dims} dimensions")
    sizes = {"dims": dims, "mb": x[0], "ic": x[1]}
    for place, axis in enumerate("dhw"[-dims:]):
        stride = (given.get("strides") or [1] * dims)[place]
        dilation = (given.get("dilations") or [1] * dims)[place]
        reach = (kernel[place] - 1) * dilation + 1
        overhang = max((y[2 + place] - 1) * stride + reach - x[2 + place], 0)
        automatic = {"SAME_UPPER": overhang // 2, "SAME_LOWER": (overhang + 1) // 2, "VALID": 0}
        padding = automatic.get(given.get("auto_pad", ""), (given.get("pads") or [0] * dims)[place])
        values = (x[2 + place], y[2 + place], kernel[place], stride, padding, dilation - 1)
        sizes |= {letter + axis: value for letter, value in zip("iokspd", values, strict=True)}
    return sizes


def _convolution(node: Node) -> list[Call]:
    x, weights, y = node.input(0), node.input(1), node.output
    if not weights.is_constant:
        raise UncoveredError("its weights are computed at run time")
    family, groups = _family(x, takes_int8=True), node.attributes.get("group", 1)
    sizes = _window(node.attributes, x.shape, y.shape, weights.shape[2:])
    text = descriptor_text("conv", sizes | {"g": groups, "oc": y.shape[1]})
    is_depthwise = 1 < groups == x.shape[1] == y.shape[1]
    if family == "qs8" and math.prod(weights.shape[2:]) > _MOST_INT8_DEPTHWISE_TAPS:
        is_depthwise = False
    kernel = f"{family}_conv" + "_depthwise" * is_depthwise
    channel_axis = None if family == "qs8" else 1
    return [Call(kernel, f"{text},nhwc=1", channel_axis=channel_axis, takes_bias=True)]


def _pooling(node: Node) -> list[Call]:
    if any(indices.consumers for indices in node.outputs[1:]):
        raise UncoveredError("it gives the indices too")
    x, given = node.input(0), node.attributes
    family = _family(x, takes_int8=True)
    if node.op.startswith("Global"):
        sizes = _window({}, x.shape, (1,) * len(x.shape), x.shape[2:])
    else:
        sizes = _window(given, x.shape, node.output.shape, given["kernel_shape"])
    mode = 0 if "Max" in node.op else 1
    if mode and given.get("count_include_pad"):
        mode = 3 if given.get("ceil_mode") else 2
    text = f"{descriptor_text('pool', sizes)},layout=1,mode={mode}"
    return [Call(f"{family}_pool", text, channel_axis=None if family == "qs8" else 1)]


def _product(node: Node) -> list[Call]:
    a, b, y = node.input(0), node.input(1), node.output
    k = a.shape[0 if node.attributes.get("transA") else -1]
    n = y.shape[-1] if len(b.shape) > 1 else 1
    # Matrices that share their weights are the rows of one.
    batch = math.prod(b.shape[:-2])
    shape = f"{y.size // n // batch}x{k}:{k}x{n}"
    if y.type in BYTES:
        return [Call("qs8_gemm", shape, batch)]
    family = _family(y)
    kernel = f"{family}_gemm"
    if b.type in BYTES:
        if not b.is_constant or family != "f32":
            raise UncoveredError("an int8 product needs constant weights, and f32 or int8 results")
        kernel = "qd8_f32_qc8w_gemm" if a.type in BYTES else "f32_qc8w_gemm"
    last_axis = len(y.shape) - 1 if len(b.shape) > 1 else None
    product = Call(kernel, shape, batch, last_axis, takes_bias=b.is_constant and batch == 1)
    if node.attributes.get("alpha", 1) != 1 and not b.is_constant:
        product.chain.append("mul:f32")
    if (addend := node.input(2)).size > n or not addend.is_constant:
        product.chain.append(f"add:f32:{'per_tensor' if addend.size > n else 'per_oc'}")
    if b.is_constant:
        return [product]
    sizes = f"n={n},k={k},transposed={node.attributes.get('transB', 0)}"
    return [Call(f"{kernel}_pack", sizes, batch, role="packing"), product]


def _resizing(node: Node) -> list[Call]:
    x, y, given = node.input(0).shape, node.output.shape, node.attributes
    if given.get("mode") not in ("linear", "bilinear") or given.get("antialias"):
        raise UncoveredError("it is not plain bilinear")
    if len(x) != 4 or x[:2] != y[:2]:
        raise UncoveredError("it does not resize just the height and width")
    # A workload has one factor, so this is the one that gives as many pixels.
    percent = max(round(100 * math.sqrt(y[2] * y[3] / (x[2] * x[3]))), 1)
    coordinates = _COORDINATES.get(given.get("coordinate_transformation_mode", ""), 0)
    sizes = f"ih={x[2]},iw={x[3]},c={x[1]},percent={percent},layout=1,coordinates={coordinates}"
    return [Call(f"{_family(node.input(0))}_resize_bilinear", sizes, x[0], channel_axis=1)]


def _rows(x: Tensor, axis: int) -> str:
    n = math.prod(x.shape[axis:])
    return f"rows={x.size // n},n={n}"


def _norm(node: Node) -> list[Call]:
    x, kind = node.input(0), "rmsnorm" if node.op.startswith("RMS") else "layernorm"
    return [Call(f"{_family(x)}_{kind}", _rows(x, node.attributes.get("axis", -1)))]


def _softmax(node: Node, opset: int) -> list[Call]:
    """Until opset 13 it took in every axis from its own on."""
    x = node.input(0)
    axis = node.attributes.get("axis", 1 if opset < 13 else -1) % len(x.shape)
    if opset >= 13 and math.prod(x.shape[axis + 1 :]) > 1:
        if (axis, len(x.shape)) != (1, 4):
            raise UncoveredError("it is not along the last axis")
        return [Call(f"{_family(x)}_softmax", f"rows={x.size // x.shape[1]},n={x.shape[1]}")]
    return [Call(f"{_family(x)}_softmax", _rows(x, axis))]


def _argmax(node: Node) -> list[Call]:
    x = node.input(0)
    axis = node.attributes.get("axis", 0) % len(x.shape)
    if math.prod(x.shape[axis + 1 :]) > 1:
        raise UncoveredError("it is not along the last axis")
    return [Call(f"{_family(x)}_argmax", f"n={x.shape[axis]}", x.size // x.shape[axis])]


def _attention(node: Node) -> list[Call]:
    q, k, v, given = node.input(0).shape, node.input(1).shape, node.input(2).shape, node.attributes
    heads, kv_heads = (q[1], k[1]) if len(q) == 4 else (given["q_num_heads"], given["kv_num_heads"])
    head_size = q[-1] if len(q) == 4 else q[-1] // heads
    if _family(node.input(0)) != "f32" or k[-1] != v[-1] or given.get("softcap"):
        raise UncoveredError("the kernel takes f32, keys and values of one size, and no soft cap")
    tokens = k[-2] + (0 if node.input(4) is ABSENT else node.input(4).shape[-2])
    cache = f"kv_heads={kv_heads},head_size={head_size}"
    sizes = f"queries={q[-2]},tokens={tokens},heads={heads},{cache}"
    return [
        Call("f32_kv_cache_append", f"tokens={k[-2]},{cache}", q[0], role="cache"),
        Call("f32_attention", f"{sizes},causal={given.get('is_causal', 0)}", q[0]),
    ]


def _conversion(node: Node) -> list[Call]:
    x, y = node.input(0), node.output
    kinds = tuple("qs8" if t.type in BYTES else FLOATS.get(t.type) for t in (x, y))
    kernels: dict[object, str] = {("f32", "f16"): "f16_from_f32", ("f16", "f32"): "f16_to_f32"}
    if node.op != "Cast":
        kernels = {("f32", "qs8"): "qs8_from_f32", ("qs8", "f32"): "qs8_to_f32"}
    if kinds not in kernels or node.input(1).size > 1:
        raise UncoveredError
    return [Call(kernels[kinds], f"n={x.size}")]


def _dynamic_quantising(node: Node) -> list[Call]:
    x = node.input(0)
    if not any(user.op == "MatMul" for user in node.output.consumers):
        raise UncoveredError
    return [Call("qd8_f32_quantize", f"m={x.size // x.shape[-1]},k={x.shape[-1]}")]


def _elementwise(node: Node) -> list[Call]:
    y = node.output
    if node.op == "Add" and y.type in BYTES and node.input(0).shape == node.input(1).shape:
        return [Call("qs8_add", f"n={y.size}")]
    last = max(len(y.shape) - 1, 0)
    axes = (1, last) if len(y.shape) == 4 else (last, min(1, last))
    for x in (x for x in node.inputs if not x.is_constant):
        for axis in axes:
            if chain := steps_of(node, x, axis):
                return [Call(f"{FLOATS[y.type]}_chain", "", channel_axis=axis, chain=chain)]
    if node.op in BINARY and len(node.inputs) == 2:
        return [_broadcast(node)]
    raise UncoveredError


def _broadcast(node: Node) -> Call:
    """Any other broadcast is a call for each run of elements that both operands give in order."""
    y = node.output
    a, b = (padded(x.shape, len(y.shape)) for x in node.inputs)
    kernel, ones = f"{_family(y)}_{node.op.lower()}", (1,) * len(a)
    for first in range(len(a)):
        pair, whole, one = (a[first:], b[first:]), y.shape[first:], ones[first:]
        kernels = {(whole, whole): kernel, (whole, one): f"{kernel}_scalar"}
        if node.op not in ORDERED:
            kernels[one, whole] = f"{kernel}_scalar"
        if pair in kernels and whole != one:
            return Call(kernels[pair], f"n={math.prod(whole)}", math.prod(y.shape[:first]))
    raise UncoveredError("its first operand is the one that is spread")
