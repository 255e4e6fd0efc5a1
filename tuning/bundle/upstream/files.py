"""Renders micro-kernels as files that need only XNNPACK's headers, and the notes on them."""

import re
from collections.abc import Sequence

from rvvtune.generator import xnnpack_forms
from rvvtune.generator.errors import UserError
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import Renderer
from rvvtune.generator.spec import Spec
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.bundle.upstream.choice import microkernels
from rvvtune.tuning.bundle.upstream.comparison import comparisons
from rvvtune.tuning.bundle.upstream.operators import OPERATORS, Microkernel
from rvvtune.tuning.bundle.vendoring import check_prefix, with_banners
from rvvtune.tuning.bundle.xnnpack import VariantCheck
from rvvtune.tuning.config import Selection
from rvvtune.tuning.project import Project

NOTES = "PULL_REQUEST.md"
# Our runtime's names, in XNNPACK's terms. Its build gives each file the flags of its ISA.
_RESPELT = {
    r"RVVK_(V|ZVFH) ": "",
    r"RVVK_INLINE\b": "static XNN_INLINE",
    r"RVVK_UNLIKELY\b": "XNN_UNLIKELY",
    r"RVVK_KEEP_ORDER\(\)": "__atomic_signal_fence(__ATOMIC_SEQ_CST)",
    r"RVVK_STEP\b": "XNN_STEP",
    r"rvvk_f16\b": "xnn_float16",
    r"rvvk_half(?=\()": "",
    r"rvvk_half_to_float\b": "xnn_float16_to_float",
    r"rvvk_float_to_half\b": "xnn_float16_from_float",
    r"rvvk_f\d\d_(?=sine_argument)": "",
    # Its scripts take any name of this shape for a micro-kernel.
    r"xnn_\w+_ukernel\w*_elements\b": "map_elements",
}


def with_operators(specs: Sequence[Spec], selection: Selection) -> list[Spec]:
    named = {kernel.lower().removeprefix("rvvk_") for kernel in selection.kernels}
    able = [spec for spec in specs if spec.name in OPERATORS]
    for spec in specs:
        if spec.name not in OPERATORS and (spec.name in named or not able):
            raise UserError(f"XNNPACK has no RISC-V operator that {spec.name} can serve")
    return able


def upstream_files(
    project: Project, bundle: Bundle, selection: Selection, check: VariantCheck
) -> dict[str, str]:
    if len(bundle.targets) > 1:
        raise UserError("XNNPACK has one micro-kernel for every RISC-V core; give one --target")
    if selection.single_file:
        raise UserError("--single-file does not go with --upstream")
    tag = check_prefix(selection.prefix or "tuned")
    kernels = [*microkernels(bundle, selection.variant or "", tag, check)]
    renderer, [target] = project.renderer, bundle.targets
    files = {x.path: _file(renderer, project.catalog.specs[x.kernel], x) for x in kernels}
    registrations: dict[str, list[str]] = {}
    for path, lines in (item for x in kernels for item in x.registration.items()):
        registrations.setdefault(path, []).append(lines)
    names = {
        "target": target,
        "kernels": kernels,
        "registrations": dict(sorted(registrations.items())),
        "comparisons": sorted(comparisons(project, target, kernels), key=lambda x: not x.gain),
    }
    return with_banners(
        files | {NOTES: renderer.render("bundle/upstream/notes.md.j2", names) + "\n"}
    )


def _file(renderer: Renderer, spec: Spec, kernel: Microkernel) -> str:
    if kernel.operator.is_product:
        names = {
            "name": kernel.name,
            "kind": kernel.operator.kind,
            "options": spec.vars | kernel.variant.params,
        }
        text = renderer.render("bundle/upstream/product.c.j2", names)
    else:
        text = xnnpack_forms.form(renderer, spec, kernel.variant, kernel.name)
    # Each of these is one function within guards.
    helpers = [
        x for name, x in renderer.sources(spec).items() if f"{name.removesuffix('.h')}(" in text
    ]
    text = "".join(re.findall(r"(?s)#ifdef \w+\n(.*?)#endif", x)[0] + "\n" for x in helpers) + text
    for ours, theirs in _RESPELT.items():
        text = re.sub(rf"\b{ours}", theirs, text)
    axes = {
        axis: value
        for axis, value in kernel.variant.params.items()
        if axis in spec.axes and axis not in ("edge", "via")
    }
    facts = {"kernel": spec, "axes": axes, "kind": kernel.operator.kind, "text": text}
    return tidy(renderer.render("bundle/upstream/file.c.j2", facts))
