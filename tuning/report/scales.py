"""Where a value lies on a plot's axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_MOST_TICKS = 9


@dataclass(frozen=True)
class LogScale:
    low: float
    high: float
    start: float  # in pixels, where `low` lies
    end: float

    @staticmethod
    def around(values: Iterable[float], start: float, end: float, margin: float) -> "LogScale":
        """`margin` is a factor."""
        ordered = sorted(values)
        return LogScale(ordered[0] / margin, ordered[-1] * margin, start, end)

    def at(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The place and label of each round number."""
        decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for steps in (
            (1, 1.2, 1.5, 2, 3, 4, 5, 6, 8),
            (1, 1.5, 2, 3, 5, 7),
            (1, 2, 5),
            (1, 3),
            (1,),
        ):
            numbers = (step * 10.0**decade for decade in decades for step in steps)
            values = [x for x in numbers if self.low <= x <= self.high]
            if len(values) <= _MOST_TICKS:
                break
        return [(self.at(x), _label(x)) for x in values[:: 1 + len(values) // (_MOST_TICKS + 1)]]


def _label(value: float) -> str:
    for suffix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
