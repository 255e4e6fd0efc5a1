"""Renders a kernel's templates to C."""

import hashlib
import re
import traceback
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jinja2

from rvvtune.generator.catalog import Catalog
from rvvtune.generator.chains import ALIASES, MAX_STEPS, POSTOPS, parse_chain
from rvvtune.generator.constants import as_literals
from rvvtune.generator.documents import read_text
from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError
from rvvtune.generator.extensions import EXTENSIONS, V, attribute, detected
from rvvtune.generator.functions import (
    VARIANT_NAME,
    Definition,
    declared_in,
    without_marks,
)
from rvvtune.generator.gguf_layout import block_layout
from rvvtune.generator.layout import tidy, without_nothing
from rvvtune.generator.spec import DISPLACED, Spec
from rvvtune.generator.templating import Environment
from rvvtune.generator.uncommenting import code_of
from rvvtune.generator.variants import Variant, requirements

RUNTIME = Path(__file__).resolve().parents[1] / "runtime"
BLOCKS_TABLE = f"{VARIANT_NAME}_cache_blocks"
# These hold no kernel code, so a change to them leaves winners and their times as they are.
_COMMON_FILES = ("rvvk_cpu.h", "rvvk_select.c", "rvvk_stack.h")
# The checks compile only the hosted C, so only that decides whether they must run again.
_FREESTANDING = "rvvk_freestanding.h"
_HOSTED = re.compile(
    r"(?s)#if __STDC_HOSTED__\n(.*?)(?:#else  // freestanding\n.*?)?#endif  // __STDC_HOSTED__\n"
)
# The rest of a line, from a byte that is not text, such as one of our marks.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f].*")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


class _Environment(Environment):
    catalog: Catalog

    def join_path(self, template: str, parent: str) -> str:
        return self.catalog.as_meant_in(template, parent)


