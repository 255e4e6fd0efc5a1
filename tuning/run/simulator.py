"""Runs images on a machine that has no operating system, through --exec."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.platforms import Platform
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.board import ATTEMPTS, Board
from rvvtune.tuning.run.conversation import Conversation
from rvvtune.tuning.run.images import ImageJob, bytes_in_memory, with_jobs
from rvvtune.tuning.run.parallel import dealt, in_parallel, job_count
from rvvtune.tuning.run.probe import Core, cores_in

_STACK_ROOM = 256 << 10  # as in bench/metal/platform.c
_MOST_RECORDED = 1 / 8  # of memory, in an image of several jobs
_MORE_MEMORY = "use a smaller workload, or give the platform more memory"

Receiver = Callable[[Answer], None]


class Simulator:
    def __init__(self, board: Board, platform: Platform, folder: Path, timeout: float) -> None:
        """`board` is the way there, and `timeout` the seconds that one job may take."""
        self.board, self.platform, self.timeout = board, platform, timeout
        self._folder = folder
        self.cycles: list[int] = []  # of each simulation so far, up to its last answer

    def probe(self, program: Path, known: Iterable[Target]) -> list[Core]:
        answers = []
        with self._started(program, [], answers=0) as conversation:
            for answer in conversation:
                answers.append(answer)
                if answer.kind == "core":  # Not every machine can exit.
                    cores = cores_in(answers, known, f"the core that `{self.board.command}` runs")
                    return [
                        replace(x, kernel=f"no operating system ({self.platform.name})")
                        for x in cores
                    ]
                if answer.kind in ("crash", "setup"):
                    raise UserError(f"the probe fails on {self.platform.name}: {answer.text}")
        raise self._failure(conversation)

    def run(self, program: Path, jobs: Sequence[ImageJob], receive: Receiver) -> None:
        """Passes on one answer for each job, from several simulations side by side."""

        def run_share(share: Sequence[int]) -> None:
            self._finish(program, {index: jobs[index] for index in share}, receive)

        in_parallel(run_share, dealt(range(len(jobs)), job_count()))

    def _finish(self, program: Path, pending: dict[int, ImageJob], receive: Receiver) -> None:
        """Only a job that goes unanswered in an image of its own is blamed for that."""
        most, attempts = len(pending), 0
        while pending:
            batch = self._next_batch(pending, 1 if attempts else most)
            answers = []
            with self._started(
                program, [pending[x] for x in batch], 1 + len(batch)
            ) as conversation:
                for answer in self._until_a_failure(conversation):
                    answers.append(answer)
                    if answer.job:
                        del pending[batch[answer.job - 1]]
                        receive(replace(answer, job=batch[answer.job - 1]))
            if pending.keys().isdisjoint(batch) or (answers and _is_failure(answers[-1])):
                attempts = 0
            elif len(batch) > 1:
                # With no word at all, the command may be holding its output back until it ends.
                most, attempts = most if answers else 1, 1
            elif (attempts := attempts + 1) >= ATTEMPTS or conversation.fell_silent:
                answer = self._verdict(program, conversation, has_started=bool(answers))
                del pending[batch[0]]
                receive(replace(answer, job=batch[0]))
                attempts = 0

    def _next_batch(self, pending: dict[int, ImageJob], most: int) -> list[int]:
        batch: list[int] = []
        room = _MOST_RECORDED * self.platform.memory.size
        for index, job in pending.items():
            room -= len(job.record)
            if batch and (room < 0 or len(batch) == most):
                break
            batch.append(index)
        return batch

    def _until_a_failure(self, conversation: Conversation) -> Iterator[Answer]:
        cycles = 0
        for answer in conversation:
            if answer.kind == "setup":
                raise UserError(
                    f"the harness on {self.platform.name} {answer.text}; {_MORE_MEMORY}"
                )
            if not answer.job and answer.kind != "started":
                raise UserError(
                    f"the harness does not start on {self.platform.name}: {answer.text}"
                )
            conversation.timeouts = replace(conversation.timeouts, most=self.timeout)
            cycles = int(answer.text.split()[1]) if answer.kind == "counted" else cycles
            yield answer
            if _is_failure(answer):
                break
        self.cycles.append(cycles)

    def _verdict(self, program: Path, conversation: Conversation, has_started: bool) -> Answer:
        """What fails without the variant too is no variant's fault."""
        if conversation.garbled or self.board.lost_link(conversation):
            raise self._failure(conversation)
        if not has_started:
            with self._started(program, [], answers=1) as control:
                if not list(control):
                    raise self._failure(control)
        if conversation.fell_silent:
            return Answer(0, "crash", "timeout")
        return Answer(0, "lost", f"the simulation ended: {conversation.complaint}")

    @contextmanager
    def _started(
        self, program: Path, jobs: Sequence[ImageJob], answers: int
    ) -> Iterator[Conversation]:
        image, memory = with_jobs(program.read_bytes(), jobs), self.platform.memory
        if (size := bytes_in_memory(image) + _STACK_ROOM) > memory.size:
            raise UserError(
                f"the harness needs {size >> 10:,} KiB, and {self.platform.name} has "
                f"{memory.size >> 10:,}; {_MORE_MEMORY}"
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        # In the work folder, since a batch system's nodes may share no other.
        with tempfile.NamedTemporaryFile(dir=self._folder.resolve(), suffix=".elf") as file:
            file.write(image)
            file.flush()
            conversation = self.board.converse(Path(file.name), [], self.timeout, answers)
            yield conversation
        if self.board.lost_link(conversation):
            self.board.host.reconnect(self.board.budget)

    def _failure(self, conversation: Conversation) -> UserError:
        if conversation.garbled or self.board.lost_link(conversation):
            return self.board.failure(conversation)
        return UserError(
            f"{self.board.route} printed no answer: {conversation.complaint}; it must load an ELF "
            f"file for {self.platform.name} at {self.platform.memory.origin:#x}, run it in machine "
            "mode and pass on its console" + ", all within --queue-wait" * conversation.fell_silent
        )


def _is_failure(answer: Answer) -> bool:
    """The image ends at one."""
    return answer.kind != "started" and (answer.kind != "counted" or len(answer.text.split()) > 2)
