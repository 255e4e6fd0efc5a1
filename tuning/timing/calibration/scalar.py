"""The prices and latencies of scalar instructions, and how many issue at once."""

from itertools import cycle, islice

from rvvtune.tuning.timing.calibration.findings import MIN_DISTINCT_RATIO, Findings
from rvvtune.tuning.timing.calibration.loops import Loop
from rvvtune.tuning.timing.calibration.timer import ADD_CHAIN, Timer

# Targets take turns, so that none is waited for.
_INTEGERS = ("t0", "t1", "t2", "t3", "t4", "a3", "a4", "a5", "a6", "a7")
_FLOATS = tuple(f"ft{x}" for x in range(2, 12))
_ADD, _LOAD, _FMA = "add {x}, t5, t6", "ld {x}, {offset}(a0)", "fmadd.s {f}, fa0, fa1, fa1"


def _independent(*texts: str, count: int = 24) -> Loop:
    turns = zip(islice(cycle(texts), count), cycle(_INTEGERS), cycle(_FLOATS))
    return Loop(tuple(t.format(x=x, f=f, offset=8 * i) for i, (t, x, f) in enumerate(turns)))


_PRICES = {
    "integer": _independent(_ADD),
    "multiply": _independent("mul {x}, t5, t6"),
    "divide": _independent("divu {x}, t5, t6"),
    "load": _independent(_LOAD),
    "store": _independent("sd t5, {offset}(a0)"),
    "float": _independent(_FMA),
    "float_divide": _independent("fdiv.s {f}, fa0, fa1"),
    "branch": _independent("beq t5, t6, 1f; 1:"),
    "vset": _independent(*(f"vsetvli {{x}}, t6, {x}, ta, ma" for x in ("e32, m2", "e16, m1"))),
    "csr": _independent("csrr {x}, vlenb"),
    "fence": _independent("fence rw, rw"),
}
_LATENCIES = {
    "integer": ADD_CHAIN,
    "multiply": Loop(("mul t5, t5, t6",) * 24),
    "load": Loop(("ld a0, (a0)",) * 24, setup="sd a0, (a0)"),
    "float": Loop(("fmadd.s ft0, ft0, fa0, fa1",) * 24),
    "vset": Loop(("vsetvli t6, t6, e32, m1, ta, ma",) * 24),
}
# In one of these, no unit is busy enough to hide the width.
_MIXES = (
    _PRICES["integer"],
    _independent(_ADD, _LOAD, _ADD),
    _independent(_ADD, _LOAD, _FMA),
    _independent(_ADD, _LOAD, _ADD, _FMA),
    _independent(_ADD, _ADD, _LOAD, _ADD, _ADD, _FMA),
)
LOOPS = (*_PRICES.values(), *_LATENCIES.values(), *_MIXES)


def find_scalar_figures(timer: Timer, found: Findings) -> None:
    cycles = timer.instructions(LOOPS)
    width = min(max(round(1 / min(cycles[x] for x in _MIXES)), 1), 64)
    found.note("pipeline.issue_width", width, "measured")
    for name, loop in _PRICES.items():
        if cycles[loop] > 0.5 / width:
            found.note(f"scalar.{name}", cycles[loop], "measured")
        else:  # as where llvm-mca skips an instruction that it has no price for
            found.note(f"scalar.{name}", 1 / width, "guessed")
    for name, loop in _LATENCIES.items():
        # A chain is no faster than its unit, so a latency below the price shows as the price.
        is_seen = cycles[loop] > MIN_DISTINCT_RATIO * cycles[_PRICES[name]]
        found.note(f"scalar_latency.{name}", cycles[loop], "measured" if is_seen else "guessed")
    if not timer.stopwatch.counts_cycles:
        found.note("scalar_latency.integer", 1, "guessed")  # It is what tells the clock speed.
