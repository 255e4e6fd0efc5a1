"""Breaks near ties in favour of a variant that a second compiler builds well too."""

from collections.abc import Sequence
from dataclasses import dataclass

from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.timing.estimate import Estimator
from rvvtune.tuning.toolchain.subjects import Subject

MOST_LOSS = 1.15
_MOST_TRIED = 6


@dataclass(frozen=True)
class OtherCompiler:
    checker: Checker  # which builds with it
    estimator: Estimator

    def first_that_holds(
        self, finalists: Sequence[Subject], times: Sequence[float], workload: Workload
    ) -> Subject:
        """The first whose estimate loses no more than MOST_LOSS against its time, or the first."""
        pairs = list(zip(finalists, times, strict=True))
        # The first mostly holds, and then no other is built.
        for some in (pairs[:1], pairs[1:_MOST_TRIED]) if pairs[1:] else ():
            subjects = [subject for subject, _ in some]
            verdicts = zip(subjects, self.checker.check(subjects), strict=True)
            passed = [subject for subject, verdict in verdicts if not verdict.cause]
            cycles = self.estimator.cycles(self.checker.harness, passed, workload)
            for subject, time in some:
                if subject.name in cycles and cycles[subject.name] <= MOST_LOSS * time:
                    return subject
        return finalists[0]
