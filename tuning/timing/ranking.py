"""What the search asks of a way of timing, be it a board or a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.toolchain.harness import Lab
from rvvtune.tuning.toolchain.programs import Subject


@dataclass(frozen=True)
class Ranking:
    times: dict[str, float]  # by subject name
    tied: tuple[str, ...] = ()  # the fastest and those that noise cannot tell from it
    failures: dict[str, str] = field(default_factory=dict)


class Timer(Protocol):
    @property
    def evidence(self) -> Literal["measured", "estimated"]: ...

    @property
    def method(self) -> str: ...

    @property
    def clock(self) -> Literal["cycles", "ns"]: ...

    def rank(self, lab: Lab, subjects: Sequence[Subject], workload: Workload) -> Ranking: ...
