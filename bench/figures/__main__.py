"""python -m rvvtune.bench.figures [MODULE]... [--results DIR]

Every module here that has a function `figures(meter)` is a table. One that also has `FUSED` gets
those fused kernels tuned first.
"""

import importlib
import pkgutil
from pathlib import Path

import click

from rvvtune.bench.figures.meter import Figure, Meter
from rvvtune.generator.errors import UserError
from rvvtune.tuning.config import Config
from rvvtune.tuning.console import say, show_table, warn
from rvvtune.tuning.project import Project
from rvvtune.tuning.search.backends import Backends
from rvvtune.tuning.search.tuner import tune

_TUNED_HERE = "build/bench/results"


def _row(figure: Figure) -> list[str]:
    goal = " / ".join(f"{x:g}" if x else "-" for x in figure.goal) if any(figure.goal) else ""
    verdict = "" if not goal else "met" if figure.is_met else "MISSED"
    values = (f"{figure.value.mca:.2f}", f"{figure.value.table:.2f}")
    return [figure.name, *values, figure.unit, goal, verdict]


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
            missed += sum(not figure.is_met for figure in figures)
            columns = ["figure", ">llvm-mca", ">table", "unit", "goal", ""]
            show_table(f"{name}: estimates on the K1 model", columns, map(_row, figures))
    except UserError as error:
        raise click.ClickException(str(error)) from None
    say(f"{missed} goals missed.")


main()
