"""benchdnn's problem descriptors, such as `384x64:64x32` and `mb1ic8_ih14oh8kh3sh2ph1_n"name"`."""

import math
import re
from collections.abc import Mapping

from rvvtune.generator.errors import UserError, unknown

_LETTERS = "iokspd"  # input, output, kernel, stride, padding, dilation
SPATIAL = [letter + axis for letter in _LETTERS for axis in "dhw"]
KEYS = {"pool": ["mb", "ic", *SPATIAL], "conv": ["g", "mb", "ic", "oc", *SPATIAL]}
_NAME = re.compile(r"(?<=[0-9_])n.*", re.DOTALL)
_NO_AXIS = (1, 1, 1, 1, 0, 0)

Sizes = dict[str, int]


def parse_descriptor(kind: str, text: str) -> Sizes:
    return _matmul(text) if kind == "matmul" else complete(kind, given_sizes(kind, text))


def given_sizes(kind: str, text: str) -> Sizes:
    """Those that a convolution's or a pooling's descriptor spells out. Of two, the last counts."""
    body = _NAME.sub("", text.lower())
    if not re.fullmatch(r"_*([a-z]+[-+]?[0-9]{1,18}_*)+", body):
        raise UserError(f"not a {kind} descriptor, such as mb1ic16oc16_ih8oh8kh3ph1")
    given = {key: int(digits) for key, digits in re.findall(r"([a-z]+)([-+]?\d+)", body)}
    for key in given:
        if key not in KEYS[kind]:
            raise unknown(f"{kind} dimension", key, KEYS[kind])
    return given


def complete(kind: str, given: Mapping[str, int]) -> Sizes:
    """With benchdnn's defaults, and the sizes that it derives."""
    for key, value in given.items():
        may_be_zero = key in SPATIAL and key[0] != "s"  # which stands for one left out
        if value < (0 if may_be_zero else 1) and key[0] != "p":
            raise UserError(f"{key} is {value}; it must be positive")
    values = {"mb": 2} | ({"g": 1} if kind == "conv" else {})
    values |= {key: value for key, value in given.items() if key not in SPATIAL}
    for key in ("ic", "oc") if kind == "conv" else ("ic",):
        if key not in values:
            raise UserError(f"{key} is missing")
        if values[key] % values.get("g", 1):
            raise UserError(f"{key} is not a multiple of g")
    return values | _spatial(kind, given)


def descriptor_text(kind: str, values: Mapping[str, int]) -> str:
    """The one descriptor for these sizes, in benchdnn's order and with nothing that it implies."""
    if kind == "matmul":
        batch = f"{values['batch']}x" if values.get("batch", 1) > 1 else ""
        return f"{batch}{values['m']}x{values['k']}:{batch}{values['k']}x{values['n']}"
    axes = {axis: [values[x + axis] for x in _LETTERS] for axis in "dhw"[-values["dims"] :]}
    if len({tuple(sizes) for sizes in axes.values()}) == 1:
        axes = dict([next(iter(axes.items()))])
    texts = dict.fromkeys(_LETTERS, "")
    for axis, sizes in axes.items():
        size, output, kernel, stride, _, dilation = sizes
        implied = {"s": 1, "d": 0}
        if _padding(size, output, _reach(kernel, dilation), stride) == 0:
            implied["p"] = 0
        for letter, value in zip(_LETTERS, sizes, strict=True):
            texts[letter] += "" if implied.get(letter) == value else f"{letter}{axis}{value}"
    head = f"mb{values['mb']}ic{values['ic']}"
    if kind == "pool":
        return f"{head}_{''.join(texts.values())}"
    texts["o"] = f"oc{values['oc']}{texts['o']}"
    return (f"g{values['g']}" if values["g"] > 1 else "") + head + "".join(texts.values())


def _matmul(text: str) -> Sizes:
    body = _NAME.sub("", text.lower()).rstrip("_")
    shape = r"[0-9]{1,18}(?:x[0-9]{1,18})"
    if not re.fullmatch(rf"{shape}{{1,11}}(?::{shape}{{0,11}}){{1,2}}", body):
        raise UserError("not a matrix shape; write MxK:KxN, such as 384x384:384x64")
    shapes = [[int(x) for x in part.split("x")] for part in body.split(":")]
    if any(0 in x for x in shapes):
        raise UserError("every size must be positive")
    # benchdnn fills the later shapes up with ones, at their ends.
    a, b, *result = (x + [1] * (len(shapes[0]) - len(x)) for x in shapes)
    batches = list(zip(a[:-2], b[:-2], strict=False))
    if len(a) != len(b) or a[-1] != b[-2] or any(x != y and 1 not in (x, y) for x, y in batches):
        raise UserError("the two matrices must agree in K, and in each batch size that is not 1")
    product = [*map(max, batches), a[-2], b[-1]]
    if result not in ([], [product]):
        raise UserError(f"their product is {'x'.join(map(str, product))}")
    # Matrices that share their weights are the rows of one.
    m = a[-2] * math.prod(x for x, y in batches if y == 1)
    batch = math.prod(b[:-2])
    return {"m": m, "n": b[-1], "k": a[-1]} | ({"batch": batch} if batch > 1 else {})


def _spatial(kind: str, given: Mapping[str, int]) -> Sizes:
    """Outer axes that are left out have size 1; given only d, or only h, the rest copy it."""

    def is_named(axis: str) -> bool:
        # To benchdnn's pooling, a dilation alone does not name an axis.
        letters = "iok" if kind == "pool" else "iokd"
        has_size = any(given.get(letter + axis) for letter in letters)
        return has_size or given.get("s" + axis, 1) != 1 or given.get("p" + axis, 0) != 0

    named = list(filter(is_named, "dhw"))
    if not named:
        raise UserError("the image's size is missing; give ih and kh, or iw and kw for a row")
    values = {"dims": 3 - "dhw".index(named[0])}
    for axis in "dhw":
        sizes = _NO_AXIS if axis < named[0] else _axis(given, named[0] if len(named) == 1 else axis)
        values |= {letter + axis: size for letter, size in zip(_LETTERS, sizes, strict=True)}
    return values


def _axis(given: Mapping[str, int], axis: str) -> tuple[int, int, int, int, int, int]:
    for letter in "ik":
        if not given.get(letter + axis):
            raise UserError(f"{letter}{axis} is missing")
    size, kernel = given["i" + axis], given["k" + axis]
    stride, dilation = given.get("s" + axis, 1), given.get("d" + axis, 0)
    reach = _reach(kernel, dilation)
    if output := given.get("o" + axis):
        padding = given.get("p" + axis, _padding(size, output, reach, stride))
    else:
        padding = given.get("p" + axis, 0)
        output = _divide_as_c(size + 2 * padding - reach, stride) + 1
        if output < 1:
            raise UserError(f"o{axis} comes to {output}; the kernel must fit in the padded image")
    return size, output, kernel, stride, padding, dilation


def _reach(kernel: int, dilation: int) -> int:
    return (kernel - 1) * (dilation + 1) + 1


def _padding(size: int, output: int, reach: int, stride: int) -> int:
    return _divide_as_c((output - 1) * stride + reach - size, 2)


def _divide_as_c(dividend: int, divisor: int) -> int:
    return dividend // divisor if dividend >= 0 else -(-dividend // divisor)
