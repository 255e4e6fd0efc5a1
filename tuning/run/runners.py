"""What runs the harness: qemu-user, this host, or a board. Nothing else knows where."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from rvvtune.tuning.run.answers import Answer

Job = Mapping[str, int]


class Runner(Protocol):
    @property
    def identity(self) -> tuple[object, ...]:
        """All that the answers depend on."""

    @property
    def vlen(self) -> int: ...

    def run(self, program: Path, jobs: Sequence[Job], receive: Callable[[Answer], None]) -> None:
        """Passes on one answer for each job, as they come."""


def job_text(job: Job) -> str:
    return ",".join(f"{key}={value}" for key, value in job.items())
