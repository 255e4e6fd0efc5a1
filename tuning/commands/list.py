"""rvvtune list"""

from typing import Any

import click

from rvvtune.generator.variants import enumerate_variants
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import show_table
from rvvtune.tuning.problems.workloads import named_workloads
from rvvtune.tuning.records.targets import DEFAULT_TARGET, find_target, target_files


@click.command("list")
@options.selecting
def list_command(**given: Any) -> None:
    """Show kernels, axes, variant counts, targets and named workloads."""
    project = options.open_project(given)
    machine = find_target(DEFAULT_TARGET).machine
    rows = []
    for spec in project.catalog.select(project.config.kernel):
        variants, pruned = enumerate_variants(spec, machine)
        axes = " ".join(
            f"{axis}={','.join(map(str, values))}" for axis, values in spec.axes.items()
        )
        rows.append((spec.name, str(len(variants)), str(pruned), axes))
    targets = []
    for name in project.config.target or sorted({*target_files(), *project.results}):
        target = project.target(name)
        kernels = project.results[target.name].kernels if target.name in project.results else {}
        kinds = {x.timing.evidence for result in kernels.values() for x in result.workloads}
        evidence = ", ".join(sorted(kinds)) or "none"
        model = target.model + (" (stand-in)" if target.stand_in else "")
        targets.append((target.name, str(target.vlen), model, evidence, target.description))
    show_table("Kernels", ["kernel", ">variants", ">pruned", "axes"], rows)
    show_table("Targets", ["target", ">VLEN", "cycle model", "results", "description"], targets)
    workloads = ((name, " ".join(texts)) for name, texts in named_workloads().items())
    show_table("Named workloads", ["name", "problems"], workloads)
