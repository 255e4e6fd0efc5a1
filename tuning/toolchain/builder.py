"""Compiles and links, with Ninja here or with the board's own compiler.

Every unit is one self-contained C file, and every file is named by a hash of all that goes into
it. So nothing is ever stale, and a board needs no headers of ours.
"""

import io
import os
import shlex
import tarfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.generator.render import digest
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.parallel import job_count
from rvvtune.tuning.run.processes import last_line
from rvvtune.tuning.run.tools import NINJA, find_tool
from rvvtune.tuning.toolchain.compilers import Compiler, link_flags, on_riscv
from rvvtune.tuning.toolchain.diagnosis import Failure as Failure
from rvvtune.tuning.toolchain.diagnosis import link_cure, machine_fault

# Needs no more than BusyBox has. A worker claims a step by making a folder, which only one can.
_BUILD_REMOTELY = """\
cd "$d" && tar xf rvvtune && rm rvvtune && mkdir built taken || exit
workers={jobs}
[ "$workers" -gt 0 ] || workers=$(nproc 2>/dev/null || grep -c ^processor /proc/cpuinfo)
while [ $((workers -= 1)) -ge 0 ]; do
  for step in *.sh; do mkdir "taken/$step" 2>/dev/null && sh "$step"; done &
done
wait
tar cf - built
"""


@dataclass(frozen=True)
class Unit:
    text: str
    flags: tuple[str, ...] = ()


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

    def remember(self, key: str, built: Path) -> None:
        """Notes the object that holds something among other things."""
        with suppress(OSError):  # It is noted already, or else is only built again.
            self._note(key).symlink_to(built.name)

    def recall(self, key: str) -> Path | None:
        return note.resolve() if (note := self._note(key)).exists() else None

    def _note(self, key: str) -> Path:
        return self._folder / f"{digest(self.compiler, key)}.in"

    def link(self, objects: Sequence[Path], libraries: Sequence[str] = ("-static",)) -> Path:
        flags = (*self.compiler.flags, *link_flags(self.compiler), *libraries, "-lm")
        inputs = tuple(dict.fromkeys(path.name for path in objects))
        [program] = self._build([_Step(f"{digest(inputs, flags)}.elf", inputs, flags)], {})
        if isinstance(program, Failure):
            cure = link_cure(program.log, self._host.is_remote or on_riscv())
            raise UserError(f"cannot link the harness: {program.cause}{cure}")
        return program

    def _build(self, steps: list[_Step], sources: dict[str, bytes]) -> list[Path | Failure]:
        with locked(self._folder, self._budget):
            if missing := [
                x for x in dict.fromkeys(steps) if not (self._folder / x.output).exists()
            ]:
                needed = {x: sources[x] for step in missing for x in step.inputs if x in sources}
                replace_files(self._folder, needed, durable=False)
                (self._run_remotely if self._host.is_remote else self._run_ninja)(missing)
            return [self._outcome(step) for step in steps]

    def _outcome(self, step: _Step) -> Path | Failure:
        output = self._folder / step.output
        if output.exists():
            return output
        path = Path(f"{output}.log")
        log = path.read_text(errors="replace") if path.exists() else ""
        if fault := machine_fault(log, None if self._host.is_remote else self._folder):
            raise UserError(f"cannot build on {self._host.name}: {fault}")
        return Failure(log)

    def _command(self, step: _Step, sources: Path, outputs: Path) -> str:
        inputs = [str(sources / name) for name in step.inputs]
        output, part, log = (
            shlex.quote(f"{outputs / step.output}{suffix}") for suffix in ("", ".part", ".log")
        )
        command = shlex.join([*self.compiler.command, *inputs, *step.flags])
        # A compiler that is killed, or runs out of room, leaves half a file.
        failed = f"[ $? != 137 ] || echo Killed; rm -f {part}; exit 1"
        return f"exec >{log} 2>&1; {command} -o {part} || {{ {failed}; }}; mv {part} {output}"

    def _run_ninja(self, steps: list[_Step]) -> None:
        def escape(text: object, special: str = " :") -> str:
            if "\n" in str(text):
                raise UserError(f"Ninja cannot take the line break in {str(text)!r}")
            return "".join(f"${x}" if x in f"${special}" else x for x in str(text))

        lines = [f"builddir = {escape(self._folder)}", "rule run", "  command = $line"]
        for step in steps:
            # Names are hashes of the inputs, so the command says all that an output depends on.
            lines.append(f"build {escape(self._folder / step.output)}: run")
            lines.append(f"  line = {escape(self._command(step, self._folder, self._folder), '')}")
        plan = {"build.ninja": os.fsencode("\n".join(lines) + "\n")}
        replace_files(self._folder, plan, durable=False)
        argv = [self._ninja, "-f", str(self._folder / "build.ninja"), "-k0", f"-j{job_count()}"]
        done = self._host.run(f"exec {shlex.join(argv)} 2>&1", self._budget)
        output = done.stdout.decode(errors="replace")
        if done.returncode and "FAILED:" not in output:
            raise UserError(f"Ninja stopped in {self._folder}: {last_line(output)}")

    def _run_remotely(self, steps: list[_Step]) -> None:
        files = {name: (self._folder / name).read_bytes() for x in steps for name in x.inputs}
        for step in steps:
            files[f"{step.output}.sh"] = os.fsencode(self._command(step, Path(), Path("built")))
            (self._folder / f"{step.output}.log").unlink(missing_ok=True)
        script = _BUILD_REMOTELY.format(jobs=job_count(otherwise=0))
        done = self._host.run(script, self._budget, _archive(files))
        if done.returncode:
            cause = last_line(done.stderr.decode(errors="replace"))
            raise UserError(f"cannot compile on {self._host.name}: {cause}")
        wanted = {step.output + suffix for step in steps for suffix in ("", ".log")}
        # A login script may have printed before the archive, whose first entry is the folder.
        sent_back = io.BytesIO(done.stdout[done.stdout.find(b"built/\0") :])
        try:
            with tarfile.open(fileobj=sent_back, mode="r:") as archive:
                found = {Path(x.name).name: archive.extractfile(x) for x in archive}
                built = {name: x.read() for name, x in found.items() if x and name in wanted}
        except tarfile.TarError as error:
            raise UserError(f"what {self._host.name} built came back damaged: {error}") from None
        replace_files(self._folder, built)
        for name in built:
            (self._folder / name).chmod(0o755)


def _archive(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()
