"""A model's time on a target, by layer."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Literal

from rvvtune.tuning.records.models import Layer, Model
from rvvtune.tuning.records.results import Clock, Timing
from rvvtune.tuning.records.targets import Target

# Where a call finds its weights. A repeated call finds as much of them as fits in the caches.
Weights = Literal["dram", "cache", "repeated"]


@dataclass(frozen=True)
class Times:
    """For all the calls in one run of the model."""

    scalar: float | None  # of the portable C
    before: float | None  # with the winners from before it was tuned for
    after: float | None
    without_ime: float | None  # after, in a thread that has not opted in


@dataclass(frozen=True)
class LayerTime:
    layer: Layer
    times: Times | None = None
    timing: Timing | None = None
    is_tuned: bool = False  # for a model, and not just a workload that the results happen to have
    cause: str = ""  # of its having no estimate

    @property
    def why(self) -> str:
        """It has no times."""
        if not self.layer.kernel:
            return self.layer.note or "no kernel covers it"
        return self.cause or "no time is stored; run `rvvtune tune --model`"


@dataclass(frozen=True)
class ModelTime:
    model: Model
    target: Target
    clock: Clock
    layers: Sequence[LayerTime]
    threads: int = 1
    weights: Weights = "repeated"

    @property
    def left_out(self) -> list[LayerTime]:
        return [x for x in self.layers if not x.times]

    @property
    def is_tuned(self) -> bool:
        covered = [x for x in self.layers if x.layer.kernel]
        return any(x.is_tuned for x in covered) or all(x.times for x in covered)

    @property
    def stages(self) -> list[str]:
        return [*dict.fromkeys(x.layer.stage for x in self.layers if x.times and x.layer.stage)]

    def total(self, stage: str = "") -> Times:
        """A column has no sum if a layer that is timed lacks it."""
        rows = [astuple(x.times) for x in self.layers if x.times and stage in ("", x.layer.stage)]
        columns = zip(*rows, strict=True) if rows else [(None,)] * 4
        return Times(*(None if None in x else sum(filter(None, x)) for x in columns))
