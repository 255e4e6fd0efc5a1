"""Kernels that pass once over their input, and a fused chain against its separate passes."""

from rvvtune.bench.figures.meter import Meter
from rvvtune.bench.figures.tables import Table, cycles
from rvvtune.generator.catalog import Fusion
from rvvtune.generator.errors import UserError
from rvvtune.tuning.search.tuner import tune

_CHAIN = "mul:f32:per_oc+add:f32:per_oc+hardswish:0.1667:0.5"
FUSED = {"fused_chain": Fusion("f32_chain", _CHAIN)}
_CALLS = (
    *((f"f32_{x}", "3,840 elements", "n=3840") for x in ("add", "clip", "hardswish", "silu")),
    ("f32_softmax", "one row of 3,840", "rows=1,n=3840"),
    ("f32_softmax", "256 rows of 16", "rows=256,n=16"),
    ("f32_softmax", "1,024 rows of 4", "rows=1024,n=4"),
    ("f16_softmax", "one row of 3,840", "rows=1,n=3840"),
    ("f32_layernorm", "128 rows of 384", "rows=128,n=384"),
    ("f32_rmsnorm", "128 rows of 384", "rows=128,n=384"),
    ("f32_rope", "9 heads of 64, in halves", "tokens=1,heads=9,head_size=64,halves=1"),
    ("f32_rope", "9 heads of 64, in pairs", "tokens=1,heads=9,head_size=64,halves=0"),
    ("f32_argmax", "49,152 logits", "n=49152"),
    ("qs8_add", "15,360 elements", "n=15360"),
    ("f32_pool", "global average of 7x7x2048, NCHW", "mb1ic2048_ih7oh1kh7,layout=0,mode=1"),
    ("f32_pool", "global average of 14x14x512, NCHW", "mb1ic512_ih14oh1kh14,layout=0,mode=1"),
)


def by_element(meter: Meter) -> Table:
    rows = [
        [f"`{kernel}`", what, cycles(meter.cost(kernel, text))] for kernel, what, text in _CALLS
    ]
    return Table(["kernel", "call", ">cycles an element"], rows)


def chains(meter: Meter) -> Table:
    """A fused kernel has no built-in winner, so it is tuned first."""
    if failures := tune(meter.backends).failures:
        raise UserError(failures[0])
    shape = "rows=15,channels=256"
    costs = {
        "fused into one kernel": meter.cost("fused_chain", shape),
        "three calls": sum(meter.cost(f"f32_{x}", "n=3840") for x in ("mul", "add", "hardswish")),
        "a run-time chain": meter.cost("f32_chain", f"{shape},post={_CHAIN}"),
    }
    return Table(["way", ">cycles an element"], [[way, cycles(x)] for way, x in costs.items()])
