"""Tunes each kernel on each target, and keeps the results."""

import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from rvvtune.generator.catalog import Catalog
from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.includes import from_folders, inline
from rvvtune.tuning.budget import BUDGET_ERRORS
from rvvtune.tuning.console import Progress
from rvvtune.tuning.problems.workloads import assign_workloads
from rvvtune.tuning.records.results import KernelResult, Results
from rvvtune.tuning.records.targets import DEFAULT_TARGET, Target
from rvvtune.tuning.run.parallel import CORES, in_parallel
from rvvtune.tuning.search.backends import Backends
from rvvtune.tuning.search.candidates import NoWinnerError
from rvvtune.tuning.search.exploring import Thoroughness
from rvvtune.tuning.search.extending import KernelTuning
from rvvtune.tuning.search.plan import Task, plan_tasks
from rvvtune.tuning.search.sources import HarnessSources
from rvvtune.tuning.search.trials import Judges
from rvvtune.tuning.search.verifier import check_common, check_xnnpack
from rvvtune.tuning.timing.measure import Measurer
from rvvtune.tuning.timing.ranking import Timer
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.subjects import Subject


@dataclass
class Tuned:
    results: list[Results] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    unfinished: int = 0  # kernels that the budget did not reach


def tune(backends: Backends) -> Tuned:
    project, config = backends.project, backends.config
    chosen = project.catalog.select(config.kernel)
    # A kernel is timed with the winners of those that it calls.
    specs = [spec for spec in project.catalog.with_needs(chosen) if spec in chosen]
    shares, refusals = assign_workloads(specs, project.workload_texts())
    if refusals:
        raise UserError(refusals[0])
    if config.baseline and len(specs) > 1:
        raise UserError("--baseline stands for one kernel; name that with --kernel")
    if config.also_cc and backends.has_board:
        raise UserError("--also-cc goes by estimates; on a board, tune with the --cc that you use")
    targets = list(dict.fromkeys(project.target(name) for name in config.target))
    targets = targets or (
        backends.board_targets() if backends.has_board else [project.target(DEFAULT_TARGET)]
    )
    plans = [(target, plan_tasks(backends, specs, target, shares)) for target in targets]
    tuned = Tuned(unfinished=sum(len(tasks) for _, tasks in plans))
    timers = [backends.timer(target) for target in targets]
    with Progress(tuned.unfinished) as progress, suppress(*BUDGET_ERRORS):
        for (target, tasks), timer in zip(plans, timers, strict=True):
            _tune_target(backends, target, tasks, timer, tuned, progress)
    return tuned


def _tune_target(
    backends: Backends,
    target: Target,
    tasks: Sequence[Task],
    timer: Timer,
    tuned: Tuned,
    progress: Progress,
) -> None:
    project, config = backends.project, backends.config
    kernels: dict[str, KernelResult] = {}
    estimator = backends.estimator_beside(timer, target)

    def tune_kernel(task: Task) -> None:
        name = task.spec.name
        progress.start(f"{target.name} {name}")
        # Of this kernel's share, a third may go on further variants, and up to a half on
        # telling the best apart. The rest is for checking them.
        spare = backends.budget.share(3 * tuned.unfinished) if config.budget else None
        if isinstance(timer, Measurer):
            timer.patience = backends.budget.share(2 * tuned.unfinished)
        checker = backends.checker(task.spec, target, progress.tick)
        other = backends.other_compiler(checker, timer)
        judges = Judges(timer, estimator, Thoroughness(config.try_all, spare), other)
        baseline = _baseline(checker.sources, config.baseline) if config.baseline else None
        try:
            tuning = KernelTuning(task, target, checker, judges, baseline, project.warn)
            found = tuning.run() or task.known
            assert found
            kernels[name] = project.library.add(target, name, found)
            if cause := check_common(project, checker, target).cause:
                tuned.failures.append(f"{name}: {cause}")
            # `verify` names the cause, for those who want that form.
            check_xnnpack(project, checker, target)
        except NoWinnerError as error:
            tuned.failures.append(str(error))
        tuned.unfinished -= 1

    try:
        if backends.has_board or config.budget or config.jobs or CORES == 1 or not tasks[1:]:
            for task in tasks:
                tune_kernel(task)
        else:
            _two_at_a_time(tune_kernel, tasks, project.catalog)
    finally:
        names = (task.spec.name for task in tasks)
        tuned.results.append(Results(target, {x: kernels[x] for x in names if x in kernels}))
        project.library.save()


def _two_at_a_time(work: Callable[[Task], None], tasks: Sequence[Task], catalog: Catalog) -> None:
    """A search's rounds are too small to fill the CPUs. A kernel waits for those it calls."""
    ended = {task.spec: threading.Event() for task in tasks}
    succeeded = set()

    def after_callees(task: Task) -> None:
        try:
            earlier = [*ended][: [*ended].index(task.spec)]
            callees = [x for x in catalog.with_needs([task.spec]) if x in earlier]
            if all(ended[x].wait() and x in succeeded for x in callees):
                work(task)
                succeeded.add(task.spec)
        finally:
            ended[task.spec].set()

    in_parallel(after_callees, tasks, threads=2)


def _baseline(sources: HarnessSources, option: str) -> Subject:
    file, _, symbol = option.rpartition(":")
    if not file or not re.fullmatch(r"[A-Za-z_]\w*", symbol, re.ASCII):
        raise UserError(f"--baseline {option!r} must read FILE.c:SYMBOL")
    path = Path(file)
    text = inline((read_text(path), path), from_folders(path.parent))
    return sources.external("baseline", symbol, Unit(text))
