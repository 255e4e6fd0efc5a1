"""Runs one kernel's checks, and never the same one twice."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from rvvtune.generator.extensions import uses_ime
from rvvtune.generator.render import digest
from rvvtune.generator.variants import algorithm
from rvvtune.tuning.checking.liberties import LIBERTIES, Liberty, without
from rvvtune.tuning.checking.sources import HarnessSources
from rvvtune.tuning.records.results import VLENS, Winner
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.runners import Job, Runner
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.toolchain.harness import Action, Effort, Harness, failure_text
from rvvtune.tuning.toolchain.subjects import Subject

NO_CASE = "wrong: the check counted no case"


@dataclass(frozen=True)
class Verdict:
    cause: str = ""  # empty for a pass
    cases: int = 0
    error: float = 0.0
    worst: str = ""
    spills: int = 0
    results: str = ""  # a hash of those of its sweep, if the check keeps one

    def __add__(self, other: "Verdict") -> "Verdict":
        worse = other if other.error > self.error else self
        cause, spills = self.cause or other.cause, max(self.spills, other.spills)
        return replace(worse, cause=cause, cases=self.cases + other.cases, spills=spills)


@dataclass(frozen=True)
class CheckRunners:
    near: Runner  # where variants are timed, or qemu at that VLEN
    sweeper: Runner  # for the long sweeps
    qemu: Qemu | None

    def able_to_run(self, subject: Subject) -> "CheckRunners":
        if self.qemu and not self.qemu.extensions >= {x.name for x in subject.requires}:
            return CheckRunners(self.near, self.near, None)
        return self

    @property
    def at_each_vlen(self) -> list[Runner]:
        runners = [self.near, *(self.qemu.at(vlen) for vlen in VLENS if self.qemu)]
        return list({runner.identity: runner for runner in runners}.values())

    @property
    def vlens(self) -> tuple[int, ...]:
        return tuple(sorted({runner.vlen for runner in self.at_each_vlen}))


class Checker:
    def __init__(
        self, harness: Harness, sources: HarnessSources, runners: CheckRunners, store: Store
    ) -> None:
        self.harness, self.sources, self.runners = harness, sources, runners
        self.spec, self._store = harness.spec, store

    def check_winners(
        self, subjects: Sequence[Subject], effort: Effort = Effort.THOROUGH
    ) -> list[Winner | str]:
        """The long check, and the short one at every VLEN: a record, or why it failed."""
        records: dict[Subject, Winner | str] = {}
        for runners in dict.fromkeys(map(self.runners.able_to_run, subjects)):
            group = [x for x in subjects if self.runners.able_to_run(x) == runners]
            totals = self.check(group, effort, runners.sweeper)
            for runner in runners.at_each_vlen:
                for index, verdict in enumerate(self.check(group, Effort.QUICK, runner)):
                    cause = verdict.cause and f"{verdict.cause} (VLEN {runner.vlen})"
                    totals[index] += replace(verdict, cause=cause)
            for subject, x in zip(group, totals, strict=True):
                record = Winner(subject.source, runners.vlens, x.cases, x.error, x.worst, x.spills)
                if uses_ime(subject.requires):
                    is_real = not isinstance(runners.near, Qemu)
                    record = replace(record, ime="real" if is_real else "emulated")
                records[subject] = x.cause or record
        return [records[subject] for subject in subjects]

    def check_common(self) -> Verdict:
        """What ships beside the winners: the portable C, the selector and the dispatch."""
        subjects = [self.sources.portable(), self.sources.public()]
        total = Verdict()
        for subject, verdict in zip(subjects, self.check(subjects), strict=True):
            total += replace(verdict, cause=verdict.cause and f"{subject.name}: {verdict.cause}")
        return total

    def check(
        self,
        subjects: Sequence[Subject],
        effort: Effort = Effort.QUICK,
        runner: Runner | None = None,
    ) -> list[Verdict]:
        def run(subject: Subject, jobs: Sequence[Job]) -> list[Verdict]:
            return self.run_jobs([subject], jobs, runner)[0]

        if effort == Effort.QUICK:
            job, runner = {"effort": int(effort)}, runner or self.runners.near
            if runner.vlen != self.runners.near.vlen:
                job["at_other_vlen"] = 1  # where a wide tile may rightly never run
            found = [
                [self._explained(verdict, subject, job, runner)]
                for subject, [verdict] in zip(
                    subjects, self.run_jobs(subjects, [job], runner), strict=True
                )
            ]
        else:
            found = [self.sweep(subject, long_jobs(effort), run) for subject in subjects]
        totals = (sum(verdicts, Verdict()) for verdicts in found)
        return [x if x.cases or x.cause else Verdict(NO_CASE) for x in totals]

    def _explained(self, verdict: Verdict, subject: Subject, job: Job, runner: Runner) -> Verdict:
        """Names the mistake of a variant that would be right on a forgiving core."""
        is_wrong = verdict.cause.startswith(("wrong", "crash"))
        if not (is_wrong and subject.variant and isinstance(runner, Qemu)):
            return verdict

        def passes_without(*liberties: Liberty) -> bool:
            qemu, lenient = without(liberties, runner, job)
            return not self.run_jobs([subject], [lenient], qemu)[0][0].cause

        if not passes_without(*LIBERTIES):
            return verdict
        mistakes = (x.mistake for x in LIBERTIES if passes_without(x))
        mistake = next(
            mistakes, "it relies on several things that the RVV specification leaves open"
        )
        return replace(verdict, cause=f"{verdict.cause}; {mistake}")

    def sweep(
        self,
        subject: Subject,
        jobs: Sequence[Job],
        run: Callable[[Subject, Sequence[Job]], list[Verdict]],
    ) -> list[Verdict]:
        """Judging takes most of the time, and is spared a variant that repeats another's bits."""
        same = algorithm(self.spec, subject.variant) if subject.variant else subject.key
        key = digest(self.sources.key, self.harness.compiler, same, jobs)
        judge, *kept = self._store.get(key) or [subject.key]
        if judge != subject.key:
            own = run(subject, [{**x, "only_hash": 1} for x in jobs])
            if [x.results for x in own] == [x["results"] for x in kept]:
                pairs = zip(kept, own, strict=True)
                return [replace(Verdict(**x), spills=y.spills) for x, y in pairs]
        verdicts = run(subject, jobs)
        if not kept and all(x.results for x in verdicts):
            self._store.put({key: [subject.key, *map(asdict, verdicts)]})
        return verdicts

    def run_jobs(
        self, subjects: Sequence[Subject], jobs: Sequence[Job], runner: Runner | None = None
    ) -> list[list[Verdict]]:
        """For each subject, the verdict of each job."""
        harness, runner = self.harness, runner or self.runners.near
        keys = {
            (x, i): harness.key(x, runner.identity, job)
            for x in subjects
            for i, job in enumerate(jobs)
        }
        verdicts = {pair: self._kept(key) for pair, key in keys.items()}
        if missing := [pair for pair, verdict in verdicts.items() if verdict is None]:
            program = harness.program(subjects)
            for pair in missing:
                if pair[0].function in program.failures:
                    verdicts[pair] = Verdict(f"compile error: {program.failures[pair[0].function]}")
            runnable = [pair for pair in missing if verdicts[pair] is None]

            def receive(answer: Answer) -> None:
                pair = runnable[answer.job]
                verdict = verdicts[pair] = verdict_of(answer, program.spills[pair[0].function])
                # A lost link says nothing lasting about a variant.
                if answer.kind != "lost":
                    hang = (harness.timeout_ms,) if answer.text == "timeout" else ()
                    self._store.put({digest(keys[pair], *hang): asdict(verdict)})
                harness.tick("checking")

            runner.run(
                program.path,
                [harness.job(program, x, Action.CHECK, jobs[i]) for x, i in runnable],
                receive,
            )
        return [[verdicts[x, i] or Verdict() for i in range(len(jobs))] for x in subjects]

    def _kept(self, key: str) -> Verdict | None:
        kept = self._store.get(digest(key)) or self._store.get(digest(key, self.harness.timeout_ms))
        return Verdict(**kept) if kept else None


def long_jobs(effort: Effort) -> list[dict[str, int]]:
    if effort == Effort.THOROUGH:
        return [{"effort": int(effort), "part": x, "parts": 2, "seed": 2 + x} for x in range(2)]
    return [{"effort": int(effort), "part": x, "parts": 64, "timeout_ms": 0} for x in range(64)]


def verdict_of(answer: Answer, spills: int) -> Verdict:
    if answer.kind != "pass":
        return Verdict(failure_text(answer), spills=spills)
    cases, error, worst = (answer.text + " ").split(" ", 2)
    results, worst = worst[1:].split(" ", 1) if worst.startswith("=") else ("", worst)
    return Verdict("", int(cases), float(error), worst.strip(), spills, results)
