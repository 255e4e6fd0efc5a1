"""Softmax against SKL, and the norms."""

from collections.abc import Iterator

from rvvtune.bench.figures.meter import Figure, Meter


def figures(meter: Meter) -> Iterator[Figure]:
    softmax = meter.public("f32_softmax", "rows=1,n=3840")
    yield Figure("f32_softmax of 3,840", softmax, "cycles/element")
    yield Figure(
        "  over SKL", meter.peers("f32_softmax", "n=3840")["skl"] / softmax, goal=(1.2, 1.2)
    )
    yield Figure("  in f16", meter.public("f16_softmax", "rows=1,n=3840"), "cycles/element")
    for kernel in ("f32_layernorm", "f16_layernorm", "f32_rmsnorm", "f16_rmsnorm"):
        cost = meter.public(kernel, "rows=8,n=384")
        yield Figure(f"{kernel}, rows of 384", cost, "cycles/element")
