"""Reads rendered C: its code apart from its comments, and its top-level functions."""

import re
from functools import lru_cache

from rvvtune.generator.layout import NOTHING

_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT = r"//[^\n]*|/\*.*?\*/"
_LITERAL_OR_COMMENT = re.compile(f"({_LITERAL})|{_COMMENT}", re.DOTALL)
_STRUCTURE = re.compile(f"{_LITERAL}|{_COMMENT}|[{{}}#]", re.DOTALL)


def without_comments(text: str) -> str:
    return _LITERAL_OR_COMMENT.sub(lambda match: match[1] or " ", text.replace(NOTHING, ""))


@lru_cache(maxsize=4096)
def code_of(text: str) -> str:
    """The same for two texts that differ only in comments and layout."""
    return " ".join(without_comments(text).split())


def _is_in_definition(text: str, place: int) -> bool:
    """Whether the logical line there is a #define or an #undef."""
    start = text.rfind("\n", 0, place)
    while start > 0 and text[start - 1] == "\\":
        start = text.rfind("\n", 0, start)
    return text[start + 1 : place + len("#define")].lstrip().startswith(("#define", "#undef"))


def split_functions(text: str) -> list[tuple[str, str]] | None:
    """Each function up to its opening brace, with the comments before it, and from there on.

    None if the text holds anything but functions. Those may define macros for their own use.
    """
    functions = []
    depth = start = body = 0
    for match in _STRUCTURE.finditer(text):
        if match[0] == "#" and not (depth and _is_in_definition(text, match.start())):
            return None
        if match[0] == "{":
            depth += 1
            body = match.end() if depth == 1 else body
        elif match[0] == "}":
            depth -= 1
            if depth == 0:
                functions.append((text[start:body], text[body : match.end()]))
                start = match.end()
    heads = (code_of(head) for head, _ in functions)
    if code_of(text[start:]) or not all(re.fullmatch(r"[^;=]*\) ?{", head) for head in heads):
        return None
    return functions
