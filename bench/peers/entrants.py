"""Who is compared on which kernel, each as a function with that kernel's signature."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.toolchain.builder import Builder, Unit
from rvvtune.tuning.toolchain.compilers import find_compiler
from rvvtune.tuning.toolchain.subjects import Subject
from rvvtune.tuning.toolchain.units import require_built

HERE = Path(__file__).resolve().parent
PRODUCT = "f32_product"
# SLEEF's fastest function that is meant to be as accurate as each kernel.
_SLEEF = {
    "f32_exp": "expfx_u10",
    "f32_log": "logfx_u35",
    "f32_sin": "sinfx_u35",
    "f32_cos": "cosfx_u35",
    "f32_tanh": "tanhfx_u35",
    "f32_sin_fast": "fastsinfx_u3500",
    "f32_cos_fast": "fastcosfx_u3500",
    **{f"f32_{x}_precise": f"{x}fx_u10" for x in ("exp", "log", "sin", "cos", "tanh")},
}
_LOOPS = ("f32_add", "f32_clip", "f32_hardswish", "f32_rmsnorm", PRODUCT)
KERNELS = (*_SLEEF, *_LOOPS)


@dataclass(frozen=True)
class Entrants:
    backends: Backends
    target: Target
    checker: Checker
    gcc: Path

    def ours(self) -> Subject:
        sources = self.checker.sources
        subject = sources.portable() if self.checker.spec.name == PRODUCT else sources.public()
        return replace(subject, name="rvvtune")

    def peers(self) -> Iterator[Subject]:
        kernel = self.checker.spec.name
        if kernel in _SLEEF:
            yield self._sleef(_SLEEF[kernel])
            return
        if kernel == PRODUCT:
            yield self._openblas()
        # Only -ffast-math lets a compiler reorder a sum.
        for flags in ("", "-ffast-math") if kernel == "f32_rmsnorm" else ("",):
            yield self._loop("clang 22", "clang-22", flags)
            yield self._loop("GCC 14", str(self.gcc), flags)

    def _sleef(self, function: str) -> Subject:
        flags = ("-march=rv64gcv", f"-DFUNCTION=Sleef_{function}rvvm2", "-DOVER_ARRAY=sleef")
        unit = Unit(read_text(HERE / "sleef.c"), flags)
        # Debian has it only as a shared library. Binding at start keeps the loader out of the call.
        libraries = ("-no-pie", "-Wl,-z,now", "-lsleef")
        name = f"SLEEF {function.replace('fx_', ' ')}"
        return self.checker.sources.external(name, "sleef", unit, libraries=libraries)

    def _openblas(self) -> Subject:
        unit = Unit(read_text(HERE / "openblas.c"))
        return self.checker.sources.external(
            "OpenBLAS", "openblas_product", unit, libraries=("-static", "-lopenblas")
        )

    def _loop(self, name: str, cc: str, flags: str) -> Subject:
        backends, kernel = self.backends, self.checker.spec.name
        compiler = find_compiler(cc, f"-O3 -march=rv64gcv {flags}", Host(), backends.budget)
        builder = Builder(
            compiler, Path(backends.config.work_dir) / "loops", Host(), "", backends.budget
        )
        name = f"{name} {flags}".strip()
        prefix = "".join(filter(str.isalnum, name))
        unit = Unit(read_text(HERE / "loops.c"), (f"-DNAME(kernel)={prefix}_##kernel",))
        [built] = require_built(builder.compile([unit]), f"the plain loops with {name}")
        return self.checker.sources.external(
            name, f"{prefix}_{kernel}", libraries=("-static", str(built))
        )
