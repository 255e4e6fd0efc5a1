"""Renders a kernel's templates to C."""

import hashlib
import traceback
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2

from rvvtune.generator.catalog import Catalog
from rvvtune.generator.chains import ALIASES, MAX_STEPS, POSTOPS, parse_chain
from rvvtune.generator.documents import read_text
from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError
from rvvtune.generator.interleave import interleave
from rvvtune.generator.layout import NOTHING, tidy
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant
from rvvtune.generator.vector import Scalar, vector

ATTRIBUTES = {"v": "RVVK_V", "zvfh": "RVVK_ZVFH"}
# A variant is rendered once, under this name, and renamed wherever it is used.
_NAME = "rvvtune_variant"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


class Renderer:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._sources: dict[tuple[str, str, tuple[str, ...]], str] = {}
        self._variants: dict[tuple[str, str, Variant], str] = {}
        self._jinja = jinja2.Environment(
            loader=jinja2.FunctionLoader(self._load),
            undefined=jinja2.StrictUndefined,
            optimized=False,  # folding constants takes longer than it saves
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=_without_own_line_end,
            extensions=["jinja2.ext.do"],
        )
        self._jinja.filters.update(interleave=interleave, scalar=lambda text, v: v.narrowed(text))
        self._jinja.globals.update(
            vector=vector,
            scalar=Scalar,
            elements=ELEMENTS,
            first_options=self._first_options,
            POSTOPS=POSTOPS,
            POSTOP_ALIASES=ALIASES,
            MAX_POSTOPS=MAX_STEPS,
            min=min,
            max=max,
        )

    def variant(self, spec: Spec, variant: Variant, name: str) -> str:
        """A static function `name` with the kernel's signature, and any helpers of its own."""
        return tidy(self._untidy(spec.template, spec, variant).replace(_NAME, name))

    def xnnpack(self, spec: Spec, variant: Variant, name: str) -> str:
        return tidy(self._untidy(spec.xnnpack, spec, variant).replace(_NAME, name))

    def portable(self, spec: Spec, name: str) -> str:
        names = _names(spec) | {"name": name, "signature": _signature(spec, name)}
        return tidy(self.render(spec.portable, names))

    def check_header(self, spec: Spec) -> str:
        """kernel.h, through which a check learns about its kernel."""
        return self.render("bundle/check_header.h.j2", _names(spec)) + "\n"

    def declarations(self, spec: Spec) -> list[str]:
        return [tidy(self.render(template, _names(spec))) for template in spec.declarations]

    def sources(self, spec: Spec, postops: Iterable[str] = POSTOPS) -> dict[str, str]:
        """The support files that ship with the kernel, by file name.

        Kernels share them, so they see only the element type and the post-ops allowed.
        """
        allowed = tuple(postops)
        files = {}
        for file, template in spec.sources.items():
            key = (template, spec.type, allowed)
            if key not in self._sources:
                names = _type_names(spec) | {"allowed": [POSTOPS[op] for op in allowed]}
                self._sources[key] = tidy(self.render(template, names))
            files[f"rvvk_{file}"] = self._sources[key]
        return files

    def source_hash(self, spec: Spec, variant: Variant) -> str:
        """Of the C, whatever its layout."""
        texts = [self._untidy(spec.template, spec, variant), *self.sources(spec).values()]
        return digest(["".join(text.replace(NOTHING, "").split()) for text in texts])

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that rendering depends on, and costs no rendering."""
        files = [*Path(__file__).resolve().parent.glob("*.py")]
        files += (file for folder in self.catalog.folders.values() for file in folder.rglob("*"))
        return digest([file.read_bytes() for file in sorted(files) if file.is_file()])

    def render(self, template: str, names: dict[str, Any]) -> str:
        try:
            return self._jinja.get_template(template).render(names)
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

    def _untidy(self, template: str, spec: Spec, variant: Variant) -> str:
        key = (template, spec.name, variant)
        if key not in self._variants:
            signature = f"{ATTRIBUTES[spec.extension]} {_signature(spec, _NAME)}"
            own = {"name": _NAME, "signature": signature, "options": spec.vars | variant.params}
            self._variants[key] = self.render(template, _names(spec) | variant.params | own)
        return self._variants[key]

    def _first_options(self, kernel: str) -> dict[str, Any]:
        """Another kernel's vars and the first value of each axis, to expand its macro with."""
        spec = self.catalog.specs[kernel]
        return spec.vars | {axis: values[0] for axis, values in spec.axes.items()}

    def _load(self, name: str) -> tuple[str, str, None]:
        path = self.catalog.file(name)
        return read_text(path), str(path), None


def _signature(spec: Spec, name: str) -> str:
    return f"static {spec.returns} {name}({spec.parameters})"


def _type_names(spec: Spec) -> dict[str, Any]:
    return {"type": spec.type, "t": ELEMENTS[spec.type], "attribute": ATTRIBUTES[spec.extension]}


def _names(spec: Spec) -> dict[str, Any]:
    return _type_names(spec) | spec.names | {"kernel": spec, "chain": parse_chain(spec.chain)}


def _without_own_line_end(value: object) -> object:
    """A macro's text takes the place of its call, and adds no blank line."""
    return (value.rstrip("\n") or NOTHING) if isinstance(value, str) else value
