"""The C compiler that builds the variants, and its flags."""

import platform
import shlex
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.tools import CLANG, describe, find_tool

_NATIVE = ("clang-22", "clang-21", "clang-20", "clang-19", "gcc-15", "gcc-14", "cc", "gcc", "clang")


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    banner: str
    flags: tuple[str, ...]
    link_flags: tuple[str, ...] = ()


def on_riscv() -> bool:
    return platform.machine() == "riscv64"


def split_words(text: str, option: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UserError(f"{option} {text!r}: {str(error).lower()}") from None


def find_compiler(cc: str, cflags: str, host: Host, budget: Budget) -> Compiler:
    """The user's, else the best that `host` has."""
    native = host.is_remote or on_riscv()
    if cc:
        candidates = [[cc] if Path(cc).is_file() else split_words(cc, "--cc")]
    else:
        candidates = [[name] for name in _NATIVE] if native else [[find_tool(CLANG).path]]
    attempts = (
        f"{shlex.join(command)} --version 2>/dev/null && echo && echo {index} && exit"
        for index, command in enumerate(candidates)
    )
    answer = host.run("; ".join(attempts), budget)
    if answer.returncode:
        packages = "gcc-14 libc6-dev" if native else CLANG.package
        raise UserError(
            f"{cc or 'a C compiler'} was not found on {host.name}; install one "
            f"(Debian: apt install {packages}), or name it with --cc"
        )
    output = answer.stdout.decode(errors="replace")
    command, banner = candidates[int(output.split()[-1])], describe(output)[1]
    flags = tuple(split_words(cflags, "--cflags"))
    if "clang" in banner and not native:
        return Compiler((*command, "--target=riscv64-linux-gnu"), banner, flags, ("-fuse-ld=lld",))
    return Compiler(tuple(command), banner, flags)
