"""Finds the programs that the tuner runs, and says what to install when it cannot."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.errors import UserError


@dataclass(frozen=True)
class Need:
    names: tuple[str, ...]
    oldest: int
    package: str  # Debian's
    option: str


@dataclass(frozen=True)
class Tool:
    path: str
    version: int
    banner: str


CLANG = Need(
    ("clang",), 19, "clang-22 lld-22 gcc-riscv64-linux-gnu libc6-dev-riscv64-cross", "--cc"
)
MCA = Need(("llvm-mca",), 22, "llvm-22", "--llvm-mca")
NINJA = Need(("ninja", "ninja-build"), 1, "ninja-build", "--ninja")
QEMU = Need(("qemu-riscv64", "qemu-riscv64-static"), 7, "qemu-user", "--qemu")


def describe(banner: str) -> tuple[int, str]:
    """The major version in the output of --version, and the line that holds it."""
    for line in banner.splitlines():
        if match := re.search(r"(?:^|\s)(\d+)\.\d+", re.sub(r"\(.*?\)", "", line)):
            return int(match[1]), line.strip()
    return 0, ""


def find_tool(need: Need, given: str = "") -> Tool:
    cure = f"install it (Debian: apt install {need.package}), or name it with {need.option}"
    too_old = None
    for name in [given] if given else _names_on_path(need):
        if path := shutil.which(name):
            run = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
            tool = Tool(str(Path(path).absolute()), *describe(run.stdout))
            if tool.version >= need.oldest:
                return tool
            too_old = too_old or tool
    if too_old:
        found = f"{too_old.path} is version {too_old.version}"
        raise UserError(f"{found}, but {need.names[0]} {need.oldest} or later is needed; {cure}")
    raise UserError(f"{given or need.names[0]} was not found; {cure}")


def sibling(tool: Tool, need: Need, name: str) -> str:
    """Another program of the same LLVM."""
    for path in (Path(tool.path), Path(tool.path).resolve()):
        other = path.with_name(path.name.replace(need.names[0], name))
        if other != path and other.exists():
            return str(other)
    raise UserError(f"{name} was not found beside {tool.path} (Debian: apt install {need.package})")


def _names_on_path(need: Need) -> list[str]:
    """The newest of Debian's versioned names, then the plain ones."""
    pattern = f"{need.names[0]}-[0-9][0-9]"
    versioned = {path.name for folder in os.get_exec_path() for path in Path(folder).glob(pattern)}
    return [*sorted(versioned, reverse=True), *need.names]
