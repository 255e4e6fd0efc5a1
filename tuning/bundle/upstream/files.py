"""Renders micro-kernels as files that need only XNNPACK's headers, and the notes on them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rvvtune.generator.functions import VARIANT_NAME
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import Renderer, digest
from rvvtune.generator.spec import Spec
from rvvtune.generator.uncommenting import code_of
from rvvtune.tuning.bundle.upstream.choice import microkernels
from rvvtune.tuning.bundle.upstream.comparison import comparisons
from rvvtune.tuning.bundle.upstream.operators import Microkernel
from rvvtune.tuning.bundle.vendoring import with_banners
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import WinnerSet

TAG = "tuned"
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


@dataclass(frozen=True)
class Source:
    kernel: Microkernel
    text: str


def sources_of(
    renderer: Renderer,
    spec: Spec,
    target: Target,
    serving: WinnerSet,
    wanted: str = "",
    tag: str = TAG,
) -> list[Source]:
    return [Source(x, _file(renderer, x)) for x in microkernels(spec, target, serving, wanted, tag)]


def sources_hash(sources: Sequence[Source]) -> str:
    """Whatever their comments and their tag, whose length decides where lines break."""
    texts = (x.text.replace(x.kernel.name, replace(x.kernel, tag=TAG).name) for x in sources)
    return digest([code_of(text).replace(" ", "") for text in texts])


def pull_request(project: Project, target: Target, sources: Sequence[Source]) -> dict[str, str]:
    kernels = [source.kernel for source in sources]
    registrations: dict[str, list[str]] = {}
    for path, lines in (item for x in kernels for item in x.registration.items()):
        registrations.setdefault(path, []).append(lines)
    names = {
        "target": target,
        "kernels": kernels,
        "registrations": dict(sorted(registrations.items())),
        "comparisons": sorted(comparisons(project, target, kernels), key=lambda x: not x.gain),
    }
    notes = project.renderer.render("bundle/upstream/notes.md.j2", names) + "\n"
    return with_banners({x.kernel.path: x.text for x in sources} | {NOTES: notes})


def _file(renderer: Renderer, kernel: Microkernel) -> str:
    spec = kernel.spec
    if kernel.operator.is_product:
        names = {
            "name": kernel.name,
            "kind": kernel.operator.kind,
            "options": spec.vars | kernel.variant.params,
        }
        text = renderer.render("bundle/upstream/product.c.j2", names)
    else:
        family = "resize" if kernel.operator.kind == "ibilinear" else "elementwise"
        text = renderer.variant(spec, kernel.variant, f"{family}/xnnpack.c.j2")
        text = tidy(text.replace(VARIANT_NAME, kernel.name))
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
