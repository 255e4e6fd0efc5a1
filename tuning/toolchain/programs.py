"""Links the harness with one kernel's check and the functions that are to be tried."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from rvvtune.generator.render import digest
from rvvtune.generator.spec import Spec
from rvvtune.tuning.run.parallel import dealt
from rvvtune.tuning.toolchain.blame import blame_template
from rvvtune.tuning.toolchain.builder import Builder, Failure, Unit
from rvvtune.tuning.toolchain.diagnosis import compile_cure
from rvvtune.tuning.toolchain.headers import OutsideHeaders, included_names
from rvvtune.tuning.toolchain.spills import count_spills
from rvvtune.tuning.toolchain.subjects import Subject
from rvvtune.tuning.toolchain.units import require_built

# Starting the compiler costs as much as several variants do, so they share files.
VARIANTS_PER_FILE = 16


class KernelSources(Protocol):
    """The C around a kernel's subjects."""

    @property
    def spec(self) -> Spec: ...

    @property
    def outside(self) -> OutsideHeaders: ...

    @property
    def key(self) -> str:
        """Changes with anything in the support units."""

    @property
    def scalar(self) -> "KernelSources":
        """The same, but what the kernel calls runs no vector code."""

    def support_units(self) -> list[Unit]:
        """All that the kernel calls, and the selector."""

    @property
    def check_unit(self) -> Unit: ...

    def unit(self, text: str) -> Unit:
        """Text that may use the kernel's headers."""

    def templates(self, subject: Subject) -> list[Path]: ...


@dataclass(frozen=True)
class Program:
    path: Path
    index: Mapping[str, int]  # of each subject, by its function
    failures: Mapping[str, str]
    spills: Mapping[str, int]


def build_program(
    builder: Builder, sources: KernelSources, subjects: Sequence[Subject], core: Sequence[Unit]
) -> Program:
    """`core` is the harness's own C."""
    subjects = [*{subject.function: subject for subject in subjects}.values()]
    objects, failures = _compile_subjects(builder, sources, subjects)
    built = [subject for subject in subjects if subject.function in objects]
    extra = [unit for subject in built for unit in subject.units]
    units = [*extra, *sources.support_units(), *core, sources.check_unit, _table(built)]
    support = require_built(_compile(builder, sources, units), f"the check of {sources.spec.name}")
    libraries = [library for subject in built for library in subject.libraries]
    path = builder.link([*objects.values(), *support], libraries or ["-static"])
    counts = {k: v for file in set(objects.values()) for k, v in count_spills(file).items()}
    spills = {
        x.function: sum(v for k, v in counts.items() if k.startswith(x.symbol)) for x in built
    }
    return Program(path, {x.function: index for index, x in enumerate(built)}, failures, spills)


def _compile(builder: Builder, sources: KernelSources, units: list[Unit]) -> list[Path | Failure]:
    """An object is named by its unit's text, so that has to change with any outside header."""
    marks = (sources.outside.hash(included_names(unit.text)) for unit in units)
    marked = (replace(x, text=f"{x.text}\n// {y}\n") for x, y in zip(units, marks, strict=True))
    return builder.compile(list(marked))


def _compile_subjects(
    builder: Builder, sources: KernelSources, subjects: Sequence[Subject]
) -> tuple[dict[str, Path], dict[str, str]]:
    around = sources.unit("")
    setting = digest(around, sources.outside.hash(included_names(around.text)))
    notes = {x.function: digest(x.function, setting) for x in subjects if x.variant}
    objects = {key: path for key, note in notes.items() if (path := builder.recall(note))}
    variants = [x for x in subjects if x.variant and x.function not in objects]
    # An even count keeps two cores busy to the end.
    groups = dealt(variants, 2 * -(-len(variants) // (2 * VARIANTS_PER_FILE)))
    groups += [[subject] for subject in subjects if not subject.variant]
    failures: dict[str, str] = {}
    while groups:
        units = [_unit(sources, group) for group in groups]
        outcomes = zip(groups, units, _compile(builder, sources, units), strict=True)
        groups = []
        for group, unit, outcome in outcomes:
            if not isinstance(outcome, Failure):
                objects |= {subject.function: outcome for subject in group}
            elif len(group) > 1:
                groups += [[subject] for subject in group]
            else:
                cause = blame_template(outcome.cause, unit.text, sources.templates(group[0]))
                cause += compile_cure(outcome.cause)
                failures[group[0].function] = cause.replace(group[0].symbol, sources.spec.name)
    for subject in (x for x in variants if x.function in objects):
        builder.remember(notes[subject.function], objects[subject.function])
    return objects, failures


def _unit(sources: KernelSources, group: Sequence[Subject]) -> Unit:
    lines = []
    for subject in group:
        # Weak, since two runs at once may each have put it in a file.
        pointer = f"__attribute__((weak)) void (*const subject_{subject.function})(void)"
        pointer += f" = (void (*)(void)){subject.symbol};"
        lines += [subject.define(subject.symbol), pointer]
    unit = sources.unit("\n".join(lines) + "\n")
    return replace(unit, flags=unit.flags + group[0].flags)


def _table(subjects: Sequence[Subject]) -> Unit:
    names = [f"subject_{subject.function}" for subject in subjects]
    externs = "".join(f"extern void (*const {name})(void);\n" for name in names)
    addresses = "".join(f"&{name}, " for name in names)
    return Unit(f"{externs}void (*const *const subjects[])(void) = {{{addresses}0}};\n")
