"""Turns a stopwatch's samples into cycles, taking as many as its noise calls for."""

import math
import statistics
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from rvvtune.tuning.budget import Budget
from rvvtune.tuning.timing.calibration.loops import LONG, SHORT, Loop
from rvvtune.tuning.timing.calibration.runs import Run, Stopwatch
from rvvtune.tuning.timing.race import FIRST_SAMPLES, interval

# Standard errors, as shares. A figure that is a small difference of two times needs the second.
COARSE, FINE = 0.005, 0.001
_MOST_SAMPLES = 1000
_SHARES_OF_PATIENCE = 5  # One question may take only one, of what is left.
_LEAST_CYCLES = 0.01

# One cycle for each, on any core that we know of.
ADD_CHAIN = Loop(("add t5, t5, t6",) * 64)


class Timer:
    def __init__(self, stopwatch: Stopwatch, patience: Budget, fewest: int = FIRST_SAMPLES) -> None:
        """When `patience` ends, noise is no longer a reason for more samples."""
        self.stopwatch, self._patience, self._fewest = stopwatch, patience, fewest
        self.is_noisy = False  # whether most times of some question stayed far from sure

    @cached_property
    def cycle(self) -> float:
        """In the stopwatch's unit."""
        short, long = (ADD_CHAIN.run(x, 4 * self.stopwatch.rounds) for x in (SHORT, LONG))
        times = self._settled([short, long], FINE)
        if self.stopwatch.counts_cycles:
            return 1
        adds = (LONG - SHORT) * long.count * len(ADD_CHAIN.body)
        return max(times[long] - times[short], times[long] / LONG) / adds

    def calls(self, runs: Iterable[Run], error: float = COARSE) -> dict[Run, float]:
        cycle = self.cycle
        return {run: x / cycle for run, x in self._settled([*runs], error).items()}

    def bodies(
        self, loops: Iterable[Loop], error: float = COARSE, rounds: int = 0
    ) -> dict[Loop, float]:
        """What one more of its body adds to each loop."""
        rounds = rounds or self.stopwatch.rounds
        pairs = {x: (x.run(SHORT, rounds), x.run(LONG, rounds)) for x in loops}
        times = self.calls((run for pair in pairs.values() for run in pair), error)
        return {
            loop: max((times[long] - times[short]) / (LONG - SHORT) / rounds, _LEAST_CYCLES)
            for loop, (short, long) in pairs.items()
        }

    def instructions(self, loops: Iterable[Loop], error: float = COARSE) -> dict[Loop, float]:
        return {x: cycles / len(x.body) for x, cycles in self.bodies(loops, error).items()}

    def _settled(self, runs: Sequence[Run], error: float) -> dict[Run, float]:
        patience = self._patience.share(_SHARES_OF_PATIENCE)
        samples: dict[Run, Sequence[float]] = dict.fromkeys(runs, ())
        wanted = dict.fromkeys(runs, self._fewest)
        while wanted:
            start, count = time.monotonic(), sum(wanted[x] - len(samples[x]) for x in wanted)
            samples |= self.stopwatch.samples(wanted)
            affordable = patience.left * count / max(time.monotonic() - start, 1e-6)
            lacking = _lacking(samples, error)
            share = min(affordable / max(sum(lacking.values()), 1), 1)
            wanted = {x: len(samples[x]) + int(share * n) for x, n in lacking.items()}
            # A last few are not worth a round trip.
            wanted = {x: n for x, n in wanted.items() if n > 1.2 * len(samples[x])}
        self.is_noisy |= len(_lacking(samples, 4 * COARSE)) > len(samples) / 2
        return {run: math.exp(interval(times).centre) for run, times in samples.items()}


def _lacking(samples: Mapping[Run, Sequence[float]], error: float) -> dict[Run, int]:
    """How many more samples each needs. A few may agree by luck, so the others' spread counts."""
    spreads = {run: _spread(times) for run, times in samples.items() if times[1:]}
    usual = statistics.median(spreads.values()) if spreads else 0
    needs = {run: min((max(x, usual) / error) ** 2, _MOST_SAMPLES) for run, x in spreads.items()}
    return {x: math.ceil(n) - len(samples[x]) for x, n in needs.items() if n > len(samples[x])}


def _spread(times: Sequence[float]) -> float:
    """The standard deviation of their logarithms, from quartiles so that outliers count little."""
    low, _, high = statistics.quantiles(map(math.log, times), method="inclusive")
    return (high - low) / 1.1
