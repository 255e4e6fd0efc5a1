"""Elementwise operators."""

import math
from functools import partial, reduce

from rvvtune.tuning.models.graph.building import Builder, require_floats
from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import ABSENT, BOOL, F32, Tensor, UncoveredError
from rvvtune.tuning.models.onnx.operators.source import Source, Spelling

_HIGHEST_POWER = 16


def _unary(op: str, node: Source, **defaults: float) -> Tensor:
    return node.build.unary(op, node.x, *(node.get(*each) for each in defaults.items()))


def _binary(op: str, node: Source) -> Tensor:
    return reduce(partial(node.build.binary, op), node.inputs)


def _compare(op: str, node: Source) -> Tensor:
    return node.build.compare(op, *node.inputs)


def _negated(build: Builder, x: Tensor) -> Tensor:
    return build.unary("linear", x, -1, -0.0) if x.type.kind == "f" else build.binary("sub", 0, x)


def _abs(node: Source) -> Tensor:
    build, x = node.build, node.x
    if x.type.kind == "f":
        return build.unary("abs", x)
    return x if x.type.kind == "u" else build.binary("max", x, _negated(build, x))


def _relu(node: Source) -> Tensor:
    build, x = node.build, node.x
    return build.unary("relu", x) if x.type.kind == "f" else build.binary("max", x, 0)


def _prelu(node: Source) -> Tensor:
    build, (x, slope) = node.build, node.inputs
    if slope.scalar is not None:
        return build.unary("relu", x, slope.scalar)
    below = build.binary("mul", build.unary("clip", x, -math.inf, 0), slope)
    return build.binary("add", below, build.unary("relu", x))


