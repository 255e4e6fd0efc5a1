"""What lines cost from L2 and from DRAM, and how well the core foresees them."""

from collections.abc import Sequence
from itertools import chain

from rvvtune.tuning.records.cores import LINE_BYTES
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.timing.calibration.findings import MIN_DISTINCT_RATIO, Findings, first_where
from rvvtune.tuning.timing.calibration.runs import Layout, Run
from rvvtune.tuning.timing.calibration.timer import COARSE, FINE, Timer

# As in bench/calibration.h.
_CHASES, _BURST_BYTES, _CHUNK_BYTES = 16, 4096, 256
_MOVES = {"read": "read_lines", "write": "write_lines", "copy": "copy_lines"}
SWEEPS = (
    *_MOVES.values(),
    *("read_streams", "read_bursts", "reread_burst"),
    *("chase_lines", "chase_lines_together", "chase_ring"),
)

_WITHIN_L1 = 8 << 10  # Every size is a multiple of this.
_MOST_LINES_AHEAD = 48
_MOST_DRAM_BYTES = 256 << 20
_STREAMS = (1, 2, 4, 8, 16, 32, 65)
_WAYS = (1, 2, 3, 4, 6, 8, 12, 16, 24)
_RING_STEPS = 1 << 14


def find_memory_figures(timer: Timer, found: Findings, target: Target) -> None:
    l1, l2 = target.l1d_kib << 10, target.l2_kib << 10
    sizes = {"dram": min(max(4 * l2, timer.stopwatch.least_dram_bytes), _MOST_DRAM_BYTES)}
    # Or else nothing is well within the one and well beyond the other.
    if l2 >= 8 * l1 and l1 > _WITHIN_L1:
        sizes["l2"] = min(l2 // 2, 16 * l1)
    sizes = {level: x // _WITHIN_L1 * _WITHIN_L1 for level, x in sizes.items()}
    from_l1 = _find_line_costs(timer, found, sizes)
    _find_latencies(timer, found, sizes)
    _find_streams(timer, found, sizes["dram"])
    if "l2" in sizes:
        lmul = min(max(8 * _CHUNK_BYTES // target.vlen, 1), 8)
        _find_lines_ahead(timer, found, sizes["l2"], from_l1, lmul)
        _find_ways(timer, found, l1)
    else:  # Whatever lies between, it is no slower than DRAM.
        for name in ("latency", *_MOVES):
            least = min(found.number(f"memory.{level}_{name}") for level in ("l2", "dram"))
            found.note(f"memory.l2_{name}", least, "guessed")
    if not found.number("memory.streams"):  # Then each read has waited out the latency.
        for name in ("lines_ahead", "l2_read", "l2_copy", "dram_read", "dram_copy"):
            found.mark_guessed(f"memory.{name}")


def _sweep(name: str, size: int, knob: int = 1, layout: Layout = Layout.ZEROS) -> Run:
    return Run(name, size, knob, layout, (("bytes", size),))


def _per_line(timer: Timer, runs: Sequence[Run]) -> list[float]:
    cycles = timer.calls(runs)
    return [cycles[x] * LINE_BYTES / x.count for x in runs]


def _find_line_costs(timer: Timer, found: Findings, sizes: dict[str, int]) -> float:
    """Returns what it takes to read a line from L1."""
    passes = 32
    warm = {move: _sweep(name, _WITHIN_L1, passes) for move, name in _MOVES.items()}
    # A cache may keep a part of what is too large for it. Between two sizes, that cancels.
    pairs = {
        (level, move): (_sweep(name, size // 2), _sweep(name, size))
        for level, size in sizes.items()
        for move, name in _MOVES.items()
    }
    cycles = timer.calls([*warm.values(), *chain(*pairs.values())], COARSE / 2)
    from_l1 = {move: cycles[x] * LINE_BYTES / x.count / passes for move, x in warm.items()}
    for (level, move), (half, whole) in pairs.items():
        cost = (cycles[whole] - cycles[half]) * LINE_BYTES / half.count
        # Where the instructions take as long from L1, the level may be faster still.
        is_seen = cost > MIN_DISTINCT_RATIO * from_l1[move]
        cost = max(cost, from_l1[move]) * (2 if move == "copy" else 1)
        found.note(f"memory.{level}_{move}", cost, "measured" if is_seen else "guessed")
    return from_l1["read"]


def _find_latencies(timer: Timer, found: Findings, sizes: dict[str, int]) -> None:
    names = ("chase_lines", "chase_lines_together")
    runs = {(x, name): _sweep(name, sizes[x], 0, Layout.CYCLE) for x in sizes for name in names}
    cycles = dict(zip(runs, _per_line(timer, [*runs.values()]), strict=True))
    beyond_arrival = max(found.number("scalar_latency.load") - found.number("scalar.load"), 0)
    counts = []
    for level in sizes:
        alone, together = (cycles[level, name] for name in names)
        latency = max(alone - beyond_arrival, 0)
        found.note(f"memory.{level}_latency", latency, "measured")
        limit = max(found.number(f"memory.{level}_read"), alone / _CHASES)
        counts.append((together > MIN_DISTINCT_RATIO**2 * limit, max(latency / together, 1)))
    # If bandwidth is the limit at each level, all that shows is that there are at least so many.
    is_seen, count = max(counts)
    found.note("memory.misses_at_once", min(count, _CHASES), "fitted" if is_seen else "guessed")


def _find_streams(timer: Timer, found: Findings, size: int) -> None:
    def per_line(counts: Sequence[int]) -> list[float]:
        return _per_line(timer, [_sweep("read_streams", size, x) for x in counts])

    foreseen, unforeseen = per_line([_STREAMS[0], _STREAMS[-1]])
    # Loads of a single line may be slow of themselves, so the sweep has to have waited too.
    quickest = min(foreseen, found.number("memory.dram_read"))
    if unforeseen > 1.25 * foreseen:
        bar = (foreseen + unforeseen) / 2
        too_many = first_where(lambda counts: [x > bar for x in per_line(counts)], _STREAMS)
        found.note("memory.streams", (too_many or _STREAMS[-1]) - 1, "fitted")
    elif quickest > 0.8 * found.number("memory.dram_latency"):
        found.note("memory.streams", 0, "fitted")


def _find_lines_ahead(timer: Timer, found: Findings, size: int, from_l1: float, lmul: int) -> None:
    """After a pause, the lines that were fetched ahead come as fast as from L1."""
    pause = round(_MOST_LINES_AHEAD * found.number("memory.l2_read"))
    runs = [_sweep(x, size, pause) for x in ("read_bursts", "reread_burst")]
    runs.append(_sweep("read_lines", size))
    cycles = timer.calls(runs, FINE)
    moving, staying, steady = (cycles[x] * LINE_BYTES / size for x in runs)
    # From L1, a burst's last load can be used before it has left its unit.
    early = max(found.number("vector.load", lmul) - found.number("vector_latency.load", lmul), 0)
    burst = moving - (staying - from_l1) - early * LINE_BYTES / _BURST_BYTES
    if burst > 1.25 * from_l1:
        lines = _BURST_BYTES / LINE_BYTES * (1 - burst / steady)
        # A call's first burst comes unforeseen.
        found.note("memory.lines_ahead", lines * size / (size - _BURST_BYTES), "fitted")


def _find_ways(timer: Timer, found: Findings, l1: int) -> None:
    """Lines that lie a whole cache apart share a set.

    L2 goes by physical addresses, which a process cannot choose, so its ways stay a guess.
    """
    size = _WAYS[-1] * l1
    sizes = (("bytes", size), ("spacing", l1))
    runs = [
        Run("chase_ring", size, _RING_STEPS, Layout.RING, (*sizes, ("lines", x))) for x in _WAYS
    ]
    cycles = timer.calls(runs)
    fits = [cycles[x] < 1.2 * cycles[runs[0]] for x in runs]
    if not all(fits):
        found.note("memory.l1d_ways", _WAYS[fits.index(False) - 1], "fitted")
