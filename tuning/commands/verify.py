"""rvvtune verify"""

from typing import Any

import click

from rvvtune.generator.errors import UserError
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.verifier import verify
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say, show_table


@click.command("verify")
@options.selecting
@click.option(
    "--refresh", is_flag=True, help="Check only code that has changed, and keep its stored times."
)
@click.option("--exhaustive", is_flag=True, help="Check the f32 functions on all 2^32 inputs.")
@click.option(
    "--attr-post-ops",
    metavar="CHAINS",
    help="Check with these chains of post-ops, in benchdnn's syntax and separated by commas.",
)
@options.problems
@options.checking
def verify_command(refresh: bool, exhaustive: bool, **given: Any) -> None:
    """Check the winners again, at every VLEN, or on your own problems."""
    # Only the long runs take up where an earlier one stopped.
    project = options.open_project(given | {"fresh": not (refresh or exhaustive)})
    project.require_results_exist()
    with Backends(project) as backends:
        verified = verify(backends, refresh, exhaustive)
    if verified.rows:
        show_table("Checked", ["target", "kernel", ">cases", "worst error", "note"], verified.rows)
    say(f"{verified.cases:,} cases run, {len(verified.failures):,} failures.")
    if verified.failures:
        raise UserError("\n  ".join(verified.failures))
