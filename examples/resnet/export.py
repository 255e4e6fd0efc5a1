"""Builds ResNet-18 as ONNX from timm's weights, with the batch norms folded in."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

SIZE, CLASSES = 224, 1000
EPSILON = 1e-5

Floats = NDArray[np.float32]


class Builder:
    """Each node's output has the node's name."""

    def __init__(self, tensors: dict[str, Floats]) -> None:
        self.tensors = tensors
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def add(self, op: str, name: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def store(self, layer: str, weights: Floats, bias: Floats) -> list[str]:
        names = [f"{layer}.weight", f"{layer}.bias"]
        self.weights += map(numpy_helper.from_array, (weights, bias), names)
        return names

    def conv(self, name: str, norm: str, x: str, stride: int) -> str:
        parts = ("weight", "bias", "running_mean", "running_var")
        gamma, beta, mean, variance = (self.tensors[f"{norm}.{part}"] for part in parts)
        factor = gamma / np.sqrt(variance + np.float32(EPSILON))
        weights = self.tensors[f"{name}.weight"] * factor[:, None, None, None]
        stored = self.store(name, weights, beta - mean * factor)
        pads = [weights.shape[-1] // 2] * 4
        return self.add("Conv", name, x, *stored, strides=[stride] * 2, pads=pads)

    def block(self, name: str, x: str, stride: int) -> str:
        y = self.add("Relu", f"{name}.act1", self.conv(f"{name}.conv1", f"{name}.bn1", x, stride))
        y = self.conv(f"{name}.conv2", f"{name}.bn2", y, 1)
        if stride > 1:
            x = self.conv(f"{name}.downsample.0", f"{name}.downsample.1", x, stride)
        return self.add("Relu", f"{name}.act2", self.add("Add", f"{name}.add", y, x))


def resnet18(tensors: dict[str, Floats]) -> onnx.ModelProto:
    net = Builder(tensors)
    x = net.add("Relu", "act1", net.conv("conv1", "bn1", "image", 2))
    x = net.add("MaxPool", "maxpool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage in range(1, 5):
        x = net.block(f"layer{stage}.0", x, 2 if stage > 1 else 1)
        x = net.block(f"layer{stage}.1", x, 1)
    x = net.add("Flatten", "flatten", net.add("GlobalAveragePool", "global_pool", x))
    net.add("Gemm", "fc", x, *net.store("fc", tensors["fc.weight"], tensors["fc.bias"]), transB=1)
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIZE, SIZE])
    logits = helper.make_tensor_value_info("fc", TensorProto.FLOAT, [1, CLASSES])
    graph = helper.make_graph(net.nodes, "resnet18", [image], [logits], net.weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
