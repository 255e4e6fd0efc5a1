"""The report as one HTML page that needs no other file and no script."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import jinja2

from rvvtune.tuning.records.model_times import ModelTime
from rvvtune.tuning.records.results import Clock, Results
from rvvtune.tuning.report.agreement import agreement_of
from rvvtune.tuning.report.grids import tile_grids, unrolling_grids
from rvvtune.tuning.report.layers import layer_table
from rvvtune.tuning.report.precision import precision_points
from rvvtune.tuning.report.roofline import rooflines
from rvvtune.tuning.report.rows import RANGE_NOTE, ratio, rows_of
from rvvtune.tuning.report.scales import LogScale
from rvvtune.tuning.report.worth import worth_of


def is_page(start: bytes) -> bool:
    return b"<title>rvvtune report</title>" in start


def html_page(
    shown: Sequence[Results],
    everything: Mapping[str, Results],
    kernels: Collection[str],
    models: Sequence[ModelTime] = (),
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).resolve().parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"ratio": ratio, "scale_around": LogScale.around}
    sections = [_section(results, everything, kernels) for results in shown]
    template = environment.get_template("page.html.j2")
    tables = [(x, layer_table(x)) for x in models]
    return template.render(models=tables, sections=sections, range_note=RANGE_NOTE) + "\n"


def _section(
    results: Results, everything: Mapping[str, Results], kernels: Collection[str]
) -> dict[str, object]:
    chosen = {name: result for name, result in results.kernels.items() if name in kernels}
    rows = rows_of(results, kernels)
    clock: Clock = next((x.workloads[0].timing.clock for x in chosen.values()), "cycles")
    peak = results.target.macs_per_cycle
    rejections = [(name, *each) for name, x in chosen.items() for each in x.rejected.items()]
    causes = Counter(cause.partition(":")[0] for _, _, cause in rejections)
    causes["would not fit in 32 registers"] = sum(x.pruned for x in chosen.values())
    return {
        "target": results.target,
        "rows": rows,
        "methods": list(dict.fromkeys(row.origin for row in rows)),
        "estimated": any(row.kind == "estimated" for row in rows),
        "without_caches": any(row.model.startswith("llvm-mca") for row in rows),
        "clock": clock,
        "worth": worth_of(results, everything, kernels),
        "agreement": agreement_of(results, kernels),
        "rooflines": rooflines(results.target, rows),
        "unrollings": unrolling_grids(chosen),
        "tiles": tile_grids(chosen),
        "points": precision_points(chosen, clock),
        "peaks": [
            (x, x.work / x.cycles / peak) for x in rows if x.unit == "MAC" and x.cycles and peak
        ],
        "passed": sum(len(x.variants) for x in chosen.values()),
        "causes": causes.most_common(),
        "rejections": rejections,
    }
