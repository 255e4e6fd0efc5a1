"""Seeded random ONNX graphs, whose results are well enough conditioned for one tolerance."""

import random

import numpy as np
from compiled import reference
from graph_builder import Builder, quantised
from onnx import helper
from random_layers import LAYERS, PRODUCTS, where

# Ten seeds in a row have all of these.
KINDS = ("f32", "f32", "f32", "QDQ", "f32", "f16", "f32", "QOperator", "f32", "dynamic")
# As a share of the largest output. In int8 a tie that rounds the other way costs up to 1/127.
TOLERANCES = {"f32": 5e-5, "f16": 2e-2, "QDQ": 4e-2, "QOperator": 4e-2, "dynamic": 4e-2}
MOST_NODES, MOST_ELEMENTS = 12, 6000
# What QOperator graphs have in int8.
QLINEAR = ["Conv", "MatMul", "Gemm", "Add", "Mul", "Relu", "Clip", "Sigmoid", "LeakyRelu"]
QLINEAR += ["Concat", "MaxPool", "GlobalAveragePool", "Reshape", "Transpose"]


class Graph(Builder):
    """A graph as it grows, and the random choices that its layers make."""

    def __init__(self, seed, kind):
        self.random = random.Random(seed)
        self.is_float = kind in ("f32", "f16")
        # Scales for each channel need opset 13.
        opset = self.number(11 if self.is_float else 13, 21)
        super().__init__(opset, self.number(0, 2**32), np.float16 if kind == "f16" else np.float32)
        self.element_type = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        image = (self.pick(1, 1, 2), self.pick(1, 3, 4, 6, 8, 17), self.size(), self.size())
        shape = self.pick(image, image, image, image[:3], image[1:], image[2:])
        self.tensors = [self.input(self.normal(*shape))]  # what a layer may start from

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def number(self, least, most):
        return self.random.randint(least, most)

    def shuffled(self, items):
        return self.random.sample(items, len(items))

    def size(self):
        return self.pick(1, 2, 3, 5, 6, 7, 8, 9, 11, 13, 17)

    def divisor(self, number):
        return self.pick(*(x for x in range(1, number + 1) if number % x == 0))

    def shape(self, x):
        if x in self.inputs:
            return self.inputs[x].shape
        return tuple(y.dim_value for y in self.model(x).graph.output[0].type.tensor_type.shape.dim)

    def rank(self, x):
        return len(self.shape(x))

    def axis(self, x):
        return self.axes(x)[0]

    def axes(self, x):
        rank = self.rank(x)
        return [self.pick(y, y - rank) for y in self.shuffled(range(rank))[: self.number(1, 2)]]

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        kept = shape[self.pick(0, self.number(0, len(shape))) :]
        return tuple(self.pick(size, 1) for size in kept)

    def broadcast(self, shape):
        """A shape that broadcasts with this one, and may widen it."""
        return self.narrowed([self.pick(1, 1, 3) if size == 1 else size for size in shape])

    def stored(self, values):
        """A constant, or now and then an input."""
        return self.input(values) if self.chance(0.2 if self.is_float else 0) else values

    def weights(self, *shape, fan_in=1):
        return self.stored(self.normal(*shape, deviation=fan_in**-0.5))

    def partner(self, x):
        """The other operand of an elementwise node: an earlier tensor, or a new one."""

        def fits(y):
            pairs = zip(self.shape(x)[::-1], self.shape(y)[::-1], strict=False)
            return y != x and all(a == b or 1 in (a, b) for a, b in pairs)

        earlier = list(filter(fits, self.tensors))
        if earlier and self.chance(0.7):
            return self.pick(*earlier)
        return x if self.chance(0.1) else self.weights(*self.broadcast(self.shape(x)))

    def reduce(self, op, x, axes, keepdims=1):
        if self.opset >= (13 if op == "ReduceSum" else 18):
            return self.add(op, x, axes, keepdims=keepdims)
        return self.add(op, x, axes=axes, keepdims=keepdims)

    def grow(self, layer):
        """Adds the layer, and takes it back if it does not suit or makes the graph too large."""
        before = self.nodes.copy(), self.constants.copy(), self.inputs.copy()
        made = layer(self, self.tensors[-1] if self.chance(0.75) else self.pick(*self.tensors))
        made = [made] if isinstance(made, str) else made
        is_small = made and all(np.prod(self.shape(x)) <= MOST_ELEMENTS for x in made)
        if is_small and len(self.nodes) <= MOST_NODES:
            self.tensors += made
        else:
            self.nodes, self.constants, self.inputs = before

    def outputs(self):
        """What no node uses, and now and then a tensor that one does."""
        used = {x for node in self.nodes for x in node.input}
        return [x for x in self.shuffled(self.tensors[1:]) if x not in used or self.chance(0.12)]


def kind_of(seed):
    return KINDS[seed % len(KINDS)]


def is_well_conditioned(g, model):
    """No output is tiny or huge, or moves much more than the inputs do."""
    inputs, step = list(g.inputs.values()), 2**-8
    shaken = [
        np.asarray(x * g.uniform(1 - step, 1 + step, *x.shape)) if x.dtype == g.dtype else x
        for x in inputs
    ]
    for plain, moved in zip(reference(model, inputs), reference(model, shaken), strict=True):
        largest = abs(plain).max()
        if not (0.05 < largest < 200 and abs(plain - moved).max() < 4 * step * largest):
            return False
    return True


def in_int8(g, model, kind):
    # ONNX Runtime has scales for each column only where a MatMul's weights are one matrix.
    factors = {x for node in g.nodes if node.op_type == "MatMul" for x in node.input}
    are_matrices = all(len(x.dims) == 2 for x in g.constants if x.name in factors)
    # With 7-bit weights, its sums of pairs cannot saturate on a CPU without VNNI.
    options = {"per_channel": are_matrices and g.chance(0.5), "reduce_range": kind != "QDQ"}
    if kind == "dynamic":
        return quantised(model, op_types_to_quantize=["MatMul", "Conv"], **options)
    if kind == "QOperator":
        options["op_types_to_quantize"] = QLINEAR
    return quantised(model, [g.inputs], kind, g.pick("QInt8", "QUInt8"), **options)


def random_graph(seed):
    """A model and its inputs."""
    kind, attempts = kind_of(seed), random.Random(seed)
    # In QOperator form, ONNX Runtime forgets to dequantise the operands of a Where.
    layers = [x for x in LAYERS if (kind, x) != ("QOperator", where)]
    while True:
        g = Graph(attempts.getrandbits(64), kind)
        while not (g.is_float or g.nodes):
            g.grow(g.pick(*PRODUCTS))
        nodes = g.number(3, MOST_NODES)
        while len(g.nodes) < nodes:
            g.grow(g.pick(*layers))
        model, inputs = g.model(*g.outputs()), list(g.inputs.values())
        if not is_well_conditioned(g, model):
            continue
        final = model if g.is_float else in_int8(g, model, kind)
        # Quantising can ruin a graph, as when it rounds a variance to 0.
        pairs = zip(reference(model, inputs), reference(final, inputs), strict=True)
        if all(abs(plain - x).max() < 0.1 * abs(plain).max() for plain, x in pairs):
            return final, inputs
