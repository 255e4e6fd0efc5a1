"""The sizes that a model leaves free, as --dim gives them."""

import re
import shlex
from collections.abc import Iterable, Mapping

from rvvtune.generator.errors import UserError, unknown
from rvvtune.tuning.problems.workloads import MAX_SIZE
from rvvtune.tuning.records.models import printable


class Dimensions:
    """Notes those that models ask for, so that a misspelt one does not go unnoticed."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._given: dict[str, int] = {}
        self._asked: set[str] = set()
        for part in (x for text in texts for x in re.split(r"(?<=\d)\s*,", text)):
            name, _, size = (x.strip() for x in part.rpartition("="))
            if not name or not re.fullmatch(r"[0-9]{1,18}", size):
                raise UserError(f"--dim {part[:200]!r} must read NAME=SIZE, such as batch=1")
            if int(size) > MAX_SIZE:
                raise UserError(f"--dim {name!r} is {int(size):,}; the limit is {MAX_SIZE:,}")
            self._given[name] = int(size)

    def get(self, name: str) -> int | None:
        """In any letter case, unless it is given as it is written."""
        self._asked.add(name)
        folded = {key.lower(): size for key, size in self._given.items()}
        return self._given.get(name, folded.get(name.lower()))

    def require(self, places: Mapping[str, str]) -> dict[str, int]:
        """`places` says where the model has each name."""
        sizes = {name: self.get(name) for name in places}
        if missing := [name for name, size in sizes.items() if size is None]:
            free = ", ".join(printable(f"{name} ({places[name]})") for name in missing)
            options = " ".join(f"--dim {shlex.quote(f'{printable(x)}=N')}" for x in missing)
            strays = "".join(f"; it has no {printable(name)}" for name in self._unused())
            raise UserError(f"the model leaves {free} free; give {options}{strays}")
        return {name: size for name, size in sizes.items() if size is not None}

    def require_all_used(self) -> None:
        for name in self._unused():
            raise unknown("free dimension", name, self._asked)

    def _unused(self) -> list[str]:
        asked = {name.lower() for name in self._asked}
        return [name for name in self._given if name.lower() not in asked]
