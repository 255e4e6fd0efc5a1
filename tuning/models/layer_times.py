"""What the results say of the time of a model's layers, in the bundle that is emitted for it."""

from collections.abc import Mapping, Sequence

from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant
from rvvtune.tuning.models.calls import Call, MappedLayer, MappedModel, calls_by_kernel
from rvvtune.tuning.records.library import ResultsLibrary
from rvvtune.tuning.records.model_times import LayerTime, ModelTime, Times
from rvvtune.tuning.records.results import Clock, Outcome
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import WinnerSet, own_winners


def model_times(
    models: Sequence[MappedModel], target: Target, library: ResultsLibrary
) -> list[ModelTime]:
    winner_sets = {
        spec: own.narrowed({x.workload.problem for x in calls})
        for spec, calls in calls_by_kernel(models).items()
        if (own := own_winners(spec, target.name, library.result(target.name, spec.name)))
    }
    outcomes = (x for each in winner_sets.values() for x in each.outcomes)
    has_ns = target.ghz or any(x.ghz or x.timing.clock == "ns" for x in outcomes)
    clock: Clock = "ns" if has_ns else "cycles"
    reader = _Reader(winner_sets, target, clock)
    return [ModelTime(x.model, target, clock, (*map(reader.layer, x.layers),)) for x in models]


class _Reader:
    def __init__(self, winner_sets: Mapping[Spec, WinnerSet], target: Target, clock: Clock) -> None:
        self._winner_sets, self._target, self._clock = winner_sets, target, clock

    def layer(self, mapped: MappedLayer) -> LayerTime:
        if not mapped.calls:
            return LayerTime(mapped.layer)
        call = self._taken(mapped)
        if not (call and (outcome := self._outcome(call))):
            return LayerTime(mapped.layer)
        after = self._as_called(call, outcome, with_opt_in=True)
        ghz = outcome.clock_rate(self._target)
        if after is None or not (ghz or outcome.timing.clock == self._clock):
            return LayerTime(mapped.layer)
        factor = call.runs / (1 if outcome.timing.clock == self._clock else ghz or 1)
        plain = self._as_called(call, outcome, with_opt_in=False)
        times = (outcome.portable, outcome.before or after, after, plain)
        scaled = Times(*(x and x * factor for x in times))
        return LayerTime(mapped.layer, scaled, outcome.timing, outcome.before is not None)

    def _taken(self, mapped: MappedLayer) -> Call | None:
        """The first may only choose among the others."""
        first, *others = mapped.calls
        if not others:
            return first
        outcome = self._outcome(first)
        return mapped.chosen_by(Variant.parse(outcome.winner) if outcome else None)

    def _outcome(self, call: Call) -> Outcome | None:
        winner_set = self._winner_sets.get(call.spec)
        return winner_set.outcome_of(call.workload.problem) if winner_set else None

    def _as_called(self, call: Call, outcome: Outcome, with_opt_in: bool) -> float | None:
        """Of workloads that the bundle cannot tell apart, the first's winner serves them all."""
        winner_set = self._winner_sets[call.spec]
        for required, won in winner_set.by_requirements(call.spec).items():
            if with_opt_in or not any(x.opt_in for x in required):
                variant = next((y for x, y in won if x.features == outcome.features), None)
                name = next((k for k, v in winner_set.variants.items() if v == variant), "")
                trial = winner_set.result.variants.get(name)
                if name == outcome.winner:
                    return outcome.time
                return trial.times.get(outcome.name) if trial else None
        return None
