"""Products with GGUF block weights, and attention, on SmolLM2-135M's shapes."""

from collections.abc import Callable
from functools import cache
from itertools import product

from rvvtune.bench.figures.meter import Comparison, Meter, speed_columns
from rvvtune.bench.figures.recorded import GGML, records_of
from rvvtune.bench.figures.tables import Table, per_cycle
from rvvtune.bench.rounding import modestly
from rvvtune.generator.gguf_types import block_types

_WEIGHTS_BEYOND_L2 = 576 * 4096
_PROMPT_ROWS = 32
_GB_PER_S_OF_A_THREAD = 3.85  # measured on a K1
# Llama-3.2-1B's, and each type's share of them as llama-quantize writes a file.
_WEIGHTS = 1.236e9
_FILES = {
    "Q4_0": {"q4_0": 0.79, "q6_k": 0.21},
    "Q4_K_M": {"q4_k": 0.67, "q6_k": 0.33},
    "Q5_K_M": {"q5_k": 0.67, "q6_k": 0.33},
    "Q8_0": {"q8_0": 1.0},
}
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


def _shape(name: str, m: int) -> str:
    k = 576 if block_types()[name].code.count == 32 else 1536
    return f"{m}x{k}:{k}x576"


def every_type(meter: Meter) -> Table:
    rows = []
    for name in block_types():
        kernel, prompt = f"f32_{name}_gemm", _shape(name, _PROMPT_ROWS)
        costs = [meter.cost(kernel, _shape(name, 1)), meter.cost(kernel, prompt)]
        has_ime = "ime" in meter.checker(kernel).spec.axes["via"]
        with_ime = per_cycle(meter.cost_with_ime(kernel, prompt)) if has_ime else ""
        rows.append([name.upper(), *map(per_cycle, costs), with_ime])
    return Table(["weights", ">1 row", ">32 rows", ">32 rows with IME"], rows)


def token_times(meter: Meter) -> Table:
    """Each type's products take the longer of their arithmetic and their streaming."""
    target = meter.target

    def theirs(kernel: str, shape: str) -> float:
        return next(x.cost for x in records_of(GGML, kernel, target.name) if x.workload == shape)

    def milliseconds(file: str, threads: int, m: int, cost: Callable[[str, str], float]) -> float:
        bandwidth, total = min(threads * _GB_PER_S_OF_A_THREAD, target.dram_gb_per_s), 0.0
        for name, share in _FILES[file].items():
            block = block_types()[name]
            arithmetic = cost(f"f32_{name}_gemm", _shape(name, m)) / target.ghz / threads
            total += share * max(arithmetic, block.bytes / block.code.count / m / bandwidth)
        return total * _WEIGHTS / 1e6

    rows, ours, with_ime = [], cache(meter.cost), cache(meter.cost_with_ime)
    for file, threads in product(_FILES, (1, 4, 8)):
        cells: list[tuple[int, Callable[[str, str], float]]]
        cells = [(1, theirs), (1, ours), (1, lambda *_: 0.0)]
        cells += [(_PROMPT_ROWS, theirs), (_PROMPT_ROWS, ours), (_PROMPT_ROWS, with_ime)]
        times = [modestly(milliseconds(file, threads, *x), 0, x[1] != theirs) for x in cells]
        rows.append([file, str(threads), *times[:5], times[5] * (threads <= target.ime_cores)])
    generating = (f">generating: {x}, ms" for x in ("ggml", "ours", "memory"))
    prompt = (f">prompt: {x}, ms" for x in ("ggml", "ours", "ours with IME"))
    return Table(["file", ">threads", *generating, *prompt], rows)
