"""Tunes each kernel on each target, and keeps the results."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from rvvtune.generator.catalog import Catalog
from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import BUDGET_ERRORS
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.verifier import check_common
from rvvtune.tuning.checking.xnnpack import check_xnnpack
from rvvtune.tuning.console import Progress
from rvvtune.tuning.problems.workloads import assign_workloads
from rvvtune.tuning.records.results import KernelResult, Results
from rvvtune.tuning.records.targets import DEFAULT_TARGET, Target
from rvvtune.tuning.run.parallel import CORES, in_parallel
from rvvtune.tuning.search.baseline import build_baseline
from rvvtune.tuning.search.candidates import NoWinnerError
from rvvtune.tuning.search.exploring import Thoroughness
from rvvtune.tuning.search.incremental import KernelTuning
from rvvtune.tuning.search.plan import Task, plan_tasks
from rvvtune.tuning.search.trials import SearchSettings
from rvvtune.tuning.timing.measure import Measurer


@dataclass
class Tuned:
    results: list[Results] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    unfinished: int = 0  # kernels that the budget did not reach


def tune(backends: Backends) -> Tuned:
    project, config = backends.project, backends.config
    specs = project.callees_first(project.catalog.select(config.kernel))
    shares, refusals = assign_workloads(specs, project.workload_texts())
    if refusals:
        raise UserError(refusals[0])
    if config.baseline and len(specs) > 1:
        raise UserError("--baseline stands for one kernel; name that with --kernel")
    if config.include and not config.baseline:
        raise UserError("--include is for --baseline; give your templates' folders in --cflags")
    plans = [(x, plan_tasks(backends, specs, x, shares)) for x in targets_to_tune(backends)]
    tuned = Tuned(unfinished=sum(len(tasks) for _, tasks in plans))
    tuners = [TargetTuner(backends, target, tuned) for target, _ in plans]

    def tune_kernel(tuner: TargetTuner, task: Task) -> None:
        progress.start(f"{tuner.target.name} {task.spec.name}")
        tuner.tune(task, tuned.unfinished, progress)
        tuned.unfinished -= 1

    with Progress(tuned.unfinished) as progress, suppress(*BUDGET_ERRORS):
        for tuner, (_, tasks) in zip(tuners, plans, strict=True):
            with tuner.keeping(tasks):
                tuner.each(partial(tune_kernel, tuner), tasks)
    return tuned


def targets_to_tune(backends: Backends) -> list[Target]:
    project, config = backends.project, backends.config
    if config.also_cc and backends.has_board:
        raise UserError("--also-cc goes by estimates; on a board, tune with the --cc that you use")
    return list(dict.fromkeys(project.target(name) for name in config.target)) or (
        backends.board_targets() if backends.has_board else [project.target(DEFAULT_TARGET)]
    )


class TargetTuner:
    def __init__(self, backends: Backends, target: Target, tuned: Tuned) -> None:
        self._backends, self.target, self.tuned = backends, target, tuned
        self._timer = backends.timer(target)
        self._estimator = backends.estimator_beside(self._timer, target)
        self._kernels: dict[str, KernelResult] = {}

    @contextmanager
    def keeping(self, tasks: Sequence[Task]) -> Iterator[None]:
        """Saves what has been found, however the work ends."""
        try:
            yield
        finally:
            names = (task.spec.name for task in tasks if task.spec.name in self._kernels)
            self.tuned.results.append(Results(self.target, {x: self._kernels[x] for x in names}))
            self._backends.project.library.save()

    def each(self, work: Callable[[Task], None], tasks: Sequence[Task]) -> None:
        backends, config = self._backends, self._backends.config
        if backends.has_board or config.budget or config.jobs or CORES == 1 or not tasks[1:]:
            for task in tasks:
                work(task)
        else:
            _two_at_a_time(work, tasks, backends.project.catalog)

    def tune(self, task: Task, parts: float, progress: Progress) -> bool:
        """With one of so many parts of the budget that is left. False if it has failed."""
        backends, target, timer, name = self._backends, self.target, self._timer, task.spec.name
        project, config = backends.project, backends.config
        # Of that share, a third may go on further variants, and up to a half on telling the best
        # apart. The rest is for checking them.
        spare = backends.budget.share(3 * parts) if config.budget else None
        if isinstance(timer, Measurer):
            timer.timeouts = backends.budget.share(2 * parts)
        checker = backends.checker(task.spec, target, progress.tick)
        other = backends.other_compiler(checker, timer)
        settings = SearchSettings(
            timer, self._estimator, Thoroughness(config.try_all, spare), other
        )
        baseline = build_baseline(backends, checker) if config.baseline else None
        try:
            tuning = KernelTuning(task, target, checker, settings, baseline, project.warn)
            found = tuning.run() or task.known
            assert found
            self._kernels[name] = project.library.add(target, name, found)
            if cause := check_common(project, checker, target).cause:
                raise NoWinnerError(f"{name}: {cause}")
            # `verify` names the cause, for those who want that form.
            check_xnnpack(backends, task.spec, target)
        except NoWinnerError as error:
            self.tuned.failures.append(str(error))
            return False
        return True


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
