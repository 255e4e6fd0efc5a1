"""A fused chain against its separate passes."""

from collections.abc import Iterator

from rvvtune.bench.figures.meter import Figure, Meter
from rvvtune.generator.catalog import Fusion

_CHAIN = "mul:f32:{0}+add:f32:{0}+hardswish:0.1667:0.5"
_POLICIES = {"common": "_scalar", "per_oc": "", "per_tensor": ""}
FUSED = {f"fused_{policy}": Fusion("f32_chain", _CHAIN.format(policy)) for policy in _POLICIES}


def figures(meter: Meter) -> Iterator[Figure]:
    hardswish = meter.public("f32_hardswish", "n=3840")
    for policy, suffix in _POLICIES.items():
        multiply, add = (meter.public(f"f32_{op}{suffix}", "n=3840") for op in ("mul", "add"))
        fused = meter.public(f"fused_{policy}", "rows=15,channels=256")
        yield Figure(f"multiply, add and hardswish fused, {policy}", fused, "cycles/element")
        yield Figure("  over three passes", (multiply + add + hardswish) / fused, goal=(1.5, 1.5))
    run_time = meter.public("f32_chain", f"rows=15,channels=256,post={_CHAIN.format('per_oc')}")
    yield Figure("the same as a run-time chain, per_oc", run_time, "cycles/element")
