"""What to trace for a model's layer: its call, with the winner that the bundle would choose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant
from rvvtune.tuning.bundle.choice import called
from rvvtune.tuning.bundle.needs import with_models, workloads_by_kernel
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.config import Selection
from rvvtune.tuning.console import Progress, note
from rvvtune.tuning.explaining.forking import forked
from rvvtune.tuning.models.calls import Call, MappedLayer
from rvvtune.tuning.problems.workloads import Workload, parse_workload
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.results import Timing
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import find_winners
from rvvtune.tuning.run.parallel import in_parallel
from rvvtune.tuning.timing.costs import Cost
from rvvtune.tuning.timing.cycle_model import CycleModel
from rvvtune.tuning.timing.estimate import Estimator, mean_over_cores
from rvvtune.tuning.timing.in_model import as_layer, on_several_cores, with_cold_weights
from rvvtune.tuning.timing.traces import Tracer
from rvvtune.tuning.toolchain.harness import Harness
from rvvtune.tuning.toolchain.subjects import Subject


class NoEstimateError(Exception):
    """Why one layer has none."""


@dataclass(frozen=True)
class Setting:
    threads: int = 1
    is_cold: bool = False
    with_ime: bool = True


@dataclass(frozen=True)
class Probe:
    harness: Harness
    subject: Subject
    workload: Workload
    runs: float
    cores: Sequence[tuple[Tracer, CycleModel]]

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Under which its cost on each core is kept."""
        return tuple(x.key(self.harness, self.subject, self.workload, y) for x, y in self.cores)

    @property
    def is_known(self) -> bool:
        return all(x.store.get(key) for (x, _), key in zip(self.cores, self.keys, strict=True))

    def cost(self) -> Cost | str:
        """The cycles of all its runs, and the bytes of one call's weights. Or why there is none."""
        subject, costs = self.subject, []
        failures = {} if self.is_known else self.harness.program([subject]).failures
        if cause := failures.get(subject.function):
            return f"it does not compile: {cause}"
        for tracer, model in self.cores:
            [cost] = tracer.costs(self.harness, [subject], self.workload, [model])[subject]
            if isinstance(cost, str):
                return cost
            costs.append(cost)
        cycles = self.runs * mean_over_cores([max(x.cycles, 1) for x in costs])
        return Cost(cycles, weight_bytes=costs[0].weight_bytes)


class Prober:
    """It looks for no tool until a layer needs one."""

    def __init__(self, project: Project, target: Target) -> None:
        self._project, self._target = project, target
        self._wanted = workloads_by_kernel(with_models(project, Selection()))
        self._checkers: dict[Spec, Checker] = {}

    @cached_property
    def timing(self) -> Timing:
        method, compiler = self._estimator.method, self._backends.builder.compiler
        return Timing("estimated", method, compiler.banner, " ".join(compiler.flags), "cycles")

    def probe(self, mapped: MappedLayer, setting: Setting) -> Probe:
        call = self._taken(mapped)
        spec, fork = call.spec, forked(mapped.layer, call, setting.threads)
        # The bundle chooses by what it is given, and not by the piece that is traced.
        whole = parse_workload(spec, mapped.layer.workload, is_limited=False)
        given = fork.workload if mapped.layer.split else whole
        # The slowest thread decides, and one on a CPU without IME does without.
        with_ime = setting.with_ime and not 0 < self._target.ime_cores < fork.threads
        variant = self._winner(spec, given.features(spec), with_ime)
        if spec not in self._checkers:
            self._checkers[spec] = self._backends.checker(spec, self._target)
        checker = self._checkers[spec]
        own = checker.sources.variant(variant) if variant else checker.sources.portable()
        cores = []
        for core in self._estimator.cores:
            assert isinstance(core.model, CycleModel)
            is_own = core.target == self._target.name
            chip = self._target if is_own else self._project.target(core.target)
            model = on_several_cores(core.model, chip, fork.threads, fork.is_in_parts)
            model = with_cold_weights(model) if setting.is_cold and mapped.weights else model
            cores.append((replace(core.tracer, threads=fork.threads), model))
        subject = as_layer(spec, own, mapped.weights, fork.is_in_parts)
        return Probe(checker.harness, subject, fork.workload, call.runs, cores)

    def run(self, title: str, probes: Iterable[Probe]) -> None:
        """Finds the costs that are not yet kept."""
        if not (due := [*{x.keys: x for x in probes if not x.is_known}.values()]):
            return
        note(f"Estimating {title} by {self.timing.method}.")
        # One program for each kernel takes a fraction of the time of one for each layer.
        for harness in dict.fromkeys(x.harness for x in due):
            harness.program([x.subject for x in due if x.harness is harness])
        with Progress(len(due)) as progress:

            def trace(probe: Probe) -> None:
                progress.start(f"{probe.harness.spec.name} {probe.workload.problem}")
                probe.cost()

            in_parallel(trace, due)

    def _taken(self, mapped: MappedLayer) -> Call:
        first = mapped.calls[0]
        if not mapped.calls[1:]:
            return first
        chooser = self._winner(first.spec, first.workload.features(first.spec), with_ime=False)
        if not (call := mapped.chosen_by(chooser)):
            raise NoEstimateError(f"{first.spec.name} has no winner")
        return call

    def _winner(self, spec: Spec, features: dict[str, int], with_ime: bool) -> Variant | None:
        """None for the portable C."""
        if not (everything := find_winners(spec, self._target, self._project.library)):
            return None
        winner_set = everything.narrowed(self._wanted.get(spec.name, ()))
        for required, won in winner_set.by_requirements(spec).items():
            if all(
                x.name in self._target.extensions and (with_ime or not x.opt_in) for x in required
            ):
                if obstacle := self._backends.obstacle(required, self._target):
                    raise NoEstimateError(obstacle)
                return called(winner_set, won, features)
        return None

    @cached_property
    def _backends(self) -> Backends:
        backends = Backends(self._project)
        backends.has_board = False  # even on a RISC-V host, which may be of another kind
        return backends

    @cached_property
    def _estimator(self) -> Estimator:
        return self._backends.models.estimator(self._target)
