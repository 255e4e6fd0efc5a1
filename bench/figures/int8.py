"""Static int8, and the winners that use SpacemiT's matrix instructions."""

from rvvtune.bench.figures.conv import layer
from rvvtune.bench.figures.meter import Meter, speed_columns
from rvvtune.bench.figures.recorded import XNNPACK
from rvvtune.bench.figures.tables import Table, per_cycle, times

_LAYERS = (
    ("qs8_conv", "mb1ic64ih28oc64oh28kh3ph1,nhwc=1"),
    ("qs8_conv", "mb1ic3ih112oc32oh56kh3sh2ph1,nhwc=1"),
    ("qs8_conv_depthwise", "g32mb1ic32ih56oc32oh28kh3sh2ph1,nhwc=1"),
    ("qs8_conv_depthwise", "g96mb1ic96ih14oc96oh14kh3ph1,nhwc=1"),
    ("qs8_conv_depthwise", "g512mb1ic512ih14oc512oh14kh3ph1,nhwc=1"),
)
_WITH_IME = (
    ("qs8_gemm", "84x384:384x64"),
    ("qs8_gemm", "196x512:512x512"),
    _LAYERS[0],
    ("qd8_f32_qc8w_gemm", "384x384:384x64"),
    ("f32_q4_0_gemm", "32x576:576x576"),
    ("f32_q8_0_gemm", "32x576:576x576"),
    ("f32_q4_0_gemm", "128x576:576x576"),
    ("f32_q4_k_gemm", "128x1536:1536x576"),
    ("f32_q6_k_gemm", "128x1536:1536x576"),
)


def _shape(meter: Meter, kernel: str, text: str) -> str:
    return layer(kernel, meter.workload(kernel, text)) if "_conv" in kernel else text


def products(meter: Meter) -> Table:
    rows = [["`qs8_gemm`", x.workload.name, *x.speeds] for x in meter.against(XNNPACK, "qs8_gemm")]
    for kernel, text in _LAYERS:
        speed = per_cycle(meter.cost(kernel, text))
        rows.append([f"`{kernel}`", _shape(meter, kernel, text), speed, "", ""])
    return Table(["kernel", "shape", *speed_columns(XNNPACK)], rows)


def ime(meter: Meter) -> Table:
    cores = {"K1": meter, "A100": Meter(meter.backends, "spacemit-k3-a100")}
    rows = []
    for kernel, text in _WITH_IME:
        rows.append([f"`{kernel}`", _shape(meter, kernel, text)])
        for core in cores.values():
            cost = core.cost_with_ime(kernel, text)
            rows[-1] += [per_cycle(cost), times(core.cost(kernel, text) / cost)]
    columns = (f">{x}: {y}" for x in cores for y in ("MACs a cycle", "speed-up over our RVV"))
    return Table(["kernel", "shape", *columns], rows)
