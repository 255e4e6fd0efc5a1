"""Runs a function's check on this host, for which all 2^32 inputs are a minute's work."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.generator.render import digest
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.checking.checks import Checker, Verdict, long_jobs, verdict_of
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.conversation import Conversation
from rvvtune.tuning.run.parallel import in_parallel
from rvvtune.tuning.run.runners import Job, job_text
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.native import NativeProgram
from rvvtune.tuning.toolchain.subjects import Subject
from rvvtune.tuning.toolchain.units import HARNESS

_SHARED = ("job.c", "values.c", "buffers.c", "outputs.c")
_SHARED_HEADERS = ("job.h", "outputs.h", "harness.h", "platform.h")
# The name keeps hosts that share a work folder from running each other's instructions.
_FLAGS = ("-march=native", "-fno-math-errno", "-w", f"-DHOST_{digest(os.uname().nodename)}", "-lm")


def for_host(text: str) -> str:
    """In the names of bench/host/riscv_vector.h."""

    def without_lmul(name: re.Match[str]) -> str:
        bare = re.sub(r"(?<=32)mf?\d|(?<=_b)\d+|(?<=vbool)\d+", "", name[0])
        return bare.replace("__riscv_", "host_")

    return re.sub(r"\b(__riscv_\w+|v(?:float|u?int|bool)\w+_t)\b", without_lmul, text)


class HostSweeper:
    def __init__(self, checker: Checker, store: Store, folder: Path, budget: Budget) -> None:
        self._checker, self._store, self._folder, self._budget = checker, store, folder, budget

    def sweep(self, subject: Subject) -> Verdict:
        """Every input. Raises an error unless the host repeats the target's bits on the sample."""
        checker, sweeper = self._checker, self._checker.runners.sweeper
        sample = [{**job, "only_hash": 1} for job in long_jobs(Effort.THOROUGH)]
        [real] = checker.run_jobs([subject], sample, sweeper)
        own = self._run(subject, sample)
        if not all(x.results and x.results == y.results for x, y in zip(real, own, strict=True)):
            raise UserError("this host does not repeat its bits")
        jobs = [{**job, "on_host": 1} for job in long_jobs(Effort.EXHAUSTIVE)]
        return sum(checker.sweep(subject, jobs, self._run), Verdict())

    def _run(self, subject: Subject, jobs: Sequence[Job]) -> list[Verdict]:
        checker, program = self._checker, self._program(subject)
        setting = {"vlen": checker.runners.sweeper.vlen, "conventions": checker.spec.conventions}
        texts = [job_text({**job, **{key: int(x) for key, x in setting.items()}}) for job in jobs]
        answers: dict[str, Answer] = {}

        def run(text: str) -> None:
            key = digest(program.key, text)
            if not (kept := self._store.get(key)):
                conversation = Conversation([str(program.path), text], self._budget, 1)
                if not (given := list(conversation)):
                    raise UserError(f"it stopped on this host: {conversation.complaint}")
                kept = [given[0].kind, given[0].text]
                self._store.put({key: kept})
            answers[text] = Answer(0, *kept)
            checker.harness.tick("checking on the host")

        in_parallel(run, texts)
        return [verdict_of(answers[text], 0) for text in texts]

    def _program(self, subject: Subject) -> NativeProgram:
        sources = self._checker.sources
        table = "void (*const host_subject)(void) = (void (*)(void))subject;\n"
        variant = sources.unit(for_host(subject.define("subject")) + table).text
        texts = ("#define RVVK_V\n" + variant, sources.check_unit.text)
        made = {f"{digest(text)}.c": text.encode() for text in texts}
        with locked(self._folder, self._budget):
            replace_files(self._folder, made, durable=False)
        files = [*(HARNESS / "host").glob("*.[ch]")]
        files += (HARNESS / name for name in (*_SHARED, *_SHARED_HEADERS))
        files += (self._folder / name for name in made)
        return NativeProgram("it for this host", files, self._folder, self._budget, _FLAGS)
