"""Finds the programs that the tuner runs, and says what to install when it cannot."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.run.processes import last_line

ANSWER_SECONDS = 20


@dataclass(frozen=True)
class ToolRequirement:
    names: tuple[str, ...]
    oldest: int
    package: str  # Debian's
    option: str


@dataclass(frozen=True)
class Tool:
    path: str
    version: int
    banner: str


CLANG = ToolRequirement(
    ("clang",), 19, "clang-22 lld-22 gcc-riscv64-linux-gnu libc6-dev-riscv64-cross", "--cc"
)
HOST_CC = ToolRequirement(("clang", "cc", "gcc"), 9, "gcc libc6-dev", "RVVTUNE_HOST_CC")
LLD = ToolRequirement(("ld.lld",), 19, "lld-22", "--cflags --ld-path=PATH")
MCA = ToolRequirement(("llvm-mca",), 22, "llvm-22", "--llvm-mca")
NINJA = ToolRequirement(("ninja", "ninja-build"), 1, "ninja-build", "--ninja")
OBJDUMP = ToolRequirement(
    ("llvm-objdump", "riscv64-linux-gnu-objdump", "objdump"), 2, "binutils-riscv64-linux-gnu", ""
)
QEMU = ToolRequirement(("qemu-riscv64", "qemu-riscv64-static"), 7, "qemu-user", "--qemu")


def describe(banner: str) -> tuple[int, str]:
    """The major version in the output of --version, and the line that holds it."""
    for line in banner.splitlines():
        if match := re.search(r"(?:^|\s)(\d{1,9})\.\d+", re.sub(r"\(.*?\)", "", line)):
            return int(match[1]), line.strip()
    return 0, ""


def find_tool(need: ToolRequirement, given: str = "") -> Tool:
    cure = f"install it (Debian: apt install {need.package}), or name it with {need.option}"
    causes = []
    for path in filter(None, map(shutil.which, [given] if given else _names_on_path(need))):
        try:
            tool = Tool(str(Path(path).absolute()), *describe(output_of([path, "--version"])))
        except UserError as error:
            causes.append(str(error))
            continue
        if tool.version >= need.oldest:
            return tool
        found = f"{tool.path} is version {tool.version}"
        causes.append(f"{found}, but {need.names[0]} {need.oldest} or later is needed")
    raise UserError(f"{(causes or [f'{given or need.names[0]} was not found'])[0]}; {cure}")


def tools_on_path(need: ToolRequirement) -> list[str]:
    """The preferred first, for a job that only trying shows which of them can do."""
    return list(filter(None, map(shutil.which, _names_on_path(need))))


def output_of(argv: list[str]) -> str:
    """Of a question that a tool answers at once."""
    try:
        done = subprocess.run(
            argv, input=b"", capture_output=True, timeout=ANSWER_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"{argv[0]} gave no answer in {ANSWER_SECONDS} s") from None
    except OSError as error:
        raise UserError(f"{argv[0]} does not run: {error.strerror}") from None
    if done.returncode and not done.stdout:
        cause = last_line(done.stderr.decode(errors="replace"))
        raise UserError(f"{argv[0]} does not run: {cause}")
    return done.stdout.decode(errors="replace")


def sibling(tool: Tool, need: ToolRequirement, name: str) -> str:
    """Another program of the same LLVM."""
    for path in (Path(tool.path), Path(tool.path).resolve()):
        other = path.with_name(path.name.replace(need.names[0], name))
        if other != path and other.exists():
            return str(other)
    raise UserError(f"{name} was not found beside {tool.path} (Debian: apt install {need.package})")


def _names_on_path(need: ToolRequirement) -> list[str]:
    """The newest of Debian's versioned names, then the plain ones."""
    pattern = f"{need.names[0]}-[0-9][0-9]"
    versioned = {path.name for folder in os.get_exec_path() for path in Path(folder).glob(pattern)}
    return [*sorted(versioned, reverse=True), *need.names]
