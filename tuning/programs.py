"""Links the harness with one kernel's check and the functions that are to be tried."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rvvtune.generator.chains import Chain
from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.render import Renderer, digest
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant
from rvvtune.tuning.build import Builder, Failure, Unit
from rvvtune.tuning.bundle import Bundle, pick
from rvvtune.tuning.results import Results
from rvvtune.tuning.sources import (
    HARNESS,
    RUNTIME,
    SCALAR_FLAGS,
    Source,
    from_folders,
    harness_units,
    inline,
    require_built,
)
from rvvtune.tuning.spills import count_spills
from rvvtune.tuning.targets import Target

# Starting the compiler costs as much as several variants do, so they share files.
VARIANTS_PER_FILE = 12
_VECTOR_FLAGS = ("-DRVVK_REQUIRE_VECTOR",)


@dataclass(frozen=True)
class Subject:
    """A function with the kernel's signature."""

    name: str
    key: str  # a hash of its source
    # Given a C name, defines a static function of that name, or makes it stand for another.
    define: Callable[[str], str] = field(compare=False)
    variant: Variant | None = None
    flags: tuple[str, ...] = ()
    units: tuple[Unit, ...] = ()
    libraries: tuple[str, ...] = ()
    # Along which its cost is linear, where those are known better than the spec knows them.
    periods: dict[str, list[int]] | None = field(default=None, compare=False)

    @property
    def symbol(self) -> str:
        return f"s{self.key}"


@dataclass(frozen=True)
class Program:
    path: Path
    index: dict[str, int]  # of each subject, by key
    failures: dict[str, str]
    spills: dict[str, int]


class Linker:
    """Builds programs in which other kernels run as `target`'s winners so far."""

    def __init__(
        self, renderer: Renderer, builder: Builder, target: Target, results: Mapping[str, Results]
    ) -> None:
        self.renderer, self.builder, self.target, self.results = renderer, builder, target, results
        self._kernel_units: dict[str, Unit] = {}

    def bundle(self, spec: Spec) -> Bundle:
        specs = self.renderer.catalog.with_needs([spec])
        return Bundle(self.renderer, self.results, [self.target], specs)

    def kernel_unit(self, spec: Spec) -> Unit:
        """The kernel's file as a bundle would hold it."""
        if spec.name not in self._kernel_units:
            bundle = self.bundle(spec)
            text = _joined(bundle.kernel_file(spec), bundle.shared_files(with_errors=False))
            self._kernel_units[spec.name] = Unit(text, _VECTOR_FLAGS)
        return self._kernel_units[spec.name]

    def can_build(self, attribute: str) -> bool:
        files = Bundle(self.renderer, {}, [], []).shared_files()
        text = _joined(
            f'#include "rvvk_internal.h"\n#ifndef {attribute}\n#error ABSENT\n#endif\n', files
        )
        [outcome] = self.builder.compile([Unit(text)])
        if isinstance(outcome, Failure) and "ABSENT" not in outcome.cause:
            raise UserError(f"{self.builder.compiler.command[0]} does not work: {outcome.cause}")
        return not isinstance(outcome, Failure)


