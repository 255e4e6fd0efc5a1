"""The nine functions in each precision and tier, and silu, through the public functions."""

from collections.abc import Iterator
from functools import cache

from rvvtune.bench.figures.meter import Cost, Figure, Meter, combined, geometric_mean

NINE = ("exp", "log", "sin", "cos", "tanh", "sigmoid", "elu", "gelu", "approxgelu")
_SETS = (("f32", "", (2.7, 2.7)), ("f32", "_fast", (2.9, 2.9)), ("f16", "", (1.7, 1.9)))
_LENGTHS = {"f32": "n=3840", "f16": "n=7680"}


def figures(meter: Meter) -> Iterator[Figure]:
    for element, tier, goal in (*_SETS, ("f32", "_precise", (0, 0))):
        for name in (f"{element}_{function}" for function in NINE):
            cost, peers = _cost(meter, name + tier), meter.peers(name, _LENGTHS[element])
            yield Figure(name + tier, cost, "cycles/element")
            if (element, tier) == ("f32", ""):
                best = combined(min, peers.values())
                yield Figure("  over its best peer", best / cost, goal=(1, 1))
            elif name + tier == "f32_exp_precise":
                yield Figure("  over SKL", peers["skl"] / cost, goal=(1, 1))
        gain = over_xnnpack(meter, element, tier)
        yield Figure(f"{element}{tier} over XNNPACK, geometric mean", gain, goal=goal)
    silu = _cost(meter, "f32_silu")
    yield Figure("f32_silu", silu, "cycles/element")
    yield Figure("  over SKL", meter.peers("f32_silu", "n=3840")["skl"] / silu, goal=(1.2, 1.2))


def over_xnnpack(meter: Meter, element: str, tier: str) -> Cost:
    return geometric_mean(
        meter.peers(name, _LENGTHS[element])["xnnpack"] / _cost(meter, name + tier)
        for name in (f"{element}_{function}" for function in NINE)
    )


@cache
def _cost(meter: Meter, kernel: str) -> Cost:
    return meter.public(kernel, _LENGTHS[kernel[:3]])
