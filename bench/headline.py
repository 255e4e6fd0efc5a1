"""./run headline: tunes the nine f32 functions from nothing, and sets them beside XNNPACK's."""

import statistics

import click

from rvvtune.bench.figures.functions import NINE
from rvvtune.bench.figures.recorded import XNNPACK, records_of
from rvvtune.bench.opening import open_backends
from rvvtune.bench.rounding import modestly
from rvvtune.generator.errors import UserError
from rvvtune.tuning.config import Config
from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.records.targets import DEFAULT_TARGET
from rvvtune.tuning.search.tuner import tune

_WORKLOAD, _RESULTS = "n=3840", "build/headline"


@click.command()
@click.argument("functions", nargs=-1, type=click.Choice(NINE))
def main(functions: tuple[str, ...]) -> None:
    kernels = tuple(f"f32_{name}" for name in functions or NINE)
    config = Config(kernel=kernels, workload=(_WORKLOAD,), forget=("all",), results=(_RESULTS,))
    with open_backends(config) as backends:
        if backends.has_board:
            raise UserError("XNNPACK's figures are estimates; on a board, run `rvvtune tune`")
        tuned = tune(backends)
        if tuned.failures:
            raise UserError(tuned.failures[0])
    rows, gains = [], []
    for kernel, result in tuned.results[0].kernels.items():
        [x] = result.workloads
        [record] = records_of(XNNPACK, kernel, DEFAULT_TARGET)
        ours, theirs = x.time / x.work, record.cost
        gains.append(theirs / ours)
        speeds = modestly(theirs, 2), modestly(ours, 2, is_cost=True), f"{modestly(gains[-1], 2)}x"
        worst = result.winners[x.winner].worst.partition(" at ")[0]
        rows.append([kernel, *speeds, worst, str(len(result.variants))])
    rows.append(["mean", "", "", f"{modestly(statistics.geometric_mean(gains), 2)}x", "", ""])
    columns = ["kernel", ">XNNPACK", ">tuned", ">speed-up", "worst error", ">variants tried"]
    show_table(
        "Cycles for each element on a SpacemiT K1, estimated by our cycle model", columns, rows
    )
    say("No board has measured these. To tune on yours: .venv/bin/rvvtune tune --ssh HOST")


main()
