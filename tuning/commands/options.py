"""The command line's options, in the groups that commands share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from rvvtune.tuning.config import load_config
from rvvtune.tuning.console import warn
from rvvtune.tuning.project import Project

Command = TypeVar("Command", bound=Callable[..., Any])
Option = Callable[[Command], Command]


def open_project(given: dict[str, Any]) -> Project:
    return Project(load_config(given.pop("config"), given), warn)


def open_project_without_board(given: dict[str, Any]) -> Project:
    """For tuning, rvvtune.toml may give a board, a compiler that only that has, and a budget."""
    config = load_config(given.pop("config"), given)
    cc = config.cc if config.compile_on == "host" else given["cc"] or ""
    local = replace(config, ssh="", exec="", bare_metal="", compile_on="host", cc=cc, budget=None)
    return Project(local, warn)


def group(*options: Option[Any]) -> Option[Any]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


def _many(name: str, metavar: str, text: str) -> Option[Any]:
    return click.option(name, multiple=True, metavar=metavar, help=f"{text} Repeatable.")


def _one(name: str, metavar: str, text: str, kind: Any = None) -> Option[Any]:
    return click.option(name, metavar=metavar, help=text, type=kind)


config = _one(
    "--config", "FILE", "The file of options [./rvvtune.toml].", click.Path(path_type=Path)
)
templates = _many("--templates", "DIR", "A folder of your own kernels.")
targeting = group(
    _many("--target", "NAME|FILE", "A kind of core; see `rvvtune list`."),
    _many(
        "--results",
        "DIR",
        "A folder of results. Later ones take priority, and the last is written [tuning/results].",
    ),
    templates,
    config,
)
selecting = group(_many("--kernel", "GLOB", "Kernels, such as f32_exp or 'f16_*'."), targeting)
prefix = _one("--prefix", "NAME", "The prefix of every C name and file name [rvvk].")
out = _one("--out", "DIR", "The bundle's folder [out].")
problems = group(
    _many(
        "--workload",
        "TEXT",
        "Sizes such as n=1024, a benchdnn descriptor, or a name from `rvvtune list`.",
    ),
    _many("--shape", "MxK:KxN", "A matrix product to run."),
    _many("--batch", "FILE", "A benchdnn file of problem descriptors."),
    _one("--match", "REGEX", "Use only the workloads that match."),
)
_lowering = group(
    _many("--dim", "NAME=SIZE", "A size that the model leaves free, such as batch=1."),
    click.option(
        "--winograd",
        is_flag=True,
        default=None,
        help="Use Winograd's method for the model's 3x3 layers.",
    ),
)
models = group(
    _many("--model", "FILE", "An ONNX or GGUF file, or its layers from `list --save`."), _lowering
)
one_model = group(
    click.option("--model", multiple=True, metavar="FILE", help="An ONNX file."), _lowering
)
ninja = _one("--ninja", "PATH", "Ninja, if it is not on PATH.")
compiling = group(
    _one("--cc", "CC", "The C compiler [the newest clang, or the board's own]."),
    _one("--cflags", "FLAGS", "The compiler flags with which you will build the bundle [-O2]."),
    ninja,
    _one("--work-dir", "DIR", "The cache of objects, checks and times [build/rvvtune]."),
)
qemu = _one("--qemu", "PATH", "qemu-riscv64, if it is not on PATH.")
jobs = _one(
    "--jobs",
    "N",
    "How many compilers, simulators and cycle models run at once [the usable CPUs].",
    int,
)
reaching = group(
    _one("--ssh", "HOST", "Run on this board, using your ssh configuration."),
    _one(
        "--exec",
        "COMMAND",
        "Run the harness through this command. {elf} stands for the harness and its arguments.",
    ),
    _one(
        "--bare-metal",
        "PLATFORM",
        "--exec runs {elf} with no operating system: qemu-virt, htif, or a folder of yours.",
    ),
    _one("--picolibc", "DIR", "picolibc for --bare-metal, if it is not Debian's."),
    _one(
        "--queue-wait",
        "SECONDS",
        "How long --exec may take to start [10 times --timeout, from 10 to 600].",
        float,
    ),
    click.option(
        "--compile-on",
        type=choice("host", "target"),
        help="Compile on this machine, or on the board [host].",
    ),
    compiling,
)
pacing = group(
    _one("--timeout", "SECONDS", "The limit for one check or timing of one variant [60].", float),
    jobs,
)
checking = group(
    reaching,
    qemu,
    click.option(
        "--sweeps",
        type=choice("target", "qemu"),
        help="Where the long accuracy checks run [target].",
    ),
    pacing,
    _one(
        "--budget",
        "SECONDS",
        "The limit for the whole run; run again to continue. Spare time tries more variants.",
        float,
    ),
)
tuning = group(
    _many("--where", "AXIS=VALUE", "Try only variants with this value."),
    click.option(
        "--try-all", is_flag=True, default=None, help="Try every variant instead of searching."
    ),
    _one(
        "--also-cc",
        "CC",
        "Among nearly tied variants, prefer one that is also fast with this compiler.",
    ),
    _many("--forget", "WORKLOAD|all", "Drop this stored workload and its winner, or all of them."),
    _one("--baseline", "FILE.c:SYMBOL", "Check and time your present kernel too."),
    _many("--include", "DIR", "A folder of the baseline's headers."),
    _one("--llvm-mca", "PATH", "llvm-mca, if it is not on PATH."),
    click.option("--fresh", is_flag=True, default=None, help="Ignore cached measurements."),
)
