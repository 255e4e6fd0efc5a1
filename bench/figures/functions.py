"""The nine functions in each precision and tier, and silu, through the public functions."""

from collections.abc import Iterator

from rvvtune.bench.figures.meter import Cost, Figure, Meter, geometric_mean

NINE = ("exp", "log", "sin", "cos", "tanh", "sigmoid", "elu", "gelu", "approxgelu")
_SETS = (("f32", "", (2.3, 2.3)), ("f32", "_fast", (2.9, 2.9)), ("f16", "", (1.5, 1.7)))


def figures(meter: Meter) -> Iterator[Figure]:
    for element, tier, goal in (*_SETS, ("f32", "_precise", (0, 0))):
        n = "3840" if element == "f32" else "7680"
        gains = []
        for name in (f"{element}_{function}" for function in NINE):
            cost, peers = meter.whole(name + tier, f"n={n}"), meter.peers(name, n)
            yield Figure(name + tier, cost, "cycles/element")
            gains.append(peers["xnnpack"] / cost)
            if (element, tier) == ("f32", ""):
                best = Cost(
                    min(x.mca for x in peers.values()), min(x.table for x in peers.values())
                )
                yield Figure("  over its best peer", best / cost, goal=(1, 1))
            elif name + tier == "f32_exp_precise":
                yield Figure("  over SKL", peers["skl"] / cost, goal=(1, 1))
        yield Figure(
            f"{element}{tier} over XNNPACK, geometric mean", geometric_mean(gains), goal=goal
        )
    silu = meter.whole("f32_silu", "n=3840")
    yield Figure("f32_silu", silu, "cycles/element")
    yield Figure("  over SKL", meter.peers("f32_silu", "3840")["skl"] / silu, goal=(1.2, 1.2))
