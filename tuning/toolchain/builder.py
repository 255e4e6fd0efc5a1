"""Compiles and links, with Ninja here or with the board's own compiler.

Every unit is one self-contained C file, and every file is named by a hash of all that goes into
it. So nothing is ever stale, and a board needs no headers of ours.
"""

import errno
import io
import os
import shlex
import subprocess
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.generator.render import digest
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.run.hosts import SCRATCH, Host, last_line
from rvvtune.tuning.run.tools import CLANG, NINJA, find_tool
from rvvtune.tuning.toolchain.compilers import Compiler


@dataclass(frozen=True)
class Unit:
    text: str
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Failure:
    log: str

    @property
    def cause(self) -> str:
        lines = self.log.splitlines()
        return next((line for line in lines if "error" in line), last_line(self.log)).strip()


@dataclass(frozen=True)
class _Step:
    output: str
    inputs: tuple[str, ...]
    flags: tuple[str, ...]


class Builder:
    def __init__(
        self, compiler: Compiler, folder: Path, host: Host, ninja: str, budget: Budget
    ) -> None:
        self.compiler = compiler
        self._folder = folder.resolve()
        self._host = host
        self._ninja = "" if host.is_remote else find_tool(NINJA, ninja).path
        self._budget = budget

    def compile(self, units: Sequence[Unit]) -> list[Path | Failure]:
        names = [digest(self.compiler, unit) for unit in units]
        steps = [
            _Step(f"{name}.o", (f"{name}.c",), (*self.compiler.flags, *unit.flags, "-c"))
            for name, unit in zip(names, units, strict=True)
        ]
        sources = {
            f"{name}.c": unit.text.encode(errors="surrogateescape")
            for name, unit in zip(names, units, strict=True)
        }
        return self._build(steps, sources)

    def link(self, objects: Sequence[Path], libraries: Sequence[str] = ("-static",)) -> Path:
        flags = (*self.compiler.flags, *self.compiler.link_flags, *libraries, "-lm")
        inputs = tuple(dict.fromkeys(path.name for path in objects))
        [program] = self._build([_Step(f"{digest(inputs, flags)}.elf", inputs, flags)], {})
        if isinstance(program, Failure):
            cause = program.cause
            if "undefined" not in cause and "duplicate" not in cause and not self._host.is_remote:
                cause += f" (Debian: apt install {CLANG.package})"
            raise UserError(f"cannot link the harness: {cause}")
        return program

    def _build(self, steps: list[_Step], sources: dict[str, bytes]) -> list[Path | Failure]:
        distinct = list(dict.fromkeys(steps))
        with locked(self._folder):
            replace_files(self._folder, sources, durable=False)
            if self._host.is_remote:
                self._run_remotely([x for x in distinct if not (self._folder / x.output).exists()])
            else:
                self._run_ninja(distinct)
            return [self._outcome(step) for step in steps]

    def _outcome(self, step: _Step) -> Path | Failure:
        output = self._folder / step.output
        if output.exists():
            return output
        log = Path(f"{output}.log").read_text(errors="replace")
        if os.strerror(errno.ENOSPC) in log:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self._folder))
        return Failure(log)

    def _command(self, step: _Step, folder: Path) -> str:
        inputs = [str(folder / name) for name in step.inputs]
        output = str(folder / step.output)
        command = shlex.join([*self.compiler.command, *inputs, *step.flags, "-o", output])
        return f"{command} >{shlex.quote(output + '.log')} 2>&1"

    def _run_ninja(self, steps: list[_Step]) -> None:
        def escape(text: object, special: str = " :") -> str:
            if "\n" in str(text):
                raise UserError(f"Ninja cannot take the line break in {str(text)!r}")
            return "".join(f"${x}" if x in f"${special}" else x for x in str(text))

        lines = [f"builddir = {escape(self._folder)}", "rule run", "  command = $line"]
        for step in steps:
            # Names are hashes of the inputs, so the command says all that an output depends on.
            lines.append(f"build {escape(self._folder / step.output)}: run")
            lines.append(f"  line = {escape(self._command(step, self._folder), '')}")
        plan = self._folder / "build.ninja"
        plan.write_bytes(os.fsencode("\n".join(lines) + "\n"))
        jobs = str(os.cpu_count() or 1)
        argv = [self._ninja, "-f", str(plan), "-k", "0", "-j", jobs]
        with subprocess.Popen(
            argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as ninja:
            try:
                output = ninja.communicate(timeout=self._budget.timeout())[0]
            finally:
                ninja.terminate()  # which also stops its compilers
        if ninja.returncode and "FAILED:" not in output:
            raise UserError(f"Ninja stopped: {last_line(output)}")

    def _run_remotely(self, steps: list[_Step]) -> None:
        if not steps:
            return
        sent = io.BytesIO()
        with tarfile.open(fileobj=sent, mode="w", format=tarfile.USTAR_FORMAT) as archive:
            for name in {name for step in steps for name in step.inputs}:
                archive.add(self._folder / name, name)
            commands = "\0".join(self._command(step, Path()) for step in steps).encode()
            entry = tarfile.TarInfo("commands")
            entry.size = len(commands)
            archive.addfile(entry, io.BytesIO(commands))
        script = (
            f'{SCRATCH} cd "$d" && tar xmof - && '
            '{ xargs -0 -n 1 -P "$(nproc)" sh -c <commands; rm -f ./*.c; tar cf - .; }'
        )
        done = self._host.run(script, self._budget, sent.getvalue())
        if done.returncode:
            cause = last_line(done.stderr.decode(errors="replace"))
            raise UserError(f"cannot compile on {self._host.name}: {cause}")
        wanted = {step.output + suffix for step in steps for suffix in ("", ".log")}
        # A login script may have printed before the archive, whose first entry is the folder.
        start = done.stdout.index(b"./\0")
        with tarfile.open(fileobj=io.BytesIO(done.stdout[start:])) as archive:
            files = {Path(member.name).name: archive.extractfile(member) for member in archive}
            built = {name: file.read() for name, file in files.items() if file and name in wanted}
        replace_files(self._folder, built)
        for name in built:
            (self._folder / name).chmod(0o755)
