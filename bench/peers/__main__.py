"""python -m rvvtune.bench.peers --debian BIN [KERNEL]... [--ssh HOST] [--exec COMMAND]"""

import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from rvvtune.bench.opening import open_backends
from rvvtune.bench.peers.entrants import HERE, KERNELS, PRODUCT, Entrants
from rvvtune.bench.rounding import modestly
from rvvtune.generator.errors import UserError
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Verdict
from rvvtune.tuning.config import load_config
from rvvtune.tuning.console import Progress, show_table, warn
from rvvtune.tuning.problems.workloads import own_workloads
from rvvtune.tuning.records.targets import DEFAULT_TARGET, Target
from rvvtune.tuning.timing.ranking import Timer
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.subjects import Subject

# In a sweep. Fewer than a winner gets, and the same for both sides.
_INPUTS = 1 << 18
_COLUMNS = ["kernel", "workload", "peer", ">ours", ">peer's", ">gain", "our error", "peer's error"]


def _error(verdict: Verdict) -> str:
    if verdict.cause:
        return f"fails: {verdict.cause.removeprefix('wrong: ')}"
    if "bound" in verdict.worst:
        return f"{verdict.error:.0%} of bound"
    return verdict.worst.partition(" at ")[0] or "correctly rounded"


def _peer_error(entrants: Entrants, peer: Subject, verdict: Verdict) -> str:
    """The check stops at a result that depends on its neighbours, before it knows the error."""
    if not verdict.cause.endswith(" elsewhere"):
        return _error(verdict)
    backends, target = entrants.backends, entrants.target
    checker = backends.checker(
        replace(entrants.checker.spec, check="family/accuracy_only.h"), target
    )
    [accuracy] = checker.check([peer], Effort.THOROUGH)
    return f"{_error(accuracy)}; fails: varies with its neighbours"


def _rows(entrants: Entrants, timer: Timer) -> Iterator[list[str]]:
    checker, spec = entrants.checker, entrants.checker.spec
    peers = list(entrants.peers())
    for workload in own_workloads(spec, spec.workloads[: None if spec.name == PRODUCT else 1]):
        subjects = [entrants.ours(), *peers]
        ours, *theirs = checker.check(subjects, Effort.THOROUGH)
        if ours.cause:
            raise UserError(f"{spec.name}: {ours.cause}")
        ranking = timer.rank(checker.harness, subjects, workload)
        for name, cause in ranking.failures.items():
            warn(f"{spec.name}, {name}: not timed: {cause}")
        for peer, verdict in zip(peers, theirs, strict=True):
            own, other = (ranking.times.get(x.name) for x in (subjects[0], peer))
            costs = [
                modestly(x / workload.work(spec), 3, x is own) if x else "-" for x in (own, other)
            ]
            gain = f"{modestly(other / own, 2)}x" if own and other else "-"
            errors = [_error(ours), _peer_error(entrants, peer, verdict)]
            yield [spec.name, workload.name, peer.name, *costs, gain, *errors]


def _compare(backends: Backends, target: Target, kernels: tuple[str, ...], gcc: Path) -> None:
    timer = backends.timer(target)
    rows: list[list[str]] = []
    with Progress(len(kernels)) as progress:
        for kernel in kernels:
            progress.start(kernel)
            spec = backends.project.catalog.specs[kernel]
            spec = replace(spec, defines=spec.defines | {"INPUTS": _INPUTS})
            rows += _rows(
                Entrants(backends, target, backends.checker(spec, target, progress.tick), gcc),
                timer,
            )
    title = f"{timer.clock} for each element or MAC, {timer.evidence} ({timer.method})"
    show_table(f"Peers on {target.name}: {title}", _COLUMNS, rows)


@click.command()
@click.argument("kernels", nargs=-1, type=click.Choice(KERNELS), metavar="[KERNEL]...")
@click.option(
    "--debian",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder that tests/full/debian13.py prints.",
)
@click.option("--results", multiple=True, help="Over the built-in ones.")
@click.option("--ssh", default="", help="A board to measure on. It needs Debian 13's libsleef3.")
@click.option("--exec", "command", default="", help="What runs {elf}, as for `rvvtune tune`.")
def main(
    kernels: tuple[str, ...], debian: Path, results: tuple[str, ...], ssh: str, command: str
) -> None:
    """Times and checks SLEEF, OpenBLAS and auto-vectorised loops beside our kernels."""
    sysroot = debian.parent / "sysroot"
    os.environ["QEMU_LD_PREFIX"] = str(sysroot)
    options = {
        "templates": (str(HERE / "family"),),
        "results": results or None,
        "ssh": ssh,
        "exec": command,
        "cflags": shlex.join(["-O2", f"--sysroot={sysroot}", f"--gcc-toolchain={sysroot}/usr"]),
        "qemu": str(debian / "qemu-riscv64"),
        "work_dir": "build/bench/peers",
        # Kept answers would not notice a new library.
        "fresh": True,
    }
    with open_backends(load_config(None, options)) as backends:
        targets = (
            backends.board_targets()
            if backends.has_board
            else [backends.project.target(DEFAULT_TARGET)]
        )
        for target in targets:
            _compare(backends, target, kernels or KERNELS, debian / "riscv64-linux-gnu-gcc-14")


main()
