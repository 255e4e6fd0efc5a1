"""python -m rvvtune.bench.figures [TABLE]... [--update PAGE]... [--results DIR]..."""

from pathlib import Path

import click

from rvvtune.bench.figures.contents import TABLES
from rvvtune.bench.figures.meter import Meter
from rvvtune.bench.figures.rows import FUSED
from rvvtune.bench.figures.tables import with_table
from rvvtune.bench.opening import open_backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.console import say, show_table

_TUNED_HERE = "build/bench/results"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*TABLES]), metavar="[TABLE]...")
@click.option(
    "--update",
    "pages",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, writable=True, path_type=Path),
    help="A Markdown page whose marked tables are to be rewritten.",
)
@click.option("--results", multiple=True, help="Results to use over the built-in ones.")
def main(names: tuple[str, ...], pages: tuple[Path, ...], results: tuple[str, ...]) -> None:
    """Estimates our kernels' speed, and sets it beside peers' recorded figures."""
    config = Config(kernel=tuple(FUSED), fused=FUSED, results=(*results, _TUNED_HERE))
    say("These are estimates by our cycle model, for the SpacemiT K1 unless a core is named.\n")
    with open_backends(config) as backends:
        meter = Meter(backends)
        for name in names or TABLES:
            table = TABLES[name](meter)
            show_table(name, table.columns, table.rows)
            for page in pages:
                page.write_text(with_table(page.read_text(), name, table))


main()
