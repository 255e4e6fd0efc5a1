"""rvvtune share"""

import statistics
from collections.abc import Sequence
from typing import Any

import click

from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.search.sharing import share


@click.command("share")
@options.selecting
@options.checking
@click.option("--also-cc", metavar="CC", help="Take no variant that this compiler makes slow.")
def share_command(**given: Any) -> None:
    """Let targets and workloads share winners, where that loses under 3%.

    Only the targets given with --target change. They may take the winners of any other.
    """
    project = options.open_project(given)
    project.require_results_exist()
    with Backends(project) as backends:
        shared = share(backends)
    before, after = sum(x.before for x in shared), sum(x.after for x in shared)
    if before == after:
        say(f"None of the {before:,} winners can give way to another.")
        return
    rows = [(x.kernel, str(x.before), str(x.after), _percent(x.losses)) for x in shared if x.losses]
    show_table("Distinct winners", ["kernel", ">before", ">after", ">worst loss"], rows)
    losses = [loss for x in shared for loss in x.losses]
    say(
        f"{before:,} winners are now {after:,}. The {len(losses):,} workloads that changed lose "
        f"{_percent(losses)} at worst, and {statistics.geometric_mean(losses) - 1:.1%} on average."
    )
    say("Run `rvvtune emit` to bring the bundle up to date.")


def _percent(losses: Sequence[float]) -> str:
    return f"{max(losses) - 1:.1%}"
