"""The long checks that a variant must pass to be emitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rvvtune.tuning.records.results import VLENS, Winner
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.runners import Runner
from rvvtune.tuning.toolchain.harness import Effort, Lab
from rvvtune.tuning.toolchain.programs import Subject


@dataclass(frozen=True)
class Checkers:
    near: Runner  # where variants are timed, or qemu at that VLEN
    sweeper: Runner  # for the long sweeps
    qemu: Qemu | None

    @property
    def vlens(self) -> tuple[int, ...]:
        return tuple(sorted({self.near.vlen, *(VLENS if self.qemu else ())}))

    def confirm(
        self, lab: Lab, subjects: Sequence[Subject], effort: Effort = Effort.THOROUGH
    ) -> list[Winner | str]:
        """For each subject, its record or the cause of its failure."""
        runners = [self.near, *(self.qemu.at(vlen) for vlen in VLENS if self.qemu)]
        distinct = {runner.identity: runner for runner in runners}.values()
        totals = lab.check_at(subjects, self.sweeper, effort)
        for runner in distinct:
            for index, verdict in enumerate(lab.check_at(subjects, runner, Effort.QUICK)):
                cause = verdict.cause and f"{verdict.cause} (VLEN {runner.vlen})"
                totals[index] += replace(verdict, cause=cause)
        return [
            total.cause or Winner(subject.key, self.vlens, total.cases, total.error, total.worst)
            for subject, total in zip(subjects, totals, strict=True)
        ]
