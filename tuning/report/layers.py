"""A model's time by layer, in the words and cells that every format of report shares."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from itertools import compress

from rvvtune.tuning.records.model_times import ModelTime, Times
from rvvtune.tuning.records.models import counts_by_operator
from rvvtune.tuning.records.results import model_of
from rvvtune.tuning.report.rows import ratio

_WEIGHTS = {
    "dram": "The weights exceed the L2 cache, so each estimated call reads its own from DRAM.",
    "cache": "The weights fit in the L2 cache, and are taken to stay there.",
    "repeated": "Each call is timed as a repeated call, with whatever fits still in the caches.",
}


@dataclass(frozen=True)
class LayerRow:
    cells: list[str]
    time: float | None = None  # of a layer; a sum has none


@dataclass(frozen=True)
class LayerTable:
    heading: str  # the sum, and before it whatever that leaves out
    is_complete: bool
    columns: list[str]  # > marks a number's
    rows: list[LayerRow]
    notes: list[str]


def layer_table(timed: ModelTime) -> LayerTable:
    whole = timed.total()
    is_complete, is_tuned = not timed.left_out, any(x.is_tuned for x in timed.layers)
    is_shown = {
        ">scalar C": bool(whole.scalar or (is_tuned and timed.threads == 1)),
        ">before": is_tuned,
        ">after" if is_tuned else ">time": True,
        ">without IME": whole.without_ime != whole.after,
        ">speed-up": is_tuned,
        ">share" if is_complete else ">share of timed": True,
    }

    def cells(times: Times) -> Iterable[str]:
        gain = times.before and times.after and times.before / times.after
        share = f"{times.after / whole.after:.1%}" if times.after and whole.after else ""
        share *= is_complete or share != "100.0%"
        return compress([*map(_millions, astuple(times)), ratio(gain), share], is_shown.values())

    rows = []
    for x in timed.layers:
        if x.times:
            what = [x.layer.full_name, x.layer.kernel, x.layer.workload, f"{x.layer.count:,}"]
            rows.append(LayerRow([*what, *cells(x.times)], x.times.after))
    for stage in (*timed.stages, ""):
        lacks = any(stage in ("", x.layer.stage) for x in timed.left_out)
        name = "partial " * lacks + "sum" + f": {stage}" * bool(stage)
        rows.append(LayerRow([name, "", "", "", *cells(timed.total(stage))]))
    columns = ["layer", "kernel", "shape", ">count", *compress(is_shown, is_shown.values())]
    return LayerTable(heading(timed), is_complete, columns, rows, [*_notes(timed)])


def heading(timed: ModelTime) -> str:
    cores = "one {} core" if timed.threads == 1 else f"{timed.threads} {{}} cores"
    place = f"{timed.model.title} on {cores.format(timed.target.name)}"
    if (total := timed.total().after) is None:
        return f"{place}: no layer is timed. Left out: {'; '.join(_gaps(timed))}."
    unit = "ms" if timed.clock == "ns" else "million cycles"
    timings = (x.timing for x in timed.layers if x.timing)
    kinds = " and ".join(dict.fromkeys(x.kind for x in timings))
    time = f"{_millions(total)} {unit}, {kinds}"
    if not timed.left_out:
        return f"{place}: {time}, with every layer counted."
    return f"{place}, leaving out {'; and '.join(_gaps(timed))}. The rest takes {time}."


def _millions(time: float | None) -> str:
    return "" if time is None else f"{time / 1e6:,.3f}"


def _gaps(timed: ModelTime) -> Iterator[str]:
    if uncovered := [x.layer for x in timed.left_out if not x.layer.kernel]:
        yield f"what no kernel covers: {counts_by_operator(uncovered)}"
    if untimed := [x.layer for x in timed.left_out if x.layer.kernel]:
        yield f"what is not timed: {counts_by_operator(untimed)}"


def _notes(timed: ModelTime) -> Iterator[str]:
    timings = [x.timing for x in timed.layers if x.timing]
    ways = _distinct(f"{x.kind} by {model_of(x.method)}" for x in timings)
    unit = "ms" if timed.clock == "ns" else "millions of cycles"
    if ways:
        yield f"Times are in {unit}: {', and '.join(ways)}."
    untimed = [x for x in timed.left_out if x.layer.kernel]
    for why in _distinct(x.why for x in untimed):
        yield f"{'; '.join(x.layer.full_name for x in untimed if x.why == why)}: {why}."
    if any(x.is_tuned for x in timed.layers):
        yield "Before is with the winners that were there until the model was tuned for."
    else:
        yield "The model has not been tuned for; `rvvtune tune --model` may make it faster."
    yield _WEIGHTS[timed.weights]
    if timed.threads > 1:
        yield (
            "Each layer takes as long as its slowest thread. The threads share L2 and DRAM's "
            "bandwidth. Waking them is not counted."
        )
    if 0 < timed.target.ime_cores < timed.threads:
        yield f"Only {timed.target.ime_cores} cores have IME, so these threads do without it."
    yield "Constant weights are packed once, before any run, and that is not counted."


def _distinct(texts: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(texts)]
