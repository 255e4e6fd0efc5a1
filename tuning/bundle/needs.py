"""What a bundle must hold for a model: its kernels, post-ops and winners."""

from collections.abc import Sequence
from dataclasses import replace

from rvvtune.generator.chains import find_postop
from rvvtune.tuning.config import Selection
from rvvtune.tuning.project import Project


def with_models(project: Project, selection: Selection, warns_of_gaps: bool = True) -> Selection:
    """That which is asked for by name, and beside it only what the models need."""
    if not (calls := project.model_calls(warns_of_gaps)):
        return selection
    steps = (step for each in calls.values() for call in each for step in call.workload.chain)
    postops = joined(selection.postops or (), [step.op.name for step in steps])
    # A chain calls its kernels on sizes of its own.
    in_chains = {name for x in postops for y in calls for name in find_postop(x).kernels(y.type)}
    workloads = [
        f"{spec.name} {call.workload.problem}"
        for spec, each in calls.items()
        for call in each
        if spec.name not in in_chains
    ]
    kernels = joined(selection.kernels, [spec.name for spec in calls])
    return replace(selection, kernels=kernels, postops=postops, workloads=tuple(sorted(workloads)))


def workloads_by_kernel(selection: Selection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for kernel, _, workload in (text.partition(" ") for text in selection.workloads):
        found.setdefault(kernel, []).append(workload)
    return found


def joined(names: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    """The first as they stand, if they hold the others."""
    return tuple(names if {*others} <= {*names} else sorted({*names, *others}))
