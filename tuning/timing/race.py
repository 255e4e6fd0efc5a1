"""Finds the fastest of several variants from noisy times, with few samples of the slow ones."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

FIRST_SAMPLES = 3
MAX_SAMPLES = 400
CLEAR_LOSS = 1.3
# Nearer than this counts as equal, however small the noise: a relink moves times as much.
INDIFFERENCE = 0.005
_CONFIDENCE = 2.5  # standard errors; wide, because we look after every round
_TRIM = 0.2

# Takes the first `count` samples of each name, interleaved. A name that has failed is left out.
Sampler = Callable[[Sequence[str], int], Mapping[str, Sequence[float]]]


@dataclass(frozen=True)
class Interval:
    """Of the logarithm of a time."""

    centre: float
    radius: float


def interval(samples: Sequence[float]) -> Interval:
    """A trimmed mean and Yuen's standard error, which outliers do not move."""
    logs = sorted(map(math.log, samples))
    cut = int(_TRIM * len(logs) + 0.5)
    kept = logs[cut : len(logs) - cut]
    if len(kept) < 4:
        return Interval(statistics.median(logs), math.inf)
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    error = statistics.stdev(winsorised) * math.sqrt(len(logs)) / len(kept)
    # Student's t, roughly: a spread from few samples is itself uncertain.
    return Interval(statistics.fmean(kept), error * _CONFIDENCE * (1 + 4 / len(kept)))


def race(
    names: Sequence[str], sample: Sampler, has_time: Callable[[], bool]
) -> tuple[dict[str, float], list[str]]:
    """Each name's time, and those still level with the fastest, from the fastest up."""
    samples = sample(names, FIRST_SAMPLES)
    found = {name: interval(times) for name, times in samples.items()}
    best = min((statistics.median(times) for times in samples.values()), default=0)
    # Noise only adds time, so one good sample keeps a variant in.
    leaders = [name for name, times in samples.items() if min(times) <= CLEAR_LOSS * best]
    count = FIRST_SAMPLES
    while len(leaders) > 1 and count < MAX_SAMPLES and has_time():
        count = min(max(10, count * 3 // 2), MAX_SAMPLES)
        samples = sample(leaders, count)
        found = {name: x for name, x in found.items() if name not in leaders}
        found |= {name: interval(times) for name, times in samples.items()}
        bar = min((found[name].centre + found[name].radius for name in samples), default=0)
        leaders = [x for x in samples if found[x].centre - found[x].radius <= bar + INDIFFERENCE]
        if all(found[name].radius < INDIFFERENCE / 2 for name in leaders):
            break
    times = {name: math.exp(x.centre) for name, x in found.items()}
    return times, sorted(leaders, key=lambda name: times[name])
