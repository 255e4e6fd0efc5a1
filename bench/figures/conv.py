"""ResNet-50's 3x3 convolutions against our own GEMM, and depthwise convolution."""

from collections.abc import Iterator

from rvvtune.bench.figures.matrix import ATTENTION, band
from rvvtune.bench.figures.meter import Figure, Meter

# The yardstick gets a band of about one block of pixels at the layer's width, with one block of K
# for each tap and one block of output channels. The rest of the layer repeats that.
_LAYERS = ((64, 56), (128, 28), (256, 14), (512, 7))
_BLOCK = 128


def figures(meter: Meter) -> Iterator[Figure]:
    gemm = band(meter, "f32_gemm", ATTENTION["n64 k384"])
    for nhwc, layout in enumerate(("NCHW", "NHWC")):
        for channels, size in _LAYERS:
            kept, height = min(channels, _BLOCK), min(56 // size, size)
            layer = f"mb1ic{kept}oc{kept}ih{size}oh{height}kh3ph1iw{size}ow{size}kw3pw1,nhwc={nhwc}"
            whole = f"mb1ic{channels}oc{channels}ih{size}oh{size}kh3ph1,nhwc={nhwc}"
            cost = meter.public("f32_conv", whole, layer)
            name = f"f32_conv, {channels} channels of {size}x{size}, {layout}"
            yield Figure(name, cost.per_cycle, "MACs/cycle")
            yield Figure("  over f32_gemm", gemm / cost, goal=(0.75, 0.75))
        part = "g128ic128oc128_ih6oh4ph0" if nhwc else "g4ic4oc4_ih56oh56ph1"
        depthwise = meter.public(
            "f32_conv_depthwise",
            f"g128mb1ic128ih56oc128oh56kh3ph1,nhwc={nhwc}",
            f"mb1{part}kh3_iw56ow56kw3pw1,nhwc={nhwc}",
        )
        yield Figure(f"f32_conv_depthwise, 3x3, {layout}", depthwise.per_cycle, "MACs/cycle")
