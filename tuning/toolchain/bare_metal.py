"""Builds the harness for a machine that has no operating system, with picolibc."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.includes import from_folders, inline
from rvvtune.generator.render import digest
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.records.platforms import Platform
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.tools import output_of
from rvvtune.tuning.toolchain.builder import Builder, Unit
from rvvtune.tuning.toolchain.compilers import Compiler
from rvvtune.tuning.toolchain.units import HARNESS, harness_units, require_built, without_vectors

_METAL = HARNESS / "metal"
_DEBIANS_PICOLIBC = "/usr/lib/picolibc/riscv64-unknown-elf"
# The build for speed comes first, since the one for size copies a byte at a time.
_LIBRARY_FOLDERS = ("lib/release/rv64imafdc/lp64d", "lib/rv64imafdc/lp64d", "lib")
_FLAGS = (
    *("-U__linux__", "-U__unix__", "-U_FORTIFY_SOURCE", "-DRVVK_TARGET=RVVK_TARGET_FALLBACK"),
    *("-mcmodel=medany", "-fno-pie", "-fno-stack-protector"),
    # The linker can then drop the checks, which need Linux.
    *("-ffunction-sections", "-fdata-sections"),
)


class ImageBuilder(Builder):
    """With the compiler that builds for Linux, so that qemu has checked the same code."""

    def __init__(
        self,
        compiler: Compiler,
        folder: Path,
        ninja: str,
        budget: Budget,
        platform: Platform,
        picolibc: str,
    ) -> None:
        headers, library = _find_picolibc(picolibc)
        builtin = output_of([*compiler.command, "-print-file-name=include"]).strip()
        includes = ("-nostdinc", "-isystem", builtin, "-isystem", str(headers))
        compiler = replace(compiler, command=(*compiler.command, *includes, *_FLAGS))
        super().__init__(compiler, folder, Host(), ninja, budget)
        source = (read_text(platform.source), platform.source)
        machine = inline(source, from_folders(platform.source.parent, _METAL))
        own = harness_units("metal/start.c", "metal/platform.c", "metal/bulk.c", "job.c")
        [values] = harness_units("values.c")
        values = Unit("#define memcpy bulk_copy\n" + values.text)
        self._system = without_vectors([Unit(machine), *own, values])
        memory = platform.memory
        script = f"memory_start = {memory.origin};\nmemory_end = {memory.origin + memory.size};\n"
        self._script = script + read_text(_METAL / "image.ld")
        self._library = library
        self._source = platform.source

    @property
    def key(self) -> str:
        """Changes with anything that an image holds beyond a harness for Linux."""
        return digest(self.compiler, self.core_units(), self._script, str(self._library))

    def core_units(self) -> list[Unit]:
        """As `harness_core` for Linux."""
        own = harness_units("metal/main.c", "outputs.c", "buffers.c", "stack.c")
        return [*self._system, *without_vectors(own)]

    def probe_program(self) -> Path:
        require_built(self.compile(self._system[:1]), "the platform")
        units = [*self._system, *without_vectors(harness_units("metal/probe.c"))]
        return self.link(require_built(self.compile(units), "the probe"))

    def link(self, objects: Sequence[Path], libraries: Sequence[str] = ("-static",)) -> Path:
        script = self._folder / f"{digest(self._script)}.ld"
        if not script.exists():
            with locked(self._folder, self._budget):
                replace_files(self._folder, {script.name: self._script.encode()}, durable=False)
        options = ("-nostdlib", "-T", str(script), "-Wl,--gc-sections,--build-id=none")
        # picolibc keeps libm in libc.
        system = (f"-L{self._library}", "-Wl,--start-group", "-lc", "-lgcc", "-Wl,--end-group")
        try:
            return super().link(objects, (*options, *libraries, *system))
        except UserError as error:
            if missing := re.search(r"undefined .*\b(machine_\w+)", str(error)):
                raise UserError(f"{self._source}: it must define {missing[1]}") from None
            cure = "; on bare metal, a workload can use no files, printf or malloc"
            raise UserError(f"{error}{cure * ('undefined' in str(error))}") from None


def _find_picolibc(given: str) -> tuple[Path, Path]:
    """The folders of its headers and of its library."""
    root = Path(given or _DEBIANS_PICOLIBC).resolve()
    libraries = [root / x for x in _LIBRARY_FOLDERS if (root / x / "libc.a").is_file()]
    if not (libraries and (root / "include/picolibc.h").is_file()):
        raise UserError(
            f"picolibc for rv64gc was not found in {root}; install it (Debian: apt install "
            "picolibc-riscv64-unknown-elf), or name its folder with --picolibc"
        )
    return root / "include", libraries[0]
