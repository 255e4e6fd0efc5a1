"""Settles what a bundle holds, and writes it or compares it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rvvtune.generator.chains import POSTOPS, find_postop
from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec
from rvvtune.tuning.bundle import ggml
from rvvtune.tuning.bundle.compiled import Compiled, models_in, require_room_for
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.bundle.freshness import require_checked
from rvvtune.tuning.bundle.joining import as_single_file, with_small_files_joined
from rvvtune.tuning.bundle.manifest import (
    drift,
    install,
    read_manifest,
    require_unedited,
    with_manifest,
)
from rvvtune.tuning.bundle.needs import joined, with_models, workloads_by_kernel
from rvvtune.tuning.bundle.upstream.request import (
    SourceCheck,
    fitted,
    with_operators,
    xnnpack_files,
)
from rvvtune.tuning.bundle.vendoring import check_prefix, finished, with_cmake
from rvvtune.tuning.config import Selection
from rvvtune.tuning.files import locked, require_replaceable
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.results import Results
from rvvtune.tuning.records.targets import GENERIC, Target, in_selector_order
from rvvtune.tuning.records.winners import WinnerSet, find_winners


def emit(project: Project, asked: Selection, check: SourceCheck) -> int:
    """Returns the number of files."""
    out = Path(project.config.out)
    with _locked_with(out, lambda: _render(project, _selection(project, asked), check)) as files:
        install(out, files)
    return len(files)


def emit_compiled(project: Project, asked: Selection, model: Compiled) -> None:
    """As `emit --model` would, with the model's own files."""
    out, weights = Path(project.config.out), f"{model.name}.weights"
    asked = asked.over(project.config.bundle)
    asked = replace(
        asked,
        kernels=joined(asked.kernels, model.needs.kernels),
        postops=joined(asked.postops or (), model.needs.postops or ()),
        workloads=model.needs.workloads,
    )

    def render() -> dict[str, str]:
        selection = asked.over(replace(_recorded(project) or Selection(), workloads=()))
        return _render(project, selection, lambda *_: None, model)

    with _locked_with(out, render) as files:
        require_replaceable(out / weights, lambda x: x.startswith(model.magic), "a model's weights")
        install(out, files, **{weights: model.weights()})


@contextmanager
def _locked_with(out: Path, render: Callable[[], dict[str, str]]) -> Iterator[dict[str, str]]:
    """Renders before the folder is made, so that a mistake leaves none behind, and again if
    another command has written to it meanwhile."""
    record, files = read_manifest(out), render()
    with locked(out):
        yield files if read_manifest(out) == record else render()


def check_before_tuning(project: Project) -> None:
    """A mistake about the bundle should not wait until the results have been written."""
    out, selection = Path(project.config.out), project.config.bundle
    if out.is_file():
        raise UserError(f"{out} is a file; --out names a folder")
    require_unedited(out, () if selection.format == "xnnpack" else ("CMakeLists.txt",))
    project.model_calls()
    _specs(project, selection)
    _postops(selection)
    require_room_for(models_in(out), selection.over(_recorded(project) or Selection()))


def emit_tuned(project: Project, tuned: Sequence[Results], check: SourceCheck) -> int:
    """Adds what was just tuned to the bundle, unless rvvtune.toml pins that."""
    out = Path(project.config.out)
    with locked(out):
        # Another tuner may have added to both since this one started.
        selection = _grown(project, tuned)
        project.reload_results()
        files = _render(project, selection, check)
        install(out, files)
    return len(files)


def kernels_after_tuning(project: Project, tuned: Sequence[Results]) -> list[Spec]:
    """Those that `emit_tuned` will emit."""
    selection = _grown(project, tuned)
    return project.catalog.with_needs(_specs(project, selection), _postops(selection))


def _grown(project: Project, tuned: Sequence[Results]) -> Selection:
    specs = project.catalog.specs
    kernels = {name for results in tuned for name in results.kernels}
    kernels -= {x for x in kernels if specs[x].optional and not project.config.kernel}
    targets = {results.target.name for results in tuned if results.kernels}
    grown = with_models(project, Selection(tuple(sorted(kernels)), tuple(sorted(targets))))
    if old := _recorded(project):
        kernels = set(grown.kernels)
        if not old.kernels and not project.models:
            # A bundle of all that is default has done without these since they were first tuned.
            kernels -= {x for x in kernels & project.library.stored if specs[x].optional}
        held = {spec.name for spec in _specs(project, old)}
        # A kernel that had all its winners keeps them, and one tuned for itself gets them.
        whole = held - workloads_by_kernel(old).keys() if project.models else kernels
        workloads = {
            x for x in (*old.workloads, *grown.workloads) if x.partition(" ")[0] not in whole
        }
        grown = replace(
            old,
            kernels=old.kernels if kernels <= held else tuple(sorted(held | kernels)),
            targets=old.targets and tuple(sorted({*old.targets, *targets})),
            postops=None if old.postops is None else joined(old.postops, grown.postops or ()),
            workloads=tuple(sorted(workloads)),
        )
        if old.format == "xnnpack":
            grown = replace(grown, targets=old.targets)
    return _over(project, project.config.bundle, grown)


