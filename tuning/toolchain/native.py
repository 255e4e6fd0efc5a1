"""Programs of ours that run on this host, built when they are first needed."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from rvvtune.generator.documents import blaming
from rvvtune.generator.render import digest
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.files import locked
from rvvtune.tuning.run.processes import output_within
from rvvtune.tuning.run.tools import HOST_CC, find_tool

# Without contraction, every host computes the same figures.
_FLAGS = ("-std=c11", "-O2", "-ffp-contract=off")


class NativeProgram:
    def __init__(
        self,
        title: str,
        files: Sequence[Path],
        folder: Path,
        budget: Budget,
        flags: Sequence[str] = (),
    ) -> None:
        self._title, self._files, self._folder = title, sorted(files), folder.resolve()
        self.budget, self._flags = budget, (*_FLAGS, *flags)

    @cached_property
    def key(self) -> str:
        return digest([path.read_bytes() for path in self._files], self._flags)

    @cached_property
    def path(self) -> Path:
        return self.build()

    def build(self) -> Path:
        # A work folder may be shared by hosts of several kinds.
        program = self._folder / f"{digest(self.key, os.uname().machine)}.host"
        with locked(self._folder, self.budget), blaming(f"cannot build {self._title}"):
            if not program.exists():
                compiler = find_tool(HOST_CC, os.environ.get("RVVTUNE_HOST_CC", "")).path
                folders = dict.fromkeys(f"-I{path.parent}" for path in self._files)
                sources = (str(path) for path in self._files if path.suffix == ".c")
                part = program.with_suffix(".part")
                output_within(
                    [compiler, *folders, *sources, *self._flags, "-o", str(part)], self.budget
                )
                part.replace(program)
        return program
