"""Finds GELU, SiLU and hardswish where they are spelled out.

Each is a polynomial of x and f(p(x)), for one function f and a polynomial p. Comparing
coefficients finds it in whichever order an exporter has multiplied and added.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.nodes import F16, Graph, Node, Tensor, replace

# The coefficient for each pair of exponents: that of x, and that of f's result.
Polynomial = dict[tuple[int, int], float]
_ARITHMETIC = ("add", "sub", "mul", "div", "square", "linear")
_DEEPEST = 6
_X: Polynomial = {(1, 0): 1}
_GATED: Polynomial = {(1, 1): 1}
_HALF_GATED: Polynomial = {(1, 0): 0.5, (1, 1): 0.5}
_SLOPE = math.sqrt(2 / math.pi)


@dataclass(frozen=True)
class _Form:
    argument: Polynomial
    result: Polynomial
    op: str
    numbers: tuple[float, ...] = ()


def fuse_activations(graph: Graph) -> None:
    for node in graph.each("erf", "tanh", "sigmoid", "hardsigmoid", "clip"):
        for form, x, nodes in _matches(node):
            before = filter(None, [node.inputs[0].producer] * (node.inputs[0] is not x))
            replace(nodes[-1].output, Builder.at(*before, *nodes).unary(form.op, x, *form.numbers))
            break


def _forms(node: Node) -> list[_Form]:
    numbers = node["alpha"], node["beta"]
    match node.op:
        case "erf":
            return [_Form({(1, 0): math.sqrt(0.5)}, _HALF_GATED, "gelu")]
        case "tanh":
            return [_Form({(1, 0): _SLOPE, (3, 0): 0.044715 * _SLOPE}, _HALF_GATED, "approxgelu")]
        case "sigmoid":
            return [_Form(_X, _GATED, "silu")]
        case "hardsigmoid":
            return [_Form(_X, _GATED, "hardswish", numbers)]
    shifted: Polynomial = {(1, 0): 1, (0, 0): 3}
    return [
        _Form(shifted, {(1, 1): 1 / 6}, "hardswish", (1 / 6, 0.5)),
        _Form(shifted, {(0, 1): 1 / 6}, "hardsigmoid", (1 / 6, 0.5)),
    ] * (numbers == (0, 6))


def _matches(node: Node) -> Iterator[tuple[_Form, Tensor, list[Node]]]:
    """Each with its x, and the nodes from f to the result."""
    argument = node.inputs[0]
    tolerance = 2e-3 if argument.type == F16 else 1e-5
    for form, x in itertools.product(_forms(node), _ancestors(argument)):
        if not _is_close(_polynomial(argument, {x: _X}), form.argument, tolerance):
            continue
        nodes = [node]
        while len(nodes) < _DEEPEST and (user := nodes[-1].output.only_used_by(*_ARITHMETIC)):
            nodes.append(user)
            result = _polynomial(user.output, {x: _X, node.output: {(0, 1): 1}})
            if _is_close(result, form.result, tolerance) and user.output.shape == x.shape:
                yield form, x, nodes


def _ancestors(tensor: Tensor) -> list[Tensor]:
    found = [tensor]
    for each in found:
        if len(found) < 2 * _DEEPEST and (node := each.made_by(*_ARITHMETIC)):
            found += [x for x in node.variables if x not in found]
    return found


def _polynomial(y: Tensor, given: Mapping[Tensor, Polynomial], depth: int = 0) -> Polynomial | None:
    if y in given:
        return given[y]
    if y.is_constant:
        return None if y.scalar is None else {(0, 0): y.scalar}
    if depth > _DEEPEST or not (node := y.made_by(*_ARITHMETIC)):
        return None
    operands = [_polynomial(x, given, depth + 1) for x in node.inputs]
    a, b = operands[0], operands[-1]
    if a is None or b is None:
        return None
    match node.op:
        case "add" | "sub":
            return _sum(a, _product(b, {(0, 0): -1 if node.op == "sub" else 1}))
        case "linear":
            return _sum(_product(a, {(0, 0): node["alpha"]}), {(0, 0): node["beta"]})
        case "div":
            divisor = node.inputs[1].scalar
            return _product(a, {(0, 0): 1 / divisor}) if divisor else None
    return _product(a, b)


def _sum(a: Polynomial, b: Polynomial) -> Polynomial:
    return {key: a.get(key, 0) + b.get(key, 0) for key in a | b}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    terms: Polynomial = defaultdict(float)
    for (i, j), (k, m) in itertools.product(a, b):
        terms[i + k, j + m] += a[i, j] * b[k, m]
    return terms


def _is_close(found: Polynomial | None, wanted: Polynomial, tolerance: float) -> bool:
    return found is not None and all(
        math.isclose(found.get(key, 0), wanted.get(key, 0), rel_tol=tolerance)
        for key in found | wanted
    )
