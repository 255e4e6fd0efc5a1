"""Spells out the nodes that were kept whole for other passes to find, and that none has taken."""

import math

from rvvtune.tuning.models.graph.attributes import Levels
from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.nodes import F32, U8, Graph, Tensor, replace
from rvvtune.tuning.models.graph.quantising import dynamically_quantised, from_int8, to_int8

_UNSIGNED = Levels(1, -128)
# Below this, six terms of its series give erf to f32's precision.
_SERIES_END, _TERMS = 0.5, 6


def spell_leftovers(graph: Graph) -> None:
    for node in graph.each("quantise_dynamically"):
        spelt = dynamically_quantised(Builder.at(node), node.inputs[0])
        for old, new in zip(node.outputs, spelt, strict=True):
            replace(old, new)
    for node in graph.each("signed", "unsigned", "erf"):
        build, x = Builder.at(node), node.inputs[0]
        if node.op == "signed":
            y = to_int8(build, build.cast(x, F32), _UNSIGNED)
        elif node.op == "unsigned":
            y = build.cast(from_int8(build, x, _UNSIGNED), U8)
        else:
            y = build.cast(_erf(build, build.cast(x, F32)), x.type)
        replace(node.output, y)


def _erf(build: Builder, x: Tensor) -> Tensor:
    """From gelu(-z) = -z erfc(z / sqrt 2) / 2, but for small x, where that would cancel."""
    size = build.unary("clip", build.unary("abs", x), _SERIES_END, 6)
    z = build.unary("linear", size, -math.sqrt(2))
    large = build.unary("linear", build.binary("div", build.unary("gelu", z), z), -2, 1)
    small, square = build.unary("clip", x, -_SERIES_END, _SERIES_END), build.unary("square", x)
    terms = [
        2 / math.sqrt(math.pi) * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(_TERMS)
    ]
    series = build.unary("linear", square, terms[-1], terms[-2])
    for term in terms[-3::-1]:
        series = build.binary("add", build.binary("mul", series, square), term)
    signed = build.binary("mul", large, build.unary("linear", small, 1 / _SERIES_END))
    return build.select(
        build.compare("lt", square, _SERIES_END**2), build.binary("mul", series, x), signed
    )
