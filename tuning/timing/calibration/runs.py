"""One call of a benchmark, and what can time one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol


class Layout(IntEnum):
    """Of a benchmark's data, as in bench/calibration.c."""

    ZEROS = 0
    INTEGERS = 1
    FLOATS = 2
    INDICES = 3
    OFFSETS = 4
    CYCLE = 5
    RING = 6


@dataclass(frozen=True)
class Run:
    """bench/calibration.h says what each benchmark makes of `count` and `knob`."""

    benchmark: str
    count: int
    knob: int = 0
    layout: Layout = Layout.ZEROS
    sizes: tuple[tuple[str, int], ...] = ()  # that the layout needs

    @property
    def job(self) -> dict[str, int]:
        return dict(self.sizes, count=self.count, knob=self.knob, layout=int(self.layout))


class TooLongError(Exception):
    """A stopwatch cannot follow so many instructions."""


class FailedError(Exception):
    """Hardware that is still being designed has trapped or hung on this benchmark."""

    def __init__(self, benchmark: str) -> None:
        self.benchmark = benchmark


class Stopwatch(Protocol):
    @property
    def rounds(self) -> int:
        """How often to go round a loop."""

    @property
    def least_dram_bytes(self) -> int:
        """A size beyond any cache that the target's file may leave out."""

    @property
    def counts_cycles(self) -> bool:
        """Or else nanoseconds. It is known from the first sample on."""

    def samples(self, wanted: Mapping[Run, int]) -> Mapping[Run, Sequence[float]]:
        """At least so many times of each, those from before among them."""
