"""The time that a run has left."""

import math
import subprocess
import time


class BudgetSpentError(Exception):
    pass


# Every timeout that a child process is given comes from a budget.
BUDGET_ERRORS = (BudgetSpentError, subprocess.TimeoutExpired)
BUDGET_SPENT = "the budget ended first; what was done is kept, so run again to continue"


class Budget:
    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def timeout(self, most: float = 1e6) -> float:
        """How long the next step may take."""
        if self.left <= 0:
            raise BudgetSpentError
        return min(self.left, most)

    def share(self, parts: float) -> "Budget":
        return Budget(self.left / parts)
