"""Joins C files with the headers they include."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path

from rvvtune.generator.documents import read_text

_INCLUDE = re.compile(r'^#include "([^"]+)".*\n', re.MULTILINE)

# A header's text, and the path that compilers should blame for it, if it has one.
Source = tuple[str, Path | None]
Finder = Callable[[str], Source | None]


def inline(source: Source, find: Finder, seen: set[str] | None = None) -> str:
    """The text with each header that `find` knows in place of its first #include."""
    included = set() if seen is None else seen
    text, path = source

    def place(line: int) -> str:
        return f"#line {line} {json.dumps(str(path), ensure_ascii=False)}\n" if path else ""

    def expand(match: re.Match[str]) -> str:
        header = find(match[1])
        if header is None:
            return match[0]
        is_first = match[1] not in included
        included.add(match[1])
        body = inline(header, find, included) if is_first else ""
        return body + place(text.count("\n", 0, match.end()) + 1)

    return place(1) + _INCLUDE.sub(expand, text)


@lru_cache(maxsize=1024)
def included_by(text: str) -> tuple[str, ...]:
    return tuple(_INCLUDE.findall(text))


def from_folders(*folders: Path) -> Finder:
    def find(name: str) -> Source | None:
        paths = (folder / name for folder in folders)
        return next(((read_text(path), path) for path in paths if path.is_file()), None)

    return find


def joined(text: str, files: Mapping[str, str]) -> str:
    """The text with those of `files` that it includes."""
    return inline((text, None), lambda name: (files[name], None) if name in files else None)
