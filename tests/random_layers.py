"""The layers of random graphs.

Each takes a `random_graphs.Graph` and one of its tensors, and adds a few nodes. It returns their
result, a list of results, or None if the tensor does not suit it.
"""

import math

import numpy as np


def window(g, sizes, may_dilate):
    """A window that fits in an image of these sizes, as attributes."""
    kernel = [g.number(1, min(size, 5)) for size in sizes]
    if g.chance(0.4) and min(sizes) >= 3:
        kernel = [3] * len(sizes)
    strides = [g.pick(1, 1, 2, 3) for _ in sizes]
    if g.chance(0.25):
        strides = list(map(min, strides, kernel))
        padding = g.pick("SAME_UPPER", "SAME_LOWER", "VALID")
        return {"kernel_shape": kernel, "strides": strides, "auto_pad": padding}
    pads = [g.pick(k // 2, g.number(0, k - 1)) for k in kernel * 2]
    attributes = {"kernel_shape": kernel, "strides": strides, "pads": pads}
    if may_dilate and g.chance(0.3):
        most = [(size - 1) // max(k - 1, 1) for size, k in zip(sizes, kernel, strict=True)]
        attributes["dilations"] = [g.number(1, max(1, min(x, 3))) for x in most]
    return attributes


def conv(g, x):
    if g.rank(x) not in (3, 4):
        return None
    _, channels, *sizes = g.shape(x)
    group = g.pick(1, channels, g.divisor(channels))
    outputs = group * (g.pick(1, 1, 2) if group == channels > 1 else g.number(1, 19 // group + 1))
    attributes = window(g, sizes, may_dilate=True) if g.chance(0.8) else {}
    shape = (channels // group, *attributes.get("kernel_shape", [1] * len(sizes)))
    weights = g.weights(outputs, *shape, fan_in=math.prod(shape))
    bias = [g.weights(outputs)] if g.chance(0.7) else []
    return g.add("Conv", x, weights, *bias, group=group, **attributes)


def conv_block(g, x):
    y = conv(g, x)
    if y and g.chance(0.5):
        y = batch_norm(g, y)
    return y and activation(g, y)


def conv_transpose(g, x):
    if g.rank(x) not in (3, 4):
        return None
    _, channels, *sizes = g.shape(x)
    group, each = g.pick(1, 1, g.divisor(channels)), g.number(1, 5)
    kernel, strides = ([g.number(1, most) for _ in sizes] for most in (4, 3))
    attributes = {
        "pads": [g.number(0, (k - 1) // 2) for k in kernel * 2],
        "output_padding": [g.number(0, stride - 1) for stride in strides],
        "dilations": [g.pick(1, 1, 1, 2) for _ in sizes],
    }
    weights = g.weights(channels, each, *kernel, fan_in=channels // group * max(kernel))
    bias = [g.weights(group * each)] if g.chance(0.7) else []
    return g.add("ConvTranspose", x, weights, *bias, group=group, strides=strides, **attributes)


def gemm(g, x):
    if g.rank(x) != 2:
        x = g.add("Flatten", x, axis=g.number(0, g.rank(x)))
    turn_a, turn_b, n = g.pick(0, 0, 1), g.pick(0, 1), g.size()
    m, k = g.shape(x)[:: -1 if turn_a else 1]
    b = g.weights(*((n, k) if turn_b else (k, n)), fan_in=k)
    if not g.is_float:  # ONNX Runtime quantises no other kind of term
        return g.add("Gemm", x, b, g.weights(n), transA=turn_a, transB=turn_b)
    c = [g.weights(*g.pick((n,), (1, n), (m, 1), (m, n), ()))] if g.chance(0.8) else []
    factors = {"alpha": g.pick(1.0, 1.0, -0.75), "beta": g.pick(1.0, 1.0, 0.0, 1.5)}
    return g.add("Gemm", x, b, *c, transA=turn_a, transB=turn_b, **factors)


def linear(g, x):
    k, n = g.shape(x)[-1], g.size()
    y = g.add("MatMul", x, g.weights(k, n, fan_in=k))
    return g.add("Add", *g.shuffled([y, g.weights(n)])) if g.chance(0.6) else y


def matmul(g, x):
    """On either side of a vector, a matrix or a batch that broadcasts."""
    is_left, shape = g.chance(0.6), g.shape(x)
    k = shape[-1 if is_left or len(shape) == 1 else -2]
    matrix = (k, g.size()) if is_left else (g.size(), k)
    is_vector = len(shape) > 1 and g.chance(0.2)
    other = g.weights(*((k,) if is_vector else (*g.broadcast(shape[:-2]), *matrix)), fan_in=k)
    return g.add("MatMul", *((x, other) if is_left else (other, x)))


def pool(g, x):
    if g.rank(x) not in (3, 4):
        return None
    op, sizes = g.pick("MaxPool", "AveragePool"), g.shape(x)[2:]
    if g.chance(0.2):
        return g.add(f"Global{op}", x)
    attributes = window(g, sizes, may_dilate=op == "MaxPool" or g.opset >= 19)
    # Opsets disagree on a last window that starts in the padding.
    attributes["ceil_mode"] = int(g.chance(0.5) and can_round_up(sizes, **attributes))
    # Before opset 19, ONNX Runtime would count what lies beyond the padding too.
    if op == "AveragePool" and (g.opset >= 19 or not attributes["ceil_mode"]):
        attributes["count_include_pad"] = g.pick(0, 1)
    return g.add(op, x, **attributes)


def can_round_up(sizes, kernel_shape, strides, pads=None, dilations=1, auto_pad=None):
    if auto_pad:
        return False
    before, after = np.reshape(pads, (2, -1))
    room = sizes + before + after - np.subtract(kernel_shape, 1) * dilations - 1
    return all(np.ceil(room / strides) * strides < sizes + before)


def batch_norm(g, x):
    if g.rank(x) < 2:
        return None
    channels = g.shape(x)[1]
    scale, bias, mean = (g.weights(channels) for _ in range(3))
    variance, epsilon = g.uniform(0.5, 2, channels), g.pick(1e-5, 0.1)
    return g.add("BatchNormalization", x, scale, bias, mean, variance, epsilon=epsilon)


def activation(g, x):
    if g.chance(0.3):
        return g.add("Relu", x)
    choices = [
        *((op, [], {}) for op in ("Sigmoid", "Tanh", "Erf", "Softplus", "Abs", "Neg", "Exp")),
        ("Clip", g.pick([0.0, 6.0], [-0.5, 0.75], [-0.25], ["", 0.5]), {}),
        ("LeakyRelu", [], {"alpha": g.pick(0.1, 1.5)}),
        ("Elu", [], {"alpha": g.pick(1.0, 0.5)}),
        ("HardSigmoid", [], g.pick({}, {"alpha": 1 / 6})),
        ("PRelu", [g.normal(*g.narrowed(g.shape(x)))], {}),
        ("Pow", [g.pick(2.0, 3.0)], {}),
    ]
    if g.opset >= 14:
        choices.append(("HardSwish", [], {}))
    if g.opset >= 20:
        choices.append(("Gelu", [], {"approximate": g.pick("none", "tanh")}))
    op, operands, attributes = g.pick(*choices)
    return g.add(op, x, *operands, **attributes)


def spelled_activation(g, x):
    def either_way(op, a, b):
        return g.add(op, *g.shuffled([a, b]))

    match g.pick("gelu", "tanh gelu", "silu", "hardswish"):
        case "silu":
            return either_way("Mul", x, g.add("Sigmoid", x))
        case "hardswish":
            gate = g.add("Clip", either_way("Add", x, 3.0), 0.0, 6.0)
            return g.add("Div", either_way("Mul", x, gate), 6.0)
        case "gelu":
            curve = g.add("Erf", g.add("Div", x, math.sqrt(2)))
        case _:
            cubic = either_way("Add", x, either_way("Mul", g.add("Pow", x, 3.0), 0.044715))
            curve = g.add("Tanh", either_way("Mul", cubic, math.sqrt(2 / math.pi)))
    first, second, third = g.shuffled([x, 0.5, either_way("Add", curve, 1.0)])
    return either_way("Mul", either_way("Mul", first, second), third)


def of_positive(g, x):
    positive = g.add("Add", g.add("Abs", x), 0.5)
    op = g.pick("Sqrt", "Log", "Reciprocal", "Div")
    return g.add(op, g.partner(x), positive) if op == "Div" else g.add(op, positive)


def binary(g, x):
    op = g.pick("Add", "Add", "Sub", "Mul", "Mul", "Div", "Min", "Max")
    if op == "Div":
        return g.add(op, x, g.stored(g.uniform(0.5, 2, *g.broadcast(g.shape(x)))))
    return g.add(op, *g.shuffled([x, g.partner(x)]))


def where(g, x):
    """Only inputs are compared, so that no rounding decides."""
    levels = g.input(g.normal(*g.broadcast(g.shape(x))).round())
    op = g.pick("Less", "Greater", "Equal", *(["LessOrEqual", "GreaterOrEqual"] * (g.opset >= 12)))
    condition = g.add(op, *g.shuffled([levels, 0.0]))
    if g.chance(0.3):
        condition = g.add("Not", condition)
    return g.add("Where", condition, *g.shuffled([x, g.pick(x, 0.5, g.normal(*g.shape(x)))]))


def cast(g, x):
    dtype = g.pick(np.int64, np.int32, np.uint8, np.bool_, np.float16, np.float32)
    other = g.input(g.uniform(0, 3, *g.broadcast(g.shape(x))).round().astype(dtype))
    return g.add(g.pick("Add", "Mul"), x, g.add("Cast", other, to=g.element_type))


def softmax(g, x):
    return g.add(g.pick("Softmax", "Softmax", "LogSoftmax"), x, axis=g.axis(x))


def norm(g, x):
    """A layer norm or an RMS norm of the last axes, as one node or spelled out."""
    axes = list(range(-g.number(1, g.rank(x)) if g.is_float and g.chance(0.3) else -1, 0))
    shape, epsilon = g.shape(x)[axes[0] :], g.pick(1e-5, 0.01)
    if math.prod(shape) < 5:
        return None
    if g.opset >= 17 and g.chance(0.5):
        terms = [g.weights(*shape) for _ in range(g.pick(1, 2))]
        return g.add("LayerNormalization", x, *terms, axis=axes[0], epsilon=epsilon)
    if g.chance(0.6):
        x = g.add("Sub", x, g.reduce("ReduceMean", x, axes))
    square = g.add("Pow", x, 2.0) if g.chance(0.5) else g.add("Mul", x, x)
    root = g.add("Sqrt", g.add("Add", g.reduce("ReduceMean", square, axes), epsilon))
    y = g.add("Div", x, root)
    for op in ("Mul", "Add")[: g.number(0, 2)]:
        y = g.add(op, *g.shuffled([y, g.weights(*shape)]))
    return y


def attention(g, x):
    if g.rank(x) < 2:
        return None
    *batch, queries, depth = g.shape(x)
    length = g.pick(queries, g.size())
    is_own = length == queries and g.chance(0.5)
    keys, values = (x if is_own else g.input(g.normal(*batch, length, depth)) for _ in "kv")
    last = len(batch) + 1
    turned = g.add("Transpose", keys, perm=[*range(len(batch)), last, last - 1])
    op, factor = g.pick(("Div", math.sqrt(depth)), ("Mul", 1 / math.sqrt(depth)))
    if g.chance(0.3):
        scores = g.add("MatMul", g.add(op, x, factor), turned)
    else:
        scores = g.add(op, g.add("MatMul", x, turned), factor)
    if g.chance(0.6):
        mask = g.normal(*g.narrowed((*batch, queries)), length)
        scores = g.add("Add", *g.shuffled([scores, g.stored(mask)]))
    return g.add("MatMul", g.add("Softmax", scores, axis=g.pick(-1, last)), values)


def lrn(g, x):
    if g.rank(x) != 4:
        return None
    return g.add("LRN", x, size=g.pick(3, 5), alpha=0.3, beta=g.pick(0.75, 0.6), bias=2.0)


def reduction(g, x):
    axes = g.axes(x)
    op = g.pick("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")
    return g.reduce(op, x, axes, keepdims=int(len(axes) == g.rank(x) or g.chance(0.5)))


def transpose(g, x):
    return g.add("Transpose", x, perm=g.shuffled(range(g.rank(x))))


def reshape(g, x):
    shape, left = [], math.prod(g.shape(x))
    for _ in range(g.number(1, 3)):
        shape.append(g.divisor(left))
        left //= shape[-1]
    return g.add("Reshape", x, g.shuffled([*shape, g.pick(left, -1)]))


def slice_of(g, x):
    def bounds(axis):
        size = g.shape(x)[axis]
        low, high = g.number(0, size // 3), g.number(size - size // 3, size)
        if g.chance(0.35):
            return high - 1, g.pick(low - 1 - size, -(2**63) + 1), axis, g.pick(-1, -2)
        return g.pick(low, low - size), g.pick(high, 2**63 - 1), axis, g.pick(1, 1, 2, 3)

    return g.add("Slice", x, *zip(*map(bounds, g.axes(x)), strict=True))


def split(g, x):
    axis = g.axis(x)
    size = g.shape(x)[axis]
    if size < 2:
        return None
    cuts = sorted({g.number(1, size - 1), size // 2})
    parts = np.diff([0, *cuts, size]).tolist()
    if g.opset < 13:
        return g.add("Split", x, outputs=len(parts), axis=axis, split=parts)
    return g.add("Split", x, parts, outputs=len(parts), axis=axis)


def concat(g, x):
    axis = g.axis(x)
    rest = np.delete(g.shape(x), axis).tolist()
    fitting = [y for y in g.tensors if g.rank(y) == g.rank(x)]
    fitting = [y for y in fitting if np.delete(g.shape(y), axis).tolist() == rest]
    others = [g.pick(*fitting) for _ in range(g.number(0, 2))]
    if not others or g.chance(0.3):
        shape = list(g.shape(x))
        shape[axis] = g.number(1, 4)
        others.append(g.weights(*shape))
    return g.add("Concat", *g.shuffled([x, *others]), axis=axis)


def repeat(g, x):
    def widened(size):
        return g.pick(1, 3 if size == 1 else size)

    if g.chance(0.5):
        return g.add("Tile", x, [g.pick(1, 1, 2, 3) for _ in g.shape(x)])
    return g.add(
        "Expand", x, [g.pick(1, 2)] * (g.rank(x) < 4) + [widened(size) for size in g.shape(x)]
    )


def pad(g, x):
    mode = g.pick("constant", "constant", "reflect", "edge", *(["wrap"] * (g.opset >= 19)))
    pads = [g.pick(0, g.number(0, min(size - 1, 3))) for size in g.shape(x) * 2]
    value = [0.75] if mode == "constant" and g.chance(0.5) else []
    return g.add("Pad", x, pads, *value, mode=mode)


def gather(g, x):
    axis = g.axis(x)
    size = g.shape(x)[axis]
    shape = g.pick((g.size(),), (2, 3) if g.rank(x) < 4 else (1,), () if g.rank(x) > 1 else (2,))
    indices = g.rng.integers(-size, size, shape).astype(g.pick(np.int64, np.int32))
    return g.add("Gather", x, g.input(indices) if g.chance(0.4) else indices, axis=axis)


def resize(g, x):
    if g.rank(x) != 4:
        return None
    nothing = np.zeros(0, np.float32) if g.opset < 13 else ""
    coordinates = g.pick("half_pixel", "asymmetric")
    if g.chance(0.5):
        rounding = g.pick("floor", "round_prefer_floor", "round_prefer_ceil", "ceil")
        attributes = {"mode": "nearest", "nearest_mode": rounding}
        factors = (1, 2, 2, 3, 0.5)
    else:
        attributes, factors = {"mode": "linear"}, (1, 2, 2, 1.5, 2.7, 0.6)
    scales = [g.pick(*factors) if size > 3 else 2 for size in g.shape(x)[2:]]
    target = [np.array([1, 1, *scales], np.float32)]
    if attributes["mode"] == "linear" and g.chance(0.5):
        coordinates = g.pick(coordinates, "align_corners", "pytorch_half_pixel")
        target = [nothing, [*g.shape(x)[:2], g.size(), g.size()]]
    attributes["coordinate_transformation_mode"] = coordinates
    return g.add("Resize", x, nothing, *target, **attributes)


def depth_to_space(g, x):
    if g.rank(x) != 4:
        return None
    channels, block = g.shape(x)[1], g.pick(2, 2, 3)
    if channels % block**2:
        x = g.add("Conv", x, g.weights(2 * block**2, channels, 1, 1, fan_in=channels))
    return g.add("DepthToSpace", x, blocksize=block, mode=g.pick("DCR", "CRD"))


PRODUCTS = [conv, conv_block, gemm, linear]
# A layer that is listed more often is drawn more often.
LAYERS = [
    *PRODUCTS,
    *(conv, conv, conv_block, conv_transpose, matmul, pool, pool, batch_norm, lrn),
    *(activation, activation, spelled_activation, of_positive, binary, binary, binary, binary),
    *(where, cast, softmax, norm, norm, attention, reduction),
    *(transpose, transpose, reshape, slice_of, split, concat, concat, repeat, pad, gather),
    *(resize, resize, depth_to_space),
]
