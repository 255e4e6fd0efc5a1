"""Runs the command as a user does, and C programs against the bundles that it emits."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from object_cache import compile_cached

from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.parallel import CORES
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.tools import CLANG, QEMU, find_tool

ROOT = Path(__file__).resolve().parent.parent
C = ROOT / "tests/c"
RVVTUNE = str(Path(sys.executable).with_name("rvvtune"))
# Objects are named by their content, so tests can share them.
WORK_DIR = ROOT / "build/tests"
SHARED_WORK = ("--work-dir", WORK_DIR)
BENCHDNN = ROOT.parent / "shared/data/benchdnn"
# With arguments under which no result is all zeros.
CHAINS = (
    "clip:-1:2,hardswish:0.1667:0.5,relu:0.1,sub:f32:per_oc,div:f32:per_tensor,"
    "sum:0.5+gelu_erf+add:f32:per_tensor"
)
STRICT = ("-std=c11", "-O2", "-Wall", "-Wextra", "-Wshadow", "-Werror")
# What the bundle is held to besides, though not the tests' own programs.
FUSSY = ("-Wconversion", "-Wdouble-promotion", "-Wundef")
FREESTANDING = ("-ffreestanding", "-nostdlibinc")
# In the name of a product's micro-kernel, and not in that of its packing or its post-ops.
TILE = r"_(whole|edge|tile)$"
_LOG_LINE = re.compile(r"^(?:Trace [^/]*/(\w+)/\S* ?(\S*)|0x(\w+): +(\w+)|IN:)", re.MULTILINE)


def run(*argv, check=True, **options):
    done = subprocess.run([*map(str, argv)], capture_output=True, text=True, check=False, **options)
    assert not check or done.returncode == 0, f"{argv}\n{done.stdout}\n{done.stderr}"
    return done


def rvvtune(*argv, cwd, check=True, env=None):
    done = run(RVVTUNE, *argv, cwd=cwd, check=check, env=os.environ | (env or {}))
    assert "Traceback" not in done.stderr, done.stderr
    assert "internal error" not in done.stderr, done.stderr
    return done


def refusal(*argv, cwd, env=None):
    """The one message of a command that must fail."""
    done = rvvtune(*argv, cwd=cwd, check=False, env=env)
    assert done.returncode != 0, done.stdout
    assert done.stderr.count("rvvtune: ") == 1, done.stderr
    return done.stderr.partition("rvvtune: ")[2]


def share_objects(folder):
    """A project there keeps its measurements to itself, but not its objects."""
    (WORK_DIR / "objects").mkdir(parents=True, exist_ok=True)
    (folder / "build/rvvtune").mkdir(parents=True)
    (folder / "build/rvvtune/objects").symlink_to(WORK_DIR / "objects")


def shell(commands, cwd):
    """What commands from the manual print, with `rvvtune` on the PATH."""
    env = os.environ | {"PATH": f"{Path(RVVTUNE).parent}:{os.environ['PATH']}"}
    return run("sh", "-ec", commands, cwd=cwd, env=env).stdout


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)


@cache
def clang():
    return (find_tool(CLANG).path, "--target=riscv64-linux-gnu")


@cache
def qemu(vlen=256, path=""):
    """The command that runs a program with V and Zvfh, and with agnostic lanes poisoned."""
    tool = find_tool(QEMU, path)
    return (tool.path, "-cpu", Qemu(tool, Budget(), vlen).cpu)


@dataclass(frozen=True)
class Library:
    """A bundle, compiled."""

    folder: Path
    cc: tuple
    objects: tuple

    def without(self, stem):
        return replace(self, objects=tuple(x for x in self.objects if x.stem != stem))

    def link(self, source, *flags):
        """A static program from a C file, or from C text."""
        work = self.objects[0].parent
        if isinstance(source, str):
            (work / "main.c").write_text(source)
            source = work / "main.c"
        program = work / source.stem
        lld = ["-fuse-ld=lld"] if "--target=riscv64-linux-gnu" in self.cc else []
        inputs = [source, *self.objects, f"-I{self.folder}", *flags]
        run(*self.cc, *STRICT, *inputs, *lld, "-static", "-pthread", "-lm", "-o", program)
        return program


def compile_bundle(folder, work, cc=None, flags=(), level="-O2"):
    cc = (*(cc or clang()), *flags)
    work.mkdir(parents=True, exist_ok=True)
    objects = {source: work / f"{source.stem}.o" for source in sorted(folder.glob("*.c"))}
    command, kept = (*cc, *STRICT, level), WORK_DIR / "bundles"
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda x: compile_cached(command, x, objects[x], kept), objects))
    return Library(folder, cc, tuple(objects.values()))


def library(folder, *kernels, options=(), cc=None, flags=()):
    """Emits these kernels from the built-in results, and compiles them."""
    chosen = [word for kernel in kernels for word in ("--kernel", kernel)]
    rvvtune("emit", *chosen, *options, "--out", "out", cwd=folder)
    return compile_bundle(folder / "out", folder / "objects", cc, flags)


def undefined_symbols(objects):
    """What these objects need from elsewhere."""
    rows = [x.split()[-2:] for x in run("llvm-nm-22", "-Ag", *objects).stdout.splitlines()]
    return {name for kind, name in rows if kind == "U"} - {x for kind, x in rows if kind != "U"}


class Instruction(str):
    """An encoding, in hexadecimal."""

    function = ""


def marked_instructions(program, *arguments, emulator=None):
    """The instructions that run between each pair of calls of yardstick_mark (tests/c/expect.h)."""
    log = program.with_suffix(".trace")
    run(*(emulator or qemu()), "-d", "in_asm,exec,nochain", "-D", log, program, *arguments)
    blocks, block, regions, inside = {}, [], [], False
    for executed, symbol, address, encoding in _LOG_LINE.findall(log.read_text(errors="replace")):
        if symbol == "yardstick_mark":
            inside = not inside
            regions += [[]] if inside else []
        elif executed:
            for instruction in blocks[int(executed, 16)] if inside else ():
                instruction.function = symbol
                regions[-1].append(instruction)
        elif address:
            if not block:
                blocks[int(address, 16)] = block
            block.append(Instruction(encoding))
        else:
            block = []
    return regions


def is_vector(encoding):
    return len(encoding) == 8 and int(encoding, 16) & 0x7F == 0x57


def vector_functions(call):
    """Those in which a vector load, store or operation ran. Setting vl does not count."""

    def is_work(word):
        opcode, width = word & 0x7F, word >> 12 & 7
        is_access = opcode in (0x07, 0x27) and width in (0, 5, 6, 7)
        return is_access or (opcode == 0x57 and width != 7)

    return {x.function for x in call if len(x) == 8 and is_work(int(x, 16))}


def ran(call, *patterns):
    """Whether, for each regular expression, a function whose name has it did vector work."""
    names = vector_functions(call)
    return all(any(re.search(x, name) for name in names) for x in patterns)


def is_vmadot(encoding):
    return len(encoding) == 8 and int(encoding, 16) & 0x7F == 0x2B


def stored(folder, target="spacemit-k1"):
    """The kernels in a project's results, each with its trials."""
    winners, trials = (
        json.loads((folder / "tuning/results" / place / f"{target}.json").read_text())["kernels"]
        for place in ("", "trials")
    )
    return {name: winners[name] | trials[name] for name in winners}


def report_rows(folder, *options):
    return json.loads(rvvtune("report", "--json", *options, cwd=folder).stdout)["rows"]


def on_emulator(*prefix, vlen=256):
    """qemu in a board's place, which exercises timing though its times mean nothing."""
    return "--exec", shlex.join([*prefix, *qemu(vlen)]) + " {elf}"


def on_mock_k1():
    """The same, with the probe's answers made those of a K1."""
    ids = "mvendorid=1808 marchid=9223372038331170817 mimpid=1152921505839391232"
    disguise = f"/^rvvtune1 0 emulator/d; s/mvendorid=.*mimpid=[0-9]*/{ids}/"
    return "--exec", f"{on_emulator()[1]} | sed -u {shlex.quote(disguise)}"


def snapshot(folder):
    """The results and the bundle, to see that a failed command has left them alone."""
    files = (x for name in ("tuning", "out") for x in (folder / name).rglob("*") if x.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
