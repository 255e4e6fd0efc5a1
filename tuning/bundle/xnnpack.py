"""Renders variants as micro-kernels with XNNPACK's signatures."""

import re
from collections.abc import Callable, Sequence

from rvvtune.generator import xnnpack_forms
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.expressions import expand
from rvvtune.generator.extensions import guard
from rvvtune.generator.layout import tidy
from rvvtune.generator.spec import Spec, Value
from rvvtune.generator.variants import Variant, conform, most_like, requirements
from rvvtune.tuning.bundle.contents import Bundle, headers_of
from rvvtune.tuning.records.targets import GENERIC, Target

# Raises an error unless a variant that no tune has tried passes now.
VariantCheck = Callable[[Spec, Target, Variant], None]


def xnnpack_files(
    bundle: Bundle, wanted: str, warn: Callable[[str], None], check: VariantCheck
) -> dict[str, str]:
    """A file for each winner, or for each with the axes in `wanted` changed."""
    renderer = bundle.renderer
    files = {name: text for name, text in bundle.support_files().items() if name.endswith(".h")}
    names: list[str] = []
    prototypes = []
    for spec in bundle.specs:
        for variant, targets in _variants(bundle, spec, wanted, warn, check).items():
            name = _unused_name(_name(spec, variant), names)
            names.append(name)
            text = xnnpack_forms.form(renderer, spec, variant, name)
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


def asked_axes(spec: Spec, wanted: str) -> dict[str, Value]:
    changes = Variant.parse("".join(wanted.lower().split())).params
    if wanted and not changes:
        raise UserError(f"variant is {wanted!r}; it must read AXIS=VALUE, such as lmul=4,unroll=2")
    for axis in changes.keys() - {*spec.axes, *spec.blocks}:
        raise unknown(f"axis of {spec.name}", axis, spec.axes)
    for block in changes.keys() & spec.blocks.keys():
        if not (isinstance(changes[block], int) and changes[block]):
            raise UserError(f"{block} is {changes[block]}; it must be a number above 0")
    return changes


def _variants(
    bundle: Bundle, spec: Spec, wanted: str, warn: Callable[[str], None], check: VariantCheck
) -> dict[Variant, list[str]]:
    """With the targets on which each has won."""
    changes = asked_axes(spec, wanted)
    variants: dict[Variant, list[str]] = {}
    # By name, with generic last: the order decides which of two alike gets the plain name.
    for target in sorted(bundle.targets, key=lambda x: (x.name == GENERIC, x.name)):
        chosen = bundle.serving[spec][target]
        for winner in chosen.variants.values() if chosen else ():
            assert chosen
            variant = winner
            if not changes.items() <= winner.params.items():
                candidates = most_like(spec, winner, changes, target.machine)
                if cause := chosen.result.rejected.get(candidates[0].name):
                    raise UserError(f"{spec.name} {candidates[0].name} was rejected: {cause}")
                passed = first_that_has_passed(bundle, spec, candidates)
                variant = passed or candidates[0]
                if not passed:
                    check(spec, target, variant)
                warn(
                    "only winners get the long checks; `rvvtune tune --where` gives them to others"
                )
            variants.setdefault(variant, []).extend([target.name] if variant == winner else [])
    return variants


def first_that_has_passed(
    bundle: Bundle, spec: Spec, candidates: Sequence[Variant]
) -> Variant | None:
    """In a tune for any target, as it now stands. Cache blocks are no part of its text."""

    def axes(variant: Variant) -> tuple[object, ...]:
        return tuple(x for x in variant.values if x[0] in spec.axes)

    results = (chosen.result for chosen in bundle.serving[spec].values() if chosen)
    trials = [x for result in results for x in result.variants.items()]
    tried = {axes(x) for name, _ in trials if (x := conform(spec, Variant.parse(name)))}
    passed, renderer = {trial.source for _, trial in trials}, bundle.renderer
    likely = (x for x in candidates if axes(x) in tried)
    return next((x for x in likely if renderer.source_hash(spec, x) in passed), None)


def _unused_name(stem: str, taken: Sequence[str]) -> str:
    """Programs call these by name, so the numbering stays as it is."""
    names = (f"{stem}_v{number}" if number > 1 else stem for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _name(spec: Spec, variant: Variant) -> str:
    names = spec.names | variant.params | {"kernel": spec}
    return expand(spec.xnnpack_name or "xnn_{{ kernel.name }}_ukernel__rvv", names)
