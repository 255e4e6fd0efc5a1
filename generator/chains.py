"""Post-ops, and chains of them in benchdnn's syntax: `mul:f32:per_oc+hardswish:0.1667:0.5`."""

import math
from dataclasses import dataclass

from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError, unknown

MAX_STEPS = 32
BROADCASTS = ("scalar", "per_channel", "per_element")  # in the order of rvvk_broadcast


@dataclass(frozen=True)
class Postop:
    name: str
    code: int  # in rvvk_op; never changed
    kind: str
    meaning: str
    parameters: tuple[str, ...] = ()

    def kernels(self, element: str) -> tuple[str, ...]:
        """The stand-alone kernels that a run-time chain calls for it."""
        name = f"{element}_{self.name}"
        return (name, f"{name}_scalar") if self.kind in ("binary", "select") else (name,)


_BOTH = ("alpha", "beta")
POSTOPS = {
    op.name: op
    for op in (
        Postop("relu", 1, "unary", "x where x > 0, else alpha x", ("alpha",)),
        Postop("square", 2, "unary", "x^2"),
        Postop("abs", 3, "unary", "abs(x)"),
        Postop("sqrt", 4, "unary", "the square root of x"),
        Postop("linear", 5, "unary", "alpha x + beta", _BOTH),
        Postop("clip", 6, "unary", "x clipped to [alpha, beta]", _BOTH),
        Postop("hardsigmoid", 7, "unary", "alpha x + beta, clipped to [0, 1]", _BOTH),
        Postop("hardswish", 8, "unary", "x hardsigmoid(x)", _BOTH),
        Postop("exp", 9, "unary", "e^x"),
        Postop("log", 10, "unary", "ln x"),
        Postop("sin", 11, "unary", "sin x"),
        Postop("cos", 12, "unary", "cos x"),
        Postop("tanh", 13, "unary", "tanh x"),
        Postop("sigmoid", 14, "unary", "1 / (1 + e^-x)"),
        Postop("elu", 15, "unary", "x where x > 0, else alpha (e^x - 1)", ("alpha",)),
        Postop("gelu", 16, "unary", "by erf"),
        Postop("approxgelu", 17, "unary", "by tanh"),
        Postop("add", 18, "binary", "x + operand"),
        Postop("sub", 19, "binary", "x - operand"),
        Postop("mul", 20, "binary", "x operand"),
        Postop("div", 21, "binary", "x / operand"),
        Postop("max", 22, "binary", "ignores a NaN, as fmaxf does"),
        Postop("min", 23, "binary", "likewise"),
        Postop("ge", 24, "binary", "1 where x >= operand, else 0"),
        Postop("gt", 25, "binary", "1 where x > operand, else 0"),
        Postop("le", 26, "binary", "1 where x <= operand, else 0"),
        Postop("lt", 27, "binary", "1 where x < operand, else 0"),
        Postop("eq", 28, "binary", "1 where x == operand, else 0"),
        Postop("ne", 29, "binary", "1 where x != operand, else 0"),
        Postop("select", 30, "select", "condition ? x : operand"),
        Postop(
            "sum",
            31,
            "sum",
            "x + alpha times the output on entry; set alpha to 1 to add it",
            ("alpha",),
        ),
        Postop("silu", 32, "unary", "x sigmoid(x)"),
    )
}
ALIASES = {"logistic": "sigmoid", "gelu_erf": "gelu", "gelu_tanh": "approxgelu"}
_POLICIES = {"common": 0, "0": 0, "per_oc": 1, "per_dim_1": 1, "2": 1, "per_tensor": 2}


@dataclass(frozen=True)
class Step:
    op: Postop
    alpha: float = 0.0
    beta: float = 0.0
    broadcast: str = "scalar"


Chain = tuple[Step, ...]


def find_postop(name: str) -> Postop:
    known = ALIASES.get(name.lower(), name.lower())
    if known not in POSTOPS:
        raise unknown("post-op", name, [*POSTOPS, *ALIASES])
    return POSTOPS[known]


def parse_chain(text: str) -> Chain:
    # The + of an exponent, as in 1e+3, joins nothing.
    steps = text.lower().split("+") if text.strip() else []
    for index in reversed(range(1, len(steps))):
        if steps[index][:1].isdigit() and steps[index - 1].endswith("e"):
            steps[index - 1] += steps.pop(index)
    if len(steps) > MAX_STEPS:
        raise UserError(f"the chain has {len(steps)} post-ops; the limit is {MAX_STEPS}")
    return tuple(_parse_step(step.strip()) for step in steps)


def _parse_step(text: str) -> Step:
    name, *fields = (field.strip() for field in text.split(":"))
    op = find_postop(name)
    if op.kind in ("binary", "select"):
        if not 1 <= len(fields) <= 2 or fields[0] not in ("f32", "f16"):
            raise UserError(f"post-op {text!r} must read {name}:f32 or {name}:f32:POLICY")
        policy = fields[1] if len(fields) == 2 else "common"
        if policy not in _POLICIES:
            raise unknown("broadcast policy", policy, ("common", "per_oc", "per_tensor"))
        return Step(op, broadcast=BROADCASTS[_POLICIES[policy]])
    defaults = [1.0] if op.kind == "sum" else [0.0, 0.0]
    if len(fields) > len(defaults):
        raise UserError(f"post-op {text!r} takes at most {len(defaults)} numbers")
    numbers = [*(_number(field, text) for field in fields), *defaults[len(fields) :], 0.0]
    if op.name == "clip" and numbers[0] > numbers[1]:
        raise UserError(f"post-op {text!r} has its low end above its high end")
    return Step(op, numbers[0], numbers[1])


def _number(field: str, step: str) -> float:
    try:
        value = ELEMENTS["f32"].round(float(field))
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise UserError(f"post-op {step!r}: {field!r} is not a float")
    return value
