"""Products with GGUF block weights, as whole calls on SmolLM2-135M's shapes; and IME."""

from collections.abc import Iterator

from rvvtune.bench.figures.meter import Figure, Meter
from rvvtune.generator.variants import Variant

# By type: k, and the goals for one row and for 32.
_TYPES = {
    "q4_0": (576, (4.5, 5.5), (8, 9)),
    "q5_0": (576, (3, 3), (7.5, 8)),
    "q8_0": (576, (4.5, 4.2), (8, 8)),
    "q4_k": (1536, (4, 5), (7.5, 8)),
    "q6_k": (1536, (3, 3), (7.5, 8)),
}
_WEIGHTS_BEYOND_L2 = 576 * 4096
_WITH_IME = (
    ("f32_q4_0_gemm", "32x576:576x576"),
    ("f32_q8_0_gemm", "32x576:576x576"),
    ("qd8_f32_qc8w_gemm", "384x384:384x64"),
)


def figures(meter: Meter) -> Iterator[Figure]:
    for name, (k, *goals) in _TYPES.items():
        kernel = f"f32_{name}_gemm"
        for m, peer, goal in zip((1, 32), ("one row", "many rows"), goals, strict=True):
            cost = meter.public(kernel, f"{m}x{k}:{k}x576")
            yield Figure(f"{kernel} {m}x{k}:{k}x576", cost.per_cycle, "MACs/cycle", goal)
            yield Figure("  over ggml", meter.peers(kernel, peer)["ggml"] / cost)
            cost = meter.public(kernel, f"{m}x{k}:{k}x{_WEIGHTS_BEYOND_L2 // k}", band="")
            yield Figure("  with weights in DRAM", cost.per_cycle, "MACs/cycle")
    for kernel, shape in _WITH_IME:
        yield from _with_ime(meter, kernel, shape)


def _with_ime(meter: Meter, kernel: str, shape: str) -> Iterator[Figure]:
    """The harness does not opt in, so it is given the winner itself."""
    result = meter.backends.project.results[meter.target.name].kernels[kernel]
    winner = Variant.parse(next(x.winner for x in result.workloads if x.name == shape))
    assert winner.params["via"] == "ime"
    checker = meter.checker(kernel)
    subject = checker.sources.variant(winner)
    cost = meter.cost(checker, subject, shape, band="")
    yield Figure(f"{kernel} {shape} with IME", cost.per_cycle, "MACs/cycle")
    if kernel.startswith("f32"):
        cost = meter.cost(checker, subject, f"32x576:576x{_WEIGHTS_BEYOND_L2 // 576}", band="")
        yield Figure("  with weights in DRAM", cost.per_cycle, "MACs/cycle")
