"""Post-ops, and chains of them in benchdnn's syntax: `mul:f32:per_oc+hardswish:0.1667:0.5`."""

import math
import re
from dataclasses import dataclass

from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError, unknown

MAX_STEPS = 32
BROADCASTS = ("scalar", "per_channel", "per_element", "per_row")  # in rvvk_broadcast's order


@dataclass(frozen=True)
class Postop:
    name: str
    code: int  # in rvvk_op; never changed
    kind: str
    meaning: str
    parameters: tuple[str, ...] = ()

    @property
    def has_operand(self) -> bool:
        return self.kind in ("binary", "select")

    def kernels(self, element: str) -> tuple[str, ...]:
        """The stand-alone kernels that a run-time chain calls for it."""
        name = f"{element}_{self.name}"
        return (name, f"{name}_scalar") if self.has_operand else (name,)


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
        Postop("max", 22, "binary", "the larger of x and operand, or NaN if either is"),
        Postop("min", 23, "binary", "the smaller, likewise"),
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
# These are names only in text, where ALIASES are in the C header too.
_BENCHDNN_NAMES = {"clip_v2": "clip", "swish": "silu"}
_BENCHDNN_ONLY = ("dw", "mish", "pow", "prelu", "round", "soft_relu", "srelu")
# benchdnn takes the library's long names, and those that differ only in the backward pass.
_DECORATION = re.compile(r"^(eltwise|binary)_|_(dst|use_dst_for_bwd)$")
_POLICY_NAMES = ("common", "per_oc", "per_tensor", "per_row")  # in the order of BROADCASTS
_POLICY_ALIASES = {"0": "common", "2": "per_oc", "per_dim_1": "per_oc"}
_TYPES = ("f32", "f16")


@dataclass(frozen=True)
class Step:
    op: Postop
    alpha: float = 0.0
    beta: float = 0.0
    broadcast: str = "scalar"


Chain = tuple[Step, ...]


def find_postop(name: str) -> Postop:
    bare = _DECORATION.sub("", name.lower())
    known = (ALIASES | _BENCHDNN_NAMES).get(bare, bare)
    if known in _BENCHDNN_ONLY:
        raise UserError(f"oneDNN's post-op {name!r} has no counterpart here")
    if known not in POSTOPS:
        raise unknown("post-op", name, [*POSTOPS, *ALIASES, *_BENCHDNN_NAMES])
    return POSTOPS[known]


def parse_chain(text: str) -> Chain:
    # The + of an exponent, as in 1e+3, joins nothing.
    steps = re.split(r"(?<![0-9.][ep])\+|\+(?![0-9])", text.lower()) if text.strip() else []
    if len(steps) > MAX_STEPS:
        raise UserError(f"the chain has {len(steps)} post-ops; the limit is {MAX_STEPS}")
    return tuple(_parse_step(step.strip()) for step in steps)


def chain_text(chain: Chain) -> str:
    """The one text for a chain, however that was typed."""
    return "+".join(map(_step_text, chain))


def _step_text(step: Step) -> str:
    if step.op.has_operand:
        policy = BROADCASTS.index(step.broadcast)
        return f"{step.op.name}:f32" + (f":{_POLICY_NAMES[policy]}" if policy else "")
    texts = [_number_text(x) for x in (step.alpha, step.beta)[: len(step.op.parameters)]]
    while texts and texts[-1] == ("1" if step.op.kind == "sum" else "0"):
        texts.pop()
    return ":".join([step.op.name, *texts])


def _number_text(value: float) -> str:
    shorter = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    shortest = next(x for x in shorter if ELEMENTS["f32"].round(x) == value)
    return repr(shortest).removesuffix(".0").replace("e+", "e")


def _parse_step(text: str) -> Step:
    name, *fields = (field.strip() for field in text.split(":"))
    op = find_postop(name)
    if op.has_operand:
        return Step(op, broadcast=_broadcast(op, fields, text))
    if op.kind == "sum":
        if fields[1:] not in ([], ["0"], *(["0", x] for x in _TYPES)):
            raise UserError(f"post-op {text!r} must have a zero point of 0, and a float type")
        return Step(op, _number(fields[0], text) if fields else 1.0)
    if len(fields) > 2:
        raise UserError(f"post-op {text!r} takes at most 2 numbers")
    alpha, beta, *_ = (*(_number(field, text) for field in fields), 0.0, 0.0)
    if op.name == "clip" and alpha > beta:
        raise UserError(f"post-op {text!r} has its low end above its high end")
    if op.name == "silu":
        # benchdnn's swish is x sigmoid(alpha x), and its alpha is 0 unless given.
        if "swish" in name and alpha != 1:
            raise UserError(
                f"post-op {text!r} has an alpha of {alpha:g}, but only swish:1 is here; "
                "for an alpha of A, write linear:A+swish:1+linear:B, where B is 1/A"
            )
        return Step(op)
    return Step(op, alpha, beta)


def _broadcast(op: Postop, fields: list[str], text: str) -> str:
    """From TYPE:POLICY:LAYOUT, or select's TYPE.POLICY.LAYOUT:CONDITION'S POLICY."""
    if op.kind == "select" and fields and "." in fields[0]:
        if [x.partition(".")[0] for x in fields[1:]] not in ([], ["per_tensor"]):
            raise UserError(f"post-op {text!r} must have a condition for each element, per_tensor")
        fields = fields[0].split(".")
    # The layout of an operand does not change the result.
    if (
        not 1 <= len(fields) <= 3
        or fields[0] not in _TYPES
        or not all(map(str.isalnum, fields[2:]))
    ):
        raise UserError(f"post-op {text!r} must read {op.name}:f32 or {op.name}:f32:POLICY")
    policy = _POLICY_ALIASES.get(fields[1], fields[1]) if fields[1:] else "common"
    if policy in _POLICY_NAMES:
        return BROADCASTS[_POLICY_NAMES.index(policy)]
    if re.fullmatch(r"\d+|per_dim_\d+|per_ocic", policy):
        raise UserError(f"post-op {text!r}: an operand is common, per_oc, per_row or per_tensor")
    raise unknown("broadcast policy", policy, _POLICY_NAMES)


def _number(field: str, step: str) -> float:
    try:
        value = ELEMENTS["f32"].round(float.fromhex(field) if "x" in field else float(field))
    except (ValueError, OverflowError):
        value = math.nan
    if math.isnan(value):
        raise UserError(f"post-op {step!r}: {field!r} is not a float")
    return value
