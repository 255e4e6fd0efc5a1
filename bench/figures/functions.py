"""The nine functions in each precision and tier."""

from rvvtune.bench.figures.meter import Comparison, Meter
from rvvtune.bench.figures.recorded import XNNPACK, records_of
from rvvtune.bench.figures.tables import Table, cycles

NINE = ("exp", "log", "sin", "cos", "tanh", "sigmoid", "elu", "gelu", "approxgelu")


def against_xnnpack(meter: Meter, element: str, tier: str = "") -> list[Comparison]:
    """XNNPACK has one tier, so each of ours meets the same figure."""
    return [
        meter.compare(record, record.kernel + tier)
        for name in NINE
        for record in records_of(XNNPACK, f"{element}_{name}", meter.target.name)
    ]


def costs(meter: Meter) -> Table:
    sets = (("f32", ""), ("f32", "_fast"), ("f32", "_precise"), ("f16", ""))
    by_function = zip(NINE, *(against_xnnpack(meter, *x) for x in sets), strict=True)
    return Table(
        [
            "function",
            *(">f32 cycles", ">XNNPACK's", ">speed-up"),
            *(">`_fast` cycles", ">`_precise` cycles"),
            *(">f16 cycles", ">XNNPACK's", ">speed-up"),
        ],
        [
            [name, *f32.costs, cycles(fast.ours), cycles(precise.ours), *f16.costs]
            for name, f32, fast, precise, f16 in by_function
        ],
    )
