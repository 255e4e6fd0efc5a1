"""rvvtune list"""

from pathlib import Path
from typing import Any

import click

from rvvtune.generator.errors import UserError
from rvvtune.generator.variants import enumerate_variants
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.files import write_output
from rvvtune.tuning.models.tables import show_layers
from rvvtune.tuning.problems.workloads import named_workloads
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.models import HEADING, saved_text
from rvvtune.tuning.records.targets import DEFAULT_TARGET, find_target, target_files


@click.command("list")
@options.selecting
@options.models
@click.option(
    "--save",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the model's layers to a file, which --model can read without the model or onnx.",
)
def list_command(save: Path | None, **given: Any) -> None:
    """Show the kernels, targets and named workloads. With --model, show a model's layers."""
    project = options.open_project(given)
    project.require_known_names()
    if save:
        _save(project, save)
    for each in project.models:
        show_layers(each.model, [x.layer for x in each.layers])
    if save:
        say(f"Wrote {save}.")
    if not project.models:
        _show_catalog(project)


def _save(project: Project, path: Path) -> None:
    if len(project.models) != 1:
        raise UserError("--save needs one --model FILE")
    text = saved_text(project.models[0].model)
    write_output(path, text, lambda start: HEADING.encode() in start, "a model's layers")


def _show_catalog(project: Project) -> None:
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
