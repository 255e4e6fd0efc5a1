"""Matrix products with their operands packed, and the packing and quantisation beside them."""

from collections.abc import Iterator
from functools import cache

from rvvtune.bench.figures.meter import Cost, Figure, Meter, combined, geometric_mean
from rvvtune.generator.variants import Variant

_ATTENTION = ("384x384:384x64", "384x64:64x384", "384x384:384x32", "384x32:32x384")
CLIP = "post=clip:0:6"  # XNNPACK's kernels always clamp.
TALL, _ONE_ROW = _ATTENTION[0], "1x384:384x64"
_LARGE = ("12544x32:32x64", "196x512:512x512", "49x1024:1024x1024", "1x2048:2048x2048")
_PREPARATIONS = (
    ("f32_gemm_pack", "n=64,k=384,transposed=1"),
    ("f32_gemm_pack", "n=64,k=384,transposed=0"),
    ("f32_qc8w_gemm_pack", "n=64,k=384,transposed=1"),
    ("f32_qc8w_gemm_pack", "n=64,k=384,transposed=0"),
    ("f32_ppmm_pack", "n=384,k=384,transposed=1"),
    ("qd8_f32_quantize", "m=384,k=384"),
)


def figures(meter: Meter) -> Iterator[Figure]:
    gemm = {}
    for shape in _ATTENTION:
        gemm[shape] = cost = band(meter, "f32_gemm", shape)
        yield _speed(f"f32_gemm {shape}", cost)
        best = combined(min, meter.peers("f32_gemm", shape).values())
        yield Figure("  over its best peer", best / cost, goal=(1, 0))
    gain = gemm_over_xnnpack(meter)
    yield Figure("f32_gemm over XNNPACK, geometric mean", gain, goal=(1.1, 0.98))
    for shape in _LARGE:
        cost = meter.public("f32_gemm", f"{shape},{CLIP}", band="")
        yield _speed(f"f32_gemm {shape}", cost)
        yield Figure("  over XNNPACK", meter.peers("f32_gemm", shape)["xnnpack"] / cost)
    yield from _against_xnnpack(meter)
    for kernel, goal in (("f32_qc8w_gemm", 0.75), ("f16_gemm", 0), ("f16_gemm_fast", 1.8)):
        cost = band(meter, kernel, TALL)
        yield _speed(f"{kernel} {TALL}", cost)
        yield Figure("  over f32_gemm", gemm[TALL] / cost, goal=(goal, goal))
    for kernel, workload in _PREPARATIONS:
        yield Figure(f"{kernel} {workload}", meter.public(kernel, workload), "cycles/element")


def gemm_over_xnnpack(meter: Meter) -> Cost:
    return geometric_mean(
        meter.peers("f32_gemm", shape)["xnnpack"] / band(meter, "f32_gemm", shape)
        for shape in _ATTENTION
    )


@cache
def band(meter: Meter, kernel: str, shape: str) -> Cost:
    """The yardstick gets 84 rows, which are whole tiles, as they were for the peers."""
    rows, rest = shape.split("x", 1)
    if rows == "1":
        return meter.public(kernel, f"{shape},{CLIP}")
    # The public function might choose another winner for so few.
    name = next(x for x in meter.outcome(kernel, shape).winners if "via=ime" not in x)
    checker = meter.checker(kernel)
    subject = checker.sources.variant(Variant.parse(name))
    return meter.cost(checker, subject, f"{shape},{CLIP}", f"84x{rest},{CLIP}")


def _speed(name: str, cost: Cost) -> Figure:
    return Figure(name, cost.per_cycle, "MACs/cycle")


def _against_xnnpack(meter: Meter) -> Iterator[Figure]:
    for kernel, shape, goal in (
        ("f32_gemm", _ONE_ROW, 1),
        ("f32_ppmm", TALL, 1.2),
        ("qd8_f32_qc8w_gemm", TALL, 1.15),
        ("qd8_f32_qc8w_gemm", _ONE_ROW, 1.15),
    ):
        cost = band(meter, kernel, shape)
        peer = meter.peers(kernel, shape)["xnnpack"]
        yield _speed(f"{kernel} {shape}", cost)
        yield Figure("  over XNNPACK", peer / cost, goal=(goal, goal))
