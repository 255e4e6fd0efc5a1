"""Tunes for a model: times every layer as things stand, and then searches where the time goes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, algorithm
from rvvtune.tuning.budget import BUDGET_ERRORS
from rvvtune.tuning.bundle.choice import called
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.console import Progress, warn
from rvvtune.tuning.models.calls import Call
from rvvtune.tuning.problems.workloads import matching_workloads
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.winners import WinnerSet, find_winners
from rvvtune.tuning.search.kernel import ModelShapes
from rvvtune.tuning.search.plan import Task, plan_tasks
from rvvtune.tuning.search.tuner import TargetTuner, Tuned, targets_to_tune

# Without a budget, the lightest shapes keep their winners, up to this share of the time in all.
_UNSEARCHED = 0.1


@dataclass(frozen=True)
class _Group:
    """Calls that a bundle cannot tell apart, and that so share a winner."""

    task: Task
    calls: Sequence[Call]


def tune_models(backends: Backends) -> Tuned:
    calls = _selected_calls(backends.project)
    specs = backends.project.callees_first(calls)
    shares = {spec.name: [x.workload for x in each] for spec, each in calls.items()}
    plans = [(x, plan_tasks(backends, specs, x, shares)) for x in targets_to_tune(backends)]
    tuned = Tuned(unfinished=sum(len(tasks) for _, tasks in plans))
    tuners = [TargetTuner(backends, target, tuned) for target, _ in plans]
    with suppress(*BUDGET_ERRORS):
        for place, (tuner, (_, tasks)) in enumerate(zip(tuners, plans, strict=True)):
            with tuner.keeping(tasks):
                _ModelTuning(backends, tuner, calls).run(tasks, len(plans) - place)
    return tuned


def _selected_calls(project: Project) -> dict[Spec, list[Call]]:
    config = project.config
    for option in ("workload", "shape", "batch", "forget", "baseline"):
        if getattr(config, option):
            raise UserError(f"--{option} does not go with --model; tune for each in its own run")
    chosen = project.catalog.select(config.kernel)
    calls = {spec: each for spec, each in project.model_calls().items() if spec in chosen}
    if not calls:
        raise UserError("the model needs none of these kernels; see `rvvtune list --model`")
    problems = matching_workloads(
        (x.workload.problem for y in calls.values() for x in y), config.match
    )
    calls = {spec: [x for x in y if x.workload.problem in problems] for spec, y in calls.items()}
    return {spec: each for spec, each in calls.items() if each}


class _ModelTuning:
    def __init__(
        self, backends: Backends, tuner: TargetTuner, calls: Mapping[Spec, Sequence[Call]]
    ) -> None:
        self._backends, self._tuner, self._calls = backends, tuner, calls
        self._library, self._target = backends.project.library, tuner.target

    def run(self, tasks: Sequence[Task], targets_left: int) -> None:
        with Progress(len(tasks)) as progress:
            self._tuner.each(lambda task: self._time(task, progress), tasks)
        self._library.save()
        groups = [(x, self._cycles(x)) for task in tasks for x in self._groups(task)]
        groups = sorted((x for x in groups if x[1]), key=lambda x: -x[1])
        times = [time for _, time in groups]
        least = 0 if self._backends.config.budget else _UNSEARCHED * sum(times)
        count = sum(sum(times[place:]) > least for place in range(len(times)))
        with Progress(count) as progress:
            for place, (group, time) in enumerate(groups[:count]):
                name = f"{self._target.name} {group.task.spec.name}"
                progress.start(f"{name}: searching for {time / sum(times):.0%} of the time")
                try:
                    parts = targets_left * sum(times[place:]) / time
                    self._tuner.tune(self._task(group, self._serving(group.task)), parts, progress)
                except BUDGET_ERRORS:
                    rest = sum(times[place:]) / sum(times)
                    warn(
                        f"the budget ended with {rest:.0%} of the model's time on "
                        f"{self._target.name} not searched; run again to continue"
                    )
                    raise

    def _time(self, task: Task, progress: Progress) -> None:
        """With the winners that a bundle would now call, unless there are none."""
        progress.start(f"{self._target.name} {task.spec.name}: timing the model's shapes")
        winner_set = self._serving(task)
        for group in self._groups(task):
            own = self._task(group, winner_set or self._serving(task))
            assert own.model_shapes
            own = replace(own, wanted=()) if own.model_shapes.present else own
            if not self._tuner.tune(own, len(self._calls), progress):
                break
        self._tuner.tuned.unfinished -= 1

    def _groups(self, task: Task) -> list[_Group]:
        alike: dict[object, list[Call]] = {}
        for call in self._calls[task.spec]:
            alike.setdefault((*call.workload.features(task.spec).values(),), []).append(call)
        return [_Group(task, calls) for calls in alike.values()]

    def _serving(self, task: Task) -> WinnerSet | None:
        winner_set = find_winners(task.spec, self._target, self._library)
        return winner_set and winner_set.narrowed(
            {x.workload.problem for x in self._calls[task.spec]}
        )

    def _task(self, group: _Group, winner_set: WinnerSet | None) -> Task:
        task, spec = group.task, group.task.spec
        present = _present(group, winner_set) if winner_set else []
        # Another algorithm would change the results of every other shape.
        kept = {algorithm(spec, variant) for variant in present}
        return replace(
            task,
            wanted=[x for x in task.wanted if not kept or algorithm(spec, x) in kept],
            workloads=[x.workload for x in group.calls],
            known=self._library.result(self._target.name, spec.name),
            model_shapes=ModelShapes({x.workload.problem: x.runs for x in group.calls}, present),
        )

    def _cycles(self, group: _Group) -> float:
        """Of one run of the model, roughly if they come from nanoseconds."""
        winner_set, total = self._serving(group.task), 0.0
        if not winner_set or winner_set.origin != self._target.name:
            return total
        for call in group.calls:
            if outcome := winner_set.outcome_of(call.workload.problem):
                per_tick = outcome.cycles_per_tick(self._target) or 1
                total += call.runs * outcome.time * per_tick
        return total


def _present(group: _Group, winner_set: WinnerSet) -> list[Variant]:
    """What the bundle calls, for each set of extensions; then what has won any of the calls."""
    spec, can_try = group.task.spec, group.task.can_try
    features, serving, won_before = group.calls[0].workload.features(spec), [], []
    problems = {call.workload.problem for call in group.calls}
    for required, won in winner_set.by_requirements(spec).items():
        if can_try(required):
            serving.append(called(winner_set, won, features))
            won_before += [variant for outcome, variant in won if outcome.names & problems]
    return [*dict.fromkeys([*serving, *won_before])]
