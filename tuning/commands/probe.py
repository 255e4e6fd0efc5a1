"""rvvtune probe"""

from dataclasses import replace
from typing import Any

import click

from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.records.targets import LOCAL, target_text, validated
from rvvtune.tuning.toolchain.machines import Machines


@click.command("probe")
@options.reaching
@click.option("--name", help="The target's name [that of the chip, or one made of its IDs].")
@options.config
def probe_command(name: str | None, **given: Any) -> None:
    """Describe a board's cores, and write a target file for each kind."""
    with Machines(options.open_project(given).config) as machines:
        cores = machines.cores
    if cores[0].emulator:
        say(f"This is an emulator, not a board: {cores[0].emulator}.")
    for index, core in enumerate(cores):
        target = core.target
        known = f"{target.name}, {target.description}" if core.known else "a core that is new to us"
        reach = "" if core.usable else " (out of this process's reach; see --exec)"
        say(f"CPUs {', '.join(map(str, core.cpus))}{reach}: {known}")
        say(
            f"  VLEN {target.vlen}, {' '.join(target.extensions)}, L1D {target.l1d_kib} KiB, "
            f"L2 {target.l2_kib} KiB, {target.ghz:g} GHz"
        )
        if name:
            target = validated(replace(target, name=f"{name}-{index + 1}" if index else name))
        path = LOCAL / f"{target.name}.toml"
        with locked(LOCAL):
            say(f"  {'Kept' if path.exists() else 'Wrote'} {path}")
            if not path.exists():
                replace_files(LOCAL, {path.name: target_text(target).encode()})
