"""The C that goes into one kernel's harness. It is that of a bundle with a single target."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.generator.extensions import Extensions
from rvvtune.generator.functions import VARIANT_NAME
from rvvtune.generator.includes import Source, from_folders, inline, joined
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import BLOCKS_TABLE, Renderer, digest
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, requirements
from rvvtune.tuning.bundle.contents import Bundle, headers_of
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import WinnerSet
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.headers import OutsideHeaders, included_names
from rvvtune.tuning.toolchain.subjects import Subject
from rvvtune.tuning.toolchain.units import HARNESS, SCALAR_FLAGS

_CACHE_BLOCK = re.compile(rf"{BLOCKS_TABLE}\[[^]]*\]\.(\w+)")
# A probe would count against the limit on the stack.
_VECTOR_FLAGS = ("-DRVVK_REQUIRE_VECTOR", "-DRVVK_NO_DEBUG_PROBE")
_SELECT = """int rvvk_select(const char *name);
_Noreturn void abort(void);
__attribute__((constructor)) static void select_target(void) {
  if (rvvk_select("TARGET") != 0) abort();
}
"""


class TargetSources:
    """What all kernels' harnesses for one target share."""

    def __init__(
        self,
        renderer: Renderer,
        store: Store,
        outside: OutsideHeaders,
        extensions: Extensions,  # that can run there, even if Linux or qemu does not say so
        find_winners: Callable[[Spec], WinnerSet | None],  # so far
    ) -> None:
        self.renderer, self.outside, self.find_winners = renderer, outside, find_winners
        # Not the real target, so that targets share their objects.
        self.target = Target("tuned", 128, extensions=tuple(x.name for x in extensions))
        self._store = store
        self._kernel_units: dict[object, Unit] = {}
        self._hashes: dict[str, tuple[str, str, str]] = {}

    def bundle(self, spec: Spec, with_winners: bool = False) -> Bundle:
        def find(kernel: Spec, _: Target) -> WinnerSet | None:
            return self.find_winners(kernel) if with_winners else None

        return Bundle(self.renderer, self.renderer.catalog.with_needs([spec]), [self.target], find)

    def winners(self, spec: Spec) -> list[Variant]:
        chosen = self.find_winners(spec)
        return [*chosen.variants.values()] if chosen else []

    def kernel_unit(self, spec: Spec, with_winners: bool = True) -> Unit:
        """The kernel's file as a bundle would hold it."""
        key = (spec.name, with_winners and self.winners_key(spec))
        if key not in self._kernel_units:
            [text] = self.bundle(spec, with_winners).kernel_files([spec]).values()
            files = self.bundle(spec).support_files([text])
            self._kernel_units[key] = Unit(joined(text, files), _VECTOR_FLAGS)
        return self._kernel_units[key]

    def winners_key(self, spec: Spec) -> object:
        chosen = self.find_winners(spec)
        choices = [(x.features, x.winners) for x in chosen.outcomes] if chosen else []
        return digest(choices, [self.hashes(spec, variant) for variant in self.winners(spec)])

    def hashes(self, spec: Spec, variant: Variant | None) -> tuple[str, str, str]:
        """Of a variant's C, or else of the rest of the kernel's; of that with outside headers; and
        of that without its cache blocks.

        Rendering takes most of a rerun's time, so the store remembers what it gave.
        """
        renderer = self.renderer
        memo = digest(renderer.fingerprint, spec, variant)
        if memo not in self._hashes:
            if (kept := self._store.get(memo)) is None:
                if variant:
                    source, text = (
                        renderer.source_hash(spec, variant),
                        renderer.variant(spec, variant),
                    )
                else:
                    source, text = renderer.common_hash(spec), renderer.portable(spec, "f")
                texts = (text, *renderer.sources(spec).values(), *renderer.declarations(spec))
                code = renderer.source_hash(spec, variant, with_blocks=False) if variant else source
                kept = [source, code, included_names("\n".join(texts))]
                self._store.put({} if renderer.has_read_elsewhere else {memo: kept})
            source, code, included = kept
            outside = self.outside.hash(included)
            self._hashes[memo] = source, digest(source, outside), digest(code, outside)
        return self._hashes[memo]


