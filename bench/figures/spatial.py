"""Pooling against plain C, and bilinear resizing against XNNPACK."""

from collections.abc import Iterator
from pathlib import Path

from rvvtune.bench.figures.meter import Cost, Figure, Meter, geometric_mean
from rvvtune.generator.errors import UserError
from rvvtune.generator.includes import joined
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.subjects import Subject
from rvvtune.tuning.toolchain.units import SCALAR_FLAGS

_POOL = "mb1ic64_ih112oh56kh3sh2ph1,layout={},mode=0"
_POOL_BANDS = ("mb1ic2_ih112oh56kh3sh2ph1", "mb1ic64_ih8oh4kh3sh2ph1_iw112ow56kw3sw2pw1")
_PLAIN = {"scalar code": (SCALAR_FLAGS, 4), "clang's vectoriser": (("-march=rv64gcv",), 1)}
_DOUBLING = "ih={},iw={},c={},percent=200,layout=1,coordinates=0"


def figures(meter: Meter) -> Iterator[Figure]:
    yield from _pooling(meter)
    yield from _global_pooling(meter)
    yield from _resizing(meter)


def _pooling(meter: Meter) -> Iterator[Figure]:
    for layout, name in enumerate(("NCHW", "NHWC")):
        workload, band = _POOL.format(layout), f"{_POOL_BANDS[layout]},layout={layout},mode=0"
        ours = meter.public("f32_pool", workload, band)
        yield Figure(f"3x3 stride-2 max pooling of 64x112x112, {name}", ours, "cycles/output")
        for rival, (flags, goal) in _PLAIN.items():
            gain = _plain(meter, flags, workload, band) / ours
            yield Figure(f"  over {rival}", gain, goal=(goal, goal))


def _global_pooling(meter: Meter) -> Iterator[Figure]:
    """Reading is a loop of the widest loads over the same input, which stores nothing."""
    for channels, side in ((2048, 7), (512, 14)):
        workload = f"mb1ic{channels}_ih{side}oh1kh{side},layout=0,mode=1"
        ours = meter.public("f32_pool", workload)
        yield Figure(
            f"global average pooling of {channels}x{side}x{side}, NCHW", ours, "cycles/output"
        )
        checker, subject = _rival(meter, "only_reading", ("-march=rv64gcv",))
        yield Figure(
            "  over reading its input", ours / meter.unchecked_cost(checker, subject, workload)
        )


def _rival(meter: Meter, name: str, flags: tuple[str, ...]) -> tuple[Checker, Subject]:
    checker = meter.checker("f32_pool")
    header = Bundle(meter.backends.project.renderer, [checker.spec]).support_files()["rvvk.h"]
    text = joined(Path(__file__).with_name(f"{name}.c").read_text(), {"rvvk.h": header})
    units = (Unit(text, ("-O3", *flags)), *checker.sources.public().units)
    return checker, checker.sources.external(name, name, *units)


def _plain(meter: Meter, flags: tuple[str, ...], workload: str, band: str) -> Cost:
    checker, subject = _rival(meter, "plain_pool", flags)
    job = parse_workload(checker.spec, "ic19_ih40oh20kh3sh2ph1").job | {"effort": int(Effort.GIVEN)}
    [[verdict]] = checker.run_jobs([subject], [job])
    if verdict.cause:
        raise UserError(f"plain_pool.c: {verdict.cause}")
    return meter.cost(checker, subject, workload, band)


def _resizing(meter: Meter) -> Iterator[Figure]:
    peers = {
        c: meter.peers("f32_ibilinear", f"pixels=64,channels={c}")["xnnpack"]
        for c in (256, 48, 24, 3)
    }
    gains = {}
    for channels, peer in peers.items():
        cost = meter.public("f32_ibilinear", f"pixels=64,channels={channels}")
        gains[channels] = peer / cost
        yield Figure(f"f32_ibilinear, {channels} channels", cost, "cycles/element")
        yield Figure("  over XNNPACK", gains[channels])
    mean = geometric_mean(gains[channels] for channels in (256, 48, 24))
    yield Figure("geometric mean at 256, 48 and 24", mean, goal=(1.25, 0))
    for size, channels, goal in ((64, 48, 1.6), (128, 3, 3)):
        workload, band = (_DOUBLING.format(height, size, channels) for height in (size, 16))
        cost, half = (meter.public(f"{x}_resize_bilinear", workload, band) for x in ("f32", "f16"))
        peer = meter.peers("f32_resize_bilinear", f"c{channels}")["xnnpack"]
        yield Figure(f"doubling {size}x{size}x{channels}", cost, "cycles/element")
        yield Figure("  over XNNPACK's ibilinear", peer / cost, goal=(goal, goal))
        yield Figure("  in f16", half, "cycles/element")
