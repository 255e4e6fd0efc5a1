"""rvvtune tune"""

from functools import partial
from typing import Any

import click

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import BUDGET_SPENT
from rvvtune.tuning.bundle.emit import check_before_tuning, emit_tuned, kernels_after_tuning
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.verifier import check_untuned
from rvvtune.tuning.checking.xnnpack import check_on_request
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say, warn
from rvvtune.tuning.models.layer_times import model_times
from rvvtune.tuning.models.tables import show_times
from rvvtune.tuning.report.rows import show_results
from rvvtune.tuning.search.model_tuner import tune_models
from rvvtune.tuning.search.tuner import tune


@click.command("tune")
@options.selecting
@options.problems
@options.models
@options.tuning
@options.checking
@options.out
def tune_command(**given: Any) -> None:
    """Check and time variants, store the results, and emit the bundle.

    Measures through --ssh or --exec, or on this machine if it is RISC-V. Otherwise it estimates
    with the cycle model.
    """
    project = options.open_project(given)
    project.require_results_exist(but_for_the_last=True)
    check_before_tuning(project)
    with Backends(project) as backends:
        tuned = tune_models(backends) if project.models else tune(backends)
        has_results = any(results.kernels for results in tuned.results)
        emulator = backends.has_board and backends.cores[0].emulator
        if not tuned.unfinished and has_results:
            check_untuned(
                backends, kernels_after_tuning(project, tuned.results), tuned.results[0].target
            )
    if tuned.failures and not has_results:
        raise UserError("\n  ".join(tuned.failures))
    for results in tuned.results:
        if not project.models:
            show_results(results)
        elif results.kernels:
            for timed in model_times(project.models, results.target, project.library):
                show_times(timed)
    for failure in tuned.failures:
        warn(failure)
    if has_results:
        if not backends.has_board:
            say("These are estimates from a cycle model. To measure, tune on a board with --ssh.")
        elif emulator:
            warn(f"this is an emulator, not a board ({emulator}), so its times mean nothing")
        if project.config.bare_metal and (cycles := backends.simulator.cycles):
            say(f"That took {sum(cycles):,} cycles, in {len(cycles):,} simulations.")
        count = emit_tuned(project, tuned.results, partial(check_on_request, project))
        config = project.config
        say(f"Results are in {config.results[-1]}, and {count} files in {config.out}.")
    elif tuned.unfinished:
        raise UserError(BUDGET_SPENT)
    if tuned.unfinished:
        warn(f"the budget ended with {tuned.unfinished} kernels to go; run again to continue")
    if tuned.failures:
        raise UserError(f"{len(tuned.failures)} of the kernels could not be tuned; see above")
