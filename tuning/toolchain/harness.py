"""One kernel's harness: its programs, their jobs, and the keys under which answers are kept."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from rvvtune.generator.chains import parse_chain
from rvvtune.generator.extensions import uses_ime
from rvvtune.generator.render import digest
from rvvtune.generator.spec import BUILT_IN
from rvvtune.tuning.problems.workloads import chain_job
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.runners import Job
from rvvtune.tuning.toolchain.builder import Builder, Unit
from rvvtune.tuning.toolchain.programs import KernelSources, Program, build_program
from rvvtune.tuning.toolchain.subjects import Subject
from rvvtune.tuning.toolchain.units import harness_core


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
    RECORD = 3


class Harness:
    def __init__(
        self, sources: KernelSources, builder: Builder, timeout: float, tick: Callable[[str], None]
    ) -> None:
        self.spec, self.compiler, self.tick = sources.spec, builder.compiler, tick
        self.timeout_ms = int(timeout * 1000)
        self._sources, self._builder = sources, builder
        self._is_built_in = Path(self.spec.path).is_relative_to(BUILT_IN) and not self.spec.chain
        self._programs: list[Program] = []
        self._core: Sequence[Unit] = ()

    def built_by(self, builder: Builder, core: Sequence[Unit]) -> "Harness":
        """The same for another system, where `core` is the harness's own C."""
        other = Harness(self._sources, builder, self.timeout_ms / 1000, self.tick)
        other._core = core
        return other

    @cached_property
    def scalar(self) -> "Harness":
        """The one in which to time the portable C."""
        sources = self._sources.scalar
        if sources is self._sources:
            return self
        return Harness(sources, self._builder, self.timeout_ms / 1000, self.tick)

    def key(self, subject: Subject, *rest: object) -> str:
        return digest(subject.key, self.compiler, self._sources.key, *rest)

    def program(self, subjects: Sequence[Subject]) -> Program:
        for program in self._programs:
            if all(x.function in program.index or x.function in program.failures for x in subjects):
                return program
        self.tick("compiling")
        core = self._core or harness_core()
        self._programs.append(build_program(self._builder, self._sources, subjects, core))
        return self._programs[-1]

    def job(self, program: Program, subject: Subject, action: Action, values: Job) -> Job:
        axes = subject.variant.values if subject.variant else ()
        return {
            "action": int(action),
            "subject": program.index[subject.function],
            "timeout_ms": self.timeout_ms,
            "conventions": int(subject.ships),
            **({"is_variant": 1, "built_in": int(self._is_built_in)} if subject.variant else {}),
            **({"needs_ime": 1} if uses_ime(subject.requires) else {}),
            **{f"axis_{axis}": value for axis, value in axes if isinstance(value, int)},
            **{f"cache_block{place}": size for place, size in enumerate(subject.blocks)},
            **chain_job(parse_chain(self.spec.chain)),
            **values,
        }


def failure_text(answer: Answer) -> str:
    if answer.text == "timeout":
        return "hang: no answer within --timeout"
    return f"{answer.kind}: {answer.text}"
