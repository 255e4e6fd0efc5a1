"""rvvtune probe"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.records.targets import LOCAL, Target, target_text, validated
from rvvtune.tuning.run.probe import Core
from rvvtune.tuning.toolchain.machines import Machines

name_option = click.option(
    "--name", help="The target's name [the chip's name, or one made from its IDs]."
)


@click.command("probe")
@options.reaching
@name_option
@options.config
def probe_command(name: str | None, **given: Any) -> None:
    """Describe a board's cores, and write a target file for each kind."""
    with Machines(options.open_project(given).config) as machines:
        cores = machines.cores
    if cores[0].emulator:
        say(f"This is an emulator, not a board: {cores[0].emulator}.")
    for core, target in zip(cores, named_targets(cores, name), strict=True):
        describe_core(core)
        keep_or_write(target)


def named_targets(cores: Sequence[Core], name: str | None) -> list[Target]:
    if not name:
        return [core.target for core in cores]
    names = (f"{name}-{index + 1}" if index else name for index in range(len(cores)))
    return [validated(replace(x.target, name=y)) for x, y in zip(cores, names, strict=True)]


def describe_core(core: Core) -> None:
    target = core.target
    known = f"{target.name}, {target.description}" if core.known else "a core that is new to us"
    reach = "" if core.usable else " (out of this process's reach; see --exec)"
    say(f"CPUs {', '.join(map(str, core.cpus))}{reach}: {known}")
    say(
        f"  VLEN {target.vlen}, {' '.join(target.extensions)}, L1D {target.l1d_kib} KiB, "
        f"L2 {target.l2_kib} KiB, {target.ghz:g} GHz"
    )


def keep_or_write(target: Target) -> None:
    path = LOCAL / f"{target.name}.toml"
    with locked(LOCAL):
        say(f"  {'Kept' if path.exists() else 'Wrote'} {path}")
        if not path.exists():
            replace_files(LOCAL, {path.name: target_text(target).encode()})
