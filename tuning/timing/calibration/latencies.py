"""How long the results of vector instructions take, from chains in which each waits."""

from collections.abc import Sequence
from itertools import chain

from rvvtune.tuning.records.cores import LMULS
from rvvtune.tuning.timing.calibration.findings import MIN_DISTINCT_RATIO, Findings
from rvvtune.tuning.timing.calibration.loops import Loop
from rvvtune.tuning.timing.calibration.runs import Layout
from rvvtune.tuning.timing.calibration.timer import FINE, Timer

_LINKS = 8
# On the way through scalar registers, so long that the vector units fall idle.
_DELAY = 8
_THROUGH_SCALARS = "vmv.x.s t1, v16; " + "add t1, t1, t1; " * (_DELAY - 1)


def _chains(link: str, layout: Layout, setup: str = "") -> list[Loop]:
    return [Loop((link,) * _LINKS, lmul, layout=layout, setup=setup) for lmul in LMULS]


_ADD = _chains("vadd.vv v16, v16, v8", Layout.INTEGERS)
_FLOAT = _chains("vfmadd.vf v16, fa0, v8", Layout.FLOATS)
_TO_SCALAR = _chains(_THROUGH_SCALARS + "add t1, t1, t6; vadd.vx v16, v16, t1", Layout.INTEGERS)
_LOAD = _chains(_THROUGH_SCALARS + "add t1, t1, a4; vle32.v v16, (t1)", Layout.ZEROS)
# A store and a load take the place of the vector unit's next instruction.
_THROUGH_MEMORY = "vse32.v v16, (t1); vle32.v v16, (a4); " + _THROUGH_SCALARS
_STORED = _chains(_THROUGH_MEMORY + "add t1, t1, a4", Layout.ZEROS, "mv t1, a4")
_COMPUTED_AND_STORED = {
    name: _chains(_THROUGH_MEMORY + f"{text}; mv t1, a4", Layout.ZEROS, "mv t1, a4")
    for name, text in (
        ("add", "add t2, t1, t1; vadd.vx v16, v0, t2"),
        ("float", "fmv.w.x ft2, t1; vfmul.vf v16, v0, ft2"),
    )
}
LOOPS = (*_ADD, *_FLOAT, *_TO_SCALAR, *_LOAD, *_STORED, *chain(*_COMPUTED_AND_STORED.values()))


def find_vector_latencies(timer: Timer, found: Findings) -> None:
    cycles = timer.instructions(LOOPS, FINE)
    add, fma, trip, load_trip = ([cycles[x] for x in y] for y in (_ADD, _FLOAT, _TO_SCALAR, _LOAD))
    for name, links in (("add", add), ("float", fma)):
        # A chain is no faster than its unit, so a latency below the price shows as the price.
        prices = (found.number(f"vector.{name}", lmul) for lmul in LMULS)
        shown = [x > MIN_DISTINCT_RATIO * price for x, price in zip(links, prices, strict=True)]
        found.note(f"vector_latency.{name}", tuple(links), "measured" if all(shown) else "guessed")
    delay = _DELAY * found.number("scalar_latency.integer")
    to_scalar = _less(trip, [x + delay for x in add])
    found.note("vector_latency.to_scalar", to_scalar, "fitted")
    found.note("vector_latency.load", _less(load_trip, [x + delay for x in to_scalar]), "fitted")


def find_latencies_below_prices(timer: Timer, found: Findings) -> None:
    """A store has a unit of its own, so it can start before the instruction that it needs ends."""
    if not found.number("pipeline.loads_overlap"):
        # Then nothing can start early, and a load's latency may be hidden too.
        key = "vector_latency.load"
        if any(
            found.number(key, x) <= MIN_DISTINCT_RATIO * found.number("vector.load", x)
            for x in LMULS
        ):
            found.mark_guessed(key)
        return
    if not found.number("pipeline.vectors_in_order"):
        return  # The load would not wait for the store.
    for name, loops in _COMPUTED_AND_STORED.items():
        key = f"vector_latency.{name}"
        if found.figures[key].basis == "measured":
            continue
        cycles = timer.instructions([*_STORED, *loops], FINE)
        # The way to a float register takes the place of one addition.
        detour = found.number("scalar_latency.float") - found.number("scalar_latency.integer")
        row: list[float] = []
        for lmul, plain, computed in zip(LMULS, _STORED, loops, strict=True):
            latency = found.number(key, lmul)
            if latency <= MIN_DISTINCT_RATIO * found.number(f"vector.{name}", lmul):
                seen = cycles[computed] - cycles[plain] - detour * (name == "float")
                latency = min(latency, max(seen, min(row, default=1)))
            row.append(latency)
        found.note(key, tuple(row), "fitted")


def _less(trips: Sequence[float], known: Sequence[float]) -> tuple[float, ...]:
    return tuple(max(x - y, 1) for x, y in zip(trips, known, strict=True))
