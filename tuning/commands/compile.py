"""rvvtune compile"""

import shlex
from functools import partial
from pathlib import Path
from typing import Any

import click
from rich.filesize import decimal

from rvvtune.generator.documents import blaming
from rvvtune.tuning.bundle.emit import emit_compiled
from rvvtune.tuning.commands import options
from rvvtune.tuning.config import Selection
from rvvtune.tuning.console import say


@click.command("compile")
@options.one_model
@click.option("--name", default="model", metavar="NAME", help="Of its files and functions [model].")
@options.targeting
@options.prefix
@options.out
def compile_command(name: str, prefix: str | None, **given: Any) -> None:
    """Turn an ONNX file into C, with the bundle that it calls. Needs no compiler and no board."""
    # numpy is slow to load, and no other command needs it to start.
    from rvvtune.tuning.models.compiled.compiling import check_name, compile_model

    check_name(name)
    asked = Selection(targets=given.pop("target"), prefix=prefix)
    project = options.open_project(given)
    project.require_known_names()
    model, program = project.program()
    with blaming(project.config.model[0]):
        compiled, arena = compile_model(project, name, model, program)
    emit_compiled(project, asked, compiled)
    out = partial(_quoted, Path(project.config.out))
    runner = "./run" if out("") == "." else out("run")
    sizes = f"{decimal(compiled.weights_size)} of weights, and an arena of {decimal(arena.size)}"
    say(f"Compiled {model.title}: {len(program.steps):,} calls, {sizes}. To run it:")
    say(f"  cc -O2 -I{out('')} {out('')}/*.c {out('cli/main.c')} -lm -pthread -o {runner}")
    say(f"  {runner} {out(f'{name}.weights')} INPUT... OUTPUT...")


def _quoted(folder: Path, name: str) -> str:
    return shlex.quote(str(folder / name))
