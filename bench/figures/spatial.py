"""Pooling against plain C, and bilinear resizing against XNNPACK."""

from collections.abc import Iterator
from pathlib import Path

from rvvtune.bench.figures.meter import Cost, Figure, Meter, geometric_mean
from rvvtune.generator.errors import UserError
from rvvtune.generator.includes import joined
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.units import SCALAR_FLAGS

_POOL = "mb1ic64_ih112oh56kh3sh2ph1,layout={},mode=0"
_PLAIN = {"scalar code": (SCALAR_FLAGS, 4), "clang's vectoriser": (("-march=rv64gcv",), 1)}
_DOUBLING = "ih={0},iw={0},c={1},percent=200,layout=1,coordinates=0"


def figures(meter: Meter) -> Iterator[Figure]:
    yield from _pooling(meter)
    yield from _resizing(meter)


def _pooling(meter: Meter) -> Iterator[Figure]:
    for layout, name in enumerate(("NCHW", "NHWC")):
        workload = _POOL.format(layout)
        ours = meter.reduced("f32_pool", workload)
        yield Figure(f"3x3 stride-2 max pooling of 64x112x112, {name}", ours, "cycles/output")
        for rival, (flags, goal) in _PLAIN.items():
            gain = _plain(meter, flags, workload) / ours
            yield Figure(f"  over {rival}", gain, goal=(goal, goal))


def _plain(meter: Meter, flags: tuple[str, ...], workload: str) -> Cost:
    checker = meter.checker("f32_pool")
    header = Bundle(meter.backends.project.renderer, [checker.spec]).support_files()["rvvk.h"]
    source = Path(__file__).with_name("plain_pool.c").read_text()
    text = joined(source, {"rvvk.h": header})
    units = (Unit(text, ("-O3", *flags)), *checker.sources.public().units)
    subject = checker.sources.external("plain", "plain_pool", *units)
    job = parse_workload(checker.spec, "ic19_ih40oh20kh3sh2ph1").job | {"effort": int(Effort.GIVEN)}
    [[verdict]] = checker.run_jobs([subject], [job])
    if verdict.cause:
        raise UserError(f"plain_pool.c: {verdict.cause}")
    return meter.cost(checker, subject, workload)


def _resizing(meter: Meter) -> Iterator[Figure]:
    peers = {c: meter.peers("f32_ibilinear", f"c{c}")["xnnpack"] for c in (256, 48, 24, 3)}
    gains = {}
    for channels, peer in peers.items():
        cost = meter.whole("f32_ibilinear", f"pixels=64,channels={channels}")
        gains[channels] = peer / cost
        yield Figure(f"f32_ibilinear, {channels} channels", cost, "cycles/element")
        yield Figure("  over XNNPACK", gains[channels])
    mean = geometric_mean(gains[channels] for channels in (256, 48, 24))
    yield Figure("geometric mean at 256, 48 and 24", mean, goal=(1.25, 0))
    for size, channels, goal in ((64, 48, 1.6), (128, 3, 3)):
        workload = _DOUBLING.format(size, channels)
        cost = meter.reduced("f32_resize_bilinear", workload)
        yield Figure(f"doubling {size}x{size}x{channels}", cost, "cycles/element")
        yield Figure("  over XNNPACK's ibilinear", peers[channels] / cost, goal=(goal, goal))
        yield Figure("  in f16", meter.reduced("f16_resize_bilinear", workload), "cycles/element")
