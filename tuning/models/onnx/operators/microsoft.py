"""The fused and quantised operators that ONNX Runtime's tools write. onnx cannot infer them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import ABSENT, I32, Tensor, UncoveredError
from rvvtune.tuning.models.onnx.operators.arithmetic import swish
from rvvtune.tuning.models.onnx.operators.products import gemm_operands
from rvvtune.tuning.models.onnx.operators.quantised import (
    WINDOW,
    bias,
    centred,
    floats,
    levels,
    quantise_dynamically,
)
from rvvtune.tuning.models.onnx.operators.source import Source, Spelling

DOMAIN = "com.microsoft"
_POOL = ("auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides")
_GEMM = ("transA", "transB", "alpha")


def _quantised(operands: int, attributes: Sequence[str], node: Source) -> Tensor:
    if node.get("channels_last"):
        raise UncoveredError("it has its channels last")
    inputs = (floats(node, 3 * place) for place in range(operands))
    y = node.standard(node.op.removeprefix("QLinear"), *inputs, **node.given(*attributes))
    return levels(node, y, 3 * operands, node.x.type)


def _softmax(node: Source) -> Tensor:
    build, x = node.build, floats(node, 0)
    axis = node.get("axis", -1) % x.rank
    axes = [axis] if node.get("opset", 13) >= 13 else [*range(axis, x.rank)]
    return levels(node, build.node("softmax", [x], axes=axes), 3, node.x.type)


def _concat(node: Source) -> Tensor:
    parts = [floats(node, place) for place in range(2, len(node.inputs), 3)]
    return levels(
        node, node.standard("Concat", *parts, axis=node.get("axis")), 0, node.inputs[2].type
    )


def _where(node: Source) -> Tensor:
    y = node.standard("Where", node.x, floats(node, 1), floats(node, 4))
    return levels(node, y, 7, node.inputs[1].type)


def _gemm(node: Source) -> Tensor:
    a, b = floats(node, 0), floats(node, 3, 0 if node.get("transB") else 1)
    term = bias(node, 6, node.inputs[1], node.inputs[4])
    y = node.standard("Gemm", a, b, term, beta=node.get("alpha", 1.0), **node.given(*_GEMM))
    return y if node.input(7) is ABSENT else levels(node, y, 7, node.x.type)


def _plus(node: Source, x: Tensor, place: int) -> Tensor:
    term = node.input(place)
    return x if term is ABSENT else node.standard("Add", x, term)


def _activated(node: Source, y: Tensor) -> Tensor:
    if not (op := node.get("activation")):
        return y
    values = node.get(
        "activation_params", [*node.given("activation_alpha", "activation_beta").values()]
    )
    if op == "Clip":
        return node.standard(op, y, *(constant(x, y.type) for x in values))
    return node.standard(op, y, **dict(zip(("alpha", "beta"), values, strict=False)))


def _fused_conv(node: Source) -> Tensor:
    y = node.standard("Conv", *node.inputs[:3], **node.given(*WINDOW))
    return _activated(node, _plus(node, y, 3))


def _fused_gemm(node: Source) -> Tensor:
    return _activated(node, node.standard("Gemm", *node.inputs, **node.given(*_GEMM, "beta")))


def _fused_matmul(node: Source) -> Tensor:
    if node.get("transBatchA") or node.get("transBatchB"):
        raise UncoveredError("it transposes its batches")
    y = node.standard("MatMul", *gemm_operands(node))
    return node.build.binary("mul", y, node.get("alpha", 1))


def _integer_matmul(node: Source) -> Tensor:
    build = node.build
    if node.op == "DynamicQuantizeMatMul":
        a, a_scale, a_zero = quantise_dynamically(build, node.x)
        b_scale, b_zero, term = node.inputs[2], node.input(3), 4
    else:
        a, a_scale, a_zero = node.x, node.inputs[2], node.input(4)
        b_scale, b_zero, term = node.inputs[3], node.input(5), 6
    sums = node.standard(
        "MatMul", centred(build, a, a_zero, -2), centred(build, node.inputs[1], b_zero, -1)
    )
    scale = node.standard("Mul", a_scale, b_scale)
    return _plus(node, node.standard("Mul", build.cast(sums, scale.type), scale), term)


def _gelu(node: Source) -> Tensor:
    return node.build.unary(
        "approxgelu" if node.op == "FastGelu" else "gelu", _plus(node, node.x, 1)
    )


def _norm(node: Source) -> list[Tensor]:
    is_rms, x, weights = "Simplified" in node.op, node.x, node.inputs[1:]
    given: dict[str, Any] = node.given("axis", "epsilon", "stash_type")
    if node.op.startswith("Skip"):
        x = _plus(node, _plus(node, x, 3 if is_rms else 4), 1)
        weights, given = node.inputs[2 : 3 if is_rms else 4], {"epsilon": 1e-12} | given
    y = node.standard("RMSNormalization" if is_rms else "LayerNormalization", x, *weights, **given)
    return [y, ABSENT, ABSENT, x]


def _uncovered(node: Source) -> list[Tensor]:
    """With its output's shape, so that the layers after it can still be listed."""
    node.ignore(*node.attributes)
    x, outputs = node.x, [Tensor(node.x.type, node.x.shape)]
    if node.op == "MatMulNBits":
        outputs = [Tensor(x.type, (*x.shape[:-1], node.get("N")))]
    elif node.op.endswith("Attention"):
        *_, size = node.get("qkv_hidden_sizes", [node.inputs[1].shape[-1] // 3])
        outputs = [
            Tensor(
                x.type if node.input(2) is ABSENT else node.inputs[2].type, (*x.shape[:-1], size)
            )
        ]
    elif node.op == "EmbedLayerNormalization":
        words = node.inputs[2]
        outputs = [Tensor(words.type, (*x.shape, words.shape[-1])), Tensor(I32, x.shape[:1])]
    refusal = "no kernel does this operator; export the model without ONNX Runtime's fusions"
    node.build.uncovered(node.inputs, outputs, refusal)
    return outputs


SPELLINGS: dict[str, Spelling] = {
    "QuantizeLinear": lambda node: node.standard(node.op, *node.inputs, **node.given("axis")),
    "DequantizeLinear": lambda node: floats(node, 0, node.get("axis", 1)),
    **dict.fromkeys(("QLinearAdd", "QLinearMul"), partial(_quantised, 2, ())),
    **dict.fromkeys(("QLinearSigmoid", "QLinearGlobalAveragePool"), partial(_quantised, 1, ())),
    "QLinearAveragePool": partial(_quantised, 1, _POOL),
    "QLinearLeakyRelu": partial(_quantised, 1, ["alpha"]),
    "QLinearSoftmax": _softmax,
    "QLinearConcat": _concat,
    "QLinearWhere": _where,
    "QGemm": _gemm,
    "FusedConv": _fused_conv,
    "FusedGemm": _fused_gemm,
    "FusedMatMul": _fused_matmul,
    **dict.fromkeys(("DynamicQuantizeMatMul", "MatMulIntegerToFloat"), _integer_matmul),
    **dict.fromkeys(("Gelu", "BiasGelu", "FastGelu"), _gelu),
    "QuickGelu": lambda node: swish(node.build, node.x, node.get("alpha", 1.702)),
    "SimplifiedLayerNormalization": _norm,
    "SkipLayerNormalization": _norm,
    "SkipSimplifiedLayerNormalization": _norm,
    **dict.fromkeys(
        ("MatMulNBits", "Attention", "QAttention", "EmbedLayerNormalization", "RotaryEmbedding"),
        _uncovered,
    ),
}