def _clip(node: Source) -> Tensor:
    build, x = node.build, node.x
    ends = [("max", node.input(1)), ("min", node.input(2))]
    if node.opset < 11:
        given = [(op, node.get(name)) for op, name in (("max", "min"), ("min", "max"))]
        ends = [(op, ABSENT if end is None else constant(end, x.type)) for op, end in given]
    low, high = (
        usual if end is ABSENT else end.scalar
        for (_, end), usual in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if x.type.kind == "f" and low is not None and high is not None and low <= high:
        return build.unary("clip", x, low, high)
    for op, end in ends:
        x = x if end is ABSENT else build.binary(op, x, build.reshape(end, ()))
    return x


def _pow(node: Source) -> Tensor:
    build, x, exponent = node.build, require_floats(node.x), node.input(1).scalar
    if exponent is None or not (abs(exponent) <= _HIGHEST_POWER and exponent):
        raise UncoveredError(
            f"its exponent is 0, or is not a constant from -{_HIGHEST_POWER} to {_HIGHEST_POWER}"
        )
    if abs(exponent) == 0.5:
        y = build.unary("sqrt", x)
    elif exponent.is_integer():
        y = _power(build, x, int(abs(exponent)))
    else:
        raise UncoveredError("its exponent is neither a whole number nor a half")
    return build.expand(y if exponent > 0 else build.binary("div", 1, y), node.shape)


def _power(build: Builder, x: Tensor, exponent: int) -> Tensor:
    if exponent == 1:
        return x
    if exponent % 2:
        return build.binary("mul", _power(build, x, exponent - 1), x)
    return build.unary("square", _power(build, x, exponent // 2))


def swish(build: Builder, x: Tensor, alpha: float) -> Tensor:
    """A pass makes SiLU of it where it can."""
    return build.binary("mul", x, build.unary("sigmoid", build.binary("mul", x, alpha)))


def _softplus(build: Builder, x: Tensor) -> Tensor:
    """max(x, 0) + log(1 + t), where t = e^-|x|. Adding what 1 + t rounds away keeps the tail."""
    wide = build.cast(require_floats(x), F32)
    t = build.unary("exp", _negated(build, build.unary("abs", wide)))
    total = build.unary("linear", t, 1, 1)
    lost = build.binary("sub", t, build.unary("linear", total, 1, -1))
    tail = build.binary("add", build.unary("log", total), lost)
    return build.cast(build.binary("add", tail, build.unary("relu", wide)), x.type)


def _mish(node: Source) -> Tensor:
    build = node.build
    return build.binary("mul", build.unary("tanh", _softplus(build, node.x)), node.x)


def _softsign(node: Source) -> Tensor:
    build = node.build
    return build.binary("div", node.x, build.unary("linear", build.unary("abs", node.x), 1, 1))


def _selu(node: Source) -> Tensor:
    y = _unary("elu", node, alpha=1.6732632423543772)
    return node.build.binary("mul", y, node.get("gamma", 1.0507009873554805))


def _celu(node: Source) -> Tensor:
    build, alpha = node.build, node.get("alpha", 1)
    if alpha <= 0:
        raise UncoveredError("its alpha is not positive")
    return build.binary("mul", build.unary("elu", build.binary("div", node.x, alpha), 1), alpha)


def _thresholded(node: Source) -> Tensor:
    build, x = node.build, node.x
    return build.select(build.compare("gt", x, node.get("alpha", 1)), x, 0)


def _round(node: Source) -> Tensor:
    """From 2^23 on every float is whole, and below that, adding 2^23 rounds."""
    build, x = node.build, node.build.cast(require_floats(node.x), F32)
    size = build.unary("abs", x)
    whole = build.unary("linear", build.unary("linear", size, 1, 2.0**23), 1, -(2.0**23))
    signed = build.select(build.compare("lt", x, 0), _negated(build, whole), whole)
    y = build.select(build.compare("lt", size, 2.0**23), signed, x)
    if node.op == "Floor":
        y = build.binary("sub", y, build.binary("gt", y, x))
    elif node.op == "Ceil":
        y = build.binary("add", y, build.binary("lt", y, x))
    return build.cast(y, node.x.type)


def _is_inf(node: Source) -> Tensor:
    build = node.build
    low = -math.inf if node.get("detect_negative", 1) else 0
    high = math.inf if node.get("detect_positive", 1) else 0
    return build.compare("eq", build.unary("abs", build.unary("clip", node.x, low, high)), math.inf)


def _cast(node: Source) -> Tensor:
    # The last two are for 8-bit floats.
    node.ignore("to", "saturate", "round_mode")
    return node.build.cast(node.x, node.outputs[0].type)


def _dropout(node: Source) -> list[Tensor]:
    node.ignore("ratio", "seed")
    if any(node.fixed("training_mode", 2) or ()):
        raise UncoveredError("it is in training mode")
    return [node.x, node.build.expand(constant(True, BOOL), node.shape)][: 1 + (node.opset >= 12)]


def _gelu(node: Source) -> Tensor:
    return node.build.unary("approxgelu" if node.get("approximate") == "tanh" else "gelu", node.x)


_SAME_NAME = ("Sigmoid", "Tanh", "Exp", "Log", "Sin", "Cos", "Sqrt", "Erf")
_BINARY = {x: x.lower() for x in ("Add", "Sub", "Mul", "Div", "Max", "Min")}
_COMPARISONS = {
    "Equal": "eq",
    "Less": "lt",
    "LessOrEqual": "le",
    "Greater": "gt",
    "GreaterOrEqual": "ge",
}
SPELLINGS: dict[str, Spelling] = {
    **{op: partial(_unary, op.lower()) for op in _SAME_NAME},
    **{op: partial(_binary, name) for op, name in _BINARY.items()},
    **{op: partial(_compare, name) for op, name in _COMPARISONS.items()},
    **dict.fromkeys(("Round", "Floor", "Ceil"), _round),
    **dict.fromkeys(("Cast", "CastLike"), _cast),
    "Sum": partial(_binary, "add"),
    "Mean": lambda node: node.build.binary("div", _binary("add", node), len(node.inputs)),
    "And": partial(_binary, "min"),
    "Or": partial(_binary, "max"),
    "Xor": partial(_compare, "ne"),
    "Not": lambda node: node.build.compare("eq", node.x, 0),
    "IsNaN": lambda node: node.build.compare("ne", node.x, node.x),
    "IsInf": _is_inf,
    "Where": lambda node: node.build.select(*node.inputs),
    "Identity": lambda node: node.x,
    "Dropout": _dropout,
    "Neg": lambda node: _negated(node.build, node.x),
    "Abs": _abs,
    "Reciprocal": lambda node: node.build.binary("div", 1, node.x),
    "Pow": _pow,
    "Clip": _clip,
    "Relu": _relu,
    "LeakyRelu": partial(_unary, "relu", alpha=0.01),
    "PRelu": _prelu,
    "ThresholdedRelu": _thresholded,
    "Elu": partial(_unary, "elu", alpha=1),
    "Selu": _selu,
    "Celu": _celu,
    "HardSigmoid": partial(_unary, "hardsigmoid", alpha=0.2, beta=0.5),
    "HardSwish": lambda node: node.build.unary("hardswish", node.x, 1 / 6, 0.5),
    "Gelu": _gelu,
    "Swish": lambda node: swish(node.build, node.x, node.get("alpha", 1)),
    "Softplus": lambda node: _softplus(node.build, node.x),
    "Softsign": _softsign,
    "Mish": _mish,
}
