"""Each function's speed against its worst error."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from rvvtune.tuning.records.results import Clock, KernelResult


@dataclass(frozen=True)
class Point:
    kernel: str
    tier: str
    decades: float  # log10 of the worst error
    time: float  # for each element


def precision_points(kernels: Mapping[str, KernelResult], clock: Clock) -> list[Point]:
    """Of those that were timed by that clock."""
    points = (
        _point(name, x) for name, x in kernels.items() if x.workloads[0].timing.clock == clock
    )
    return [point for point in points if point]


def _point(name: str, result: KernelResult) -> Point | None:
    """Of a function of one element, whose check states its error as a number at an input."""
    first = result.workloads[0]
    match = re.match(
        r"(\d+\.\d+(?:e[-+]\d\d?)?) (ULP |relative )?at -?0x", result.winners[first.winner].worst
    )
    if not match or float(match[1]) == 0 or match[0].startswith("0.50 ULP"):
        return None
    half = name.startswith("f16")
    error = float(match[1]) * (2 ** (-10 if half else -23) if match[2] == "ULP " else 1)
    tier = next((x for x in ("fast", "precise") if name.endswith(x)), "f16" if half else "plain")
    return Point(name, tier, math.log10(error), first.time / first.work)
