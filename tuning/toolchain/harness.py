"""Runs one kernel's checks, and never the same one twice."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from enum import IntEnum

from rvvtune.generator.chains import parse_chain
from rvvtune.generator.render import digest
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant
from rvvtune.tuning.problems.workloads import chain_job
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.runners import Job, Runner
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.toolchain.programs import Linker, Program, Subject, Workshop


class Effort(IntEnum):
    """As in bench/harness.h."""

    QUICK = 0
    THOROUGH = 1
    EXHAUSTIVE = 2
    GIVEN = 3


class Action(IntEnum):
    """As in bench/main.c."""

    CHECK = 0
    TIME = 1
    TRACE = 2


@dataclass(frozen=True)
class Verdict:
    cause: str = ""  # empty for a pass
    cases: int = 0
    error: float = 0.0
    worst: str = ""
    spills: int = 0

    def __add__(self, other: "Verdict") -> "Verdict":
        worse = other if other.error > self.error else self
        cause, spills = self.cause or other.cause, max(self.spills, other.spills)
        return replace(worse, cause=cause, cases=self.cases + other.cases, spills=spills)


def failure_text(answer: Answer) -> str:
    if answer.text == "timeout":
        return "hang: no answer within --timeout"
    return f"{answer.kind}: {answer.text}"


class Lab:
    def __init__(
        self, spec: Spec, linker: Linker, store: Store, timeout: float, tick: Callable[[str], None]
    ) -> None:
        self.spec, self.store, self.tick = spec, store, tick
        self.workshop = Workshop(spec, linker)
        self.timeout_ms = int(timeout * 1000)
        self._renderer = linker.renderer
        self._compiler = (linker.builder.compiler.banner, linker.builder.compiler.flags)
        self._programs: list[Program] = []

    def subjects(self, variants: Iterable[Variant]) -> list[Subject]:
        """Of variants that render the same C, only the first."""
        subjects: dict[str, Subject] = {}
        hashes = {}
        spec_key = digest(self._renderer.fingerprint, self.spec)
        for variant in variants:
            memo = digest(spec_key, variant)
            key = self.store.get(memo)
            if key is None:
                key = hashes[memo] = self._renderer.source_hash(self.spec, variant)

            def define(name: str, variant: Variant = variant) -> str:
                return self._renderer.variant(self.spec, variant, name)

            subjects.setdefault(key, Subject(variant.name, key, define, variant))
        self.store.put(hashes)
        return list(subjects.values())

    def key(self, subject: Subject, *rest: object) -> str:
        return digest(subject.key, self._compiler, self.workshop.check_key, *rest)

    def program(self, subjects: Sequence[Subject]) -> Program:
        for program in self._programs:
            if all(x.key in program.index or x.key in program.failures for x in subjects):
                return program
        self.tick("compiling")
        self._programs.append(self.workshop.build(subjects))
        return self._programs[-1]

    def job(self, program: Program, subject: Subject, action: Action, values: Job) -> Job:
        axes = subject.variant.values if subject.variant else ()
        return {
            "action": int(action),
            "subject": program.index[subject.key],
            "timeout_ms": self.timeout_ms,
            **{f"axis_{axis}": value for axis, value in axes if isinstance(value, int)},
            **chain_job(parse_chain(self.spec.chain)),
            **values,
        }

    def check(
        self, subjects: Sequence[Subject], runner: Runner, jobs: Sequence[Job]
    ) -> list[list[Verdict]]:
        """For each subject, the verdict of each job."""
        keys = {
            (x, i): self.key(x, runner.identity, job)
            for x in subjects
            for i, job in enumerate(jobs)
        }
        verdicts = {pair: self._kept(key) for pair, key in keys.items()}
        if missing := [pair for pair, verdict in verdicts.items() if verdict is None]:
            program = self.program(subjects)
            for pair in missing:
                if pair[0].key in program.failures:
                    verdicts[pair] = Verdict(f"compile error: {program.failures[pair[0].key]}")
            runnable = [pair for pair in missing if verdicts[pair] is None]

            def receive(answer: Answer) -> None:
                pair = runnable[answer.job]
                verdict = verdicts[pair] = _verdict(answer, program.spills[pair[0].key])
                # A lost link says nothing lasting about a variant.
                if answer.kind != "lost":
                    hang = (self.timeout_ms,) if answer.text == "timeout" else ()
                    self.store.put({digest(keys[pair], *hang): asdict(verdict)})
                self.tick("checking")

            runner.run(
                program.path,
                [self.job(program, x, Action.CHECK, jobs[i]) for x, i in runnable],
                receive,
            )
        return [[verdicts[x, i] or Verdict() for i in range(len(jobs))] for x in subjects]

    def check_at(
        self, subjects: Sequence[Subject], runner: Runner, effort: Effort
    ) -> list[Verdict]:
        jobs: list[dict[str, int]] = [{"effort": int(effort)}]
        if effort == Effort.THOROUGH:
            jobs = [jobs[0] | {"part": x, "parts": 2, "seed": 2 + x} for x in range(2)]
        elif effort == Effort.EXHAUSTIVE:
            jobs = [jobs[0] | {"part": x, "parts": 64, "timeout_ms": 0} for x in range(64)]
        totals = (sum(verdicts, Verdict()) for verdicts in self.check(subjects, runner, jobs))
        return [
            x if x.cases or x.cause else Verdict("wrong: the check counted no case") for x in totals
        ]

    def _kept(self, key: str) -> Verdict | None:
        kept = self.store.get(digest(key)) or self.store.get(digest(key, self.timeout_ms))
        return Verdict(**kept) if kept else None


def _verdict(answer: Answer, spills: int) -> Verdict:
    if answer.kind != "pass":
        return Verdict(failure_text(answer), spills=spills)
    cases, error, worst = (answer.text + " ").split(" ", 2)
    return Verdict("", int(cases), float(error), worst.strip(), spills)
