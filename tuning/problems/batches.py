"""benchdnn's batch files, which list descriptors."""

import os
import re
from pathlib import Path

from rvvtune.generator.documents import MAX_DEPTH, blaming, read_text
from rvvtune.generator.errors import UserError


class _TooDeepError(Exception):
    """As a UserError it would gather the name of every file on the way."""


def read_batch(path: Path) -> list[str]:
    try:
        texts = _read(path, set(), 0)
    except _TooDeepError:
        raise UserError(
            f"{path}: its --batch files nest deeper than the limit of {MAX_DEPTH}; name them all "
            "in one file"
        ) from None
    if not texts:
        raise UserError(f"{path}: there is no problem in it")
    return texts


def _read(path: Path, seen: set[str], depth: int) -> list[str]:
    # A second reading would add nothing, or never end.
    if (real := os.path.realpath(path)) in seen:
        return []
    if depth > MAX_DEPTH:
        raise _TooDeepError
    seen.add(real)
    lines = read_text(path).splitlines()
    texts = []
    continued: list[str] = []
    for number, line in enumerate(lines, 1):
        for part in re.findall(r'#.*|(?:"[^"]*"|[^\s#])+', line):
            if part.startswith("#"):
                continue
            continued.append(part.removesuffix("\\"))
            if part.endswith("\\"):
                continue
            word, continued = "".join(continued), []
            if word.startswith("--batch="):
                name = word.removeprefix("--batch=")
                with blaming(f"{path}:{number}"):
                    other = Path(name) if Path(name).is_file() else path.parent / name
                    texts += _read(other, seen, depth + 1)
            elif not word.startswith("--"):
                texts.append(word)
            elif word != "--reset":
                raise UserError(f"{path}:{number}: {word} is an option; only problems are read")
    return [*texts, "".join(continued)] if any(continued) else texts
