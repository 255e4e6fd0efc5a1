"""The plug-in for ggml: a bundle of the GGUF products, and the C that joins them to llama.cpp."""

from collections.abc import Mapping, Sequence

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import BUILT_IN, Spec
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.bundle.joining import with_small_files_joined
from rvvtune.tuning.bundle.vendoring import with_banners
from rvvtune.tuning.config import Selection
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import GENERIC
from rvvtune.tuning.records.winners import find_winners

_TEMPLATES = "bundle/ggml"


def require_fit_for_ggml(project: Project, asked: Selection) -> None:
    """What the user has asked for by name is refused, rather than dropped."""
    for key in ("prefix", "single_file", "postops", "variant"):
        if getattr(asked, key):
            raise UserError(f"--{key.replace('_', '-')} is not for --format ggml; leave it out")
    for name in asked.kernels:
        if not any(map(_is_block_product, project.catalog.select([name]))):
            raise UserError(f"the plug-in has no use for {name}; name a product like f32_q4_0_gemm")


def plugin_selection(project: Project, selection: Selection) -> Selection:
    """Every type, unless some are named. ggml may call with any m, so all winners are kept."""
    products = _products(project, selection)
    if not products:
        raise UserError(
            "the plug-in would be empty, as no weights of the model or kernels of the bundle are "
            "of a GGUF block type that rvvtune has; `rvvtune list --model` shows a model's types"
        )
    kernels = tuple(x.name for x in products) if selection.kernels else ()
    return Selection(kernels, selection.targets, format="ggml", prefer=selection.prefer)


def plugin_specs(project: Project, selection: Selection) -> list[Spec]:
    """A type that has only portable C would be slower than ggml's own."""
    products, generic = _products(project, selection), project.target(GENERIC)
    untuned = [x.name for x in products if not find_winners(x, generic, project.library)]
    if untuned and selection.kernels:
        raise UserError(
            f"{untuned[0]} has no vector code; run `rvvtune tune --kernel {untuned[0]}`"
        )
    for name in untuned:
        project.warn(f"{name} is left to ggml until `rvvtune tune --kernel {name}` has run")
    return project.catalog.with_needs([x for x in products if x.name not in untuned], ())


def plugin_files(bundle: Bundle, kernel_files: Mapping[str, str]) -> dict[str, str]:
    def render(name: str, **names: object) -> str:
        return bundle.renderer.render(f"{_TEMPLATES}/{name}.j2", names) + "\n"

    own = {f"ggml/{x.name}": read_text(x) for x in (BUILT_IN / _TEMPLATES).glob("*.[ch]")}
    types = [spec.block_type for spec in bundle.specs if _is_block_product(spec)]
    own["ggml/types.h"] = render("types.h", types=types, has_ime="rvvk_ime.c" in kernel_files)
    files = with_small_files_joined({**kernel_files, **own}, {*bundle.kept_files, *own})
    sources = sorted(name for name in files if name.endswith(".c"))
    return with_banners(files | {"CMakeLists.txt": render("CMakeLists.txt", sources=sources)})


def _products(project: Project, selection: Selection) -> Sequence[Spec]:
    return [*filter(_is_block_product, project.catalog.select(selection.kernels))]


def _is_block_product(spec: Spec) -> bool:
    return spec.name == f"f32_{spec.block_type}_gemm"
