"""One run of a program that answers in the harness's lines."""

import math
import signal
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rvvtune.tuning.budget import Budget, BudgetSpentError
from rvvtune.tuning.console import note
from rvvtune.tuning.run.answers import Answer, parse_answer, resembles_answer
from rvvtune.tuning.run.processes import Child, last_line

_MAX_LINE = 1 << 16
_FAREWELL_SECONDS = 5  # for a wrapper to end, once all is answered


@dataclass(frozen=True)
class Timeouts:
    """For each answer."""

    awaited: str = ""
    usual: float = math.inf  # seconds, after which the user is told
    most: float = math.inf


class Conversation:
    """Gives at most one answer for each of `jobs` jobs. The probe has no count."""

    def __init__(
        self,
        argv: Sequence[str],
        budget: Budget,
        jobs: int = 0,
        stdin: bytes = b"",
        timeouts: Timeouts | None = None,
    ) -> None:
        self._argv, self._budget, self._jobs, self._stdin = argv, budget, jobs, stdin
        self.timeouts = timeouts or Timeouts()
        self.status = 0
        self.errors = ""
        self.fell_silent = False
        self.garbled = ""  # a line that noise has spoilt

    @property
    def complaint(self) -> str:
        """Why answers are missing."""
        said = last_line(self.errors) if self.errors.strip() else ""
        if self.fell_silent:
            return f"no answer in {self.timeouts.most:g} s" + (said and f", after {said!r}")
        if self.garbled:
            return f"noise spoilt the line {self.garbled!r}"
        if self.status < 0:
            return said or signal.strsignal(-self.status) or f"signal {-self.status}"
        return said or f"exit status {self.status}, with no message"

    @property
    def met_illegal_instruction(self) -> bool:
        by_status = self.status in (-signal.SIGILL, 128 + signal.SIGILL)
        return by_status or "illegal instruction" in self.errors.lower()

    def __iter__(self) -> Iterator[Answer]:
        self._budget.timeout()
        with Child(self._argv, self._stdin) as child:
            yield from self._listen(child)
        self.status, self.errors = child.status, child.errors.decode(errors="replace")

    def _listen(self, child: Child) -> Iterator[Answer]:
        answered: set[int] = set()
        unfinished = b""
        heard = time.monotonic()
        has_told = False
        for chunk in child.output():
            *lines, unfinished = (unfinished[-_MAX_LINE:] + chunk).split(b"\n")
            for answer in filter(None, map(self._parse, lines)):
                if not self._jobs or (answer.job < self._jobs and answer.job not in answered):
                    answered.add(answer.job)
                    yield answer
                    heard = time.monotonic()
            silence, is_spent = time.monotonic() - heard, self._budget.left <= 0
            if 0 < self._jobs == len(answered):
                if silence > _FAREWELL_SECONDS or is_spent:
                    return
            elif is_spent:
                if self.timeouts.awaited and not answered and not has_told:
                    note(f"The budget ended while waiting for {self.timeouts.awaited}.")
                raise BudgetSpentError
            elif silence > self.timeouts.most:
                self.fell_silent = True
                return
            elif silence > self.timeouts.usual and not has_told:
                has_told = True
                self._tell(child.errors.decode(errors="replace"))

    def _parse(self, line: bytes) -> Answer | None:
        answer = parse_answer(line)
        if answer is None and resembles_answer(line):
            self.garbled = line.decode(errors="replace").strip()[:200]
        return answer

    def _tell(self, errors: str) -> None:
        said = f" It says: {last_line(errors)}" if errors.strip() else ""
        note(f"Waiting up to {self.timeouts.most:g} s for {self.timeouts.awaited}.{said}")
