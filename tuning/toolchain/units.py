"""The harness's own C, as units to compile."""

from collections.abc import Iterable
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.includes import from_folders, inline
from rvvtune.generator.render import RUNTIME
from rvvtune.tuning.run.isa import BASELINE
from rvvtune.tuning.toolchain.builder import Builder, Failure, Unit

HARNESS = Path(__file__).resolve().parents[2] / "bench"
# References and the scalar baseline stay scalar, and as written, whatever -march allows.
SCALAR_FLAGS = ("-fno-tree-vectorize", "-fno-tree-slp-vectorize")
# What is linked before this is the code under test, which bench/strict.c watches.
_HARNESS_STARTS = Unit("void harness_starts(void) {}\n", ("-fno-lto",))


def harness_units(*names: str) -> list[Unit]:
    find = from_folders(HARNESS, RUNTIME)
    texts = (inline((read_text(HARNESS / name), HARNESS / name), find) for name in names)
    return [Unit(text, SCALAR_FLAGS) for text in texts]


def harness_core() -> list[Unit]:
    """All of the harness but a check and the table of subjects."""
    units = harness_units("main.c", "job.c", "buffers.c", "stack.c", "values.c", "platform.c")
    scalar = harness_units("trace.c", "ime.c", "strict.c", "rewriting.c", "symbols.c", "outputs.c")
    return [_HARNESS_STARTS, *units, *without_vectors(scalar)]


def without_vectors(units: Iterable[Unit]) -> list[Unit]:
    return [Unit(x.text, (f"-march={BASELINE}", "-fno-lto")) for x in units]


def probe_program(builder: Builder) -> Path:
    units = [*harness_units("probe.c", "platform.c"), *without_vectors(harness_units("ime.c"))]
    return builder.link(require_built(builder.compile(units), "the probe"))


def require_built(outcomes: Iterable[Path | Failure], what: str) -> list[Path]:
    objects = []
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            raise UserError(f"cannot compile {what}: {outcome.cause}")
        objects.append(outcome)
    return objects
