"""Joins C files with the headers they include."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.tuning.toolchain.builder import Builder, Failure, Unit

HARNESS = Path(__file__).resolve().parents[2] / "bench"
RUNTIME = Path(__file__).resolve().parents[2] / "runtime"
# References and the scalar baseline stay scalar, and as written, whatever -march allows.
SCALAR_FLAGS = ("-fno-tree-vectorize", "-fno-tree-slp-vectorize")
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


def from_folders(*folders: Path) -> Finder:
    def find(name: str) -> Source | None:
        paths = (folder / name for folder in folders)
        return next(((read_text(path), path) for path in paths if path.is_file()), None)

    return find


def harness_units(*names: str) -> list[Unit]:
    find = from_folders(HARNESS, RUNTIME)
    texts = (inline((read_text(HARNESS / name), HARNESS / name), find) for name in names)
    return [Unit(text, SCALAR_FLAGS) for text in texts]


def probe_program(builder: Builder) -> Path:
    units = harness_units("probe.c", "platform.c")
    return builder.link(require_built(builder.compile(units), "the probe"))


def require_built(outcomes: Iterable[Path | Failure], what: str) -> list[Path]:
    objects = []
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            raise UserError(f"cannot compile {what}: {outcome.cause}")
        objects.append(outcome)
    return objects
