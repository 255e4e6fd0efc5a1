"""Products with GGUF block weights, as whole calls on SmolLM2-135M's shapes; and IME."""

from collections.abc import Iterator

from rvvtune.bench.figures.ime import with_ime
from rvvtune.bench.figures.meter import Figure, Meter

# By type: k, and the goals for one row and for 32.
_TYPES = {
    "q4_0": (576, (4.5, 5.5), (8, 9)),
    "q5_0": (576, (3, 3), (7.5, 8)),
    "q8_0": (576, (4.5, 4.2), (8, 8)),
    "q4_k": (1536, (4, 5), (7.5, 8)),
    "q6_k": (1536, (3, 3), (7.5, 8)),
}
_WEIGHTS_BEYOND_L2 = 576 * 4096


def figures(meter: Meter) -> Iterator[Figure]:
    for name, (k, *goals) in _TYPES.items():
        kernel = f"f32_{name}_gemm"
        for m, peer, goal in zip((1, 32), ("one row", "many rows"), goals, strict=True):
            cost = meter.public(kernel, f"{m}x{k}:{k}x576")
            yield Figure(f"{kernel} {m}x{k}:{k}x576", cost.per_cycle, "MACs/cycle", goal)
            yield Figure("  over ggml", meter.peers(kernel, peer)["ggml"] / cost)
            cost = meter.public(kernel, f"{m}x{k}:{k}x{_WEIGHTS_BEYOND_L2 // k}", band="")
            yield Figure("  with weights in DRAM", cost.per_cycle, "MACs/cycle")
    for kernel in ("f32_q4_0_gemm", "f32_q8_0_gemm"):
        for n in (576, _WEIGHTS_BEYOND_L2 // 576):
            yield with_ime(meter, kernel, "32x576:576x576", f"32x576:576x{n}")
    yield with_ime(meter, "qd8_f32_qc8w_gemm", "384x384:384x64")
