"""python -m rvvtune.bench.shapes [KERNEL]... [--seed N] [--target NAME]... [--update PAGE]"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import click

from rvvtune.bench.figures.meter import Meter
from rvvtune.bench.figures.tables import Table, with_table
from rvvtune.bench.opening import open_backends
from rvvtune.bench.rounding import modestly
from rvvtune.bench.shapes.draws import FAMILIES, Family, Pair, Sizes, draw_pair
from rvvtune.bench.shapes.limits import least_cycles
from rvvtune.tuning.config import Config
from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.records.targets import GENERIC, find_target
from rvvtune.tuning.run.parallel import in_parallel

_CLIFF = 1.1  # a call's cycles over those of a larger one
_WORST_SHOWN = 2  # of each kernel on each target


@dataclass(frozen=True)
class Call:
    kernel: str
    target: str
    workload: str
    cycles: float
    share: float  # of the core's limit


def _call(meter: Meter, family: Family, sizes: Sizes) -> Call:
    kernel, text = family.kernel, family.text(sizes)
    work = meter.workload(kernel, text).work(meter.checker(kernel).spec)
    cycles = meter.cost(kernel, text) * work
    share = least_cycles(family, sizes, meter.target) / cycles
    return Call(kernel, meter.target.name, text, cycles, share)


def _estimate(meter: Meter, drawn: Sequence[Sequence[Pair]]) -> list[tuple[Call, Call]]:
    found: dict[str, list[tuple[Call, Call]]] = {pairs[0].family.kernel: [] for pairs in drawn}

    def of_kernel(pairs: Sequence[Pair]) -> None:
        for pair in pairs:
            calls = _call(meter, pair.family, pair.sizes), _call(meter, pair.family, pair.larger)
            found[pair.family.kernel].append(calls)

    in_parallel(of_kernel, drawn, threads=2)
    return [pair for pairs in found.values() for pair in pairs]


def _percent(share: float) -> str:
    return f"{modestly(100 * share, 0)}%"


def _worst(pairs: Sequence[tuple[Call, Call]]) -> Table:
    by_place: dict[tuple[str, str], set[Call]] = {}
    for call in (call for pair in pairs for call in pair):
        by_place.setdefault((call.kernel, call.target), set()).add(call)
    rows = [
        [x.kernel, x.target, x.workload, f"{x.cycles:,.0f}", _percent(x.share)]
        for place in sorted(by_place)
        for x in sorted(by_place[place], key=lambda x: (x.share, x.workload))[:_WORST_SHOWN]
    ]
    return Table(["kernel", "target", "call", ">cycles", ">of the limit"], rows)


def _is_cliff(pair: tuple[Call, Call]) -> bool:
    return pair[0].cycles > _CLIFF * pair[1].cycles


def _cliffs(pairs: Sequence[tuple[Call, Call]]) -> Table:
    rows = [
        [x.kernel, x.target, x.workload, y.workload, modestly(x.cycles / y.cycles, 2, True) + "x"]
        for x, y in filter(_is_cliff, pairs)
    ]
    return Table(["kernel", "target", "call", "larger call", ">slower by"], rows)


def _summary(pairs: Sequence[tuple[Call, Call]]) -> Table:
    rows = []
    for kernel in dict.fromkeys(x.kernel for x, _ in pairs):
        own = [pair for pair in pairs if pair[0].kernel == kernel]
        shares = [call.share for pair in own for call in pair]
        figures = (_percent(statistics.median(shares)), _percent(min(shares)))
        rows.append([f"`{kernel}`", *figures, f"{sum(map(_is_cliff, own))} of {len(own)}"])
    return Table(["kernel", ">median", ">worst", ">slower than a larger call"], rows)


@click.command()
@click.argument("kernels", nargs=-1, type=click.Choice([*FAMILIES]), metavar="[KERNEL]...")
@click.option("--seed", default=1, help="Which shapes are drawn [1].")
@click.option("--count", default=2, type=click.IntRange(1), help="Pairs for each target [2].")
@click.option("--target", "targets", multiple=True, help="Repeatable [the five cores and generic].")
@click.option("--results", multiple=True, help="Results to use over the built-in ones.")
@click.option(
    "--update",
    "page",
    type=click.Path(exists=True, dir_okay=False, writable=True, path_type=Path),
    help="A Markdown page whose marked table is to be rewritten.",
)
def main(
    kernels: tuple[str, ...],
    seed: int,
    count: int,
    targets: tuple[str, ...],
    results: tuple[str, ...],
    page: Path | None,
) -> None:
    """Estimates calls of random shapes. Prints those furthest from the core's limit, and those
    that are over 10% slower than a larger call."""
    pairs = []
    with open_backends(Config(results=results or Config.results)) as backends:
        for target in targets or (*find_target(GENERIC).serves, GENERIC):
            randoms = {x: Random(f"{seed} {target} {x}") for x in kernels or FAMILIES}
            drawn = [[draw_pair(FAMILIES[x], y) for _ in range(count)] for x, y in randoms.items()]
            pairs += _estimate(Meter(backends, target), drawn)
    say("These are estimates by our cycle model.\n")
    summary = _summary(pairs)
    for title, table in (
        ("Furthest from the core's limit", _worst(pairs)),
        ("Slower than a larger call", _cliffs(pairs)),
        ("Share of the core's limit", summary),
    ):
        show_table(title, table.columns, table.rows)
    if page:
        page.write_text(with_table(page.read_text(), "shapes", summary))


main()
