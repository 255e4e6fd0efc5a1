"""Settles what goes into a pull request, and lets nothing in that has not been checked."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec, matching
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.bundle.freshness import not_checked, require_checked
from rvvtune.tuning.bundle.upstream.files import TAG, Source, pull_request, sources_hash, sources_of
from rvvtune.tuning.bundle.upstream.operators import kernel_for_xnnpack
from rvvtune.tuning.bundle.vendoring import check_prefix
from rvvtune.tuning.config import Selection
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import GENERIC, Target

# Raises an error unless one kernel's files pass now.
SourceCheck = Callable[[Target, Sequence[Source]], None]


def with_operators(project: Project, specs: Sequence[Spec], selection: Selection) -> list[Spec]:
    named = {kernel.lower().removeprefix("rvvk_") for kernel in selection.kernels}
    serving = {spec: kernel_for_xnnpack(project.catalog, spec) for spec in specs}
    able = [*dict.fromkeys(filter(None, serving.values()))]
    for spec in specs:
        if not serving[spec] and (spec.name in named or not able):
            raise UserError(f"XNNPACK has no RISC-V operator that {spec.name} can serve")
    return able


def fitted(project: Project, recorded: Selection, asked: Selection) -> Selection:
    """What is asked for, and of the bundle that is there, what a pull request can hold."""
    catalog = project.catalog

    def has_no_operator(pattern: str) -> bool:
        specs = [catalog.specs[name] for name in matching(pattern, catalog.specs)]
        return bool(specs) and not any(kernel_for_xnnpack(catalog, spec) for spec in specs)

    kernels = tuple(x for x in recorded.kernels if not has_no_operator(x)) or recorded.kernels
    if not asked.kernels and (others := [x for x in recorded.kernels if x not in kernels]):
        project.warn(f"XNNPACK has no RISC-V operator for {', '.join(others)}; left out")
    targets = () if recorded.targets[1:] else recorded.targets
    if not asked.targets and targets != recorded.targets:
        project.warn(f"XNNPACK gets the winners for {GENERIC}; give one --target for another's")
    return asked.over(replace(recorded, kernels=kernels, targets=targets, single_file=None))


def xnnpack_files(
    project: Project, bundle: Bundle, selection: Selection, check: SourceCheck
) -> dict[str, str]:
    if len(bundle.targets) > 1:
        raise UserError("XNNPACK has one micro-kernel for every RISC-V core; give one --target")
    if selection.single_file:
        raise UserError("XNNPACK has a file for each micro-kernel; give --folder, not single_file")
    require_checked(project, bundle)
    [target], tag = bundle.targets, check_prefix(selection.prefix or TAG)
    by_kernel = {
        spec: sources_of(project.renderer, spec, target, serving, selection.variant or "", tag)
        for spec in bundle.specs
        if (serving := bundle.serving[spec][target])
    }
    unchecked = [x for x in by_kernel.values() if not project.library.has_passed(sources_hash(x))]
    # `verify` knows only the usual choice of variants.
    if unchecked and not (selection.variant or selection.workloads):
        raise not_checked([source.kernel.name for each in unchecked for source in each])
    for sources in unchecked:
        check(target, sources)
    return pull_request(project, target, [x for each in by_kernel.values() for x in each])
