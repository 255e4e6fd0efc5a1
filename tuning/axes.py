"""The values that --variant gives to a kernel's axes and cache blocks."""

import re

from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.spec import Spec, Value
from rvvtune.tuning.problems.workloads import MAX_SIZE


def asked_axes(spec: Spec, text: str) -> dict[str, Value]:
    # With spaces too, as the tables print a variant.
    parts = re.sub(r"\s*=\s*", "=", text).replace(",", " ").split()
    if text and not (parts and all(re.fullmatch(r"\w+=\w+", x, re.ASCII) for x in parts)):
        raise UserError(f"--variant {text[:200]!r} must read AXIS=VALUE, such as lmul=4,unroll=2")
    names = {name.lower(): name for name in (*spec.axes, *spec.blocks)}
    wanted: dict[str, Value] = {}
    for key, _, word in (part.lower().partition("=") for part in parts):
        if key not in names:
            raise unknown(f"axis of {spec.name}", key, names.values())
        if names[key] in wanted:
            raise UserError(f"--variant names {key} twice; give it one value")
        wanted[names[key]] = _value(spec, names[key], word)
    return wanted


def _value(spec: Spec, axis: str, word: str) -> Value:
    if axis in spec.blocks:
        if not (word.isdecimal() and len(word) < 10 and 0 < int(word) <= MAX_SIZE):
            raise UserError(f"{axis} is {word[:200]}; it must be from 1 to {MAX_SIZE:,}")
        return int(word)
    values = {str(value).lower(): value for value in spec.axes[axis]}
    if word not in values:
        raise UserError(f"{axis} has no value {word[:200]}; it has {', '.join(values)}")
    return values[word]
