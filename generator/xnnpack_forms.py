"""Renders kernels under XNNPACK's signatures, and the callers that a check goes through."""

from rvvtune.generator.extensions import attribute
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import VARIANT_NAME, Renderer, digest, signature, template_names
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, requirements

_HEADER = "bundle/xnnpack.h.j2"


def form(renderer: Renderer, spec: Spec, variant: Variant, name: str) -> str:
    return tidy(renderer.variant(spec, variant, spec.xnnpack).replace(VARIANT_NAME, name))


def form_with_caller(renderer: Renderer, spec: Spec, variant: Variant, name: str) -> str:
    """The caller has the kernel's signature."""
    marked = f"{attribute(requirements(spec, variant))} {signature(spec, name)}"
    own = {"name": name, "signature": marked, "form": f"{name}_form", "variant": f"{name}_variant"}
    parts = (
        renderer.render(_HEADER, {"prototypes": []}),
        form(renderer, spec, variant, own["form"]),
        renderer.render(_caller(spec), template_names(spec) | variant.params | own),
    )
    return "\n".join(parts)


def microkernel_caller(renderer: Renderer, spec: Spec, symbol: str, name: str) -> str:
    """A function with an elementwise kernel's signature that calls one of XNNPACK's own."""
    own = {"name": name, "signature": signature(spec, name), "form": symbol}
    header = renderer.render(_HEADER, {"prototypes": []})
    caller = renderer.render("elementwise/xnnpack_baseline.c.j2", template_names(spec) | own)
    return tidy(f"{header}\n{caller}")


def form_hash(renderer: Renderer, spec: Spec) -> str:
    """Of what the form adds to a variant; empty if it has no caller to check it through."""
    if not spec.xnnpack or not renderer.catalog.file(_caller(spec)).exists():
        return ""
    templates = (spec.xnnpack, "bundle/xnnpack.c.j2", _HEADER)
    return digest(spec.name, [*map(renderer.template_code, templates)])


def _caller(spec: Spec) -> str:
    return spec.xnnpack.removesuffix(".c.j2") + "_caller.c.j2"
