"""Pooling and bilinear resizing, against XNNPACK and plain C."""

from pathlib import Path

from rvvtune.bench.figures.meter import Meter
from rvvtune.bench.figures.recorded import XNNPACK
from rvvtune.bench.figures.tables import Table, cycles, times
from rvvtune.generator.errors import UserError
from rvvtune.generator.includes import joined
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.subjects import Subject
from rvvtune.tuning.toolchain.units import SCALAR_FLAGS

# By kernel, its workloads in words.
_RECORDED = {
    "f32_pool": "3x3 max at stride 2 on {ih}x{iw}x{ic}",
    "qs8_pool": "3x3 max at stride 2 on {ih}x{iw}x{ic}",
    "f32_ibilinear": "{pixels} pixels of {channels} channels",
    "f32_resize_bilinear": "doubling {ih}x{iw}x{c}",
}


def against_xnnpack(meter: Meter) -> Table:
    rows = [
        [f"`{kernel}`", words.format_map(x.workload.values), *x.costs]
        for kernel, words in _RECORDED.items()
        for x in meter.against(XNNPACK, kernel)
    ]
    columns = ["kernel", "call", ">our cycles an output", ">XNNPACK's cycles", ">speed-up"]
    return Table(columns, rows)


def against_plain_c(meter: Meter) -> Table:
    rivals = [_plain_pool(meter, flags) for flags in (SCALAR_FLAGS, ("-march=rv64gcv",))]
    rows = []
    for layout, name in enumerate(("NCHW", "NHWC")):
        text = f"mb1ic64_ih112oh56kh3sh2ph1,layout={layout},mode=0"
        ours = meter.cost("f32_pool", text)
        gains = (meter.cost("f32_pool", text, rival) / ours for rival in rivals)
        rows.append([name, cycles(ours), *map(times, gains)])
    gain_columns = ">speed-up over scalar C", ">speed-up over vectorised C"
    return Table(["layout", ">our cycles an output", *gain_columns], rows)


def _plain_pool(meter: Meter, flags: tuple[str, ...]) -> Subject:
    checker = meter.checker("f32_pool")
    header = Bundle(meter.backends.project.renderer, [checker.spec]).support_files()["rvvk.h"]
    text = joined(Path(__file__).with_name("plain_pool.c").read_text(), {"rvvk.h": header})
    units = (Unit(text, ("-O3", *flags)), *checker.sources.public().units)
    subject = checker.sources.external("plain_pool", "plain_pool", *units)
    # The usual cases might all go to the library, so it is also checked on its own window.
    job = meter.workload("f32_pool", "ic19_ih40oh20kh3sh2ph1").job | {"effort": int(Effort.GIVEN)}
    [[verdict]] = checker.run_jobs([subject], [job])
    if verdict.cause:
        raise UserError(f"plain_pool.c: {verdict.cause}")
    return subject
