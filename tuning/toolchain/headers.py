"""Headers that the compiler finds by itself, through the user's flags. They are inputs too."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rvvtune.generator.render import digest

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_FOLDER_FLAGS = ("-I", "-iquote", "-isystem", "-idirafter")
_FILE_FLAGS = ("-include", "-imacros")


def included_names(text: str) -> list[str]:
    return sorted(set(_INCLUDE.findall(text)))


class OutsideHeaders:
    def __init__(self, arguments: Sequence[str]) -> None:
        variables = (os.environ.get(name, "") for name in ("CPATH", "C_INCLUDE_PATH"))
        from_environment = [folder for value in variables for folder in value.split(":") if folder]
        self._folders = [*map(Path, (*_values(arguments, _FOLDER_FLAGS), *from_environment))]
        self._forced = _values(arguments, _FILE_FLAGS)

    def hash(self, names: Iterable[str]) -> str:
        """Of each header that these names may lead to. Empty if there is none."""
        found: dict[Path, bytes] = {}
        pending = [(name, Path("/")) for name in names] + [(x, Path()) for x in self._forced]
        while pending:
            name, beside = pending.pop()
            for path in (folder / name for folder in (beside, *self._folders)):
                if path.is_file() and path.resolve() not in found:
                    found[path.resolve()] = content = path.read_bytes()
                    pending += ((x, path.parent) for x in included_names(content.decode("latin-1")))
        return digest([*found.values()]) if found else ""


def _values(arguments: Sequence[str], flags: Sequence[str]) -> list[str]:
    """Of `-Ifolder` and of `-I folder`."""
    pairs = zip(arguments, [*arguments[1:], ""], strict=False)
    return [
        word.removeprefix(flag) or following
        for word, following in pairs
        for flag in flags
        if word.startswith(flag)
    ]
