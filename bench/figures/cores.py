"""The headline gains over XNNPACK on the other cores, which only our cycle model knows."""

from collections.abc import Iterator

from rvvtune.bench.figures.functions import over_xnnpack
from rvvtune.bench.figures.matrix import gemm_over_xnnpack
from rvvtune.bench.figures.meter import Figure, Meter
from rvvtune.tuning.records.targets import GENERIC, find_target


def figures(meter: Meter) -> Iterator[Figure]:
    for name in (x for x in find_target(GENERIC).serves if x != meter.target.name):
        other = Meter(meter.backends, name)
        for element, tier in (("f32", ""), ("f32", "_fast"), ("f16", "")):
            yield Figure(f"{name}: {element}{tier} functions", over_xnnpack(other, element, tier))
        yield Figure(f"{name}: f32_gemm", gemm_over_xnnpack(other))
