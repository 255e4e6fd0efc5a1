"""Runs the harness under qemu-user."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.conversation import Conversation
from rvvtune.tuning.run.isa import explained, extensions_beyond_baseline, illegal_instruction_cause
from rvvtune.tuning.run.parallel import dealt, in_parallel, job_count
from rvvtune.tuning.run.qemu_properties import EXTENSIONS, HOSTILE, Accepted, ask, cpu_option
from rvvtune.tuning.run.runners import Job, job_text
from rvvtune.tuning.run.tools import Tool


@dataclass(frozen=True)
class Qemu:
    tool: Tool
    budget: Budget
    vlen: int = 256
    hostile: bool = True
    accepted: Accepted = ()  # if it need not be asked again

    @property
    def identity(self) -> tuple[object, ...]:
        return self.tool.banner, self.cpu

    @property
    def extensions(self) -> frozenset[str]:
        """Those that it can run, all of which are turned on."""
        return frozenset(name for name, _ in self.accepted or ask(self.tool) if name in EXTENSIONS)

    @property
    def cpu(self) -> str:
        accepted = self.accepted or ask(self.tool)
        return cpu_option(self.vlen, (x for x in accepted if self.hostile or x[0] not in HOSTILE))

    def at(self, vlen: int) -> "Qemu":
        return replace(self, vlen=vlen)

    def require_runs(self, probe: Path) -> None:
        """The probe is built with the flags and the C library of every other program."""
        lacking = [
            name
            for name in extensions_beyond_baseline(probe)
            if name not in self.extensions and (name in EXTENSIONS or name.startswith("x"))
        ]
        if lacking:
            raise UserError(f"{self.tool.path} lacks {', '.join(lacking)}, which the build uses")
        conversation = self.converse(probe, [])
        if not list(conversation):
            raise UserError(f"{self.tool.path} cannot run the probe: {conversation.complaint}")

    def converse(self, program: Path, jobs: Sequence[Job], folder: str = "") -> Conversation:
        setting = ["env", f"RVVTUNE_TRACES={folder}"] if folder else []
        argv = [*setting, self.tool.path, "-cpu", self.cpu, str(program), *map(job_text, jobs)]
        return Conversation(argv, self.budget, len(jobs))

    def record(self, program: Path, jobs: Sequence[Job], folder: str) -> list[Answer]:
        """Each job writes its trace or its outputs to `folder`, in a file named by its number."""
        conversation = replace(self, hostile=False).converse(program, jobs, folder)
        answers = list(conversation)
        for answer in answers:
            if answer.kind == "setup":
                raise UserError(f"the harness {answer.text}; is {Path(folder).parent} full?")
        if len(answers) < len(jobs):
            self.budget.timeout()
            raise _stopped(conversation, program)
        return answers

    def run(self, program: Path, jobs: Sequence[Job], receive: Callable[[Answer], None]) -> None:
        def run_batch(batch: Sequence[int]) -> None:
            conversation = self.converse(program, [{"in_qemu": 1, **jobs[x]} for x in batch])
            answered = 0
            for answer in conversation:
                answered += 1
                receive(replace(explained(answer, program), job=batch[answer.job]))
            if answered < len(batch):
                raise _stopped(conversation, program)

        count = max(2 * job_count(), len(jobs) // 64)
        in_parallel(run_batch, dealt(range(len(jobs)), count))


def _stopped(conversation: Conversation, program: Path) -> UserError:
    cause = conversation.complaint
    if conversation.met_illegal_instruction:
        cause += f"; {illegal_instruction_cause(program)}"
    return UserError(f"the harness stopped under qemu: {cause}")
