"""How long the results of vector instructions take, from chains in which each waits."""

from collections.abc import Sequence

from rvvtune.tuning.records.cores import LMULS
from rvvtune.tuning.timing.calibration.findings import DISTINCT, Findings
from rvvtune.tuning.timing.calibration.loops import Loop
from rvvtune.tuning.timing.calibration.runs import Layout
from rvvtune.tuning.timing.calibration.timer import FINE, Timer

_LINKS = 8
# On the way through scalar registers, so long that the vector units fall idle.
_DELAY = 8
_THROUGH_SCALARS = "vmv.x.s t1, v16; " + "add t1, t1, t1; " * (_DELAY - 1)


def _chains(link: str, layout: Layout) -> list[Loop]:
    return [Loop((link,) * _LINKS, lmul, layout=layout) for lmul in LMULS]


_ADD = _chains("vadd.vv v16, v16, v8", Layout.INTEGERS)
_FLOAT = _chains("vfmadd.vv v16, v0, v8", Layout.FLOATS)
_TO_SCALAR = _chains(_THROUGH_SCALARS + "add t1, t1, t6; vadd.vx v16, v16, t1", Layout.INTEGERS)
_LOAD = _chains(_THROUGH_SCALARS + "add t1, t1, a4; vle32.v v16, (t1)", Layout.ZEROS)
LOOPS = (*_ADD, *_FLOAT, *_TO_SCALAR, *_LOAD)


def find_vector_latencies(timer: Timer, found: Findings) -> None:
    cycles = timer.instructions(LOOPS, FINE)
    add, fma, trip, load_trip = ([cycles[x] for x in y] for y in (_ADD, _FLOAT, _TO_SCALAR, _LOAD))
    for name, chain in (("add", add), ("float", fma)):
        # A chain is no faster than its unit, so a latency below the price shows as the price.
        prices = (found.number(f"vector.{name}", lmul) for lmul in LMULS)
        shown = [x > DISTINCT * price for x, price in zip(chain, prices, strict=True)]
        basis = "measured" if all(shown) else "fitted" if any(shown) else "guessed"
        found.note(f"vector_latency.{name}", tuple(chain), basis)  # type: ignore[arg-type]
    delay = _DELAY * found.number("scalar_latency.integer")
    to_scalar = _less(trip, [x + delay for x in add])
    found.note("vector_latency.to_scalar", to_scalar, "fitted")
    found.note("vector_latency.load", _less(load_trip, [x + delay for x in to_scalar]), "fitted")


def _less(trips: Sequence[float], known: Sequence[float]) -> tuple[float, ...]:
    return tuple(max(x - y, 1) for x, y in zip(trips, known, strict=True))
