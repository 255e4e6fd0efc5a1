"""A model's layers, and their times, as tables and as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.records.model_times import ModelTime, Times
from rvvtune.tuning.records.models import Layer, Model
from rvvtune.tuning.report.comparison import markdown_table, plain
from rvvtune.tuning.report.document import FORMAT
from rvvtune.tuning.report.rows import ratio

_BESIDES = "packing the weights, and any change of layout"


def show_layers(model: Model, layers: Sequence[Layer]) -> None:
    covered, others = [x for x in layers if x.kernel], [x for x in layers if not x.kernel]
    if covered:
        notes = ["note"] * any(x.note for x in covered)
        columns = ["layer", "operators", "kernel", "shape", ">count", *notes]
        rows = ([_name(x), x.op, x.kernel, x.workload, f"{x.count:,}", x.note] for x in covered)
        show_table(_title(model), columns, (row[: len(columns)] for row in rows))
    if others:
        rows = ([_name(x), x.op, x.workload, f"{x.count:,}", x.note] for x in others)
        title = "No kernel covers" + ("" if covered else f" any of {_title(model)}")
        show_table(title, ["layer", "operators", "shape", ">count", "why"], rows)
    else:
        say("Kernels cover every layer." if covered else f"{_title(model)} has nothing to run.")


def show_times(timed: ModelTime) -> None:
    show_table(_heading(timed), *_table(timed))
    for line in _notes(timed):
        say(line)
    say("")


def times_markdown(timed: ModelTime) -> str:
    columns, rows = _table(timed)
    rule = ["---:" if x.startswith(">") else "---" for x in columns]
    cells = [[x.lstrip(">") for x in columns], rule, *([*map(plain, row)] for row in rows)]
    notes = (f"- {plain(line)}" for line in _notes(timed))
    return "\n".join([plain(_heading(timed)), "", *markdown_table(cells), "", *notes, ""])


def times_json(all_timed: Sequence[ModelTime]) -> str:
    models = [
        {
            "model": timed.model.name,
            "dims": timed.model.dims,
            "target": timed.target.name,
            "unit": timed.clock,
            "total": asdict(timed.total()),
            "layers": [
                asdict(x.layer) | asdict(x.times) | {"evidence": x.timing.label}
                for x in timed.layers
                if x.times and x.timing
            ],
            "left_out": [asdict(x.layer) for x in timed.layers if not x.times],
        }
        for timed in all_timed
    ]
    return json.dumps({"format": FORMAT, "models": models}, indent=1)


def _name(layer: Layer) -> str:
    return f"{layer.stage}: {layer.name}" if layer.stage else layer.name


def _title(model: Model) -> str:
    return model.name + (f" with {', '.join(model.dims)}" if model.dims else "")


def _heading(timed: ModelTime) -> str:
    timings = (x.timing for x in timed.layers if x.timing)
    ways = dict.fromkeys(f"{x.carried_from or x.evidence} by {x.method}" for x in timings)
    unit = "ms" if timed.clock == "ns" else "millions of cycles"
    return f"{_title(timed.model)} on one {timed.target.name} core, in {unit}: " + (
        ", and ".join(x.partition(";")[0] for x in ways) or "not timed"
    )


def _table(timed: ModelTime) -> tuple[list[str], list[list[str]]]:
    whole = timed.total()
    has_ime = whole.without_ime != whole.after

    def cells(times: Times) -> list[str]:
        shown = [times.scalar, times.before, times.after, *[times.without_ime] * has_ime]
        gain = times.before and times.after and times.before / times.after
        share = f"{times.after / whole.after:.1%}" if times.after and whole.after else ""
        return [*("" if x is None else f"{x / 1e6:,.3f}" for x in shown), ratio(gain), share]

    rows = [
        [_name(x.layer), x.layer.kernel, x.layer.workload, f"{x.layer.count:,}", *cells(x.times)]
        for x in timed.layers
        if x.times
    ]
    rows += [[f"sum: {stage}", "", "", "", *cells(timed.total(stage))] for stage in timed.stages]
    rows.append(["sum", "", "", "", *cells(whole)])
    times = [">scalar C", ">before", ">after", *[">without IME"] * has_ime]
    return ["layer", "kernel", "shape", ">count", *times, ">speed-up", ">share"], rows


def _notes(timed: ModelTime) -> Iterator[str]:
    yield "Before is with the winners that were there until the model was tuned for."
    uncovered: dict[str, int] = {}
    for x in (x.layer for x in timed.layers if not x.layer.kernel):
        uncovered[x.op or x.name] = uncovered.get(x.op or x.name, 0) + x.count
    if uncovered:
        counts = ", ".join(f"{op} ({count:,})" for op, count in uncovered.items())
        yield f"Left out of the sum, as no kernel covers them: {counts}."
    if untimed := [_name(x.layer) for x in timed.layers if x.layer.kernel and not x.times]:
        yield f"Left out of the sum until `rvvtune tune --model` times them: {'; '.join(untimed)}."
    yield f"{'Also left out' if uncovered or untimed else 'Left out of the sum'}: {_BESIDES}."
