"""A time and its work, as a speed in words."""

from collections.abc import Iterable

from rvvtune.tuning.records.results import Clock


def _speed(work: float, unit: str, time: float) -> float:
    return work / time if unit == "MAC" else time / work


def speed_text(work: float, unit: str, time: float, clock: Clock = "cycles") -> str:
    name = f"MACs/{clock.replace('cycles', 'cycle')}" if unit == "MAC" else f"{clock}/{unit}"
    return f"{_speed(work, unit, time):.2f} {name}"


def speed_range(work: float, unit: str, times: Iterable[float]) -> str:
    return " to ".join(f"{x:.2f}" for x in sorted(_speed(work, unit, time) for time in times))
