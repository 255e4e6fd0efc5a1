"""A model's layers, and their times, as tables and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.records.model_times import ModelTime
from rvvtune.tuning.records.models import Layer, Model
from rvvtune.tuning.report.comparison import markdown_table, plain
from rvvtune.tuning.report.document import FORMAT
from rvvtune.tuning.report.layers import heading, layer_table


def show_layers(model: Model, layers: Sequence[Layer]) -> None:
    covered, others = [x for x in layers if x.kernel], [x for x in layers if not x.kernel]
    if covered:
        notes = ["note"] * any(x.note for x in covered)
        columns = ["layer", "operators", "kernel", "shape", ">count", *notes]
        rows = ([x.full_name, x.op, x.kernel, x.workload, f"{x.count:,}", x.note] for x in covered)
        show_table(model.title, columns, (row[: len(columns)] for row in rows))
    if others:
        rows = ([x.full_name, x.op, x.workload, f"{x.count:,}", x.note] for x in others)
        title = "No kernel covers" + ("" if covered else f" any of {model.title}")
        show_table(title, ["layer", "operators", "shape", ">count", "why"], rows)
    else:
        say("Kernels cover every layer." if covered else f"{model.title} has nothing to run.")


def show_times(timed: ModelTime) -> None:
    table = layer_table(timed)
    show_table(table.heading, table.columns, (x.cells for x in table.rows))
    for line in table.notes:
        say(line)
    say("")


def times_markdown(timed: ModelTime) -> str:
    table = layer_table(timed)
    rule = ["---:" if x.startswith(">") else "---" for x in table.columns]
    rows = ([*map(plain, x.cells)] for x in table.rows)
    cells = [[x.lstrip(">") for x in table.columns], rule, *rows]
    notes = (f"- {plain(line)}" for line in table.notes)
    return "\n".join([plain(table.heading), "", *markdown_table(cells), "", *notes, ""])


def times_json(all_timed: Sequence[ModelTime]) -> str:
    models = [
        {
            "model": timed.model.name,
            "dims": timed.model.dims,
            "target": timed.target.name,
            "threads": timed.threads,
            "summary": heading(timed),
            "is_complete": not timed.left_out,
            "left_out": [asdict(x.layer) | {"why": x.why} for x in timed.left_out],
            "unit": timed.clock,
            "total": asdict(timed.total()),
            "weights": timed.weights,
            "layers": [
                asdict(x.layer) | asdict(x.times) | {"evidence": x.timing.label}
                for x in timed.layers
                if x.times and x.timing
            ],
        }
        for timed in all_timed
    ]
    return json.dumps({"format": FORMAT, "models": models}, indent=1)
