"""Tells the code of rendered C from its comments."""

import re
from functools import lru_cache

from rvvtune.generator.layout import LITERAL, NOTHING

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_LITERAL_OR_COMMENT = re.compile(f"({LITERAL.pattern})|{_COMMENT}", re.DOTALL)


def without_comments(text: str) -> str:
    return _LITERAL_OR_COMMENT.sub(lambda match: match[1] or " ", text.replace(NOTHING, ""))


@lru_cache(maxsize=4096)
def code_of(text: str) -> str:
    """The same for two texts that differ only in comments and layout."""
    return " ".join(without_comments(text).split())
