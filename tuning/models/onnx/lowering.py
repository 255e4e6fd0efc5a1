"""Spells fused and quantised operators, most of them Microsoft's, in plainer ones.

A QLinear operator becomes its float twin between DequantizeLinear and QuantizeLinear, so that one
pass finds the int8 layers of both forms.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from onnx import TensorProto

from rvvtune.tuning.models.onnx.graph import ABSENT, Node, Tensor
from rvvtune.tuning.models.onnx.inference import constant

_WINDOW = ("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")
_POOL = ("auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides")
_GEMM = ("transA", "transB")
# The float operator, where each operand stands with its scale and zero point after it, where the
# output's scale stands, and the attributes that carry over.
_QUANTISED: dict[str, tuple[str, tuple[int, ...], int, tuple[str, ...]]] = {
    "QLinearConv": ("Conv", (0, 3), 6, _WINDOW),
    "QLinearMatMul": ("MatMul", (0, 3), 6, ()),
    "QGemm": ("Gemm", (0, 3), 7, _GEMM),
    "QLinearAdd": ("Add", (0, 3), 6, ()),
    "QLinearMul": ("Mul", (0, 3), 6, ()),
    "QLinearAveragePool": ("AveragePool", (0,), 3, _POOL),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", (0,), 3, ()),
    "QLinearLeakyRelu": ("LeakyRelu", (0,), 3, ("alpha",)),
    "QLinearSigmoid": ("Sigmoid", (0,), 3, ()),
    "QLinearSoftmax": ("Softmax", (0,), 3, ("axis",)),
}


class Adder(Protocol):
    def __call__(
        self, op: str, inputs: Sequence[Tensor], output: Tensor | None, **given: Any
    ) -> Tensor: ...


@dataclass(frozen=True)
class Lowering:
    node: Node
    add: Adder

    def outputs(self, domain: str) -> list[Tensor]:
        """Empty if the operator is not one of these."""
        node = self.node
        ours: dict[str, Callable[[], list[Tensor]]] = {
            **dict.fromkeys(_QUANTISED, self._quantised),
            "QLinearConcat": self._concat,
            "SimplifiedLayerNormalization": self._norm,
        }
        microsofts: dict[str, Callable[[], list[Tensor]]] = {
            "QuantizeLinear": lambda: [self._quantise(node.input(0), 1)],
            "DequantizeLinear": lambda: [self._dequantise(0)],
            "FusedConv": self._fused_conv,
            "FusedGemm": self._fused_gemm,
            "FusedMatMul": self._fused_matmul,
            "DynamicQuantizeMatMul": self._integer_matmul,
            "MatMulIntegerToFloat": self._integer_matmul,
            "MatMulNBits": self._narrow_matmul,
            "EmbedLayerNormalization": self._embedding,
            **dict.fromkeys(("Gelu", "BiasGelu", "FastGelu"), self._gelu),
            "QuickGelu": self._quick_gelu,
            "SkipLayerNormalization": self._norm,
            "SkipSimplifiedLayerNormalization": self._norm,
            **dict.fromkeys(("Attention", "QAttention"), self._self_attention),
            "RotaryEmbedding": lambda: [self._like("com.microsoft.RotaryEmbedding", *node.inputs)],
        }
        known = ours | microsofts if domain == "com.microsoft" else ours
        is_plain = node.inputs and not node.attributes.get("channels_last")
        return known[node.op]() if node.op in known and is_plain else []

    def _given(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: x for name, x in self.node.attributes.items() if name in names and x != []}

    def _like(self, op: str, *inputs: Tensor, type: int = 0, **given: Any) -> Tensor:
        """With an output of the first input's shape."""
        first = inputs[0]
        return self.add(op, inputs, Tensor(type or first.type, first.shape, first.lost), **given)

    def _dequantise(self, place: int) -> Tensor:
        operand = (self.node.input(place + x) for x in range(3))
        return self._like("DequantizeLinear", *operand, type=TensorProto.FLOAT)

    def _quantise(self, tensor: Tensor, place: int, usual: int = TensorProto.UINT8) -> Tensor:
        scale, zero = self.node.input(place), self.node.input(place + 1)
        return self._like("QuantizeLinear", tensor, scale, zero, type=zero.type or usual)

    def _quantised(self) -> list[Tensor]:
        node = self.node
        op, operands, scale, names = _QUANTISED[node.op]
        y = self.add(op, [*map(self._dequantise, operands)], None, **self._given(names))
        return [y if node.input(scale) is ABSENT else self._quantise(y, scale, node.input(0).type)]

    def _concat(self) -> list[Tensor]:
        return [self.add("Concat", self.node.inputs[2::3], None, **self._given(["axis"]))]

    def _activated(self, y: Tensor) -> list[Tensor]:
        given = self.node.attributes
        op = str(given.get("activation", ""))
        named = [given[x] for x in ("activation_alpha", "activation_beta") if x in given]
        values = given.get("activation_params", named)
        names = ("min", "max") if op == "Clip" else ("alpha", "beta")
        return [self._like(op, y, **dict(zip(names, values, strict=False))) if op else y]

    def _fused_conv(self) -> list[Tensor]:
        node = self.node
        y = self.add("Conv", node.inputs[:2], None, **self._given(_WINDOW))
        return self._activated(self._plus(y, node.input(3)))

    def _fused_gemm(self) -> list[Tensor]:
        return self._activated(self.add("Gemm", self.node.inputs, None, **self._given(_GEMM)))

    def _fused_matmul(self) -> list[Tensor]:
        node, operands = self.node, []
        if node.attributes.get("transBatchA") or node.attributes.get("transBatchB"):
            return []
        for x, key in zip(node.inputs, _GEMM, strict=False):
            if node.attributes.get(key) and len(x.shape) > 1:
                *batch, rows, columns = range(len(x.shape))
                x = self.add("Transpose", [x], None, perm=[*batch, columns, rows])
            operands.append(x)
        y, alpha = self.add("MatMul", operands, None), node.attributes.get("alpha", 1)
        return [y if alpha == 1 else self._like("Mul", y, constant(np.float32(alpha)))]

    def _integer_matmul(self) -> list[Tensor]:
        node = self.node
        a, zero = node.input(0), node.input(5)
        if node.op == "DynamicQuantizeMatMul":
            a, zero = self._like("DynamicQuantizeLinear", a, type=TensorProto.UINT8), node.input(3)
        y = self.add("MatMulInteger", [a, node.input(1), ABSENT, zero], None)
        y.type = TensorProto.FLOAT
        return [y]

    def _with_columns(self, columns: object, type: int) -> list[Tensor]:
        """Kept whole, with an output like the first input but for its last size."""
        node, x = self.node, self.node.input(0)
        if not isinstance(columns, int) or columns < 1:
            return []
        output = Tensor(type, (*x.shape[:-1], columns), x.lost)
        return [self.add(f"com.microsoft.{node.op}", node.inputs, output)]

    def _narrow_matmul(self) -> list[Tensor]:
        return self._with_columns(self.node.attributes.get("N"), self.node.input(0).type)

    def _self_attention(self) -> list[Tensor]:
        node = self.node
        thirds = [size // 3 for size in node.input(1).shape[-1:]]
        sizes = node.attributes.get("qkv_hidden_sizes", thirds)
        return self._with_columns(
            sizes[-1] if sizes else 0, node.input(2).type or node.input(0).type
        )

    def _embedding(self) -> list[Tensor]:
        node = self.node
        ids, words = node.input(0), node.input(2)
        rows = Tensor(words.type, (*ids.shape, *words.shape[-1:]), ids.lost)
        y = self._like("LayerNormalization", self.add("Gather", [words, ids], rows))
        return [y, Tensor(TensorProto.INT32, ids.shape[:1], ids.lost)]

    def _plus(self, x: Tensor, other: Tensor) -> Tensor:
        return x if other is ABSENT else self._like("Add", x, other)

    def _gelu(self) -> list[Tensor]:
        node = self.node
        way = "tanh" if node.op == "FastGelu" else "none"
        return [self._like("Gelu", self._plus(node.input(0), node.input(1)), approximate=way)]

    def _quick_gelu(self) -> list[Tensor]:
        node = self.node
        return [self._like("Swish", node.input(0), alpha=node.attributes.get("alpha", 1.702))]

    def _norm(self) -> list[Tensor]:
        node = self.node
        op = "RMSNormalization" if "Simplified" in node.op else "LayerNormalization"
        x = node.input(0)
        if node.op.startswith("Skip"):
            bias = node.input(3 if "Simplified" in node.op else 4)
            x = self._plus(self._plus(x, bias), node.input(1))
        return [self._like(op, x, **self._given(["axis"])), ABSENT, ABSENT, x]
