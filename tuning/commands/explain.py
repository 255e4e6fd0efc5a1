"""rvvtune explain"""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import Progress, warn
from rvvtune.tuning.explaining.cases import Case, find_case
from rvvtune.tuning.explaining.explanation import Breakdown, Explanation, Heading, show_explanation
from rvvtune.tuning.explaining.locating import emitted_function, rendered_copy, templates_of
from rvvtune.tuning.explaining.loops import Instruction, regions_of
from rvvtune.tuning.explaining.profiling import Profile, Profiler
from rvvtune.tuning.explaining.standings import standings_of
from rvvtune.tuning.project import Project
from rvvtune.tuning.run.tools import OBJDUMP
from rvvtune.tuning.toolchain.compilers import Compiler
from rvvtune.tuning.toolchain.disassembly import Disassembly


@click.command("explain")
@click.option("--kernel", multiple=True, metavar="NAME", help="The kernel, such as f32_exp.")
@click.option("--target", multiple=True, metavar="NAME|FILE", help="A kind of core [spacemit-k1].")
@click.option(
    "--workload",
    multiple=True,
    metavar="TEXT",
    help="Sizes or a benchdnn descriptor [the kernel's first workload].",
)
@click.option("--shape", multiple=True, metavar="MxK:KxN", help="A matrix product.")
@click.option(
    "--variant",
    metavar="AXIS=VALUE,...",
    default="",
    help="Explain the winner with these axes changed.",
)
@click.option(
    "--results",
    multiple=True,
    metavar="DIR",
    help="A folder of results [tuning/results]. Repeatable.",
)
@options.templates
@options.config
@options.out
@click.option("--cc", metavar="CC", help="The C compiler [the newest clang].")
@click.option("--cflags", metavar="FLAGS", help="The compiler flags [-O2].")
@options.ninja
@options.qemu
@click.option(
    "--work-dir", metavar="DIR", help="The folder for objects and the rendered C [build/rvvtune]."
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    help="The limit for the check, and for each trace [60].",
)
@click.option(
    "--jobs", metavar="N", type=int, help="How many compilers run at once [the usable CPUs]."
)
def explain_command(variant: str, **given: Any) -> None:
    """Show where the cycles of a winner, or of any other variant, go.

    Uses the cycle model, so it needs no board. Changes neither the results nor the bundle.
    """
    is_workload_named = bool(given["workload"] or given["shape"])
    project = options.open_project_without_board(given)
    if is_workload_named:
        project.config = replace(
            project.config, workload=given["workload"], shape=given["shape"], batch=(), match=""
        )
    project.require_results_exist()
    case = find_case(project, variant, is_workload_named)
    with Backends(project) as backends, Progress(1) as progress:
        backends.has_board = False  # even on a RISC-V host, which may be of another kind
        progress.start(f"{case.target.name} {case.spec.name}")
        profile = Profiler(backends, case, progress.tick).run()
        heading = _heading(case, profile, backends.builder.compiler)
    disassembly = Disassembly(profile.program)
    regions = regions_of(_instructions(case, profile, disassembly))
    texts = disassembly.texts([x.address for x in regions[0].instructions])
    if not texts:
        warn(f"no objdump here knows RISC-V; install one (Debian: apt install {OBJDUMP.package})")
    result = project.library.result(case.target.name, case.spec.name)
    names = (case.workload.name, case.workload.problem)
    standings = standings_of(result, names, case.variant.name) if result else None
    places = _places(project, case, profile)
    show_explanation(Explanation(heading, _breakdown(profile), regions, texts, standings, places))


def _heading(case: Case, profile: Profile, compiler: Compiler) -> Heading:
    return Heading(
        kernel=case.spec.name,
        target=case.target,
        workload=case.workload.name,
        work=case.workload.work(case.spec),
        unit=case.spec.unit,
        variant=case.variant,
        source=profile.subject.source,
        build=(compiler.banner, shlex.join(compiler.flags)),
        winner=case.winner,
        origin=case.origin,
        forced=case.forced,
    )


def _breakdown(profile: Profile) -> Breakdown:
    cost = profile.cost
    return Breakdown(
        target=profile.target,
        core=profile.core,
        cycles=max(cost.cycles, 1),
        extremes=profile.extremes,
        losses={cause: loss.cycles for cause, loss in profile.losses.items()},
        busy=cost.busy,
        bytes_moved={"L2": cost.l2_bytes, "DRAM": cost.dram_bytes},
        over_best=profile.over_best,
    )


def _instructions(case: Case, profile: Profile, disassembly: Disassembly) -> list[Instruction]:
    return [
        Instruction(
            address=step.address,
            word=step.word,
            kind=step.kind,
            # As in the rendered copy.
            function=disassembly.function_at(step.address).replace(
                profile.subject.symbol, case.spec.name
            ),
            runs=step.runs,
            cycles=step.cycles,
            price=step.price,
            spills=step.spills,
            losses={cause: x.by_address[step.address] for cause, x in profile.losses.items()},
        )
        for step in profile.cost.profile
    ]


def _places(project: Project, case: Case, profile: Profile) -> dict[str, str]:
    config, spec = project.config, case.spec
    template, *macros = map(_short, templates_of(spec, project.catalog))
    places = {"template": template} | ({"macros": ", ".join(macros)} if macros else {})
    if emitted := emitted_function(spec, case.variant, Path(config.out)):
        function, file, line = emitted
        places["emitted"] = f"{file}:{line}, {function}"
    return places | {"rendered": str(rendered_copy(spec, profile.subject, Path(config.work_dir)))}


def _short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
