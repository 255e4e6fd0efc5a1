"""What `rvvtune compile` adds to a bundle."""

import re
from dataclasses import replace

from rvvtune.generator.errors import UserError
from rvvtune.tuning.bundle.compiled import Compiled
from rvvtune.tuning.bundle.needs import joined, with_models
from rvvtune.tuning.bundle.vendoring import require_c_name
from rvvtune.tuning.config import Selection
from rvvtune.tuning.models.compiled.arena import Arena, plan_arena
from rvvtune.tuning.models.compiled.sources import model_sources, runtime_sources
from rvvtune.tuning.models.compiled.weights import MAGIC, Weights
from rvvtune.tuning.models.graph.nodes import type_text
from rvvtune.tuning.models.lowering.program import Program
from rvvtune.tuning.models.lowering.steps import Call, Postops
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.models import Model, printable

_MAX_ARENA = 1 << 40
# Beyond eight times the file's own, which allows for int8 that becomes f32.
_MAX_COMPUTED_WEIGHTS = 1 << 31
# With -I, NAME.h would take the place of the system's header.
_SYSTEM_HEADERS = re.compile(
    "alloca|assert|complex|ctype|dirent|dlfcn|elf|endian|errno|fcntl|features|fenv|float|inttypes"
    "|limits|link|locale|malloc|math|memory|poll|pthread|sched|setjmp|signal|std[a-z]+|strings?"
    "|syscall|threads|time|ucontext|unistd|wchar|riscv_vector"
)


def check_name(name: str) -> None:
    require_c_name("--name", name)
    if _SYSTEM_HEADERS.fullmatch(name.lower()):
        raise UserError(f"--name {name} would hide the system's {name.lower()}.h; choose another")


def compile_model(
    project: Project, name: str, model: Model, program: Program, main: str = "main.c"
) -> tuple[Compiled, Arena]:
    _require_runnable(program)
    arena, weights = plan_arena(program.steps), Weights(program.steps, program.packing)
    if arena.size > _MAX_ARENA:
        raise UserError("its tensors take more than the limit of 1 TiB at once; check --dim")
    if weights.size > _MAX_COMPUTED_WEIGHTS + 8 * program.graph.stored_bytes:
        raise UserError("it computes more than the limit of 2 GiB of weights; store them instead")
    needs = _needs(project, program)
    specs = project.catalog.with_needs(project.catalog.select(needs.kernels), ())
    declared = (text for spec in specs for text in project.renderer.declarations(spec))
    files = model_sources(project.renderer, name, model.title, program, arena, weights)
    files |= runtime_sources(name, any("rvvk_use_ime(" in text for text in declared), main)
    return Compiled(name, needs, files, MAGIC, weights.pieces, weights.size), arena


def _require_runnable(program: Program) -> None:
    if program.uncovered:
        first, *others = program.uncovered
        rest = f" Nor can {len(others):,} more; `rvvtune list --model` says why." * bool(others)
        raise UserError(
            printable(f"node {first.name} ({first.op}) cannot be compiled: {first.note}.") + rest
        )
    graph = program.graph
    names = [*(x.name for x in graph.inputs), *graph.output_names]
    for name, x in zip(names, (*graph.inputs, *graph.outputs), strict=True):
        if x.lost or x.type.kind not in "biuf" or x.type.isbuiltin != 1:
            cause = x.lost or f"it holds {type_text(x.type)}"
            raise UserError(printable(f"{name} cannot be an input or output: {cause}"))


def _needs(project: Project, program: Program) -> Selection:
    """A layer that is too large to tune for is still called, so these come from the steps."""
    catalog = project.catalog
    parts = [x for step in (*program.steps, *program.packing) for x in step.parts()]
    # That brings rvvk_work, which every model uses.
    called = {"strided_copy", *(x.function for x in parts if isinstance(x, Call))}
    for name in sorted(called & catalog.displaced.keys()):
        raise UserError(f"it needs the built-in {name}, whose name one of your kernels has taken")
    postops = sorted(
        {x.step.op.name for each in parts if isinstance(each, Postops) for x in each.steps}
    )
    needs = Selection(postops=(*postops,))
    needs = with_models(project, needs) if project.models[0].layers else needs
    specs = catalog.select(sorted(called & catalog.specs.keys()))
    brought = {x.name for spec in specs for x in catalog.with_needs([spec], ())[:-1]}
    return replace(
        needs, kernels=joined(needs.kernels, [x.name for x in specs if x.name not in brought])
    )
