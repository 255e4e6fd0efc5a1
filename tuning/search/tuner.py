"""The `tune` command: searches each kernel on each target, and keeps the results."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, enumerate_variants
from rvvtune.tuning.budget import BUDGET_ERRORS
from rvvtune.tuning.console import Progress
from rvvtune.tuning.problems.workloads import Workload, assign_workloads, own_workloads
from rvvtune.tuning.records.results import KernelResult, Results
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.search.backends import Rig
from rvvtune.tuning.search.checks import Checkers
from rvvtune.tuning.search.kernel import NoWinnerError, Search
from rvvtune.tuning.timing.measure import Measurer
from rvvtune.tuning.timing.ranking import Timer
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.harness import Lab
from rvvtune.tuning.toolchain.programs import Subject
from rvvtune.tuning.toolchain.units import from_folders, inline

DEFAULT_TARGET = "spacemit-k1"


@dataclass(frozen=True)
class Task:
    spec: Spec
    variants: list[Variant]
    pruned: int
    workloads: list[Workload]


@dataclass
class Tuned:
    results: list[Results] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    unfinished: int = 0  # kernels that the budget did not reach


def tune(rig: Rig) -> Tuned:
    project, config = rig.project, rig.config
    chosen = project.catalog.select(config.kernel)
    # A kernel is timed with the winners of those that it calls.
    specs = [spec for spec in project.catalog.with_needs(chosen) if spec in chosen]
    shares, refusals = assign_workloads(specs, project.workload_texts())
    if refusals:
        raise UserError(refusals[0])
    if config.baseline and len(specs) > 1:
        raise UserError("--baseline stands for one kernel; name that with --kernel")
    targets = [project.target(name) for name in config.target]
    targets = targets or (
        rig.board_targets() if rig.has_board else [project.target(DEFAULT_TARGET)]
    )
    plans = [(target, _tasks(rig, specs, target, shares)) for target in targets]
    tuned = Tuned(unfinished=sum(len(tasks) for _, tasks in plans))
    timers = [rig.timer(target) for target in targets]
    with Progress(tuned.unfinished) as progress, suppress(*BUDGET_ERRORS):
        for (target, tasks), timer in zip(plans, timers, strict=True):
            _tune_target(rig, target, tasks, timer, tuned, progress)
    return tuned


def _tasks(
    rig: Rig, specs: Sequence[Spec], target: Target, shares: dict[str, list[Workload]]
) -> list[Task]:
    wanted = _conditions(rig.config.where, specs)
    tasks = []
    for spec in specs:
        variants, pruned = enumerate_variants(spec, target.machine)
        variants = [
            x for x in variants if all(str(v) in wanted.get(k, [str(v)]) for k, v in x.values)
        ]
        if not variants:
            cause = f"--where {' '.join(rig.config.where)}" if wanted else "its constraints"
            raise UserError(f"no variant of {spec.name} meets {cause} and fits in the registers")
        workloads = shares.get(spec.name) or own_workloads(spec, spec.workloads)
        tasks.append(Task(spec, variants, pruned, workloads))
    runnable = rig.runnable(specs, target)
    return [task for task in tasks if task.spec in runnable]


def _conditions(where: Sequence[str], specs: Sequence[Spec]) -> dict[str, list[str]]:
    """`lmul=4,unroll=2`, or `lmul=2,4`."""
    wanted: dict[str, list[str]] = {}
    for text in where:
        if not re.fullmatch(r"\w+=\w+(,(\w+=)?\w+)*", "".join(text.split())):
            raise UserError(f"--where {text!r} must read AXIS=VALUE, such as lmul=4")
        axis = ""
        for part in "".join(text.lower().split()).split(","):
            named, _, value = part.rpartition("=")
            axis = named or axis
            values = {str(x) for spec in specs for x in spec.axes.get(axis, ())}
            if not values:
                raise unknown("axis", axis, {x for spec in specs for x in spec.axes})
            if value not in values:
                raise UserError(f"{axis} has no value {value}; it has {', '.join(sorted(values))}")
            wanted.setdefault(axis, []).append(value)
    return wanted


def _tune_target(
    rig: Rig, target: Target, tasks: list[Task], timer: Timer, tuned: Tuned, progress: Progress
) -> None:
    project = rig.project
    checkers = rig.checkers(target)
    kernels: dict[str, KernelResult] = {}
    tuned.results.append(Results(target, kernels))
    try:
        for task in tasks:
            name = task.spec.name
            progress.start(f"{target.name} {name}")
            known = project.results.get(target.name)
            earlier = known.kernels.get(name) if known else None
            if isinstance(timer, Measurer):
                # Half of this kernel's share; the rest is for building and checking.
                timer.patience = rig.budget.share(2 * tuned.unfinished)
            elif earlier and earlier.is_measured:
                project.warn(f"{name} was measured on {target.name}; that stays, not this estimate")
            lab = rig.lab(task.spec, target, progress.tick)
            try:
                kernels[name] = _tune_kernel(rig, task, lab, timer, checkers, earlier)
                project.remember(target, {name: kernels[name]})
            except NoWinnerError as error:
                tuned.failures.append(str(error))
            tuned.unfinished -= 1
    finally:
        project.save(target, kernels)


def _tune_kernel(
    rig: Rig, task: Task, lab: Lab, timer: Timer, checkers: Checkers, earlier: KernelResult | None
) -> KernelResult:
    # An estimate depends on nothing but the sources, so that anyone can repeat it.
    ties = earlier.workloads if earlier and timer.evidence == "measured" else ()
    search = Search(lab, timer, checkers, task.workloads, {x.name: x.winner for x in ties})
    baseline = rig.config.baseline
    outcomes, winners = search.run(task.variants, _baseline(lab, baseline) if baseline else None)
    compiler = rig.builder.compiler
    return KernelResult(
        evidence=timer.evidence,
        method=timer.method,
        compiler=compiler.banner,
        flags=shlex.join(compiler.flags),
        clock=timer.clock,
        unit=task.spec.unit,
        workloads=outcomes,
        winners=winners,
        variants=search.candidates(),
        rejected=search.rejected,
        pruned=task.pruned,
        baseline=baseline.rpartition(":")[2],
    )


def _baseline(lab: Lab, option: str) -> Subject:
    file, _, symbol = option.rpartition(":")
    if not file or not re.fullmatch(r"[A-Za-z_]\w*", symbol, re.ASCII):
        raise UserError(f"--baseline {option!r} must read FILE.c:SYMBOL")
    path = Path(file)
    text = inline((read_text(path), path), from_folders(path.parent))
    return lab.workshop.external("baseline", symbol, Unit(text))
