"""Elementwise kernels and rows against every other peer."""

from rvvtune.bench.figures.meter import Meter
from rvvtune.bench.figures.recorded import GGML, XNNPACK, records
from rvvtune.bench.figures.tables import Table


def libraries(meter: Meter) -> Table:
    chosen = (x for x in records(meter.target.name) if x.peer not in (XNNPACK, GGML))
    rows = [[x.peer, f"`{x.kernel}`", *meter.compare(x).costs[1:]] for x in chosen]
    return Table(["peer", "kernel", ">peer's cycles an element", ">speed-up"], rows)
