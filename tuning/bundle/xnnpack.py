"""Renders variants as micro-kernels with XNNPACK's signatures."""

import re
from collections.abc import Callable, Sequence

from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.expressions import expand
from rvvtune.generator.extensions import guard
from rvvtune.generator.layout import tidy
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, conform, requirements
from rvvtune.tuning.bundle.contents import Bundle, headers_of
from rvvtune.tuning.records.targets import GENERIC


def xnnpack_files(bundle: Bundle, wanted: str, warn: Callable[[str], None]) -> dict[str, str]:
    """A file for each winner, or for each with the axes in `wanted` changed."""
    renderer = bundle.renderer
    files = {name: text for name, text in bundle.support_files().items() if name.endswith(".h")}
    names: list[str] = []
    prototypes = []
    for spec in bundle.specs:
        for variant, targets in _variants(bundle, spec, wanted, warn).items():
            name = _unused_name(_name(spec, variant), names)
            names.append(name)
            text = renderer.xnnpack(spec, variant, name)
            params = variant.name.replace(",", ", ")
            context = {
                "kernel": spec,
                "text": text,
                "params": params,
                "headers": headers_of(spec),
                "guard": guard(requirements(spec, variant)),
            }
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
    # By name, with generic last: the order decides which of two alike gets the plain name.
    for target in sorted(bundle.targets, key=lambda x: (x.name == GENERIC, x.name)):
        chosen = bundle.serving[spec][target]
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
                _require_tried(bundle, spec, variant)
                warn(
                    "only winners get the long checks; `rvvtune tune --where` gives them to others"
                )
            variants.setdefault(variant, []).extend([target.name] if variant == winner else [])
    return variants


def _require_tried(bundle: Bundle, spec: Spec, variant: Variant) -> None:
    results = (chosen.result for chosen in bundle.serving[spec].values() if chosen)
    passed = {trial.source for result in results for trial in result.variants.values()}
    if bundle.renderer.source_hash(spec, variant) not in passed:
        axes = ",".join(f"{axis}={x}" for axis, x in variant.values if axis in spec.axes)
        raise UserError(
            f"{spec.name} {variant.name} has not been checked as it now stands; "
            f"run `rvvtune tune --kernel {spec.name} --where {axes}`"
        )


def _unused_name(stem: str, taken: Sequence[str]) -> str:
    """Programs call these by name, so the numbering stays as it is."""
    names = (f"{stem}_v{number}" if number > 1 else stem for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _name(spec: Spec, variant: Variant) -> str:
    names = spec.names | variant.params | {"kernel": spec}
    return expand(spec.xnnpack_name or "xnn_{{ kernel.name }}_ukernel__rvv", names)
