"""Runs the harness on a board, and tells a variant's failures from the link's and the wrapper's."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.conversation import Conversation, Timeouts
from rvvtune.tuning.run.hosts import LINK_LOST, NO_SCRATCH, Host
from rvvtune.tuning.run.isa import explained, illegal_instruction_cause
from rvvtune.tuning.run.runners import Job, job_text

ATTEMPTS = 3
_MAX_GARBLED = 8
_MAX_BATCH_BYTES = 60_000  # the whole command is one argument to sh, and Linux allows 128 KiB
_NOTICE_SECONDS = 3
_USUAL_JOB_SECONDS = 30


def default_queue_wait(timeout: float) -> float:
    """Whoever shortens --timeout does not expect a long wait."""
    return min(max(10 * timeout, 10), 600)


@dataclass(frozen=True)
class Board:
    host: Host
    budget: Budget
    command: str = "{elf}"
    cpu: int = -1
    vlen: int = 0
    core: tuple[object, ...] = field(default=())
    queue_wait: float = 600  # beyond a job's own time, for a batch system's queue or a loader

    @property
    def identity(self) -> tuple[object, ...]:
        return self.host.name, self.command, self.core

    @property
    def route(self) -> str:
        what = "the harness" if self.command == "{elf}" else f"`{self.command[:200]}`"
        return f"{what} on {self.host.name}"

    def script(self, program: Path, arguments: Sequence[str]) -> tuple[str, bytes]:
        """What the host runs, and the file that it needs."""
        if self.host.is_remote:
            run = self.command.replace("{elf}", f'"$d/rvvtune" {shlex.join(arguments)}')
            return run, program.read_bytes()
        return self.command.replace("{elf}", shlex.join([str(program), *arguments])), b""

    def converse(
        self, program: Path, arguments: Sequence[str], seconds: float, answers: int = 0
    ) -> Conversation:
        """`seconds` is the most that one job may take. There is one answer for each argument,
        unless `answers` says how many."""
        script, file = self.script(program, arguments)
        argv, stdin = self.host.command(script, self.budget, file)
        usual = min(seconds, _USUAL_JOB_SECONDS) + _NOTICE_SECONDS
        timeouts = Timeouts(self.route, usual, seconds + self.queue_wait)
        return Conversation(argv, self.budget, answers or len(arguments), stdin, timeouts)

    def run(self, program: Path, jobs: Sequence[Job], receive: Callable[[Answer], None]) -> None:
        _Run(self, program, [{"cpu": self.cpu, **job} for job in jobs], receive).finish()

    def recover(self, conversation: Conversation, program: Path) -> None:
        """After a conversation that lacked answers. Raises what another attempt cannot mend."""
        if self.host.is_remote and conversation.status == NO_SCRATCH:
            cause = conversation.complaint
            raise UserError(f"cannot copy the harness to {self.host.name}: {cause}")
        if conversation.met_illegal_instruction:
            cause = illegal_instruction_cause(program)
            raise UserError(f"{self.route} met an illegal instruction: {cause}")
        if self.lost_link(conversation):
            self.host.reconnect(self.budget)

    def lost_link(self, conversation: Conversation) -> bool:
        is_ssh_error = conversation.status == LINK_LOST and not conversation.fell_silent
        return self.host.is_remote and is_ssh_error

    def failure(self, conversation: Conversation) -> UserError:
        if conversation.fell_silent:
            cure = "if it waits in a queue or is slow to load, allow for that with --queue-wait"
        elif conversation.garbled:
            cure = "keep other output, such as the kernel's console, off its standard output"
        else:
            cure = "what was measured is kept, so mend that and run the same command again"
        return UserError(f"{self.route} failed: {conversation.complaint}; {cure}")


class _Run:
    """A variant is blamed only if its job fails alone, twice, and works without it."""

    def __init__(
        self, board: Board, program: Path, jobs: Sequence[Job], receive: Callable[[Answer], None]
    ) -> None:
        self._board, self._program, self._jobs, self._receive = board, program, jobs, receive
        self._pending = {index: job_text(job) for index, job in enumerate(jobs)}
        self._room = _MAX_BATCH_BYTES
        self._strikes: Counter[int] = Counter()
        self._garbled: Counter[int] = Counter()
        self._lost: dict[int, Conversation] = {}

    def finish(self) -> None:
        while self._pending:
            batch = self._next_batch()
            conversation = self._ask(batch)
            if unanswered := [index for index in batch if index in self._pending]:
                if unanswered == batch and len(batch) > 1 and not conversation.garbled:
                    # A wrapper may take only so much.
                    self._room = sum(len(self._pending[index]) for index in batch) // 2
                self._investigate(unanswered[0], conversation)
        if self._lost:
            self._require_a_survivor()
        for index, conversation in self._lost.items():
            dropped = self._board.lost_link(conversation)
            cause = "the link dropped" if dropped else conversation.complaint
            self._receive(Answer(index, "lost", f"{cause}, each of {ATTEMPTS} times that it ran"))

    def _next_batch(self) -> list[int]:
        batch: list[int] = []
        size = 0
        for index, text in self._pending.items():
            size += len(text) + 1
            if batch and (size > self._room or self._strikes[batch[0]]):
                break
            batch.append(index)
        return batch

    def _ask(self, batch: list[int]) -> Conversation:
        board = self._board
        seconds = max(self._jobs[index].get("timeout_ms", 0) / 1000 or 1e6 for index in batch)
        conversation = board.converse(self._program, [self._pending[x] for x in batch], seconds)
        for answer in conversation:
            if answer.kind == "setup":
                raise UserError(
                    f"the harness {answer.text} on {board.host.name}; every run must get the "
                    "CPUs that the first did, as with `srun --exclusive`"
                )
            del self._pending[batch[answer.job]]
            self._receive(replace(explained(answer, self._program), job=batch[answer.job]))
        return conversation

    def _investigate(self, index: int, conversation: Conversation) -> None:
        self._board.recover(conversation, self._program)
        if conversation.garbled:
            self._garbled[index] += 1
            if self._garbled[index] == _MAX_GARBLED:
                raise self._board.failure(conversation)
            return
        self._strikes[index] += 1
        if self._strikes[index] > 1 or conversation.fell_silent:
            self._require_an_answer_without_the_variant(self._jobs[index])
        if self._strikes[index] == ATTEMPTS:
            del self._pending[index]
            self._lost[index] = conversation
            if len({self._jobs[x].get("subject") for x in self._lost}) >= ATTEMPTS:
                self._require_a_survivor()

    def _require_an_answer_without_the_variant(self, job: Job) -> None:
        # The harness answers at once that there is no subject.
        control = {k: v for k, v in job.items() if k != "subject" and not k.startswith("axis_")}
        for _ in range(ATTEMPTS):
            conversation = self._board.converse(self._program, [job_text(control)], 0)
            if list(conversation):
                return
            self._board.recover(conversation, self._program)
            if conversation.fell_silent:
                break
        raise self._board.failure(conversation)

    def _require_a_survivor(self) -> None:
        """What fails with every variant is no variant's fault."""
        subjects = [job.get("subject") for job in self._jobs]
        unanswered = {*self._pending, *self._lost}
        suspects = {subjects[index] for index in self._lost}
        if {x for index, x in enumerate(subjects) if index not in unanswered} - suspects:
            return
        # With no other variant to compare it with, one is blamed only for taking the board down.
        last = [*self._lost.values()][-1]
        if len(suspects) > 1 or not (last.fell_silent or self._board.lost_link(last)):
            raise self._board.failure(last)
