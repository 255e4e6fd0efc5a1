"""Checks winners on every input."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Checker, Verdict
from rvvtune.tuning.checking.on_host import HostSweeper
from rvvtune.tuning.records.results import Winner
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.subjects import Subject

# That of every function of one element.
_SWEEPING_CHECK = "unary/check.c"
_ROUNDING = 1e-3  # of a sample's error


def check_exhaustively(
    backends: Backends, checker: Checker, subjects: Sequence[Subject]
) -> list[Winner | str]:
    """For each, a record, or why it failed."""
    spec = checker.spec
    if (spec.check, spec.type) != (_SWEEPING_CHECK, "f32"):
        return checker.check_winners(subjects, Effort.EXHAUSTIVE)
    folder = Path(backends.config.work_dir) / "host"
    host = HostSweeper(checker, backends.store, folder, backends.budget)

    def swept(subject: Subject, record: Winner) -> Winner | str:
        try:
            return _with_sweep(replace(record, all_inputs="host"), host.sweep(subject))
        except UserError as error:
            backends.project.warn(f"{spec.name} {subject.name} goes the slow way: {error}")
        [verdict] = checker.check([subject], Effort.EXHAUSTIVE, checker.runners.sweeper)
        return _with_sweep(replace(record, all_inputs="target"), verdict)

    records = zip(subjects, checker.check_winners(subjects), strict=True)
    return [x if isinstance(x, str) else swept(subject, x) for subject, x in records]


def _with_sweep(record: Winner, sweep: Verdict) -> Winner | str:
    """The sample may still hold the worst, as it has other scalars too."""
    worse = record if record.error > sweep.error + _ROUNDING else sweep
    cases = record.cases + sweep.cases
    return sweep.cause or replace(record, cases=cases, error=worse.error, worst=worse.worst)
