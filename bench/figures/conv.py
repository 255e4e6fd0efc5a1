"""Convolution with a clip: against XNNPACK, and by Winograd's method."""

from rvvtune.bench.figures.meter import Meter, clipped, speed_columns
from rvvtune.bench.figures.recorded import XNNPACK
from rvvtune.bench.figures.tables import Table, per_cycle, times
from rvvtune.generator.variants import Variant
from rvvtune.tuning.problems.workloads import Workload, expand_names

_WITHOUT_PEER = (
    ("f32_conv_depthwise", "g1mb1ic1oc1_ih56oh56kh5ph2,nhwc=0"),
    ("f16_conv_depthwise", "g96mb1ic96oc96_ih8oh8kh3ph1_iw14ow14kw3pw1,nhwc=1"),
    ("f16_conv_depthwise", "g1mb1ic1oc1_ih56oh56kh3ph1,nhwc=0"),
)


def layer(kernel: str, workload: Workload) -> str:
    """In words, such as "3x3 on 28x28x64 to 128 channels, stride 2"."""
    x = workload.values
    words = [f"{x['kh']}x{x['kw']} on {x['ih']}x{x['iw']}x{x['ic']}"]
    if x["oc"] != x["ic"]:
        words[0] += f" to {x['oc']} channels"
    if x["sh"] > 1:
        words.append(f"stride {x['sh']}")
    if x["g"] > 1 and not kernel.endswith("depthwise"):
        words.append(f"{x['g']} groups")
    if not x["nhwc"]:
        words.append("NCHW")
    words += [f"with {step.op.name}" for step in workload.chain]
    return ", ".join(words)


def general(meter: Meter) -> Table:
    comparisons = meter.against(XNNPACK, "f32_conv", with_clip=True)
    rows = [[layer(x.kernel, x.workload), *x.speeds] for x in comparisons]
    return Table(["layer", *speed_columns(XNNPACK)], rows)


def depthwise(meter: Meter) -> Table:
    comparisons = meter.against(XNNPACK, "f32_conv_depthwise", with_clip=True)
    comparisons.sort(key=lambda x: not x.workload.values["nhwc"])
    rows = [["f32", layer(x.kernel, x.workload), *x.speeds] for x in comparisons]
    for kernel, text in _WITHOUT_PEER:
        speed = per_cycle(meter.cost(kernel, clipped(text)))
        rows.append([kernel[:3], layer(kernel, meter.workload(kernel, text)), speed, "", ""])
    return Table(["type", "layer", *speed_columns(XNNPACK)], rows)


def winograd(meter: Meter) -> Table:
    """With the tile that has won each layer, counted as a direct convolution's MACs."""
    tiles, rows = meter.tuned("f32_conv_winograd_tile"), []
    for name in expand_names(["resnet50-3x3"]):
        text, tile = f"{name},nhwc=1", Variant.parse(tiles[name].winner).params["tile"]
        direct = meter.cost("f32_conv", clipped(text))
        fast = meter.cost("f32_conv_winograd", clipped(f"{text},tile={tile}"))
        words = layer("f32_conv", meter.workload("f32_conv", text))
        speeds = per_cycle(direct), per_cycle(fast), times(direct / fast)
        rows.append([words, f"{tile}x{tile}", *speeds])
    columns = ["layer", "tile", ">direct MACs a cycle", ">Winograd's MACs a cycle", ">speed-up"]
    return Table(columns, rows)
