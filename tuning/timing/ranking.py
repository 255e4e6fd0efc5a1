"""What the search asks of a way of timing, be it a board or a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.results import BoardSeen, Clock, Evidence
from rvvtune.tuning.toolchain.harness import Harness
from rvvtune.tuning.toolchain.subjects import Subject

FINALIST = 1.03
# A further variant earns its place in the bundle by beating those already there by this much.
PAYS = 1.04


@dataclass(frozen=True)
class Ranking:
    times: Mapping[str, float]  # by subject name
    tied: tuple[str, ...] = ()  # the fastest and those that noise cannot tell from it
    failures: Mapping[str, str] = field(default_factory=dict)
    # From a model with several views of the matter: each time as the least kind of them has it,
    merits: Mapping[str, float] = field(default_factory=dict)
    favourites: tuple[str, ...] = ()  # and the fastest in each.
    opinions: Mapping[str, float] = field(default_factory=dict)  # second ones, on the finalists

    @property
    def scores(self) -> Mapping[str, float]:
        """What to choose by."""
        return self.merits or self.times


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
