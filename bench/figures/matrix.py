"""Matrix products with their operands packed, and the packing and quantisation before them."""

from rvvtune.bench.figures.meter import Comparison, Meter, clipped, speed_columns
from rvvtune.bench.figures.recorded import XNNPACK
from rvvtune.bench.figures.tables import Table, cycles, per_cycle

# The products of ALBERT's and MobileBERT's attention.
ATTENTION = ("384x384:384x64", "384x64:64x384", "384x384:384x32", "384x32:32x384")
_PREPARATIONS = (
    ("f32_gemm_pack", "64 rows of 384 weights", "n=64,k=384,transposed=1"),
    ("f32_gemm_pack", "384 rows of 64 weights", "n=64,k=384,transposed=0"),
    ("f32_qc8w_gemm_pack", "64 rows of 384 weights", "n=64,k=384,transposed=1"),
    ("f32_qc8w_gemm_pack", "384 rows of 64 weights", "n=64,k=384,transposed=0"),
    ("f32_ppmm_pack", "384x384 activations", "n=384,k=384,transposed=1"),
    ("qd8_f32_quantize", "384x384 activations", "m=384,k=384"),
)


def gemm_against_xnnpack(meter: Meter) -> list[Comparison]:
    return meter.against(XNNPACK, "f32_gemm", with_clip=True)


def gemm(meter: Meter) -> Table:
    comparisons = sorted(gemm_against_xnnpack(meter), key=lambda x: x.gain)
    rows = [[x.workload.name.replace(",post=", " with "), *x.speeds] for x in comparisons]
    return Table(["MxK:KxN", *speed_columns(XNNPACK)], rows)


def other_products(meter: Meter) -> Table:
    rows = [
        [f"`{kernel}`", x.workload.name, *x.speeds]
        for kernel in ("f32_ppmm", "qd8_f32_qc8w_gemm")
        for x in meter.against(XNNPACK, kernel, with_clip=True)
    ]
    for kernel in ("f32_qc8w_gemm", "f16_gemm", "f16_gemm_fast"):
        cost = meter.cost(kernel, clipped(ATTENTION[0]))
        rows.append([f"`{kernel}`", ATTENTION[0], per_cycle(cost), "", ""])
    return Table(["kernel", "MxK:KxN", *speed_columns(XNNPACK)], rows)


def packing(meter: Meter) -> Table:
    rows = [[f"`{x}`", what, cycles(meter.cost(x, text))] for x, what, text in _PREPARATIONS]
    return Table(["kernel", "input", ">cycles an element"], rows)
