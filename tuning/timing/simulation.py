"""Counts the cycles of calls on bare metal, and holds their outputs to qemu's."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from rvvtune.generator.render import digest
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.images import ImageJob
from rvvtune.tuning.run.probe import Core
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.runners import Job
from rvvtune.tuning.run.simulator import Simulator
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.timing.ranking import OnCore, Ranking
from rvvtune.tuning.toolchain.bare_metal import ImageBuilder
from rvvtune.tuning.toolchain.harness import Action, Harness, failure_text
from rvvtune.tuning.toolchain.subjects import Subject

# Only Linux's harness reads these, and looking past them takes simulated time.
_UNREAD = ("action", "timeout_ms", "is_variant", "built_in")


@dataclass(frozen=True)
class Count:
    cycles: int = 0  # 0 if the call did not end
    cause: str = ""  # empty if all is well


def count_of(answer: Answer) -> Count:
    if answer.kind != "counted":
        return Count(cause=failure_text(answer))
    cycles, _, difference = (answer.text + " ").split(" ", 2)
    cause = difference and f"wrong: the hardware and qemu disagree: {difference.strip()}"
    return Count(max(int(cycles), 1), cause)


@dataclass
class Simulation(OnCore):
    evidence_of_hardware = "simulated"

    simulator: Simulator
    builder: ImageBuilder
    core: Core
    qemu: Qemu  # at the core's VLEN, or the nearest
    runner: str
    store: Store
    warn: Callable[[str], None]
    method: str = "one call on the core's cycle counter"
    clock: Literal["cycles"] = "cycles"
    _images: dict[Harness, Harness] = field(default_factory=dict)

    def rank(
        self,
        harness: Harness,
        subjects: Sequence[Subject],
        workload: Workload,
        is_rough: bool = False,
    ) -> Ranking:
        times, failures = {}, {}
        counts = self.count(harness, [(subject, workload.job) for subject in subjects])
        for subject, count in zip(subjects, counts, strict=True):
            if count.cause and subject.variant:
                failures[subject.name] = count.cause
                continue
            # What is only there to compare with is timed however right it is.
            if count.cause:
                self.warn(f"{harness.spec.name}, {workload.name}, {subject.name}: {count.cause}")
            if count.cycles:
                times[subject.name] = float(count.cycles)
        return Ranking(times, failures=failures)

    def count(self, harness: Harness, calls: Sequence[tuple[Subject, Job]]) -> list[Count]:
        """Each call is simulated once, and never again."""
        setting = (
            self.simulator.board.identity,
            self.core.facts,
            self.builder.key,
            self.qemu.identity,
        )
        keys = [harness.key(subject, setting, job) for subject, job in calls]
        found = {key: count for key in keys if (count := self._kept(key))}
        if missing := {x: call for x, call in zip(keys, calls, strict=True) if x not in found}:
            found |= self._simulated(harness, missing)
        return [found[key] for key in keys]

    def _kept(self, key: str) -> Count | None:
        kept = self.store.get(digest(key)) or self.store.get(digest(key, self.simulator.timeout))
        return Count(**kept) if kept else None

    def _simulated(
        self, harness: Harness, calls: dict[str, tuple[Subject, Job]]
    ) -> dict[str, Count]:
        image = self._images.setdefault(
            harness, harness.built_by(self.builder, self.builder.core_units())
        )
        program = image.program([subject for subject, _ in calls.values()])
        counts, jobs = {}, {}
        for key, record in self._records(harness, calls).items():
            subject, values = calls[key]
            if cause := program.failures.get(subject.function):
                counts[key] = Count(cause=f"compile error for bare metal: {cause}")
            elif isinstance(record, Answer):
                counts[key] = Count(cause=f"{failure_text(record)} (under qemu)")
            else:
                job = image.job(program, subject, Action.TIME, values)
                jobs[key] = ImageJob({k: v for k, v in job.items() if k not in _UNREAD}, record)
        keys = [*jobs]

        def receive(answer: Answer) -> None:
            key = keys[answer.job]
            counts[key] = count_of(answer)
            if answer.kind != "lost":
                hang = (self.simulator.timeout,) if answer.text == "timeout" else ()
                self.store.put({digest(key, *hang): asdict(counts[key])})
            harness.tick("simulating")

        self.simulator.run(program.path, [*jobs.values()], receive)
        return counts

    def _records(
        self, harness: Harness, calls: dict[str, tuple[Subject, Job]]
    ) -> dict[str, bytes | Answer]:
        """What each call writes under qemu, or how it fails there."""
        # The portable C calls libm, and picolibc's last bits are not glibc's.
        records: dict[str, bytes | Answer] = {
            key: b"" for key, (subject, _) in calls.items() if subject.name == "portable"
        }
        if keys := [key for key in calls if key not in records]:
            program = harness.program([calls[key][0] for key in keys])
            jobs = [harness.job(program, calls[x][0], Action.RECORD, calls[x][1]) for x in keys]
            with tempfile.TemporaryDirectory() as folder:
                for x in self.qemu.record(program.path, jobs, folder):
                    file = Path(folder, str(x.job))
                    records[keys[x.job]] = file.read_bytes() if x.kind == "recorded" else x
        return {key: records[key] for key in calls}
