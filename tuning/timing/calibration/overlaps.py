"""Which vector instructions can run beside which."""

from rvvtune.tuning.records.cores import Figure
from rvvtune.tuning.timing.calibration.findings import MIN_DISTINCT_RATIO, Findings
from rvvtune.tuning.timing.calibration.loops import Loop
from rvvtune.tuning.timing.calibration.runs import Layout
from rvvtune.tuning.timing.calibration.timer import FINE, Timer

_LMUL, _REPEATS = 4, 4
_LOADS = ("vle32.v v16, (a0)", "vle32.v v20, (a3)", "vle32.v v12, (a0)")
_STORE = "vse32.v v0, (a4)"
_FMAS_PER_DIVIDE = 12


def _mix(*body: str) -> Loop:
    return Loop(body * _REPEATS, _LMUL, layout=Layout.FLOATS)


def _beside_loads(mnemonic: str) -> Loop:
    return _mix(_LOADS[0], f"{mnemonic} v24, v0, v8", _LOADS[1], f"{mnemonic} v28, v0, v8")


_FMAS = [f"vfmacc.vv v{x}, v0, v8" for x in (20, 24, 28)] * (_FMAS_PER_DIVIDE // 3)
# For each switch, a loop and how many of two classes it mixes.
_MIXES = {
    "loads_overlap": (_beside_loads("vadd.vv"), {"load": 2, "add": 2}),
    "loads_overlap_fmas": (_beside_loads("vfmacc.vv"), {"load": 2, "fma": 2}),
    "stores_overlap_loads": (_mix(*_LOADS, _STORE), {"load": 3, "store": 1}),
    "divides_overlap": (
        _mix("vfdiv.vv v16, v0, v8", *_FMAS),
        {"float_divide": 1, "fma": _FMAS_PER_DIVIDE},
    ),
    "integers_overlap": (
        _mix(
            "vfmul.vv v16, v0, v8",
            "vadd.vx v24, v4, t5",
            "vfmul.vv v20, v0, v8",
            "vadd.vx v28, v4, t5",
        ),
        {"float": 2, "add": 2},
    ),
}
_TURNS = _mix(_LOADS[0], _STORE, _LOADS[1], _STORE)
_SHORT_VL = Loop(
    ("vadd.vv v16, v0, v8", "vadd.vv v24, v0, v8") * 8,
    8,
    setup="vsetivli t0, 4, e32, m8, ta, ma",
)
# The load holds the store up. The first addition then writes to what is stored, or elsewhere.
_ADDS = [f"vadd.vv v{x}, v0, v8" for x in (16, 24, 28, 24, 28, 24, 28)]
_OVERWRITES, _WRITES_ELSEWHERE = (_mix(_LOADS[1], f"vse32.v v{x}, (a4)", *_ADDS) for x in (16, 4))
LOOPS = (*(x for x, _ in _MIXES.values()), _TURNS, _SHORT_VL, _OVERWRITES, _WRITES_ELSEWHERE)


def find_overlaps(timer: Timer, found: Findings) -> None:
    cycles = timer.instructions(LOOPS, FINE)
    for name, (loop, counts) in _MIXES.items():
        parts = [count * found.number(f"vector.{x}", _LMUL) for x, count in counts.items()]
        hidden = (sum(parts) - cycles[loop] * sum(counts.values())) / min(parts)
        # The model knows only all or nothing, so between the two a variant has to suit both.
        is_open = 0.3 < hidden < 0.7
        found.figures[f"pipeline.{name}"] = (
            Figure(hidden > 0.5, "fitted", {"or": hidden <= 0.5})
            if is_open
            else Figure(hidden > 0.5, "measured")
        )
    is_faster = cycles[_SHORT_VL] < 0.75 * found.number("vector.add", 8)
    found.note("pipeline.short_vl_is_faster", is_faster, "measured")
    wait = (cycles[_OVERWRITES] - cycles[_WRITES_ELSEWHERE]) * len(_OVERWRITES.body) / _REPEATS
    waits = wait > 0.5 * found.number("vector.store", _LMUL)
    found.note("pipeline.overwrites_wait", waits, "measured")
    _find_turnaround(2 * cycles[_TURNS], found)


def _find_turnaround(pair: float, found: Findings) -> None:
    """`pair` is the time of a load and a store."""
    load, store = (found.number(f"vector.{x}", _LMUL) for x in ("load", "store"))
    overlap = found.number("pipeline.stores_overlap_loads")
    if overlap and pair < MIN_DISTINCT_RATIO * load:
        found.note("pipeline.turnaround", 0, "guessed")
    else:
        rest = pair - store - (0 if overlap else load)
        found.note("pipeline.turnaround", rest / _LMUL, "fitted")