class HarnessSources:
    def __init__(self, spec: Spec, shared: TargetSources, is_scalar: bool = False) -> None:
        self.spec, self.outside = spec, shared.outside
        self.extensions = shared.target.extensions  # that can be built and run
        self._shared, self._renderer = shared, shared.renderer
        self._callees = shared.renderer.catalog.with_needs([spec])[:-1]
        self._is_scalar = is_scalar

    @cached_property
    def scalar(self) -> "HarnessSources":
        return HarnessSources(self.spec, self._shared, is_scalar=True) if self._callees else self

    def variants(self, variants: Iterable[Variant]) -> list[Subject]:
        """Of variants that render the same C, only the first."""
        subjects: dict[str, Subject] = {}
        for subject in map(self.variant, variants):
            subjects.setdefault(subject.key, subject)
        return list(subjects.values())

    def variant(self, variant: Variant) -> Subject:
        def define(name: str) -> str:
            text = self._renderer.variant(self.spec, variant)
            places = {block: place for place, block in enumerate(self.spec.blocks)}
            text, count = _CACHE_BLOCK.subn(lambda x: f"harness_cache_blocks[{places[x[1]]}]", text)
            text = "extern size_t harness_cache_blocks[];\n\n" * bool(count) + text
            return tidy(text.replace(VARIANT_NAME, name))

        source, key, shared_key = self._shared.hashes(self.spec, variant)
        return Subject(
            variant.name,
            source,
            key,
            define,
            variant,
            requirements(self.spec, variant),
            shared_key=shared_key,
            blocks=tuple(int(variant.params[block]) for block in self.spec.blocks),
        )

    def portable(self) -> Subject:
        def define(name: str) -> str:
            return self._renderer.portable(self.spec, name)

        return Subject(
            "portable", *self._shared.hashes(self.spec, None)[:2], define, flags=SCALAR_FLAGS
        )

    def public(self) -> Subject:
        """The function that users call, which chooses among the winners."""
        return self.external(
            "public", f"rvvk_{self.spec.name}", self._shared.kernel_unit(self.spec)
        )

    def external(
        self, name: str, symbol: str, *units: Unit, libraries: Sequence[str] = ()
    ) -> Subject:
        declaration = f"{self.spec.returns} {symbol}({self.spec.parameters});"
        source = digest(symbol, units)
        outside = self.outside.hash(x for unit in units for x in included_names(unit.text))
        return Subject(
            name,
            source,
            digest(source, outside),
            lambda alias: f"{declaration}\n#define {alias} {symbol}",
            ships=name == "public",
            units=units,
            libraries=tuple(libraries),
        )

    @cached_property
    def key(self) -> str:
        """Wherever the files are installed."""
        check = re.sub(r"(?m)^#line.*", "", self._check_text(lambda name: None))
        shared = self._shared
        common = [shared.hashes(spec, None) for spec in (*self._callees, self.spec)]
        winners = "scalar" if self._is_scalar else [*map(shared.winners_key, self._callees)]
        outside = self.outside.hash(included_names(check))
        return digest(check, _harness_hash(), outside, common, winners, shared.target.extensions)

    def unit(self, text: str) -> Unit:
        includes = "".join(f'#include "{header}"\n' for header in headers_of(self.spec))
        return Unit(joined(includes + text, self._bundle.support_files([text])), _VECTOR_FLAGS)

    def templates(self, subject: Subject) -> list[Path]:
        own = self.spec.template if subject.variant else self.spec.portable
        return [*sorted(Path(self.spec.path).parent.glob("*.j2")), self._renderer.catalog.file(own)]

    @cached_property
    def check_unit(self) -> Unit:
        check = self._check_text(lambda x: (self._files[x], None) if x in self._files else None)
        flags = (*SCALAR_FLAGS, "-Werror=implicit-function-declaration")
        return Unit(check, flags)

    def support_units(self) -> list[Unit]:
        callees = (self._shared.kernel_unit(x, not self._is_scalar) for x in self._callees)
        return [*map(self._as_built, callees), *self._fixed_units]

    def _as_built(self, unit: Unit) -> Unit:
        return replace(unit, flags=unit.flags + SCALAR_FLAGS) if self._is_scalar else unit

    @cached_property
    def _fixed_units(self) -> list[Unit]:
        texts = [text for name, text in self._files.items() if name.endswith(".c")]
        texts.append(_SELECT.replace("TARGET", "portable" if self._is_scalar else "tuned"))
        shipped = [Unit(joined(text, self._files), _VECTOR_FLAGS) for text in texts]
        return [*map(self._as_built, shipped)]

    @cached_property
    def _files(self) -> dict[str, str]:
        return self._bundle.support_files()

    @cached_property
    def _bundle(self) -> Bundle:
        return self._shared.bundle(self.spec)

    def _check_text(self, find_generated: Callable[[str], Source | None]) -> str:
        catalog = self._renderer.catalog
        path = catalog.file(self.spec.check)
        # A user's check finds their families first, and ours finds ours.
        families = [catalog.folders[self.spec.check.partition("/")[0]], *catalog.folders.values()]
        parents = dict.fromkeys(folder.parent for folder in families)
        in_folders = from_folders(path.parent, HARNESS, *parents)

        def find(name: str) -> Source | None:
            if name == "kernel.h":
                return self._renderer.check_header(self.spec), None
            return find_generated(name) or in_folders(name)

        return inline((read_text(path), path), find)


@cache
def _harness_hash() -> str:
    return digest([read_text(path) for path in sorted(HARNESS.glob("*.[ch]"))])