class Workshop:
    """The programs of one kernel."""

    def __init__(self, spec: Spec, linker: Linker) -> None:
        self.spec, self._linker = spec, linker
        self._bundle = linker.bundle(spec)

    @cached_property
    def check_key(self) -> str:
        """Changes with the check and the harness, wherever they are installed."""
        texts = [self._check_text(lambda name: None), *map(read_text, sorted(HARNESS.glob("*.c")))]
        return digest([re.sub(r"(?m)^#line.*", "", text) for text in texts])

    def callees(self, chain: Chain) -> list[str]:
        """The winners of the other kernels that a call with this chain may run, by hash."""
        linker = self._linker
        postops = [] if self.spec.chain else [step.op.name for step in chain]
        specs = linker.renderer.catalog.with_needs([replace(self.spec, chain="")], postops)
        picks = (pick(spec, linker.target.name, linker.results) for spec in specs[:-1])
        return [x.source for chosen in picks if chosen for x in chosen.result.winners.values()]

    def portable(self) -> Subject:
        renderer = self._linker.renderer
        key = digest(renderer.portable(self.spec, "f"), renderer.sources(self.spec))
        return Subject(
            "portable", key, lambda x: renderer.portable(self.spec, x), flags=SCALAR_FLAGS
        )

    def public(self) -> Subject:
        """The function that users call, which chooses among the winners."""
        unit = self._linker.kernel_unit(self.spec)
        return self.external("public", f"rvvk_{self.spec.name}", unit)

    def external(
        self, name: str, symbol: str, *units: Unit, libraries: Sequence[str] = ()
    ) -> Subject:
        declaration = f"{self.spec.returns} {symbol}({self.spec.parameters});"
        return Subject(
            name,
            digest(symbol, units, self._linker.renderer.sources(self.spec)),
            lambda alias: f"{declaration}\n#define {alias} {symbol}",
            units=units,
            libraries=tuple(libraries),
        )

    def check_units(self) -> list[Unit]:
        """The harness and the kernel's check."""
        check = self._check_text(lambda x: (self._files[x], None) if x in self._files else None)
        units = harness_units("main.c", "job.c", "buffers.c", "stack.c", "values.c", "platform.c")
        return [*units, Unit(check, (*SCALAR_FLAGS, "-Werror=implicit-function-declaration"))]

    def build(self, subjects: Sequence[Subject]) -> Program:
        builder = self._linker.builder
        objects, failures = self._compile(subjects)
        built = [subject for subject in subjects if subject.key in objects]
        extra = [unit for subject in built for unit in subject.units]
        units = [*self._support_units(), *extra, self._table(built)]
        support = require_built(builder.compile(units), f"the check of {self.spec.name}")
        libraries = [library for subject in built for library in subject.libraries]
        path = builder.link([*objects.values(), *support], libraries or ["-static"])
        counts = {k: v for file in set(objects.values()) for k, v in count_spills(file).items()}
        spills = {x.key: sum(v for k, v in counts.items() if k.startswith(x.symbol)) for x in built}
        return Program(path, {x.key: index for index, x in enumerate(built)}, failures, spills)

    @cached_property
    def _files(self) -> dict[str, str]:
        # Without the target's name, so that targets share their variants' objects.
        return replace(self._bundle, targets=[]).shared_files(with_errors=False)

    def _compile(self, subjects: Sequence[Subject]) -> tuple[dict[str, Path], dict[str, str]]:
        variants = [subject for subject in subjects if subject.variant]
        groups = [
            variants[x : x + VARIANTS_PER_FILE] for x in range(0, len(variants), VARIANTS_PER_FILE)
        ]
        groups += [[subject] for subject in subjects if not subject.variant]
        objects: dict[str, Path] = {}
        failures: dict[str, str] = {}
        while groups:
            units = [self._unit(group) for group in groups]
            outcomes = zip(groups, units, self._linker.builder.compile(units), strict=True)
            groups = []
            for group, unit, outcome in outcomes:
                if not isinstance(outcome, Failure):
                    objects |= {subject.key: outcome for subject in group}
                elif len(group) > 1:
                    groups += [[subject] for subject in group]
                else:
                    failures[group[0].key] = self._blame(outcome, unit, group[0])
        return objects, failures

    def _unit(self, group: Sequence[Subject]) -> Unit:
        lines = [f'#include "{header}"' for header in self._bundle.headers(self.spec)]
        for subject in group:
            name = subject.symbol
            pointer = f"void (*const subject_{subject.key})(void) = (void (*)(void)){name};"
            lines += [subject.define(name), pointer]
        return Unit(_joined("\n".join(lines) + "\n", self._files), _VECTOR_FLAGS + group[0].flags)

    def _blame(self, failure: Failure, unit: Unit, subject: Subject) -> str:
        """The compiler's complaint, at the template line most like the C that it is about."""
        match = re.search(r"\.c:(\d+):\d+: (?:fatal )?error: (.*)", failure.cause)
        if not match:
            return failure.cause
        culprit = unit.text.splitlines()[int(match[1]) - 1].strip()
        folder = Path(self.spec.path).parent
        own = self._linker.renderer.catalog.file(
            self.spec.template if subject.variant else self.spec.portable
        )
        lines = {
            f"{path}:{number}": difflib.SequenceMatcher(None, _words(culprit), _words(line)).ratio()
            for path in dict.fromkeys([*sorted(folder.glob("*.j2")), own])
            for number, line in enumerate(read_text(path).splitlines(), 1)
        }
        place = max(lines, key=lambda x: lines[x])
        return f"{place}: {match[2]}, in `{culprit}`".replace(subject.symbol, self.spec.name)

    def _check_text(self, find_generated: Callable[[str], Source | None]) -> str:
        catalog = self._linker.renderer.catalog
        path = catalog.file(self.spec.check)
        in_folders = from_folders(
            path.parent, HARNESS, *{x.parent: 0 for x in catalog.folders.values()}
        )

        def find(name: str) -> Source | None:
            if name == "kernel.h":
                return self._linker.renderer.check_header(self.spec), None
            return find_generated(name) or in_folders(name)

        return inline((read_text(path), path), find)

    def _support_units(self) -> list[Unit]:
        files = self._bundle.shared_files(with_errors=False)
        units = self.check_units()
        units.append(Unit(_joined(files["rvvk_select.c"], files), _VECTOR_FLAGS))
        shipped = (x for x in self._files if x.endswith(".c") and not (RUNTIME / x).exists())
        units += [Unit(_joined(self._files[x], self._files), _VECTOR_FLAGS) for x in shipped]
        needs = (spec for spec in self._bundle.specs if spec.name != self.spec.name)
        return [*units, *map(self._linker.kernel_unit, needs)]

    def _table(self, subjects: Iterable[Subject]) -> Unit:
        names = [f"subject_{subject.key}" for subject in subjects]
        lines = [
            *(f"extern void (*const {name})(void);" for name in names),
            f"void (*const *const subjects[])(void) = {{{''.join(f'&{x}, ' for x in names)}0}};",
            "int rvvk_select(const char *name);",
            "_Noreturn void abort(void);",
            "extern _Atomic __SIZE_TYPE__ rvvk_selection[2];",
            "__attribute__((constructor)) static void select_target(void) {",
            f'  if (rvvk_select("{self._linker.target.name}") != 0) abort();',
            # f16 kernels are run only where there is Zvfh, even if Linux or qemu 7 does not say so.
            "  rvvk_selection[1] = rvvk_selection[0];",
            "}\n",
        ]
        return Unit("\n".join(lines))


def _joined(text: str, files: Mapping[str, str]) -> str:
    return inline((text, None), lambda name: (files[name], None) if name in files else None)


def _words(line: str) -> list[str]:
    return re.findall(r"[A-Za-z]\w*|\d+|[^\s{}\"]", line)
