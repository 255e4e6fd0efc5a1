"""Means of the other tables, for the K1 and for each core."""

from rvvtune.bench.figures import functions, language, matrix
from rvvtune.bench.figures.meter import Meter, mean_gain
from rvvtune.bench.figures.recorded import GGML, XNNPACK, records_of
from rvvtune.bench.figures.tables import Table, times
from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.targets import GENERIC, find_target
from rvvtune.tuning.report.worth import worth_of

_FUNCTIONS = {
    "f32 functions": ("f32", ""),
    "`_fast` functions": ("f32", "_fast"),
    "f16 functions": ("f16", ""),
}


def summary(meter: Meter) -> Table:
    depthwise = meter.against(XNNPACK, "f32_conv_depthwise", with_clip=True)
    with_xnnpack = {
        **{name: functions.against_xnnpack(meter, *x) for name, x in _FUNCTIONS.items()},
        "f32 GEMM": matrix.gemm_against_xnnpack(meter),
        "f32 convolution": meter.against(XNNPACK, "f32_conv", with_clip=True),
        "f32 depthwise, channels last": [x for x in depthwise if x.workload.values["nhwc"]],
        "f32 depthwise, channels first": [x for x in depthwise if not x.workload.values["nhwc"]],
        "dynamic int8 GEMM": meter.against(XNNPACK, "qd8_f32_qc8w_gemm", with_clip=True),
        "static int8 GEMM": meter.against(XNNPACK, "qs8_gemm"),
    }
    groups = [(name, XNNPACK, x) for name, x in with_xnnpack.items()]
    groups.append(("GGUF products", GGML, language.against_ggml(meter)))
    rows = [
        [name, peer, str(len(calls)), times(mean_gain(calls)), times(min(x.gain for x in calls))]
        for name, peer, calls in groups
    ]
    return Table(["kernels", "peer", ">calls", ">mean speed-up", ">lowest speed-up"], rows)


def cores(meter: Meter) -> Table:
    rows = []
    for name in find_target(GENERIC).serves:
        core = meter if name == meter.target.name else Meter(meter.backends, name)
        groups = [functions.against_xnnpack(core, *x) for x in _FUNCTIONS.values()]
        records = {x.workload: x for x in records_of(XNNPACK, "f32_gemm", name)}
        groups.append([core.compare(records[x], with_clip=True) for x in matrix.ATTENTION])
        rows.append([f"`{name}`", *(times(mean_gain(x)) for x in groups)])
    return Table(["target", *(f">{x}" for x in (*_FUNCTIONS, "f32 GEMM"))], rows)


def worth_of_tuning(meter: Meter) -> Table:
    """From the stored results, as `rvvtune report` gives it."""
    results = meter.backends.project.results
    worth = worth_of(results[GENERIC], results, results[GENERIC].kernels)
    if not worth:
        raise UserError("no core has estimates to set beside generic's")
    rows = [[f"`{name}`", times(x.mean), times(x.worst)] for name, x in worth.cores.items()]
    return Table(["target", ">mean speed-up", ">highest speed-up"], rows)
