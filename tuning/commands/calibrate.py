"""rvvtune calibrate"""

from collections import Counter
from dataclasses import replace
from typing import Any, get_args

import click

from rvvtune.generator.errors import UserError
from rvvtune.tuning.commands import options
from rvvtune.tuning.commands.probe import describe_core, keep_or_write, name_option, named_targets
from rvvtune.tuning.console import Progress, say, warn
from rvvtune.tuning.files import locked, replace_files, unused_name
from rvvtune.tuning.records import cores, targets
from rvvtune.tuning.records.cores import LINE_BYTES, Basis, CoreFile, core_text
from rvvtune.tuning.records.targets import Target, read_target
from rvvtune.tuning.run.probe import Core
from rvvtune.tuning.timing.calibration.findings import number_at
from rvvtune.tuning.timing.calibration.on_board import Calibration, calibrate_on_board
from rvvtune.tuning.toolchain.machines import Machines

# For further samples on a noisy board. With the first ones and the build, it takes two minutes.
_PATIENCE_SECONDS = 70


@click.command("calibrate")
@options.reaching
@options.pacing
@name_option
@options.config
def calibrate_command(name: str | None, **given: Any) -> None:
    """Measure a board's instruction and memory costs, so that `tune` can estimate without it."""
    with Machines(options.open_project(given).config) as machines:
        found = machines.cores
        named = dict(zip(found, named_targets(found, name), strict=True))
        usable = {core: _as_on_file(target, core) for core, target in named.items() if core.usable}
        if emulator := found[0].emulator:
            warn(f"this is an emulator, not a board ({emulator}), so every figure is a guess")
        for core in found:
            describe_core(core)
            if target := usable.get(core):
                with Progress(1) as progress:
                    progress.start(target.name)
                    seconds = _PATIENCE_SECONDS / len(usable)
                    calibration = calibrate_on_board(machines, core, target, seconds, progress.tick)
                for warning in calibration.warnings:
                    place = target.name if machines.config.bare_metal else machines.board.host.name
                    warn(f"{place}: {warning}")
                _summarise(calibration, target)
                keep_or_write(replace(target, ghz=target.ghz or round(calibration.ghz, 2)))
                _write(calibration, target)
    flags = " ".join(f"--target {target.name}" for target in usable.values())
    if emulator:
        say(f"That was a rehearsal. `rvvtune tune {flags}` will use it until you delete it.")
    else:
        say(f"Now `rvvtune tune {flags}` needs no board.")


def _as_on_file(target: Target, core: Core) -> Target:
    """Estimates will go by the caches in the target's file, so the benchmarks must too."""
    path = targets.LOCAL / f"{target.name}.toml"
    if not path.exists():
        return target
    kept = read_target(path)
    ids = zip(kept.ids, target.ids, strict=True)
    if kept.vlen != target.vlen or any(own and own != seen for own, seen in ids):
        raise UserError(f"{path} describes another kind of core; choose a new name with --name")
    return replace(kept, name=target.name, extensions=core.target.extensions)


def _summarise(calibration: Calibration, target: Target) -> None:
    def number(key: str) -> float:
        return number_at(calibration.figures[key].value, 4)

    window = number("pipeline.window")
    order = f"in a window of {window:g}" if window else "in order"
    say(
        f"  Issues {number('pipeline.issue_width'):g} a cycle {order}; "
        f"{4 * target.vlen / 32 / number('vector.float'):.3g} f32 MACs a cycle"
    )
    l2, dram = (LINE_BYTES / max(number(f"memory.{x}_read"), 0.01) for x in ("l2", "dram"))
    say(f"  Reads {l2:.3g} bytes a cycle from L2, and {dram:.3g} from DRAM")
    counts = Counter(figure.basis for figure in calibration.figures.values())
    speed = f" at {calibration.ghz:.2f} GHz" if calibration.ghz else ""
    shares = ", ".join(f"{counts[x]} {x}" for x in get_args(Basis))
    say(f"  Figures: {shares}; by {calibration.method}{speed}")


def _write(calibration: Calibration, target: Target) -> None:
    """A file that is there may have been edited, so it is kept under another name."""
    core = CoreFile(target.name, calibration.figures, target.description)
    comments = [f"From `rvvtune calibrate`, by {calibration.method}. Edit freely."]
    path = cores.LOCAL / f"{target.name}.toml"
    files = {path.name: core_text(core, [*comments, *calibration.warnings]).encode()}
    with locked(cores.LOCAL):
        if path.exists():
            spare = unused_name(cores.LOCAL, path.name + ".old{}")
            replace_files(cores.LOCAL, {spare.name: path.read_bytes()})
            say(f"  Kept the earlier file as {spare}")
        replace_files(cores.LOCAL, files)
    say(f"  Wrote {path}")
