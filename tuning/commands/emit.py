"""rvvtune emit"""

import shlex
import sys
from functools import partial
from typing import Any

import click

from rvvtune.generator.errors import UserError
from rvvtune.tuning.bundle.emit import emit, find_drift
from rvvtune.tuning.checking.xnnpack import check_on_request
from rvvtune.tuning.commands import options
from rvvtune.tuning.config import Selection
from rvvtune.tuning.console import say


@click.command("emit")
@options.selecting
@options.models
@options.out
@click.option(
    "--prefer",
    metavar="NAME",
    multiple=True,
    help="Use this target's winners on unknown cores with the same VLEN. Repeatable.",
)
@options.prefix
@click.option(
    "--single-file/--folder", default=None, help="Write one .c and one .h, or separate files."
)
@click.option("--postops", metavar="LIST", help="Include only these post-ops, such as clip,add.")
@click.option(
    "--format",
    type=options.choice("rvvk", "xnnpack", "ggml"),
    help="Write a bundle, micro-kernels for XNNPACK, or a plug-in for llama.cpp [rvvk].",
)
@click.option(
    "--variant",
    metavar="AXIS=VALUE,...",
    help="With --format xnnpack, emit the winner with these axes changed.",
)
@click.option(
    "--require",
    type=options.choice("vector", "measured"),
    help="Fail if a kernel has no vector code; with `measured`, also if it has an estimate.",
)
@click.option("--check", is_flag=True, help="Write nothing; fail if the bundle is out of date.")
def emit_command(check: bool, postops: str | None, **given: Any) -> None:
    """Write the bundle from the results. Needs no compiler and no board."""
    asked = Selection(
        kernels=given.pop("kernel"),
        targets=given.pop("target"),
        postops=None if postops is None else tuple(postops.replace(",", " ").split()),
        prefix=given.pop("prefix"),
        single_file=given.pop("single_file"),
        format=given.pop("format"),
        variant=given.pop("variant"),
        prefer=given.pop("prefer"),
    )
    project = options.open_project(given)
    project.require_known_names()
    check_sources = partial(check_on_request, project)
    if not check:
        say(f"Emitted {emit(project, asked, check_sources)} files in {project.config.out}.")
    elif changes := find_drift(project, asked, check_sources):
        command = shlex.join(["rvvtune", *(word for word in sys.argv[1:] if word != "--check")])
        raise UserError(f"the bundle is out of date:\n{changes}\nRun `{command}` to mend it.")
    else:
        say(f"{project.config.out} is up to date.")
