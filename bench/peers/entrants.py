"""Who is compared on which kernel, each as a function with that kernel's signature."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import find_winners
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.search.backends import Backends
from rvvtune.tuning.search.checks import Checker
from rvvtune.tuning.timing.reduction import Periods, periods_of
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

    def ours(self, workload: Workload) -> Subject:
        if self.checker.spec.name == PRODUCT:
            subject, periods = self.checker.sources.portable(), self._tile_periods(workload)
        else:
            # Whole rows, because the public function chooses by their length.
            subject, periods = self.checker.sources.public(), {"rows": [1]}
        return replace(subject, name="rvvtune", periods=periods)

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

    def _tile_periods(self, workload: Workload) -> Periods:
        """Those of f32_gemm's winner. K stays whole for everyone, so that its blocks count."""
        gemm = self.backends.project.catalog.specs["f32_gemm"]
        chosen = find_winners(gemm, self.target, self.backends.project.library)
        winners = {x.name: x.winner for x in chosen.result.workloads} if chosen else {}
        if not chosen or workload.name not in winners:
            raise UserError(f"f32_gemm is not tuned for {workload.name} on {self.target.name}")
        winner = Subject("", "", "", str, chosen.variants[winners[workload.name]])
        periods = periods_of(gemm, winner, workload, self.target)
        return {size: periods[size] for size in "mn"}

    def _sleef(self, function: str) -> Subject:
        flags = ("-march=rv64gcv", f"-DFUNCTION=Sleef_{function}rvvm2", "-DOVER_ARRAY=sleef")
        unit = Unit(read_text(HERE / "sleef.c"), flags)
        # Debian has it only as a shared library. Binding at start keeps the loader out of the call.
        libraries = ("-no-pie", "-Wl,-z,now", "-lsleef")
        name = f"SLEEF {function.replace('fx_', ' ')}"
        return self.checker.sources.external(name, "sleef", unit, libraries=libraries)

    def _openblas(self) -> Subject:
        unit = Unit(read_text(HERE / "openblas.c"))
        subject = self.checker.sources.external(
            "OpenBLAS", "openblas_product", unit, libraries=("-static", "-lopenblas")
        )
        return replace(subject, periods={"m": [8], "n": [16]})  # its tile at VLEN 256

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
        subject = self.checker.sources.external(
            name, f"{prefix}_{kernel}", libraries=("-static", str(built))
        )
        return replace(subject, periods={"m": [1], "k": [8]}) if kernel == PRODUCT else subject
