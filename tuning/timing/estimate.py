"""Estimates cycles without a board, from traces of reduced problems."""

import itertools
import math
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from rvvtune.generator.errors import UserError
from rvvtune.generator.expressions import evaluate_list
from rvvtune.generator.spec import Spec, Table
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.parallel import CORES, in_parallel
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.runners import Job
from rvvtune.tuning.run.tools import MCA, Tool, sibling
from rvvtune.tuning.timing.ranking import Ranking
from rvvtune.tuning.timing.traces import (
    TRACE_OPTIONS,
    Region,
    disassemble,
    model_cycles,
    read_regions,
)
from rvvtune.tuning.toolchain.harness import Action, Lab
from rvvtune.tuning.toolchain.programs import Program, Subject

MAX_INSTRUCTIONS = 200_000
_TRACES_PER_RUN = 24
_INSTRUCTIONS_PER_RUN = 15_000


Periods = dict[str, list[int]]


def periods_of(spec: Spec, subject: Subject, workload: Workload, target: Target) -> Periods:
    if subject.periods is not None:
        return subject.periods
    names: Table = workload.values | spec.names | target.machine
    if subject.variant:
        names, periods = names | subject.variant.params, spec.reduce
    else:
        periods = spec.reduce_portable if subject.name == "portable" else spec.reduce_baseline
    return {
        key: [max(1, int(x)) for x in evaluate_list(text, names)] for key, text in periods.items()
    }


def _reduced_sizes(size: int, periods: Sequence[int]) -> dict[int, int]:
    """Small sizes and their weights. A further period is a block, of many of the one before."""
    *finer, period = periods
    if not finer:
        whole, rest = divmod(size, period)
        return {rest + period: 2 - whole, rest + 2 * period: whole - 1} if whole > 2 else {size: 1}
    blocks = (size - 1) // period
    weights = Counter(_reduced_sizes(size - blocks * period, finer))
    small = min(weights)
    weights.update({small: -blocks, small + period: blocks})
    return {reduced: weight for reduced, weight in weights.items() if weight}


def reduced_problems(
    values: Mapping[str, int], periods: Periods
) -> list[tuple[dict[str, int], float]]:
    """Small problems, and the weights with which their cycles add up to the large one's.

    Along each size, one more period costs the same again. So two sizes with the same remainder,
    which have the same edge tiles, give the line on which the large one lies.
    """
    choices = [
        [(key, size, weight) for size, weight in _reduced_sizes(values[key], each).items()]
        for key, each in periods.items()
        if values.get(key, 0) > 0
    ]
    return [
        (dict(values) | {key: size for key, size, _ in corner}, math.prod(x[2] for x in corner))
        for corner in itertools.product(*choices)
    ]


@dataclass(frozen=True)
class Estimator:
    qemu: Qemu
    mca: Tool
    target: Target
    evidence: Literal["estimated"] = "estimated"
    clock: Literal["cycles"] = "cycles"

    @property
    def method(self) -> str:
        stand_in = ", a stand-in" if self.target.stand_in else ""
        return f"llvm-mca {self.mca.version}, {self.target.model} model{stand_in}"

    def rank(self, lab: Lab, subjects: Sequence[Subject], workload: Workload) -> Ranking:
        callees = lab.workshop.callees(workload.chain)
        model = (self.mca.banner, self.target.model, self.target.vlen, *callees)
        terms = {
            subject: [
                (lab.key(subject, model, job), job, weight)
                for job, weight in reduced_problems(
                    workload.job, periods_of(lab.spec, subject, workload, self.target)
                )
            ]
            for subject in subjects
        }
        missing = [
            (key, x, job)
            for x in subjects
            for key, job, _ in terms[x]
            if lab.store.get(key) is None
        ]
        if missing:
            program = lab.program(subjects)
            count = max(min(CORES, len(missing)), len(missing) // _TRACES_PER_RUN)
            batches = [missing[first::count] for first in range(count)]
            in_parallel(lambda batch: self._estimate(lab, program, batch), batches)
        times, failures = {}, {}
        for subject in subjects:
            found = [(lab.store.get(key), weight) for key, _, weight in terms[subject]]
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
        self, lab: Lab, program: Program, batch: Sequence[tuple[str, Subject, Job]]
    ) -> None:
        jobs = [lab.job(program, subject, Action.TRACE, job) for _, subject, job in batch]
        regions = self.traces(program.path, jobs)
        if isinstance(regions, str):
            # Traces share a process, so find the one that stopped it.
            for item in batch if len(batch) > 1 else ():
                self._estimate(lab, program, [item])
            if len(batch) == 1:
                lab.store.put({batch[0][0]: regions})
            return
        traced = {key: region for (key, _, _), region in zip(batch, regions, strict=True)}
        too_long = f"too long to estimate: over {MAX_INSTRUCTIONS:,} instructions when reduced"
        lab.store.put({key: too_long for key, x in traced.items() if len(x) > MAX_INSTRUCTIONS})
        for group in _within_limit(traced):
            cycles = model_cycles(list(group.values()), self.mca.path, self.target.model)
            lab.store.put(dict(zip(group, cycles, strict=True)))
            lab.tick("estimating")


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
