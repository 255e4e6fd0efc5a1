"""Numbers that have names in the emitted C.

A template uses one like any other number. It renders as a mark, and the marks in each declared
function then become constants at its top, so that no macro has to know where that is.
"""

import re
from typing import Self

from rvvtune.generator.uncommenting import without_comments

# The underscore keeps unrolling from taking the name for that of a variable.
_MARK = re.compile("\1_(\\w+)\1([^\1]*)\1([^\1]*)\1([^\1]*)\1")


class Named(float):
    name: str
    meaning: float  # the number itself, or that of which it is the bits

    def __new__(cls, name: str, value: float, meaning: float | None = None) -> Self:
        self = super().__new__(cls, value)
        self.name, self.meaning = name, value if meaning is None else meaning
        return self

    def __neg__(self) -> "Named":
        return Named(f"minus_{self.name}", -float(self))

    def mark(self, c_type: str, literal: str) -> str:
        return f"\1_{self.name}\1{c_type}\1{literal}\1{self.meaning:.8g}\1"


def as_literals(text: str) -> str:
    """For those outside any declared function."""
    return _MARK.sub(r"\3", text)


def declare_named(head: str, body: str) -> str:
    """A function's body, with its numbers declared first."""
    if "\1" not in body:
        return body
    taken = set(re.findall(r"\w+", without_comments(head + _MARK.sub("", body))))
    names: dict[tuple[str, ...], str] = {}
    lines: dict[str, str] = {}
    for wanted, c_type, literal, meaning in _MARK.findall(body):
        if (wanted, c_type, literal) not in names:
            name, number = wanted, 1
            while name in taken:
                number += 1
                name = f"{wanted}_{number}"
            taken.add(name)
            names[wanted, c_type, literal] = name
            lines[name] = f"const {c_type} {name} = {literal};  // {meaning}\n"
    declarations = "".join(lines[x] for x in sorted(lines, key=_place)) + "\n"
    return declarations + _MARK.sub(lambda match: names[match.groups()[:3]], body)


def _place(name: str) -> tuple[str, int]:
    """Coefficients, such as p0 and p1, stand together and in order, after the others."""
    match = re.match(r"([a-z])(\d+)", name)
    return (match[1], int(match[2])) if match else ("", 0)
