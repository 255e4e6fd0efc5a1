"""What the search asks of a way of timing, be it a board or a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.results import BoardSeen, Clock, Evidence
from rvvtune.tuning.toolchain.harness import Harness
from rvvtune.tuning.toolchain.subjects import Subject


@dataclass(frozen=True)
class Ranking:
    times: dict[str, float]  # by subject name
    tied: tuple[str, ...] = ()  # the fastest and those that noise cannot tell from it
    failures: dict[str, str] = field(default_factory=dict)


class Timer(Protocol):
    @property
    def evidence(self) -> Evidence: ...

    @property
    def method(self) -> str: ...

    @property
    def clock(self) -> Clock: ...

    @property
    def board_seen(self) -> BoardSeen | None: ...

    def rank(
        self, harness: Harness, subjects: Sequence[Subject], workload: Workload
    ) -> Ranking: ...
