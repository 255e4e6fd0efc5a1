"""Traces a compiler's complaint about rendered C back to a template."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path

from rvvtune.generator.documents import read_text


def blame_template(complaint: str, compiled: str, templates: Iterable[Path]) -> str:
    """The complaint, at the template line most like the C that it is about."""
    # What was compiled is named by its hash. Any other file is one that it includes.
    match = re.search(r"\b[0-9a-f]{20}\.c:(\d+):\d+: (?:fatal )?error: (.*)", complaint)
    lines = compiled.split("\n")  # To a compiler, a form feed ends no line.
    if not match or int(match[1]) > len(lines):
        return complaint
    culprit = lines[int(match[1]) - 1].strip()
    likeness = {
        f"{path}:{number}": difflib.SequenceMatcher(None, _words(culprit), _words(line)).ratio()
        for path in templates
        for number, line in enumerate(read_text(path).split("\n"), 1)
    }
    return f"{max(likeness, key=lambda place: likeness[place])}: {match[2]}, in `{culprit}`"


def _words(line: str) -> list[str]:
    return re.findall(r"[A-Za-z]\w*|\d+|[^\s{}\"]", line)
