"""Well-known graphs with seeded random weights, scaled so that the input reaches the output."""

import math
from pathlib import Path

import numpy as np
import onnx
from graph_builder import Builder
from onnx import helper, numpy_helper

ZOO = Path(onnx.__file__).parent / "backend/test/data/light"
# Table 2 of the paper (Sandler and others, 2018): expansion, channels, repeats and first stride.
BOTTLENECKS = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def mobilenet_v2(size):
    net = Builder()

    def conv(x, before, after, kernel=1, stride=1, group=1, gain=2.0, is_linear=False):
        shape = (after, before // group, kernel, kernel)
        weights = net.normal(*shape, deviation=math.sqrt(gain / math.prod(shape[1:])))
        window = {"kernel_shape": shape[2:], "strides": [stride] * 2, "pads": [kernel // 2] * 4}
        x = net.add("Conv", x, weights, group=group, **window)
        scale, variance = net.uniform(0.8, 1.2, 2, after)
        x = net.add("BatchNormalization", x, scale, *net.normal(2, after, deviation=0.05), variance)
        return x if is_linear else net.add("Clip", x, 0.0, 6.0)

    x, before = conv(net.input(net.normal(1, 3, size, size), "image"), 3, 32, 3, 2), 32
    for expansion, after, repeats, stride in BOTTLENECKS:
        for repeat in range(repeats):
            wide = before * expansion
            y = conv(x, before, wide) if expansion > 1 else x
            y = conv(y, wide, wide, 3, 1 if repeat else stride, group=wide)
            y = conv(y, wide, after, gain=0.1 if repeat else 1.0, is_linear=True)
            x, before = net.add("Add", x, y) if repeat else y, after
    x = net.add("Flatten", net.add("GlobalAveragePool", conv(x, before, 1280)))
    weights, bias = net.normal(1000, 1280, deviation=0.03), net.normal(1000, deviation=0.05)
    return net.model(net.add("Gemm", x, weights, bias, transB=1))


def seeded_weights(rng, name, shape, users):
    """Values that suit what the tensor is used for."""
    node, operand = users[name]
    while node.op_type in ("Unsqueeze", "Reshape"):
        node, operand = users[node.output[0]]
    use = node.op_type, operand
    if node.op_type == "Mul" or use in (("BatchNormalization", 1), ("BatchNormalization", 4)):
        return rng.uniform(0.8, 1.2, shape).astype(np.float32)
    fan_in = {("Conv", 1): math.prod(shape[1:]), ("Gemm", 1): shape[-1]}.get(use)
    return rng.standard_normal(shape, np.float32) * (math.sqrt(2 / fan_in) if fan_in else 0.05)


def zoo_graph(name):
    """As shipped, every weight is the same number. A last Softmax would hide errors, and is cut."""
    model = onnx.load(ZOO / f"light_{name}.onnx")
    graph, rng = model.graph, np.random.default_rng(0)
    stored = {x.name: numpy_helper.to_array(x) for x in graph.initializer}
    shapes = {name: x.shape for name, x in stored.items() if x.dtype == np.float32}
    [image] = (x for x in graph.input if x.name not in stored)
    for node in list(graph.node):
        if node.op_type == "ConstantOfShape":
            shapes[node.output[0]] = stored.pop(node.input[0]).tolist()
            graph.node.remove(node)
    if graph.node[-1].op_type == "Softmax":
        graph.output[0].name = graph.node.pop().input[0]
    users = {x: (node, operand) for node in graph.node for operand, x in enumerate(node.input)}
    stored |= {x: seeded_weights(rng, x, shape, users) for x, shape in shapes.items() if x in users}
    weights = [numpy_helper.from_array(values, x) for x, values in stored.items() if x in users]
    # Files as old as these list their weights among the inputs too.
    inputs = [helper.make_tensor_value_info(x.name, x.data_type, x.dims) for x in weights]
    graph.CopyFrom(helper.make_graph(graph.node, name, [image, *inputs], graph.output, weights))
    return model
