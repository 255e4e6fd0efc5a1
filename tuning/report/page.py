"""The report as one HTML page that needs no other file and no script."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from rvvtune.generator.spec import Value
from rvvtune.generator.variants import Variant
from rvvtune.tuning.records.results import KernelResult, Results
from rvvtune.tuning.report.rows import ratio, rows_of

Params = dict[str, Value]


@dataclass(frozen=True)
class Grid:
    """The best speed at each pair of values of two axes, as a share of the best of all."""

    kernel: str
    cells: dict[tuple[int, int], float]

    @property
    def rows(self) -> list[int]:
        return sorted({row for row, _ in self.cells})

    @property
    def columns(self) -> list[int]:
        return sorted({column for _, column in self.cells})


@dataclass(frozen=True)
class Point:
    kernel: str
    tier: str
    decades: float  # log10 of the worst error
    time: float  # for each element


def _grid(name: str, result: KernelResult, place: Callable[[Params], tuple[int, int]]) -> Grid:
    best: dict[tuple[int, int], float] = {}
    screened = any(trial.screens for trial in result.variants.values())
    timed = {workload for trial in result.variants.values() for workload in trial.times}
    workload = next((x.name for x in result.workloads if x.name in timed), "")
    for variant, trial in result.variants.items():
        first = trial.screens[:1] if screened else (trial.times.get(workload),)
        if first and first[0]:
            cell = place(Variant.parse(variant).params)
            best[cell] = min(best.get(cell, math.inf), first[0])
    return Grid(name, {cell: min(best.values()) / time for cell, time in best.items()})


def _has_axes(result: KernelResult, *axes: str) -> bool:
    variants = [Variant.parse(name).params for name in result.variants]
    return bool(variants) and all(isinstance(x.get(axis), int) for x in variants for axis in axes)


def _tile(params: Params) -> tuple[int, int]:
    return int(params["rows"]), int(params["lmul"]) * int(params.get("vectors", 1))


def _point(name: str, result: KernelResult) -> Point | None:
    """Of a function of one element, whose check states its error as a number at an input."""
    first = result.workloads[0]
    match = re.match(
        r"(\d+\.\d+(?:e[-+]\d\d?)?) (ULP |relative )?at -?0x", result.winners[first.winner].worst
    )
    if not match or float(match[1]) == 0 or match[0].startswith("0.50 ULP"):
        return None
    half = name.startswith("f16")
    error = float(match[1]) * (2 ** (-10 if half else -23) if match[2] == "ULP " else 1)
    tier = next((x for x in ("fast", "precise") if name.endswith(x)), "f16" if half else "plain")
    return Point(name, tier, math.log10(error), first.time / first.work)


def _section(results: Results, kernels: Collection[str]) -> dict[str, object]:
    chosen = {name: result for name, result in results.kernels.items() if name in kernels}
    rows = rows_of(results, kernels)
    tiled = {
        name: x for name, x in chosen.items() if _has_axes(x, "rows", "lmul") and x.unit == "MAC"
    }
    unrolled = {
        name: x
        for name, x in chosen.items()
        if _has_axes(x, "lmul", "unroll") and name not in tiled
    }
    clock = next((x.workloads[0].timing.clock for x in chosen.values()), "cycles")
    peak = results.target.macs_per_cycle
    rejections = [(name, *each) for name, x in chosen.items() for each in x.rejected.items()]
    causes = Counter(cause.partition(":")[0] for _, _, cause in rejections)
    causes["would not fit in 32 registers"] = sum(x.pruned for x in chosen.values())
    unrollings = (
        _grid(k, x, lambda p: (int(p["lmul"]), int(p["unroll"]))) for k, x in unrolled.items()
    )
    return {
        "target": results.target,
        "rows": rows,
        "methods": list(dict.fromkeys(row.origin for row in rows)),
        "estimated": any(row.kind == "estimated" for row in rows),
        "clock": clock,
        "unrollings": sorted(unrollings, key=lambda grid: (-len(grid.cells), "f16" in grid.kernel)),
        "tiles": [_grid(name, result, _tile) for name, result in tiled.items()],
        "points": [
            point
            for name, x in chosen.items()
            if x.workloads[0].timing.clock == clock and (point := _point(name, x))
        ],
        "peaks": [
            (x, x.work / x.cycles / peak) for x in rows if x.unit == "MAC" and x.cycles and peak
        ],
        "passed": sum(len(x.variants) for x in chosen.values()),
        "causes": causes.most_common(),
        "rejections": rejections,
    }


def html_page(all_results: Sequence[Results], kernels: Collection[str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).resolve().parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections = [_section(results, kernels) for results in all_results]
    return environment.get_template("page.html.j2").render(sections=sections, ratio=ratio) + "\n"