class Renderer:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._sources: dict[tuple[str, str, str, tuple[str, ...]], str] = {}
        self._variants: dict[tuple[str, str, Variant], str] = {}
        self.has_read_elsewhere = False  # a file that the fingerprint does not cover
        self._jinja = _Environment(jinja2.FunctionLoader(self._load))
        self._jinja.catalog = catalog
        self._jinja.globals.update(
            cache_block=_cache_block,
            block_layout=block_layout,
            EXTENSIONS={x.name: x for x in detected(EXTENSIONS.values())},
            first_options=self._first_options,
            built_in_function=lambda kernel: f"rvvk_{catalog.built_in[kernel].name}",
            POSTOPS=POSTOPS,
            POSTOP_ALIASES=ALIASES,
            MAX_POSTOPS=MAX_STEPS,
        )

    def variant(self, spec: Spec, variant: Variant, template: str = "") -> str:
        """A static function VARIANT_NAME with the kernel's signature, and its helpers."""
        return without_marks(self._marked_variant(spec, variant, template or spec.template))

    def functions(self, spec: Spec, variant: Variant) -> list[Definition]:
        """Each after those that it calls. None unless the template declares all that it holds."""
        functions = declared_in(self._marked_variant(spec, variant, spec.template))
        names = [function.name for function in functions]
        is_own = VARIANT_NAME in names and all(x.startswith(VARIANT_NAME) for x in names)
        return functions if is_own else []

    def _marked_variant(self, spec: Spec, variant: Variant, template: str) -> str:
        key = (template, spec.name, variant)
        if key not in self._variants:
            marked = attribute(requirements(spec, variant))
            own = {
                "name": VARIANT_NAME,
                "attribute": marked,
                "signature": f"{marked} {signature(spec, VARIANT_NAME)}",
                "options": spec.vars | variant.params,
            }
            names = template_names(spec) | variant.params | own
            self._variants[key] = self._marked(template, names)
        return self._variants[key]

    def portable(self, spec: Spec, name: str) -> str:
        names = template_names(spec) | {"name": name, "signature": signature(spec, name)}
        return tidy(self.render(spec.portable, names))

    def check_header(self, spec: Spec) -> str:
        """kernel.h, through which a check learns about its kernel."""
        callees = self.catalog.with_needs([spec]) if self.catalog.is_built_in(spec.check) else []
        names = {"displaced": [x for x in callees if x.name != x.given_name]}
        return self.render("bundle/check_header.h.j2", template_names(spec) | names) + "\n"

    def declarations(self, spec: Spec) -> list[str]:
        return [self._support_text(name, template_names(spec)) for name in spec.declarations]

    def sources(self, spec: Spec, postops: Iterable[str] = POSTOPS) -> dict[str, str]:
        """The support files that ship with the kernel, by file name.

        Kernels share them, so they see only their name, the element type and the post-ops allowed.
        """
        allowed = tuple(postops)
        files = {}
        for file, template in spec.sources.items():
            key = (template, file, spec.type, allowed)
            if key not in self._sources:
                names = {"file": file, "allowed": [POSTOPS[op] for op in allowed]}
                self._sources[key] = self._support_text(template, _type_names(spec) | names)
            files[f"rvvk_{file}"] = self._sources[key]
        return files

    def runtime_files(self, specs: Iterable[Spec]) -> dict[str, str]:
        halves = any(map(self._uses_halves, specs))
        return {name: text for name, text in self._runtime.items() if halves or "half" not in name}

    def source_hash(self, spec: Spec, variant: Variant, with_blocks: bool = True) -> str:
        """Of all the C that a variant is compiled from, whatever its comments and layout."""
        text = self.variant(spec, variant)
        blocks = [variant.params[x] for x in spec.blocks if with_blocks and BLOCKS_TABLE in text]
        return digest(_code_hash(text), blocks, self._support_hash(spec))

    def common_hash(self, spec: Spec) -> str:
        """Of all the C that ships with a kernel whichever variants win."""
        texts = [self.portable(spec, "f"), *self.declarations(spec), spec.returns, spec.parameters]
        return digest([*map(code_of, texts)], self._support_hash(spec), self._dispatch_hash)

    def _support_text(self, file: str, names: dict[str, Any]) -> str:
        """Our plain C is copied. A user's file may hold Jinja whatever its name."""
        path = self.catalog.file(file)
        if path.suffix != ".j2" and self.catalog.is_built_in(file):
            return read_text(path)
        return tidy(self.render(file, names))

    def _uses_halves(self, spec: Spec) -> bool:
        included = ('#include "rvvk_half.h"' in text for text in self.sources(spec).values())
        return spec.sees_halves or any(included)

    def _support_hash(self, spec: Spec) -> str:
        shipped = self.runtime_files([spec]).keys() - _COMMON_FILES
        runtime = (text for name, text in self._hosted_runtime.items() if name in shipped)
        return digest([_code_hash(text) for text in (*self.sources(spec).values(), *runtime)])

    @cached_property
    def _dispatch_hash(self) -> str:
        names = ("compilers.h", "dispatch.c", "functions", "header.h", "shared.h", "targets.h")
        templates = (self._template_code(f"bundle/{name}.j2") for name in names)
        return digest([*templates, *map(code_of, self._hosted_runtime.values())])

    def _template_code(self, template: str) -> str:
        return code_of(re.sub(r"(?s){#.*?#}", "", self._load(template)[0]))

    @cached_property
    def _runtime(self) -> dict[str, str]:
        files = {path.name: read_text(path) for path in sorted(RUNTIME.glob("rvvk_*.[ch]"))}
        return files | {"rvvk_extensions.h": self.render("bundle/extensions.h.j2", {}) + "\n"}

    @cached_property
    def _hosted_runtime(self) -> dict[str, str]:
        return {x: _HOSTED.sub(r"\1", y) for x, y in self._runtime.items() if x != _FREESTANDING}

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that rendering depends on, and costs no rendering."""
        files = [*Path(__file__).resolve().parent.glob("*.*"), *RUNTIME.glob("*.[ch]")]
        files += (file for folder in self.catalog.folders.values() for file in folder.rglob("*"))
        return digest([file.read_bytes() for file in sorted(files) if file.is_file()])

    def render(self, template: str, names: dict[str, Any]) -> str:
        return without_marks(self._marked(template, names))

    def _marked(self, template: str, names: dict[str, Any]) -> str:
        try:
            text = as_literals(without_nothing(self._compiled(template).render(names)))
        except jinja2.TemplateSyntaxError as error:
            raise UserError(f"{error.filename}:{error.lineno}: {error.message}") from None
        except Exception as error:
            # Jinja puts template lines in the traceback. The user's own is the one to mend.
            frames = traceback.extract_tb(error.__traceback__)
            places = [f"{x.filename}:{x.lineno}" for x in frames if not x.filename.endswith(".py")]
            if not places:
                raise
            callers = "".join(f"\n  from {place}" for place in reversed(places[:-1]))
            raise UserError(f"{places[-1]}: {error}{callers}") from None
        if stray := _CONTROL.search(without_marks(text)):
            raise UserError(
                f"{self.catalog.file(template)}: it renders a control character, in "
                f"{stray[0].strip()[:80]!r}; take that out, or pass a named number on whole"
            )
        return text

    def _compiled(self, template: str) -> jinja2.Template:
        try:
            return self._jinja.get_template(template)
        except (RecursionError, SyntaxError, ValueError) as error:  # past one of Python's limits
            cause = error.msg if isinstance(error, SyntaxError) else str(error).partition(";")[0]
            raise UserError(f"{self.catalog.file(template)}: {cause}") from None

    def _first_options(self, kernel: str) -> dict[str, Any]:
        """Another kernel's vars and the first value of each axis, to expand its macro with."""
        spec = self.catalog.built_in.get(kernel) or self.catalog.specs[kernel]
        return spec.vars | {axis: values[0] for axis, values in spec.axes.items()}

    def _load(self, name: str) -> tuple[str, str, None]:
        path = self.catalog.file(name)
        folders = self.catalog.folders.values()
        self.has_read_elsewhere |= not any(map(path.resolve().is_relative_to, folders))
        return read_text(path), str(path), None


@cache
def _code_hash(text: str) -> str:
    return digest(code_of(text).replace(f"{DISPLACED}(", "("))  # It calls the same kernel.


def _cache_block(name: str) -> str:
    """C that reads one of the spec's `blocks` from the table by target."""
    return f"{BLOCKS_TABLE}[rvvk_selected({V.enumerator})].{name}"


def signature(spec: Spec, name: str) -> str:
    return f"static {spec.returns} {name}({spec.parameters})"


def _type_names(spec: Spec) -> dict[str, Any]:
    element = ELEMENTS[spec.type]
    return {"type": spec.type, "t": element, "attribute": element.attribute}


def template_names(spec: Spec) -> dict[str, Any]:
    # What ships with a kernel, such as its size queries, is named after it.
    kernel = spec if spec.name == spec.given_name else replace(spec, name=spec.given_name)
    return _type_names(spec) | spec.names | {"kernel": kernel, "chain": parse_chain(spec.chain)}
