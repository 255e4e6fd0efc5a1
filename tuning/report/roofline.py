"""Each winner's speed against the work that it does for a byte, beneath the core's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rvvtune.tuning.records.cores import LINE_BYTES, CoreFile, find_core
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.report.rows import Row

# Traffic that keeps a level busy for less of the call than this would only stretch the plot.
_LEAST_BUSY = 0.01


@dataclass(frozen=True)
class Bandwidth:
    """In bytes a cycle."""

    read: float
    slowest: float  # of reading, writing and copying
    fastest: float


@dataclass(frozen=True)
class Dot:
    row: Row
    level: str  # that takes the longest over its bytes; L1 if hardly any go beyond it
    intensity: float | None  # work for a byte of that level's
    speed: float  # work in a cycle
    speeds: Sequence[float]  # where memory decides: the slowest and the fastest

    @property
    def is_half(self) -> bool:
        return self.row.kernel.startswith("f16")


@dataclass(frozen=True)
class Roofline:
    unit: str
    peaks: Mapping[str, float]  # by type
    bandwidths: Mapping[str, Bandwidth]  # by level
    dots: Sequence[Dot]

    @property
    def intensities(self) -> list[float]:
        """That the plot must span: the dots', and where the roofs meet."""
        peaks = self.peaks.values() or [max(dot.speed for dot in self.dots)]
        ridges = (peak / x.read for peak in peaks for x in self.bandwidths.values())
        return [*ridges, *(dot.intensity for dot in self.dots if dot.intensity)]

    @property
    def speeds(self) -> list[float]:
        return [*self.peaks.values(), *(y for x in self.dots for y in (x.speed, *x.speeds))]


def rooflines(target: Target, rows: Sequence[Row]) -> list[Roofline]:
    """One for MACs, which have a peak, and one for all that counts elements."""
    rows = [row for row in rows if row.l2_bytes is not None and row.kind != "emulated"]
    core = find_core(target) if rows else None
    bandwidths = _bandwidths(core) if core else {}
    found = []
    for unit in ("MAC", "element") if bandwidths else ():
        own = [row for row in rows if (row.unit == "MAC") == (unit == "MAC")]
        if dots := [dot for row in own if (dot := _dot(row, bandwidths))]:
            found.append(
                Roofline(unit, _peaks(target, dots) if unit == "MAC" else {}, bandwidths, dots)
            )
    return found


def _peaks(target: Target, dots: Sequence[Dot]) -> dict[str, float]:
    peak = target.macs_per_cycle
    has_halves = any(dot.is_half for dot in dots)
    return ({"f32": peak} | ({"f16": 2 * peak} if has_halves else {})) if peak else {}


def _bandwidths(core: CoreFile) -> dict[str, Bandwidth]:
    values, found = core.values(), {}
    for level in ("L2", "DRAM"):
        rates = []
        for way, lines in (("read", 1), ("write", 1), ("copy", 2)):
            cycles = values[f"memory.{level.lower()}_{way}"]
            if isinstance(cycles, float) and cycles:
                rates.append(lines * LINE_BYTES / cycles)
        if rates:
            found[level] = Bandwidth(rates[0], min(rates), max(rates))
    return found


def _dot(row: Row, bandwidths: Mapping[str, Bandwidth]) -> Dot | None:
    cycles = row.cycles or (row.ns or 0) * (row.ghz or 0)
    if not cycles:
        return None
    moved = {"L2": row.l2_bytes or 0, "DRAM": row.dram_bytes or 0}
    busy = {level: moved[level] / x.read / cycles for level, x in bandwidths.items()}
    level = max(busy, key=busy.__getitem__)
    speeds = sorted(row.work / x for x in row.range or () if row.kind == "estimated")
    if busy[level] < _LEAST_BUSY:
        return Dot(row, "L1", None, row.work / cycles, speeds)
    return Dot(row, level, row.work / moved[level], row.work / cycles, speeds)
