"""Convolution with a clip: against XNNPACK, against our own GEMM, and by Winograd's method."""

from collections.abc import Iterator

from rvvtune.bench.figures.matrix import CLIP, TALL, band
from rvvtune.bench.figures.meter import Figure, Meter
from rvvtune.generator.variants import Variant

_LAYERS = ((64, 56), (128, 28), (256, 14), (512, 7))
_BLOCK = 128
_GENERAL = (
    ("a stem of 3 channels", "mb1ic3oc32_ih9oh4kh3sh2ph0_iw112ow56kw3sw2pw1", (4.0, 4.7)),
    ("3x3, 64 channels", "mb1ic64oc64_ih4oh2kh3sh1ph0_iw28ow28kw3sw1pw1", (5.3, 5.6)),
)
_DEPTHWISE = "g{0}mb1ic{0}oc{0}_ih{1}oh8kh3sh{2}ph1_iw{3}ow14kw3sw{2}pw1"
_PLANE = "g1mb1ic1oc1_ih56oh56kh3sh1ph1_iw56ow56kw3sw1pw1"


def figures(meter: Meter) -> Iterator[Figure]:
    yield from _depthwise(meter)
    for name, layer, goal in _GENERAL:
        yield from _against_xnnpack(meter, "f32_conv", name, layer, goal)
    yield from _resnet(meter)
    yield from _winograd(meter)


def _against_xnnpack(
    meter: Meter, kernel: str, name: str, layer: str, goal: tuple[float, float]
) -> Iterator[Figure]:
    """`layer` is as peers.csv names it."""
    cost = meter.public(kernel, f"{layer.replace(' ', ',')},{CLIP}")
    yield Figure(f"{kernel}, {name}", cost.per_cycle, "MACs/cycle", goal)
    yield Figure("  over XNNPACK", meter.peers(kernel, layer)["xnnpack"] / cost)


def _depthwise(meter: Meter) -> Iterator[Figure]:
    kernel = "f32_conv_depthwise"
    for stride, goal in ((1, (2.8, 3.2)), (2, (2.0, 2.5))):
        for channels in (32, 96, 512):
            layer = _DEPTHWISE.format(channels, 8 * stride, stride, 14 * stride)
            name = f"3x3, stride {stride}, {channels} channels"
            yield from _against_xnnpack(
                meter, kernel, name, layer, goal if channels > 32 else (0, 0)
            )
    yield from _against_xnnpack(meter, kernel, "3x3, NCHW", f"{_PLANE} nhwc=0", (2.23, 2.88))
    for element, name, layer in (
        ("f16", "3x3, 96 channels", _DEPTHWISE.format(96, 8, 1, 14)),
        ("f16", "3x3, NCHW", f"{_PLANE},nhwc=0"),
        ("f32", "5x5, 96 channels", "g96mb1ic96oc96_ih8oh8kh5ph2_iw14ow14kw5pw2"),
        ("f32", "5x5, NCHW", "g1mb1ic1oc1_ih56oh56kh5ph2,nhwc=0"),
    ):
        cost = meter.public(f"{element}_conv_depthwise", f"{layer},{CLIP}")
        yield Figure(f"{element}_conv_depthwise, {name}", cost.per_cycle, "MACs/cycle")
    for nhwc, layout in enumerate(("NCHW", "NHWC")):
        cost = meter.public(kernel, f"g128mb1ic128ih56oc128oh56kh3ph1,nhwc={nhwc},{CLIP}", band="")
        yield Figure(f"{kernel}, 3x3 of 128x56x56, {layout}", cost.per_cycle, "MACs/cycle")


def _resnet(meter: Meter) -> Iterator[Figure]:
    """The yardstick gets a band of about one block of pixels at the layer's width, with one block
    of K for each tap and one block of output channels. The rest of the layer repeats that."""
    gemm = band(meter, "f32_gemm", TALL)
    for nhwc, layout in enumerate(("NCHW", "NHWC")):
        for channels, size in _LAYERS:
            kept, height = min(channels, _BLOCK), min(56 // size, size)
            layer = f"mb1ic{kept}oc{kept}ih{size}oh{height}kh3ph1iw{size}ow{size}kw3pw1,nhwc={nhwc}"
            whole = f"mb1ic{channels}oc{channels}ih{size}oh{size}kh3ph1,nhwc={nhwc}"
            cost = meter.public("f32_conv", f"{whole},{CLIP}", f"{layer},{CLIP}")
            name = f"f32_conv, {channels} channels of {size}x{size}, {layout}"
            yield Figure(name, cost.per_cycle, "MACs/cycle")
            yield Figure("  over f32_gemm", gemm / cost, goal=(0.75, 0.75))


def _winograd(meter: Meter) -> Iterator[Figure]:
    """With the tile that has won each layer, counted as a direct convolution's MACs. The yardstick
    gets at most 16 rows of 56, which are one block of tiles."""
    tiles = meter.backends.project.results[meter.target.name].kernels["f32_conv_winograd_tile"]
    for (channels, size), outcome in zip(_LAYERS, tiles.workloads, strict=False):
        tile = Variant.parse(outcome.winner).params["tile"]
        height, rest = min(16 * 56 // size, size), f"nhwc=1,tile={tile},{CLIP}"
        part = f"mb1ic{channels}oc{channels}ih{height}oh{height}kh3ph1iw{size}ow{size}kw3pw1,{rest}"
        cost = meter.public("f32_conv_winograd", f"{outcome.name},{rest}", part if size > 7 else "")
        name = f"f32_conv_winograd, {channels} channels of {size}x{size}, tiles of {tile}"
        yield Figure(name, cost.per_cycle, "MACs/cycle", (9.5, 9) if size >= 14 else (0, 0))
