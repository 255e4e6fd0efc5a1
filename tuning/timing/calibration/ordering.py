"""How far instructions can pass one another: the window, and the queue of vector instructions."""

from collections.abc import Sequence

from rvvtune.tuning.timing.calibration.findings import Findings, first_where
from rvvtune.tuning.timing.calibration.loops import SHORT, Loop
from rvvtune.tuning.timing.calibration.runs import Layout
from rvvtune.tuning.timing.calibration.timer import COARSE, FINE, Timer

_WINDOWS = (0, 16, 32, 64, 128, 256, 512)
_QUEUES = (2, 4, 8, 16, 32, 64)
_FMAS, _DIVIDES, _LINKS = 8, 16, 4

# Two chains, one after the other. Out of order, they take the time of one.
_SCALAR_CHAINS = Loop(
    tuple(f"fmadd.s {x}, {x}, fa0, fa1" for x in ("ft0", "ft1") for _ in range(4))
)
_VECTOR_CHAINS = Loop(
    tuple(f"vfmadd.vf {x}, fa0, v8" for x in ("v16", "v17") for _ in range(_LINKS)),
    0.5,
    layout=Layout.FLOATS,
)


def _after_a_divide(fillers: Sequence[str], chain: Sequence[str]) -> Loop:
    """A long divide, the last `knob` of the fillers, and a chain that the next divide needs.

    The chain runs beside the divide, until there are so many fillers that it cannot get by.
    """
    body = ("vfdiv.vf v16, v0, ft0; jr a6", ".option push; .option norvc", *fillers)
    body += (".option pop; 8:", *chain)
    return Loop(body, 8, 32, Layout.FLOATS, "lla a6, 8f; slli a2, a2, 2; sub a6, a6, a2")


_WINDOW = _after_a_divide(["nop"] * _WINDOWS[-1], ["fmadd.s ft0, ft0, fa0, fa1"] * _FMAS)
_QUEUE = _after_a_divide(
    [f"vmand.mm v{24 + i % 8}, v16, v16" for i in range(_QUEUES[-1])],
    ["fdiv.s ft0, fa1, ft0"] * _DIVIDES,
)
LOOPS = (_SCALAR_CHAINS, _VECTOR_CHAINS, _WINDOW, _QUEUE)


def find_ordering(timer: Timer, found: Findings) -> None:
    cycles = timer.bodies([_SCALAR_CHAINS, _VECTOR_CHAINS])

    def waits(chains: Loop, latency: float) -> bool:
        """In order, all but the first of each chain wait."""
        return cycles[chains] > (_LINKS + 2 * (_LINKS - 1)) / 2 * latency

    in_order = waits(_VECTOR_CHAINS, found.number("vector_latency.float", 0.5))
    found.note("pipeline.vectors_in_order", in_order, "measured")
    if waits(_SCALAR_CHAINS, found.number("scalar_latency.float")):
        found.note("pipeline.window", 0, "measured")
    else:
        _find_window(timer, found)
    _find_queue(timer, found)


def _rounds(timer: Timer, loop: Loop, knobs: Sequence[int], error: float) -> list[float]:
    """The time of one round with each."""
    count = timer.stopwatch.rounds
    pairs = [[loop.run(SHORT, n, knob) for n in (count, 3 * count)] for knob in knobs]
    times = timer.calls((run for pair in pairs for run in pair), error)
    return [(times[many] - times[few]) / (2 * count) for few, many in pairs]


def _find_window(timer: Timer, found: Findings) -> None:
    latency = found.number("scalar_latency.float")
    [divide] = _rounds(timer, _WINDOW, [0], FINE)

    def is_half_outside(counts: Sequence[int]) -> list[bool]:
        bar = divide + (_FMAS / 2 + 0.5) * latency
        return [x > bar for x in _rounds(timer, _WINDOW, counts, FINE)]

    count = first_where(is_half_outside, _WINDOWS)
    count = _WINDOWS[-1] if count is None else count
    # If the divide ended first, the window may be larger.
    filling = count * found.number("scalar.integer") + _FMAS * latency
    is_seen = count < _WINDOWS[-1] and filling < divide
    # It also holds the divide, the jump and the first three of the chain.
    found.note("pipeline.window", count + 1 + _FMAS // 2, "fitted" if is_seen else "guessed")


def _find_queue(timer: Timer, found: Findings) -> None:
    divide, filler = (found.number(f"vector.{x}", 8) for x in ("float_divide", "mask"))
    chain = _DIVIDES * found.number("scalar.float_divide")

    def is_held_up(counts: Sequence[int]) -> list[bool]:
        times = _rounds(timer, _QUEUE, counts, COARSE)
        bars = ((divide + chain + max(divide + x * filler, chain)) / 2 for x in counts)
        return [time > bar for time, bar in zip(times, bars, strict=True)]

    count = first_where(is_held_up, _QUEUES)
    # The window holds the chain up too.
    window = found.number("pipeline.window")
    if count is None or 0 < window < count + _DIVIDES:
        found.note("pipeline.vector_queue", window or _QUEUES[-1], "guessed")
    else:
        found.note("pipeline.vector_queue", count - 1, "fitted")
