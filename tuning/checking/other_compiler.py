"""Breaks near ties in favour of a variant that a second compiler builds well too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.timing.estimate import Estimator
from rvvtune.tuning.toolchain.subjects import Subject

MAX_SLOWDOWN = 1.15
_MOST_TRIED = 6


@dataclass(frozen=True)
class OtherCompiler:
    checker: Checker  # which builds with it
    estimator: Estimator

    def first_not_slowed(
        self, finalists: Sequence[Subject], times: Sequence[float], workload: Workload
    ) -> Subject:
        """The first whose estimate is within MAX_SLOWDOWN of its time, or else the first."""
        pairs = list(zip(finalists, times, strict=True))
        # The first mostly holds, and then no other is built.
        for some in (pairs[:1], pairs[1:_MOST_TRIED]) if pairs[1:] else ():
            subjects = [subject for subject, _ in some]
            verdicts = zip(subjects, self.checker.check(subjects), strict=True)
            passed = [subject for subject, verdict in verdicts if not verdict.cause]
            cycles = self.estimator.cycles(self.checker.harness, passed, workload)
            for subject, time in some:
                if subject.name in cycles and cycles[subject.name] <= MAX_SLOWDOWN * time:
                    return subject
        return finalists[0]

    def is_slowed(self, subject: Subject, time: float, workload: Workload) -> bool:
        cycles = self.estimator.cycles(self.checker.harness, [subject], workload)
        return cycles.get(subject.name, math.inf) > MAX_SLOWDOWN * time
