"""Estimates cycles without a board, from traces of reduced problems."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from rvvtune.generator.errors import UserError
from rvvtune.generator.render import digest
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.parallel import in_parallel, job_count
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.runners import Job
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.run.tools import MCA, Tool, sibling
from rvvtune.tuning.timing.ranking import Ranking
from rvvtune.tuning.timing.reduction import periods_of, reduced_problems
from rvvtune.tuning.timing.traces import (
    TRACE_OPTIONS,
    Region,
    disassemble,
    model_cycles,
    read_regions,
)
from rvvtune.tuning.toolchain.harness import Action, Harness
from rvvtune.tuning.toolchain.programs import Program
from rvvtune.tuning.toolchain.subjects import Subject

MAX_INSTRUCTIONS = 200_000
_TRACES_PER_RUN = 24
_INSTRUCTIONS_PER_RUN = 15_000


@dataclass(frozen=True)
class Estimator:
    qemu: Qemu
    mca: Tool
    target: Target
    store: Store
    evidence: Literal["estimated"] = "estimated"
    clock: Literal["cycles"] = "cycles"
    board_seen: None = None

    @property
    def method(self) -> str:
        stand_in = ", a stand-in" if self.target.stand_in else ""
        return f"llvm-mca {self.mca.version}, {self.target.model} model{stand_in}"

    def rank(self, harness: Harness, subjects: Sequence[Subject], workload: Workload) -> Ranking:
        model = (self.mca.banner, self.target.model, self.target.vlen, _own_hash())
        terms = {
            subject: [
                (harness.key(subject, model, job), job, weight)
                for job, weight in reduced_problems(
                    workload.job, periods_of(harness.spec, subject, workload, self.target)
                )
            ]
            for subject in subjects
        }
        missing = [
            (key, x, job)
            for x in subjects
            for key, job, _ in terms[x]
            if self.store.get(key) is None
        ]
        if missing:
            program = harness.program(subjects)
            count = max(min(job_count(), len(missing)), len(missing) // _TRACES_PER_RUN)
            batches = [missing[first::count] for first in range(count)]
            in_parallel(lambda batch: self._estimate(harness, program, batch), batches)
        times, failures = {}, {}
        for subject in subjects:
            found = [(self.store.get(key), weight) for key, _, weight in terms[subject]]
            if causes := [value for value, _ in found if isinstance(value, str)]:
                failures[subject.name] = causes[0]
            else:
                times[subject.name] = max(1, sum(cycles * weight for cycles, weight in found))
        return Ranking(times, failures=failures)

    def traces(self, program: Path, jobs: Sequence[Job]) -> list[Region] | str:
        """The instructions of each job's call, or why there are none."""
        qemu = replace(self.qemu, vlen=self.target.vlen, hostile=False)
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "trace"
            conversation = qemu.converse(program, jobs, *TRACE_OPTIONS, str(log))
            answers = list(conversation)
            if [answer.kind for answer in answers] != ["traced"] * len(jobs):
                qemu.budget.timeout()
                wrong = [answer.text for answer in answers if answer.kind == "wrong"]
                return f"wrong: {wrong[0]}" if wrong else f"crash: {conversation.complaint}"
            regions = read_regions(log)
        if len(regions) != len(jobs):
            raise UserError(f"qemu's trace is cut short; is there room in {tempfile.gettempdir()}?")
        return disassemble(regions, sibling(self.mca, MCA, "llvm-mc"))

    def _estimate(
        self, harness: Harness, program: Program, batch: Sequence[tuple[str, Subject, Job]]
    ) -> None:
        jobs = [harness.job(program, subject, Action.TRACE, job) for _, subject, job in batch]
        regions = self.traces(program.path, jobs)
        if isinstance(regions, str):
            # Traces share a process, so find the one that stopped it.
            for item in batch if len(batch) > 1 else ():
                self._estimate(harness, program, [item])
            if len(batch) == 1:
                self.store.put({batch[0][0]: regions})
            return
        traced = {key: region for (key, _, _), region in zip(batch, regions, strict=True)}
        too_long = f"too long to estimate: over {MAX_INSTRUCTIONS:,} instructions when reduced"
        self.store.put({key: too_long for key, x in traced.items() if len(x) > MAX_INSTRUCTIONS})
        for group in _within_limit(traced):
            cycles = model_cycles(list(group.values()), self.mca.path, self.target.model)
            self.store.put(dict(zip(group, cycles, strict=True)))
            harness.tick("estimating")


@cache
def _own_hash() -> str:
    """This code is a part of the model."""
    return digest([Path(__file__).with_name(x).read_bytes() for x in ("estimate.py", "traces.py")])


def _within_limit(regions: dict[str, Region]) -> Iterator[dict[str, Region]]:
    """A few traces at a time: llvm-mca's time grows with the square of the vsetvli it is given."""
    group: dict[str, Region] = {}
    for key, region in regions.items():
        if len(region) <= MAX_INSTRUCTIONS:
            if group and sum(map(len, group.values())) + len(region) > _INSTRUCTIONS_PER_RUN:
                yield group
                group = {}
            group[key] = region
    if group:
        yield group
