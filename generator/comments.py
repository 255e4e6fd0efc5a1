"""Wraps C's line comments as paragraphs. Lists, tables and code in them keep their lines."""

import re
import textwrap
from collections.abc import Iterable, Iterator

_COMMENT = re.compile(r"( *//) ?(.*)")
_BULLET = re.compile(r" *(?:(?:[-*]|\d+[.)]) +)?")
# Indented, in columns, code, or meant for a tool.
_LAID_OUT = re.compile(r"^[ |#]|\S  +\S|[{}\\]$|\);$|^NOLINT|^clang-format")
# An item of a list, a label or an equation.
_OPENING = re.compile(r"(?:[-*]|\d+[.)]) |[A-Z][\w-]*: |[\w\[\]]+ [-+*]?= ")
# A line that ends further than this from the margin was ended on purpose.
_SLACK = 20
# So many words end a paragraph together, lest one stand alone on its line.
_LAST_WORDS = 3
_GLUE = "\0"


def with_wrapped_comments(lines: Iterable[str], width: int) -> Iterator[str]:
    for first, *others in _paragraphs(lines, width):
        comment = _COMMENT.fullmatch(first)
        if not comment or (not others and len(first) <= width):
            yield first
            continue
        lead, text = f"{comment[1]} ", comment[2]
        hanging = " " * (len(text) - len(_BULLET.sub("", text, count=1)))
        whole = " ".join([text, *(line.removeprefix(lead) for line in others)])
        wrapped = textwrap.wrap(
            _GLUE.join(whole.rsplit(" ", _LAST_WORDS - 1)),
            width,
            initial_indent=lead,
            subsequent_indent=lead + hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        yield from (line.replace(_GLUE, " ") for line in wrapped)


def _paragraphs(lines: Iterable[str], width: int) -> list[list[str]]:
    """A line of code is one by itself."""
    paragraphs: list[list[str]] = []
    for line in lines:
        if paragraphs and _runs_on(paragraphs[-1][-1], line, width):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _runs_on(line: str, following: str, width: int) -> bool:
    one, other = _COMMENT.fullmatch(line), _COMMENT.fullmatch(following)
    if not (one and other and one[1] == other[1] and one[2] and other[2]):
        return False
    if _LAID_OUT.search(one[2]) or _LAID_OUT.search(other[2]) or _OPENING.match(other[2]):
        return False
    return len(line) + len(other[2].split()[0]) >= width - _SLACK
