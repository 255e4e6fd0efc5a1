"""Links every benchmark with the harness."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rvvtune.tuning.run.isa import BASELINE
from rvvtune.tuning.run.runners import Job
from rvvtune.tuning.timing.calibration.loops import LONG, SHORT, Loop
from rvvtune.tuning.timing.calibration.runs import Run
from rvvtune.tuning.toolchain.bare_metal import ImageBuilder
from rvvtune.tuning.toolchain.builder import Builder, Unit
from rvvtune.tuning.toolchain.harness import Action
from rvvtune.tuning.toolchain.units import harness_core, harness_units, require_built

# What is measured is the core, so the user's flags must not change the code.
_FLAGS = ("-O2", f"-march={BASELINE}", "-fno-lto")


@dataclass(frozen=True)
class Benchmarks:
    path: Path
    index: Mapping[str, int]
    titles: Mapping[str, str]  # of the loops

    def job(self, run: Run, action: Action, **more: int) -> Job:
        return {"action": int(action), "subject": self.index[run.benchmark], **run.job, **more}


def link_benchmarks(builder: Builder, loops: Iterable[Loop], sweeps: Iterable[str]) -> Benchmarks:
    by_symbol = {x.symbol(n): (x, n) for x in loops for n in (SHORT, LONG)}
    texts = {symbol: x.assembly(n) for symbol, (x, n) in by_symbol.items()}
    names = [*texts, *sweeps]
    lines = [".pushsection .text", ".option push", ".option norelax", ".option arch, +v"]
    lines += [*(line for text in texts.values() for line in text), ".option pop", ".popsection"]
    source = [
        "__asm__(",
        *(f'"{line}\\n"' for line in lines),
        ");",
        *(f"void {x}(void); static void (*const to_{x})(void) = {x};" for x in names),
        f"void (*const *const subjects[])(void) = {{{', '.join(f'&to_{x}' for x in names)}}};\n",
    ]
    own = ["\n".join(source), *(x.text for x in harness_units("calibration.c", "sweeps.c"))]
    core = builder.core_units() if isinstance(builder, ImageBuilder) else harness_core()
    units = [*(Unit(text, _FLAGS) for text in own), *core]
    path = builder.link(require_built(builder.compile(units), "the benchmarks"))
    titles = {symbol: x.title for symbol, (x, _) in by_symbol.items()}
    return Benchmarks(path, {name: index for index, name in enumerate(names)}, titles)
