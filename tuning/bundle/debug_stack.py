"""Bounds the stack that a kernel takes without optimisation, from the text of its C.

There clang gives a slot to each vector variable, and to results that are in flight. No slot is
shared, even between two copies of an inlined function.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from rvvtune.generator.spec import Spec
from rvvtune.generator.uncommenting import without_comments

# What scalar frames grow by, beyond those of an optimised build.
_SCALAR_KIB = 8
_MACRO = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\n)*.*)")
_DIRECTIVE = re.compile(r"(?m)^[ \t]*#(?:.*\\\n)*.*")
_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"')
_HEAD = re.compile(r"(?s)([^;]*?)(\w+)\s*\((?:[^()]|\([^()]*\))*\)\s*\Z")
_VECTOR_TYPE = r"v(?:float|bfloat|int|uint|bool)\d\w*_t"
_DECLARATION = re.compile(rf"\b({_VECTOR_TYPE})((?:\s+\w+(?:\s*,\s*\w+(?=\s*[,;=]))*)?)")
_GROUP = re.compile(r"\dm(\d)(?:x(\d))?")


@dataclass(frozen=True)
class DebugStack:
    kib: int
    registers: int  # each of VLEN bits


@dataclass(frozen=True)
class _Definition:
    """A function or a macro."""

    is_inlined: bool
    registers: int  # of its own slots
    mentions: Mapping[str, int]


def debug_stack(spec: Spec, texts: Iterable[str]) -> DebugStack:
    """`texts` hold all the C that the kernel runs, short of other kernels."""
    definitions: dict[str, list[_Definition]] = {}
    for text in texts:
        for name, definition in _definitions(text):
            definitions.setdefault(name, []).append(definition)
    known: dict[str, tuple[int, int]] = {}

    def need(name: str) -> tuple[int, int]:
        """What a mention of it adds to a frame, and how far it reaches below that frame."""
        if name not in known:
            known[name] = (0, 0)  # for recursion
            added, below = zip(*map(need_of, definitions[name]), strict=True)
            known[name] = max(added), max(below)
        return known[name]

    def need_of(x: _Definition) -> tuple[int, int]:
        used = [(count, *need(name)) for name, count in x.mentions.items() if name in definitions]
        frame = x.registers + sum(count * added for count, added, _ in used)
        below = max((below for *_, below in used), default=0)
        return (frame, below) if x.is_inlined else (0, frame + below)

    registers = max((need(name)[1] for name in definitions), default=0)
    return DebugStack(spec.stack_kib + _SCALAR_KIB, registers)


@lru_cache(maxsize=1024)
def _definitions(text: str) -> list[tuple[str, _Definition]]:
    text = _STRING.sub("", without_comments(text))
    found = [(name, _definition(body, True)) for name, body in _MACRO.findall(text)]
    text = _DIRECTIVE.sub("", text)
    depth = start = opening = 0
    for brace in re.finditer("[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if depth == 1 and brace[0] == "{":
            opening = brace.start()
        elif depth == 0:
            if head := _HEAD.match(text[start:opening].rpartition(";")[2]):
                is_inlined = "RVVK_INLINE" in head[1] or "always_inline" in head[1]
                whole = head[1] + head[0][head.end(2) :] + text[opening : brace.end()]
                found.append((head[2], _definition(whole, is_inlined)))
            start = brace.end()
    return found


def _definition(text: str, is_inlined: bool) -> _Definition:
    mentions = Counter(re.findall(r"[A-Za-z_]\w*", text))
    results = sum(n * _registers(x) for x, n in mentions.items() if x.startswith("__riscv_v"))
    variables = sum(_registers(x) * (1 + y.count(",")) for x, y in _DECLARATION.findall(text))
    return _Definition(is_inlined, results + variables, mentions)


def _registers(name: str) -> int:
    """In the largest group that a type or an intrinsic names."""
    return max((int(lmul) * int(fields or 1) for lmul, fields in _GROUP.findall(name)), default=1)
