"""Products with GGUF block weights, and attention, on SmolLM2-135M's shapes."""

from rvvtune.bench.figures.meter import Comparison, Meter, speed_columns
from rvvtune.bench.figures.recorded import GGML
from rvvtune.bench.figures.tables import Table, per_cycle

_WEIGHTS_BEYOND_L2 = 576 * 4096
_ATTENTION = {
    "one query": "queries=1,tokens=512,heads=9,kv_heads=3",
    "one query, with 3 query heads": "queries=1,tokens=512,heads=3,kv_heads=3",
    "a causal prompt": "queries=512,tokens=512,heads=9,kv_heads=3",
}


def against_ggml(meter: Meter) -> list[Comparison]:
    kernels = sorted(meter.backends.project.catalog.specs)
    return [x for kernel in kernels for x in meter.against(GGML, kernel)]


def _weights(kernel: str) -> str:
    return kernel.removeprefix("f32_").removesuffix("_gemm").upper()


def block_products(meter: Meter) -> Table:
    rows = [[_weights(x.kernel), x.workload.name, *x.speeds] for x in against_ggml(meter)]
    return Table(["weights", "MxK:KxN", *speed_columns(GGML)], rows)


def from_dram(meter: Meter) -> Table:
    one_row = (x for x in against_ggml(meter) if x.workload.values["m"] == 1)
    depths = {x.kernel: x.workload.values["k"] for x in one_row}
    rows = []
    for kernel, k in depths.items():
        shape = f"1x{k}:{k}x{_WEIGHTS_BEYOND_L2 // k}"
        rows.append([_weights(kernel), shape, per_cycle(meter.cost(kernel, shape))])
    return Table(["weights", "MxK:KxN", ">MACs a cycle"], rows)


def attention(meter: Meter) -> Table:
    def speed(kernel: str, sizes: str) -> str:
        return per_cycle(meter.cost(kernel, f"{sizes},head_size=64,causal=1"))

    return Table(
        ["call", ">MACs a cycle, f16 cache", ">MACs a cycle, f32 cache"],
        [
            [name, speed("f32_f16_attention", sizes), speed("f32_attention", sizes)]
            for name, sizes in _ATTENTION.items()
        ],
    )
