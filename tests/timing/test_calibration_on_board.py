"""A board's samples: which clock they go by, and what becomes of them when the run is cut."""

from collections import defaultdict
from pathlib import Path

import pytest

from rvvtune.generator.errors import UserError
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.timing.calibration.program import Benchmarks
from rvvtune.tuning.timing.calibration.runs import Run
from rvvtune.tuning.timing.calibration.stopwatches import BoardStopwatch

RUN = Run("read_lines", 1)
WITH_PERF, WITHOUT_PERF = ("time", "10 1000 1000 1600 0"), ("time", "10 1000 1000 0 0")


class ScriptedBoard:
    """Its link fails for good when the answers run out. A batch's first job only warms it up."""

    identity, host = (), Host()

    def __init__(self, answers):
        self._answers = list(answers)

    def run(self, program, jobs, receive):
        for job in range(len(jobs)):
            if not self._answers:
                raise UserError("the link is lost")
            receive(Answer(job, *(self._answers.pop(0) if job else WITHOUT_PERF)))


def stopwatch(folder, *answers):
    benchmarks = Benchmarks(Path("program"), defaultdict(int), {})
    return BoardStopwatch(ScriptedBoard(answers), benchmarks, Store(folder), 1)


@pytest.mark.parametrize(("answer", "time"), [(WITH_PERF, 160), (WITHOUT_PERF, 100)])
def test_it_counts_cycles_where_it_can(tmp_path, answer, time):
    watch = stopwatch(tmp_path, answer, answer)
    assert watch.samples({RUN: 2}) == {RUN: [time, time]}
    assert watch.counts_cycles == (answer == WITH_PERF)


def test_a_run_that_was_cut_continues_and_one_that_ended_does_not(tmp_path):
    with pytest.raises(UserError, match="link is lost"):
        stopwatch(tmp_path, WITH_PERF, WITH_PERF).samples({RUN: 3})
    second = stopwatch(tmp_path, WITH_PERF)
    assert second.samples({RUN: 3}) == {RUN: [160] * 3}
    second.forget()
    assert not stopwatch(tmp_path).taken


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (WITHOUT_PERF, "perf counts only at times"),
        (("crash", "Bus error"), "failed on .*Bus error"),
    ],
)
def test_a_sample_that_cannot_be_used_stops_it(tmp_path, answer, message):
    with pytest.raises(UserError, match=message):
        stopwatch(tmp_path, WITH_PERF, answer).samples({RUN: 2})
