"""Runs the harness: under qemu-user, on this host, or on a board. Nothing else knows where."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, TypeVar

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.hosts import LINK_LOST, NO_SCRATCH, SCRATCH, Host, last_line
from rvvtune.tuning.run.tools import Tool

T = TypeVar("T")
Job = Mapping[str, int]
CORES = os.cpu_count() or 1
_LINE = re.compile(r"rvvtune1 (\d+) (\w+) ?(.*)")
_MAX_BATCH_BYTES = 60_000  # the whole command is one argument to sh, and Linux allows 128 KiB


@dataclass(frozen=True)
class Answer:
    job: int
    kind: str
    text: str


class Runner(Protocol):
    @property
    def identity(self) -> tuple[object, ...]:
        """All that the answers depend on."""

    @property
    def vlen(self) -> int: ...

    def run(self, program: Path, jobs: Sequence[Job], receive: Callable[[Answer], None]) -> None:
        """Passes on one answer for each job, as they come."""


def job_text(job: Job) -> str:
    return ",".join(f"{key}={value}" for key, value in job.items())


def in_parallel(work: Callable[[T], None], items: Sequence[T]) -> None:
    pool = ThreadPoolExecutor(CORES)
    try:
        list(pool.map(work, items))
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        Conversation.stop_all()
        raise
    finally:
        pool.shutdown()


class Conversation:
    """One run of a program that answers in the harness's lines."""

    _running: set[subprocess.Popen[str]] = set()  # noqa: RUF012

    def __init__(self, argv: Sequence[str], timeout: float, stdin: Path = Path(os.devnull)) -> None:
        self._argv, self._timeout, self._stdin = argv, timeout, stdin
        self.status = 0
        self.complaint = ""

    def __iter__(self) -> Iterator[Answer]:
        with (
            tempfile.TemporaryFile("w+", errors="replace") as errors,
            self._stdin.open("rb") as stdin,
        ):
            # A group of its own, so that a hung child of a user's command can be stopped too.
            process = subprocess.Popen(
                self._argv,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=errors,
                errors="replace",
                process_group=0,
            )
            self._running.add(process)
            watchdog = threading.Timer(self._timeout, _stop, [process])
            watchdog.daemon = True
            watchdog.start()
            try:
                assert process.stdout
                for line in process.stdout:
                    if line.endswith("\n") and (match := _LINE.search(line)):
                        yield Answer(int(match[1]), match[2], match[3].strip())
                process.wait()
            finally:
                watchdog.cancel()
                _stop(process)
                process.communicate()
                self._running.discard(process)
            self.status = process.returncode
            errors.seek(0)
            self.complaint = last_line(errors.read())

    @classmethod
    def stop_all(cls) -> None:
        """Ctrl-C reaches only the main thread and its own process group."""
        for process in list(cls._running):
            _stop(process)


def _stop(process: subprocess.Popen[str]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@dataclass(frozen=True)
class Qemu:
    tool: Tool
    budget: Budget
    vlen: int = 256
    # Fills agnostic lanes with ones and, from qemu 10, halves vl where the spec allows.
    hostile: bool = True

    @property
    def identity(self) -> tuple[object, ...]:
        return self.tool.banner, self.cpu

    @property
    def extensions(self) -> frozenset[str]:
        return frozenset({"v", "zvfh"})

    @property
    def cpu(self) -> str:
        features = ["v", "zba", "zbb", "zbs"]
        features += ["Zfh"] if self.tool.version < 8 else ["zfh", "zvfh"]
        if self.hostile:
            features += ["rvv_ta_all_1s", "rvv_ma_all_1s"]
            features += ["rvv_vl_half_avl"] if self.tool.version >= 10 else []
        return f"rv64,vext_spec=v1.0,vlen={self.vlen}," + ",".join(f"{x}=true" for x in features)

    def at(self, vlen: int) -> "Qemu":
        return replace(self, vlen=vlen)

    def converse(self, program: Path, jobs: Sequence[Job], *options: str) -> Conversation:
        argv = [self.tool.path, "-cpu", self.cpu, *options, str(program), *map(job_text, jobs)]
        return Conversation(argv, self.budget.timeout())

    def run(self, program: Path, jobs: Sequence[Job], receive: Callable[[Answer], None]) -> None:
        def run_batch(batch: range) -> None:
            conversation = self.converse(program, [jobs[index] for index in batch])
            answered = set()
            for answer in conversation:
                if answer.job not in answered:
                    answered.add(answer.job)
                    receive(replace(answer, job=batch[answer.job]))
            if len(answered) < len(batch):
                self.budget.timeout()
                raise UserError(f"the harness stopped under qemu: {conversation.complaint}")

        count = min(len(jobs), max(2 * CORES, len(jobs) // 64))
        in_parallel(run_batch, [range(first, len(jobs), count) for first in range(count)])


@dataclass(frozen=True)
class Board:
    host: Host
    budget: Budget
    command: str = "{elf}"
    cpu: int = -1
    vlen: int = 0
    core: tuple[object, ...] = field(default=())

    @property
    def identity(self) -> tuple[object, ...]:
        return self.host.name, self.command, self.core

    def converse(self, program: Path, arguments: Sequence[str], timeout: float) -> Conversation:
        timeout = self.budget.timeout(timeout)
        if not self.host.is_remote:
            script = self.command.replace("{elf}", shlex.join([str(program), *arguments]))
            return Conversation(self.host.argv(script), timeout)
        run = self.command.replace("{elf}", f'"$d/harness" {shlex.join(arguments)}')
        script = (
            f'{SCRATCH} cat >"$d/harness" && chmod +x "$d/harness" || exit {NO_SCRATCH}; ({run})'
        )
        return Conversation(self.host.argv(script), timeout, program)

    def run(self, program: Path, jobs: Sequence[Job], receive: Callable[[Answer], None]) -> None:
        pending = {index: job_text({"cpu": self.cpu, **job}) for index, job in enumerate(jobs)}
        strikes: Counter[int] = Counter()
        while pending:
            batch = _first_batch(pending)
            limits = [jobs[index].get("timeout_ms", 0) / 1000 or 1e6 for index in batch]
            # The allowance is for a batch system's queue, or a loader.
            conversation = self.converse(program, [pending[x] for x in batch], sum(limits) + 600)
            for answer in conversation:
                if answer.kind == "setup":
                    raise UserError(f"the harness {answer.text} on {self.host.name}")
                if pending.pop(batch[answer.job], None):
                    receive(replace(answer, job=batch[answer.job]))
            if unanswered := [index for index in batch if index in pending]:
                cause = self._recover(conversation)
                # Once may be chance. Twice, and the variant is taken to have caused it.
                strikes[unanswered[0]] += 1
                if strikes[unanswered[0]] == 2:
                    del pending[unanswered[0]]
                    receive(Answer(unanswered[0], "lost", cause))

    def _recover(self, conversation: Conversation) -> str:
        self.budget.timeout()
        if self.host.is_remote and conversation.status == NO_SCRATCH:
            raise UserError(
                f"cannot copy the harness to {self.host.name}: {conversation.complaint}"
            )
        if self.host.is_remote and conversation.status == LINK_LOST:
            self.host.reconnect(self.budget)
            return "the link dropped twice"
        return f"the harness ended twice: {conversation.complaint}"


def _first_batch(pending: dict[int, str]) -> list[int]:
    batch: list[int] = []
    size = 0
    for index, text in pending.items():
        size += len(text) + 1
        if batch and size > _MAX_BATCH_BYTES:
            break
        batch.append(index)
    return batch
