"""Static int8, on the workloads of the peers' figures."""

from collections.abc import Iterator

from rvvtune.bench.figures.ime import with_ime
from rvvtune.bench.figures.meter import Figure, Meter

_DEPTHWISE = "g{0}mb1ic{0}oc{0}_ih{1}oh8kh3sh{2}ph1_iw{3}ow14kw3sw{2}pw1"
_GOALS = (
    ("qs8_gemm", "84x384:384x64", (6.2, 6.2)),
    ("qs8_gemm", "84x32:32x96", (4.8, 5)),
    ("qs8_conv", "mb1ic64oc64_ih4oh2kh3sh1ph0_iw28ow28kw3sw1pw1", (5.5, 5.8)),
    ("qs8_conv", "mb1ic3oc32_ih9oh4kh3sh2ph0_iw112ow56kw3sw2pw1", (2.62, 4.34)),
    *(
        ("qs8_conv_depthwise", _DEPTHWISE.format(g, 8 * stride, stride, 14 * stride), (2.4, 3))
        for stride in (1, 2)
        for g in (32, 96, 512)
    ),
)


def figures(meter: Meter) -> Iterator[Figure]:
    for kernel, workload, goal in _GOALS:
        cost = meter.public(kernel, workload + ",nhwc=1" * (kernel != "qs8_gemm"))
        yield Figure(f"{kernel} {workload}", cost.per_cycle, "MACs/cycle", goal)
        yield Figure("  over XNNPACK", meter.peers(kernel, workload)["xnnpack"] / cost)
    cost = meter.public("qs8_add", "n=15360")
    yield Figure("qs8_add", cost, "cycles/element")
    yield Figure("  over XNNPACK", meter.peers("qs8_add", "n=15360")["xnnpack"] / cost, goal=(1, 1))
    for kernel in ("qs8_from_f32", "qs8_to_f32"):
        yield Figure(kernel, meter.public(kernel, "n=15360"), "cycles/element")
    yield with_ime(meter, "qs8_gemm", "84x384:384x64")
    yield with_ime(meter, "qs8_conv", "mb1ic64ih28oc64oh28kh3ph1,nhwc=1")