def find_drift(project: Project, asked: Selection, check: SourceCheck) -> str:
    return drift(Path(project.config.out), _render(project, _selection(project, asked), check))


def _selection(project: Project, asked: Selection) -> Selection:
    config = project.config
    present = _recorded(project) or Selection(config.kernel, config.target)
    asked = asked.over(config.bundle)
    is_for_ggml = (asked.format or present.format) == "ggml"
    if is_for_ggml:
        ggml.require_fit_for_ggml(project, asked)
    # ggml runs whatever the plug-in does not.
    asked = with_models(project, asked, warns_of_gaps=not is_for_ggml)
    return _over(project, asked, replace(present, workloads=()) if asked.kernels else present)


def _recorded(project: Project) -> Selection | None:
    manifest = read_manifest(Path(project.config.out))
    return manifest.bundle.with_present_names(lambda: project.catalog.specs) if manifest else None


def _over(project: Project, asked: Selection, present: Selection) -> Selection:
    is_for_xnnpack = (asked.format or present.format) == "xnnpack"
    return fitted(project, present, asked) if is_for_xnnpack else asked.over(present)


def _specs(project: Project, selection: Selection) -> list[Spec]:
    specs = project.catalog.select(selection.kernels)
    has_optional = selection.kernels or selection.format == "ggml"
    return [spec for spec in specs if has_optional or not spec.optional]


def _postops(selection: Selection) -> list[str]:
    names = POSTOPS if selection.postops is None else selection.postops
    allowed = {find_postop(name).name for name in names}
    return [name for name in POSTOPS if name in allowed]


def _with_needs_of(project: Project, own: Selection, models: Collection[Selection]) -> Selection:
    held = [spec.name for spec in _specs(project, own)]
    # A kernel that has all its winners keeps them.
    whole = {*held} - workloads_by_kernel(own).keys()
    for needs in models:
        workloads = [x for x in needs.workloads if x.partition(" ")[0] not in whole]
        own = replace(
            own,
            kernels=joined(own.kernels or held, needs.kernels),
            postops=None if own.postops is None else joined(own.postops, needs.postops or ()),
            workloads=joined(own.workloads, workloads),
        )
    return own


def _render(
    project: Project, selection: Selection, check: SourceCheck, model: Compiled | None = None
) -> dict[str, str]:
    if selection.format == "ggml":
        selection = ggml.plugin_selection(project, selection)
    out, prefix = Path(project.config.out), check_prefix(selection.prefix)
    models = models_in(out)
    if model:
        models[model.name] = replace(model.needs, prefix=selection.prefix)
    require_room_for(models, selection)
    whole = _with_needs_of(project, selection, models.values())
    preferred = [project.target(name).name for name in selection.prefer]
    names = selection.targets or ((GENERIC,) if selection.format == "xnnpack" else ())
    targets = in_selector_order(project.tuned_targets(names), preferred)
    wanted = workloads_by_kernel(whole)

    def winners(spec: Spec, target: Target) -> WinnerSet | None:
        serving = find_winners(spec, target, project.library)
        return serving and serving.narrowed(wanted.get(spec.name, ()))

    if len({target.identifier for target in targets}) < len(targets):
        raise UserError("two targets' names differ only in punctuation; rename one")
    for name in sorted({*preferred} - {target.name for target in targets}):
        project.warn(f"--prefer {name} has no effect, as the bundle does not hold that target")
    postops = _postops(whole)
    specs = _specs(project, whole)
    # Target files are recorded by name, so that no path gets into the bundle.
    named = tuple(sorted(target.name for target in targets if selection.targets))
    record = replace(selection, targets=named, prefer=tuple(preferred))
    if selection.format == "xnnpack":
        specs = with_operators(project, specs, selection)
        bundle = Bundle(project.renderer, specs, targets, winners, ())
        return with_manifest(out, xnnpack_files(project, bundle, selection, check), record, {}, {})
    if selection.format == "ggml":
        specs = ggml.plugin_specs(project, selection)
        bundle = Bundle(project.renderer, specs, targets, winners, ())
        require_checked(project, bundle)
        files = ggml.plugin_files(bundle, bundle.files(project.library.built_in_sources))
        return with_manifest(out, files, record, {}, {})
    if selection.variant:
        raise UserError("--variant is for --format xnnpack; use `rvvtune tune --where` otherwise")
    specs = project.catalog.with_needs(specs, postops)
    bundle = Bundle(project.renderer, specs, targets, winners, postops)
    require_checked(project, bundle)
    files = bundle.files(project.library.built_in_sources)
    if selection.single_file:
        files = as_single_file(files)
    else:
        files = with_small_files_joined(files, bundle.kept_files)
    files = finished(with_cmake(files, project.renderer, models), prefix)
    return with_manifest(out, files, record, models, finished(model.files, prefix) if model else {})
