"""What the search asks of a way of timing, be it a board or a model."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.results import BoardSeen, Clock, Evidence
from rvvtune.tuning.run.probe import Core
from rvvtune.tuning.toolchain.harness import Harness
from rvvtune.tuning.toolchain.subjects import Subject

# Variants within this factor of the best are finalists.
NEAR_TIE = 1.03
# A further variant earns its place in the bundle by beating those already there by this much.
MIN_GAIN_TO_ADD = 1.04
# A winner gives way only to one that is faster by this much. That is more than the two above
# together can give away, so no choice is undone by a run that would have broken a tie otherwise.
MIN_GAIN_TO_REPLACE = 1.08


@dataclass(frozen=True)
class Ranking:
    times: Mapping[str, float]  # by subject name
    tied: tuple[str, ...] = ()  # the fastest and those that noise cannot tell from it
    failures: Mapping[str, str] = field(default_factory=dict)
    # Where several cycle models rank them: each time by the model on which it does worst,
    worst_case_times: Mapping[str, float] = field(default_factory=dict)
    best_by_model: tuple[str, ...] = ()  # and the fastest by each model.
    # Of the finalists, if all were cached.
    in_core_times: Mapping[str, float] = field(default_factory=dict)
    ghz: float = 0  # the clock of the board meanwhile

    @property
    def scores(self) -> Mapping[str, float]:
        """What to choose by."""
        return self.worst_case_times or self.times

    def is_within(self, name: str, margin: float) -> bool:
        """Whether none is faster by more than noise and that factor."""
        best = min(self.scores.values())
        return name in self.tied or self.scores.get(name, math.inf) < margin * best

    def finalists(self, spilling: Collection[str] = ()) -> list[str]:
        """The best and those near it: by the core's own work, and then those that do not spill."""
        scores, in_core_times = self.scores, self.in_core_times
        best = min(self.tied or scores, key=scores.__getitem__)
        near = (name for name, score in scores.items() if score <= NEAR_TIE * scores[best])
        return sorted(
            near,
            key=lambda x: (in_core_times.get(x, math.inf), x in spilling, x != best, scores[x]),
        )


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
        self,
        harness: Harness,
        subjects: Sequence[Subject],
        workload: Workload,
        is_rough: bool = False,
    ) -> Ranking:
        """A rough ranking spends nothing on telling near ties apart."""


class OnCore:
    """A timer that runs the calls on a core that was probed."""

    core: Core
    runner: str  # the way there, without the host's name
    evidence_of_hardware: ClassVar[Evidence]

    @property
    def evidence(self) -> Evidence:
        return "emulated" if self.core.emulator else self.evidence_of_hardware

    @property
    def board_seen(self) -> BoardSeen:
        return BoardSeen(tuple(map(hex, self.core.target.ids)), self.core.kernel, self.runner)
