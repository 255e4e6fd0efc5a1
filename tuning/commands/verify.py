"""rvvtune verify"""

from pathlib import Path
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
@options.one_model
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="FILE.npy",
    type=click.Path(path_type=Path),
    help="With --model, an input, in the graph's order [seeded random values]. Repeatable.",
)
@click.option(
    "--threads", type=click.IntRange(1, 1024), metavar="N", help="With --model, run on N [1]."
)
@options.checking
def verify_command(
    refresh: bool, exhaustive: bool, inputs: tuple[Path, ...], threads: int | None, **given: Any
) -> None:
    """Check the winners again, at every VLEN, or on your own problems.

    With --model, compile it and check it against ONNX Runtime.
    """
    # A model in rvvtune.toml is there to be tuned for, and leaves `verify` to check the winners.
    has_model = given["model"] or inputs or threads
    others = [x for x in ("kernel", "workload", "shape", "batch", "attr_post_ops") if given[x]]
    others += ["refresh"] * refresh + ["exhaustive"] * exhaustive
    if has_model and others:
        raise UserError(f"--{others[0].replace('_', '-')} is for kernels, and not for a --model")
    if has_model:
        from rvvtune.tuning.checking.models.verifying import verify_model  # numpy is slow to load

        project = options.open_project(given)
        if project.config.bare_metal:
            raise UserError(
                "a compiled model is checked under Linux; leave out --bare-metal and --exec"
            )
        verify_model(project, inputs, threads or 1)
        return
    if given["dim"] or given["winograd"]:
        raise UserError("--dim and --winograd need --model FILE")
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
