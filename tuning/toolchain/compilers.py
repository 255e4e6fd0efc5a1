"""The C compiler that builds the variants, and its flags."""

import platform
import re
import shlex
import shutil
from dataclasses import dataclass, replace
from functools import cache

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.isa import BASELINE
from rvvtune.tuning.run.processes import last_line
from rvvtune.tuning.run.tools import CLANG, LLD, describe, find_tool, output_of

_NATIVE = ("clang-22", "clang-21", "clang-20", "clang-19", "gcc-15", "gcc-14", "cc", "gcc", "clang")
_USE_LLD = "-fuse-ld=lld"


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    banner: str
    flags: tuple[str, ...]  # as the user gave them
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
        candidates = [[cc] if shutil.which(cc) else split_words(cc, "--cc")]
    else:
        candidates = [[name] for name in _NATIVE] if native else [[find_tool(CLANG).path]]
    attempts = (
        f"{x} --version && {{ {x} -dumpmachine; echo; echo rvvtune-compiler {index}; exit; }}"
        for index, x in enumerate(map(shlex.join, candidates))
    )
    answer = host.run("; ".join(attempts), budget)
    output = answer.stdout.decode(errors="replace")
    found = re.search(r"(\S*)\s+rvvtune-compiler (\d+)", output)
    if not found:
        said = last_line(answer.stderr.decode(errors="replace"))
        cause = f"does not run on {host.name} ({said})"
        if re.search("not found$|No such file or directory$", said) and "librar" not in said:
            cause = f"was not found on {host.name}"
        packages = "gcc-14 libc6-dev" if native else CLANG.package
        raise UserError(
            f"{cc or 'a C compiler'} {cause}; install one "
            f"(Debian: apt install {packages}), or name it with --cc"
        )
    command, banner = candidates[int(found[2])], _banner(output)
    flags = tuple(split_words(cflags, "--cflags"))

    def is_given(*options: str) -> bool:
        return any(word.startswith(options) for word in (*command, *flags))

    is_cross_clang = "clang" in banner and not native
    added = ["--target=riscv64-linux-gnu"] if is_cross_clang else []
    # A compiler's own default, such as RVA23, may be more than the board has.
    if (is_cross_clang or found[1].startswith("riscv")) and not is_given("-march=", "-mcpu="):
        added.append(f"-march={BASELINE}")
    needs_lld = is_cross_clang and not is_given("-fuse-ld=", "--ld-path=")
    return Compiler((*command, *added), banner, flags, (_USE_LLD,) if needs_lld else ())


@cache
def link_flags(compiler: Compiler) -> tuple[str, ...]:
    """clang takes the first ld.lld that it finds, even one too old to link what it compiles."""
    if _USE_LLD not in compiler.link_flags:
        return compiler.link_flags
    version = describe(compiler.banner)[0]
    need = replace(LLD, oldest=min(version, LLD.oldest), package=f"lld-{version}")
    own = output_of([*compiler.command, *compiler.flags, "-print-prog-name=ld.lld"]).strip()
    try:
        linker = find_tool(need, own)
    except UserError:
        linker = find_tool(need)
    return (*compiler.link_flags, f"--ld-path={linker.path}")


def _banner(output: str) -> str:
    """A login script may have printed a version of its own first."""
    lines = [line for line in output.splitlines() if re.search("clang|cc|GCC", line)]
    return describe("\n".join(lines))[1] or describe(output)[1]
