"""python -m rvvtune.bench.figures [MODULE]... [--results DIR]

Every module here that has a function `figures(meter)` is a table. One that also has `FUSED` gets
those fused kernels tuned first.
"""

import importlib
import math
import pkgutil
from dataclasses import astuple
from pathlib import Path

import click

from rvvtune.bench.figures.meter import Figure, Meter, has_yardstick
from rvvtune.bench.rounding import modestly
from rvvtune.generator.errors import UserError
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.console import say, show_table, warn
from rvvtune.tuning.project import Project
from rvvtune.tuning.search.tuner import tune

_TUNED_HERE = "build/bench/results"


def _cells(figure: Figure) -> dict[str, str]:
    """By column. Goals are set in the yardstick's terms."""
    is_cost = figure.unit.startswith("cycles")
    model, mca, table = (
        "" if math.isnan(x) else modestly(x, 3, is_cost) for x in astuple(figure.value)
    )
    if not has_yardstick():
        return {"figure": figure.name, ">model": model, "unit": figure.unit}
    has_goal = bool(any(figure.goal) and mca)
    return {
        "figure": figure.name,
        ">model": model,
        ">llvm-mca": mca,
        ">table": table,
        "unit": figure.unit,
        "goal": " / ".join(f"{x:g}" if x else "-" for x in figure.goal) * has_goal,
        "": ("MISSED" if figure.is_missed else "met") * has_goal,
    }


@click.command()
@click.argument("names", nargs=-1)
@click.option("--results", multiple=True, help="Over the built-in ones.")
def main(names: tuple[str, ...], results: tuple[str, ...]) -> None:
    found = [x.name for x in pkgutil.iter_modules([str(Path(__file__).parent)]) if x.name[0] != "_"]
    missed = 0
    try:
        for name in names or found:
            module = importlib.import_module(f"rvvtune.bench.figures.{name}")
            if not hasattr(module, "figures"):
                continue
            fused = getattr(module, "FUSED", {})
            config = Config(kernel=tuple(fused), fused=fused, results=(*results, _TUNED_HERE))
            with Backends(Project(config, warn)) as backends:
                if fused:
                    tune(backends)
                figures = list(module.figures(Meter(backends)))
            missed += sum(figure.is_missed for figure in figures)
            rows = [x for x in map(_cells, figures) if x[">model"] or x.get(">llvm-mca")]
            title = f"{name}: estimates, on the K1 unless named"
            show_table(title, [*rows[0]], ([*x.values()] for x in rows))
    except UserError as error:
        raise click.ClickException(str(error)) from None
    if has_yardstick():
        say(f"{missed} goals missed.")


main()
