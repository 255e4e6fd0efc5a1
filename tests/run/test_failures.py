"""Who is blamed when answers go missing, and that limits are kept, with a mock for the harness."""

import threading
import time
from pathlib import Path

import pytest
from harness_lines import sealed
from support import script, wait_until

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget, BudgetSpentError
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.board import Board, default_queue_wait
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.parallel import CORES, in_parallel, job_count, limit_jobs

JOBS = [{"action": 1, "subject": x, "timeout_ms": 100} for x in range(4)]


@pytest.fixture
def run_jobs(tmp_path, monkeypatch):
    """The kind of each job's answer. The mock runs `each` before it answers one."""
    monkeypatch.chdir(tmp_path)
    lines = " ".join(f"'{sealed(Answer(x, 'time', '1 2 3 4 5')).decode()}'" for x in range(64))

    def run_jobs(command="{elf}", each=":", jobs=JOBS, budget=None, wait=30):
        body = f"for job; do {each}; answer $((n += 1)) {lines}; done"
        harness = script(tmp_path / "harness", f'answer() {{ shift $1; echo "$1"; }}\nn=0\n{body}')
        answers = []
        Board(Host(), Budget(budget), command, queue_wait=wait).run(harness, jobs, answers.append)
        return [answer.kind for answer in sorted(answers, key=lambda answer: answer.job)]

    return run_jobs


def has_ended(pid_file):
    try:
        return ") Z " in Path(f"/proc/{int(Path(pid_file).read_text())}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_variant_that_always_ends_the_harness_is_blamed_alone(run_jobs):
    kinds = run_jobs(each="case $job in *subject=1*) exit 1;; esac")
    assert kinds == ["time", "lost", "time", "time"]


@pytest.mark.parametrize(
    "command",
    [
        "mkdir odd 2>/dev/null && exit 1; rmdir odd; {elf}",
        "{elf} | head -n 1",
        "set -- {elf}; all=$*; [ ${#all} -lt $((${#1} + 100)) ] && exec $all",
        "{elf} | sed '2s/ 2 / 27 /; 3s/1 2/1[ 1.5] eth0\\n 2/; s/$/7 /'",
        "{elf} | sed p",
    ],
    ids=["every other run fails", "cut short", "short commands only", "noise", "echoes"],
)
def test_a_flaky_wrapper_costs_no_variant(run_jobs, command):
    assert run_jobs(command) == ["time"] * 4


@pytest.mark.parametrize("jobs", [JOBS, JOBS[:1]])
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("echo node is down >&2; exit 1; {elf}", "failed: node is down"),
        ("case '{elf}' in *subject*) exit 124;; esac; {elf}", "exit status 124"),
        ("{elf} | sed 's/ 2 / 27 /'", "noise spoilt the line"),
    ],
)
def test_a_broken_wrapper_is_the_cause_and_no_variant(run_jobs, command, message, jobs):
    with pytest.raises(UserError, match=message):
        run_jobs(command, jobs=jobs)


def test_a_wrappers_background_job_is_neither_awaited_nor_left(run_jobs):
    assert run_jobs("sleep 100 & echo $! >pid; {elf}", budget=30) == ["time"] * 4
    wait_until(lambda: has_ended("pid"))


def test_a_hung_wrapper_is_given_up_with_the_cure(run_jobs):
    with pytest.raises(UserError, match=r"no answer in 0\.2 s.*--queue-wait"):
        run_jobs("setsid sleep 100 & echo $! >pid; wait; {elf}", wait=0.2, budget=30)
    wait_until(lambda: has_ended("pid"))
    assert [default_queue_wait(x) for x in (1, 5, 60, 600)] == [10, 50, 600, 600]


def test_the_budget_ends_a_wait_and_says_for_what(run_jobs, monkeypatch):
    notes = []
    monkeypatch.setattr("rvvtune.tuning.run.conversation.note", notes.append)
    with pytest.raises(BudgetSpentError):
        run_jobs("sleep 100; {elf}", budget=0.5)
    assert notes == ["The budget ended while waiting for `sleep 100; {elf}` on this machine."]


@pytest.mark.parametrize("limit", [1, 3])
def test_jobs_bounds_what_runs_at_once(limit):
    together, threads = threading.Barrier(limit), set()
    limit_jobs(limit)
    try:
        in_parallel(lambda _: threads.add((together.wait(30), threading.get_ident())[1]), range(9))
    finally:
        limit_jobs(None)
    assert (len(threads), job_count()) == (limit, CORES)


def test_one_failure_stops_the_programs_of_other_threads():
    def work(command):
        if not command:
            raise UserError("the cause")
        Host().run(command, Budget())

    started = time.monotonic()
    limit_jobs(2)
    try:
        with pytest.raises(UserError, match="the cause"):
            in_parallel(work, ["sleep 100", "", "sleep 100"])
    finally:
        limit_jobs(None)
    assert time.monotonic() - started < 50
