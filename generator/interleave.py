"""Unrolls a block of C statement by statement.

An in-order core overlaps only neighbouring instructions, and compilers mostly keep the order of
intrinsics, so the copies of each statement go side by side.
"""

import re
from collections.abc import Iterator

from rvvtune.generator.layout import NOTHING

_DECLARATION = re.compile(r"(?:const )?\w+ \**(?:const )?(\w+)(?: =|;)")
# Whether any lane of a mask is set, or any lane of a vector is above a scalar.
_RARE = re.compile(
    r"if \(RVVK_UNLIKELY\(__riscv_vfirst_m_(?P<width>b\d+)\("
    r"(?:__riscv_vm(?:sgtu_vx|fgt_vf)_(?P<type>\w+)_b\d+\()?"
    r"(?P<tested>\w+), (?:.*, )?(?P<vl>\w+)\) >= 0\)\) \{"
)


def interleave(block: str, copies: int) -> str:
    """Each name that the block declares gets the copy's number, and `@` stands for that number."""
    statements = list(_statements(block))
    names = [match[1] for text in statements if (match := _DECLARATION.match(text))]
    local = re.compile(rf"//.*|(?<![\w.>])({'|'.join(names)})\b")

    def copy(text: str, index: int) -> str:
        if names and copies > 1:
            text = local.sub(lambda match: f"{match[1]}_{index}" if match[1] else match[0], text)
        if index < 2:
            text = re.sub(r" \+ @ \* \w+" if index == 0 else r"@ \* ", "", text)
        return text.replace("@", str(index))

    lines: list[str] = []
    for text in statements:
        once = not text.strip(NOTHING) or text.startswith("//")
        texts = [text] if once else [copy(text, index) for index in range(copies)]
        lines += _under_one_branch(texts) if _RARE.match(text) and copies > 1 else texts
    return "\n".join(lines) + "\n"


def _under_one_branch(copies: list[str]) -> list[str]:
    """Blocks for rare lanes share one branch, which leaves the common path in one piece.

    So such a block must do no harm when it has no such lane. Vectors share one compare too,
    which costs more than a maximum.
    """
    first, *others = tests = [test for text in copies if (test := _RARE.match(text))]
    union, vector = first["tested"], first["type"]
    join = f"vmor_mm_{first['width']}"
    if vector:
        join = f"{'vfmax' if vector[0] == 'f' else 'vmaxu'}_vv_{vector}"
    for test in others:
        union = f"__riscv_{join}({union}, {test['tested']}, {first['vl']})"
    start, end = first.span("tested")
    bodies = ("{" + test.string[test.end() :] for test in tests)
    return [first[0][:start] + union + first[0][end:], *bodies, "}"]


def _statements(block: str) -> Iterator[str]:
    pending: list[str] = []
    depth = 0
    for line in block.splitlines():
        pending.append(line.strip())
        code = line.split("//")[0].strip(f" {NOTHING}")
        depth += code.count("{") - code.count("}")
        if depth == 0 and (code.endswith((";", "}")) or (not code and len(pending) == 1)):
            yield "\n".join(pending)
            pending = []
    if pending:
        yield "\n".join(pending)
