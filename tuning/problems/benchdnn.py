"""benchdnn's problem descriptors, such as `384x64:64x32` and `mb1ic8_ih14oh8kh3sh2ph1_n"name"`."""

import re
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError, unknown

_SPATIAL = [letter + axis for letter in "iokspd" for axis in "dhw"]
_KEYS = {"pool": ["mb", "ic", *_SPATIAL], "conv": ["g", "mb", "ic", "oc", *_SPATIAL]}
_NAME = re.compile(r'(?<=[\d_])n("[^"]*"|\S+)$')


def read_batch(path: Path) -> list[str]:
    """The descriptors of a benchdnn batch file."""
    texts = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        for word in re.findall(r'#.*|(?:"[^"]*"|[^\s#])+', line):
            if word.startswith("--"):
                raise UserError(f"{path}:{number}: {word} is an option; only problems are read")
            if not word.startswith("#"):
                texts.append(word)
    if not texts:
        raise UserError(f"{path}: there is no problem in it")
    return texts


def parse_descriptor(kind: str, text: str) -> dict[str, int]:
    if kind == "matmul":
        return _matmul(text.lower())
    body = _NAME.sub("", text.lower()).replace("_", "")
    if not re.fullmatch(r"([a-z]+-?[0-9]{1,18})+", body):
        raise UserError(f"not a {kind} descriptor, such as mb1ic16oc16_ih8oh8kh3ph1")
    given: dict[str, int] = {}
    for key, digits in re.findall(r"([a-z]+)(-?\d+)", body):
        if key not in _KEYS[kind]:
            raise unknown(f"{kind} dimension", key, _KEYS[kind])
        if key in given:
            raise UserError(f"{key} is given twice")
        given[key] = int(digits)
    values = {"mb": 2} | ({"g": 1} if kind == "conv" else {})
    values |= {key: value for key, value in given.items() if key not in _SPATIAL}
    for key in ("ic", "oc") if kind == "conv" else ("ic",):
        if key not in values:
            raise UserError(f"{key} is missing")
        if values.get("g", 1) > 0 and values[key] % values.get("g", 1):
            raise UserError(f"{key} is not a multiple of g")
    values |= _spatial(given)
    for key, value in values.items():
        if value < (0 if key in ("dd", "dh", "dw") else 1) and key[0] != "p":
            raise UserError(f"{key} is {value}; it must be positive")
    return values


def _matmul(text: str) -> dict[str, int]:
    size = r"([0-9]{1,18})"
    match = re.fullmatch(
        rf"(?:{size}x)?{size}x{size}:(?:{size}x)?{size}x{size}", _NAME.sub("", text).rstrip("_")
    )
    if not match:
        raise UserError("not a matrix shape; write MxK:KxN, such as 384x384:384x64")
    batch, m, k, other_batch, other_k, n = (int(x or 1) for x in match.groups())
    if k != other_k or batch != other_batch:
        raise UserError("the two matrices must agree in K, and in the batch if there is one")
    if 0 in (batch, m, n, k):
        raise UserError("every size must be positive")
    return {"m": m, "n": n, "k": k} | ({"batch": batch} if batch > 1 else {})


def _spatial(given: dict[str, int]) -> dict[str, int]:
    """Outer axes that are left out have size 1; given only d, or only h, the rest copy it."""
    named = [axis for axis in "dhw" if any(letter + axis in given for letter in "iokspd")]
    if not named:
        raise UserError("iw is missing")
    values = {"dims": 3 - "dhw".index(named[0])}
    for axis in "dhw":
        if axis < named[0]:
            sizes = (1, 1, 1, 1, 0, 0)
        else:
            sizes = _axis(given, named[0] if len(named) == 1 else axis)
        values |= {letter + axis: size for letter, size in zip("iokspd", sizes, strict=True)}
    return values


def _axis(given: dict[str, int], axis: str) -> tuple[int, int, int, int, int, int]:
    for letter in "ik":
        if letter + axis not in given:
            raise UserError(f"{letter}{axis} is missing")
    size, kernel = given["i" + axis], given["k" + axis]
    stride, dilation = given.get("s" + axis, 1), given.get("d" + axis, 0)
    reach = (kernel - 1) * (dilation + 1) + 1
    if "o" + axis in given:
        output = given["o" + axis]
        padding = given.get("p" + axis, int(((output - 1) * stride + reach - size) / 2))
    else:
        padding = given.get("p" + axis, 0)
        output = (size + 2 * padding - reach) // max(stride, 1) + 1
    return size, output, kernel, stride, padding, dilation
