"""Traces calls under qemu, and keeps what each costs."""

import struct
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rvvtune.tuning.problems.shrinking import shrunk
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.run.parallel import dealt, in_parallel, job_count
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.runners import Job
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.timing.costs import Cost, Pricer, extrapolated
from rvvtune.tuning.toolchain.harness import Action, Harness, failure_text
from rvvtune.tuning.toolchain.programs import Program
from rvvtune.tuning.toolchain.subjects import Subject

LONGEST_TRACE = 32 << 20
# The portable C takes many times the instructions, and is only there to compare with.
_LONGEST_PORTABLE_TRACE = 1 << 20
# In elements. Such a tensor is beyond any cache, so a larger one only takes more memory here.
_LARGEST_TENSOR = 1 << 24
# Traces of up to this much work are small enough to share a process, and the disk.
_LITTLE_WORK, _TRACES_PER_RUN = 1 << 21, 24

Costs = list[Cost | str]  # one for each pricer


@dataclass(frozen=True)
class Trace:
    path: Path
    is_whole: bool


@dataclass(frozen=True)
class _Traces:
    """Of one call, with a trace for each thread."""

    paths: Sequence[Path]
    is_whole: bool


@dataclass(frozen=True)
class Tracer:
    qemu: Qemu  # at the VLEN of the core
    store: Store
    threads: int = 1  # The pricers must take that many traces at once.

    def key(self, harness: Harness, subject: Subject, workload: Workload, pricer: Pricer) -> str:
        return harness.key(subject, (self.qemu.vlen, workload.job, LONGEST_TRACE), pricer.identity)

    def costs(
        self,
        harness: Harness,
        subjects: Sequence[Subject],
        workload: Workload,
        pricers: Sequence[Pricer],
    ) -> dict[Subject, Costs]:
        keys = {x: [self.key(harness, x, workload, y) for y in pricers] for x in subjects}
        if missing := [x for x in subjects if None in map(self.store.get, keys[x])]:
            call = _Call(self, harness, harness.program(missing), workload, pricers)

            def work(batch: Sequence[Subject]) -> None:
                for subject, costs in call.costs(batch).items():
                    values = (x if isinstance(x, str) else asdict(x) for x in costs)
                    self.store.put(dict(zip(keys[subject], values, strict=True)))
                harness.tick("estimating")

            size = _TRACES_PER_RUN if workload.work(harness.spec) <= _LITTLE_WORK else 1
            in_parallel(work, dealt(missing, max(job_count(), -(-len(missing) // size))))
        return {
            x: [y if isinstance(y, str) else Cost(**y) for y in map(self.store.get, keys[x])]
            for x in subjects
        }

    def profiles(
        self, harness: Harness, subject: Subject, workload: Workload, pricers: Sequence[Pricer]
    ) -> Costs:
        """With the cost of each instruction, at its address in `harness.program([subject])`."""
        call = _Call(self, harness, harness.program([subject]), workload, pricers, True)
        return call.costs([subject])[subject]


@dataclass(frozen=True)
class _Call:
    tracer: Tracer
    harness: Harness
    program: Program
    workload: Workload
    pricers: Sequence[Pricer]
    with_profile: bool = False

    def costs(self, subjects: Sequence[Subject]) -> dict[Subject, Costs]:
        spec = self.harness.spec
        large = shrunk(spec, self.workload, lambda x: x.largest_tensor(spec) <= _LARGEST_TENSOR)
        with self._traces(subjects, large) as traces:
            whole = {k: v for k, v in traces.items() if isinstance(v, _Traces) and v.is_whole}
            found = dict(zip(whole, self._priced([*whole.values()], large), strict=True))
            for subject, trace in traces.items():
                if isinstance(trace, str):
                    found[subject] = [trace] * len(self.pricers)
                elif not trace.is_whole:
                    found[subject] = self._from_a_part(subject, large, trace)
        return found

    def _priced(
        self, calls: Sequence[_Traces], traced: Workload, detail: bool = False
    ) -> list[Costs]:
        paths = [path for call in calls for path in call.paths]
        factor = self.workload.work(self.harness.spec) / traced.work(self.harness.spec)
        by_pricer = [x.price(paths, detail or self.with_profile) for x in self.pricers if paths]
        return [
            [x if isinstance(x, str) else x.scaled(factor) for x in costs]
            for costs in zip(*by_pricer, strict=True)
        ]

    def _from_a_part(self, subject: Subject, problem: Workload, start: _Traces) -> Costs:
        spec, limit = self.harness.spec, self._limit(subject)
        while True:
            most = min(problem.work(spec) / 3, 8 * limit)
            smaller = shrunk(spec, problem, lambda x: x.work(spec) <= most)  # noqa: B023
            if smaller == problem:
                break
            problem = smaller
            with self._traces([subject], problem) as traces:
                if isinstance(trace := traces[subject], str):
                    return [trace] * len(self.pricers)
                if trace.is_whole:
                    pairs = zip(*self._priced([start, trace], problem, True), strict=True)
                    return [self._joined(*pair) for pair in pairs]
        return [f"too long to estimate: over {limit:,} instructions"] * len(self.pricers)

    def _joined(self, start: Cost | str, small: Cost | str) -> Cost | str:
        if isinstance(start, str) or isinstance(small, str):
            return start if isinstance(start, str) else small
        cost = extrapolated(start, small)
        return cost if self.with_profile else replace(cost, profile=())

    def _limit(self, subject: Subject) -> int:
        return _LONGEST_PORTABLE_TRACE if subject.name == "portable" else LONGEST_TRACE

    @contextmanager
    def _traces(
        self, subjects: Sequence[Subject], problem: Workload
    ) -> Iterator[Mapping[Subject, _Traces | str]]:
        # The way that a product goes does not depend on its sums.
        job = problem.job | {"skips_sums": int(self.harness.spec.unit == "MAC")}
        threads = self.tracer.threads
        limits = {x: {"instructions": self._limit(x) // threads} for x in subjects}
        parts = [{"thread": x, "threads": threads} for x in range(threads)]
        jobs = [
            self.harness.job(self.program, x, Action.TRACE, job | part | limits[x])
            for x in subjects
            for part in parts
        ]
        with tempfile.TemporaryDirectory() as folder:
            traces = iter(record(self.tracer.qemu, self.program.path, jobs, folder))
            yield {x: _together([next(traces) for _ in parts]) for x in subjects}


def _together(traces: Sequence[Trace | str]) -> _Traces | str:
    made = [x for x in traces if isinstance(x, Trace)]
    failures = (x for x in traces if isinstance(x, str))
    return next(failures, _Traces([x.path for x in made], all(x.is_whole for x in made)))


def record(qemu: Qemu, program: Path, jobs: Sequence[Job], folder: str) -> list[Trace | str]:
    """Each job's trace, or why there is none."""
    answers = qemu.record(program, jobs, folder)
    return [
        _trace(Path(folder, str(x.job))) if x.kind == "traced" else failure_text(x) for x in answers
    ]


def _trace(path: Path) -> Trace:
    with path.open("rb") as file:
        _, is_whole = struct.unpack("<2Q", file.read(16))  # as in bench/trace.h
    return Trace(path, bool(is_whole))
