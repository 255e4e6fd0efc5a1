"""Renders variants as micro-kernels with XNNPACK's signatures."""

import re
from collections.abc import Callable

from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.expressions import expand
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import ATTRIBUTES
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, conform
from rvvtune.tuning.bundle.contents import Bundle, pick, unused_name


def xnnpack_files(bundle: Bundle, wanted: str, warn: Callable[[str], None]) -> dict[str, str]:
    """A file for each winner, or for each with the axes in `wanted` changed."""
    renderer = bundle.renderer
    files = {name: text for name, text in bundle.shared_files().items() if name.endswith(".h")}
    names: list[str] = []
    prototypes = []
    for spec in bundle.specs:
        for variant, targets in _variants(bundle, spec, wanted, warn).items():
            name = unused_name(_name(spec, variant), names)
            names.append(name)
            text = renderer.xnnpack(spec, variant, name)
            params = variant.name.replace(",", ", ")
            context = {
                "kernel": spec,
                "text": text,
                "params": params,
                "headers": bundle.headers(spec),
            }
            context["attribute"] = ATTRIBUTES[spec.extension]
            files[f"{name}.c"] = tidy(renderer.render("bundle/xnnpack.c.j2", context))
            [signature] = re.findall(rf"void {name}\([^{{]*\)", text)
            origin = f"The winner on {', '.join(targets)}" if targets else "On request"
            prototypes.append(tidy(f"// {origin}: {params}\n{' '.join(signature.split())};"))
    header = renderer.render("bundle/xnnpack.h.j2", {"prototypes": prototypes})
    return files | {"rvvk_xnnpack.h": header + "\n"}


def _variants(
    bundle: Bundle, spec: Spec, wanted: str, warn: Callable[[str], None]
) -> dict[Variant, list[str]]:
    """With the targets on which each has won."""
    changes = Variant.parse("".join(wanted.lower().split())).params
    if wanted and not changes:
        raise UserError(f"variant is {wanted!r}; it must read AXIS=VALUE, such as lmul=4,unroll=2")
    for axis in changes.keys() - {*spec.axes, *spec.blocks}:
        raise unknown(f"axis of {spec.name}", axis, spec.axes)
    variants: dict[Variant, list[str]] = {}
    for target in bundle.targets:
        chosen = pick(spec, target.name, bundle.results)
        for winner in chosen.variants.values() if chosen else ():
            assert chosen
            variant = conform(spec, winner.changed(changes))
            if variant is None:
                raise UserError(
                    f"{spec.name} has no variant {winner.changed(changes).name}; see `rvvtune list`"
                )
            if cause := chosen.result.rejected.get(variant.name):
                raise UserError(f"{spec.name} {variant.name} was rejected: {cause}")
            if variant != winner:
                warn(
                    "only winners get the long checks; `rvvtune tune --where` gives them to others"
                )
            variants.setdefault(variant, []).extend([target.name] if variant == winner else [])
    return variants


def _name(spec: Spec, variant: Variant) -> str:
    names = spec.names | variant.params | {"kernel": spec}
    return expand(spec.xnnpack_name or "xnn_{{ kernel.name }}_ukernel__rvv", names)
