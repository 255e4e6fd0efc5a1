"""A model's times, completed by estimates of its layers as they run in the model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rvvtune.generator.errors import UserError
from rvvtune.tuning.explaining.layer_probes import NoEstimateError, Probe, Prober, Setting
from rvvtune.tuning.models.calls import MappedLayer, MappedModel
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.model_times import LayerTime, ModelTime, Times, Weights
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.timing.costs import Cost


@dataclass(frozen=True)
class _Plan:
    shipped: Probe
    without_ime: Probe
    as_timed: Probe | None  # the call of which a board has given the time


class ModelEstimator:
    def __init__(self, project: Project, target: Target, threads: int) -> None:
        if 0 < target.cores < threads:
            cores = f"{target.cores} core" + "s" * (target.cores > 1)
            raise UserError(f"--threads is {threads}, but {target.name} has only {cores}")
        self._target, self._threads, self._prober = target, threads, Prober(project, target)

    def completed(self, model: MappedModel, stored: ModelTime) -> ModelTime:
        """`stored` has the times of the results, which are of repeated calls on one core."""
        layers, sizes = self._layers(model, stored, is_cold=True)
        weights: Weights = "dram" if any(sizes) else "repeated"
        if None not in sizes and 0 < _all_weights(model, sizes) <= self._target.l2_kib << 10:
            layers, weights = self._layers(model, stored, is_cold=False)[0], "cache"
        return replace(stored, layers=layers, threads=self._threads, weights=weights)

    def _layers(
        self, model: MappedModel, stored: ModelTime, is_cold: bool
    ) -> tuple[Sequence[LayerTime], list[int | None]]:
        """With the bytes of each one's weights, or None where no trace has shown them."""
        layers, setting = list(stored.layers), Setting(self._threads, is_cold)
        sizes: list[int | None] = [None if x.weights else 0 for x in model.layers]
        plans: dict[int, _Plan] = {}
        for place, mapped in enumerate(model.layers):
            try:
                if plan := self._plan(mapped, layers[place], setting):
                    plans[place] = plan
            except NoEstimateError as error:
                layers[place] = LayerTime(mapped.layer, cause=str(error))
        probes = (y for x in plans.values() for y in (x.shipped, x.without_ime, x.as_timed) if y)
        self._prober.run(stored.model.name, probes)
        for place, plan in plans.items():
            layer = layers[place].layer
            try:
                layers[place] = self._time(plan, layers[place], stored)
                # Layers that are counted together are taken to have their own weights.
                sizes[place] = _cost(plan.shipped).weight_bytes * layer.count
            except NoEstimateError as error:
                layers[place] = LayerTime(layer, cause=str(error))
        return layers, sizes

    def _plan(self, mapped: MappedLayer, known: LayerTime, setting: Setting) -> _Plan | None:
        """None if it has no kernel, or if the stored time serves."""
        is_timed = bool(known.timing and not known.timing.is_estimated)
        is_cold = bool(setting.is_cold and mapped.weights and not is_timed)
        if not mapped.calls or (known.timing and setting.threads == 1 and not is_cold):
            return None
        return _Plan(
            self._prober.probe(mapped, setting),
            self._prober.probe(mapped, replace(setting, with_ime=False)),
            self._prober.probe(mapped, Setting()) if is_timed else None,
        )

    def _time(self, plan: _Plan, known: LayerTime, stored: ModelTime) -> LayerTime:
        timing, old = self._prober.timing, known.times or Times(None, None, None, None)
        if plan.as_timed and old.after and known.timing:
            per_cycle = old.after / _cost(plan.as_timed).cycles
            timing = replace(timing, method=f"{timing.method}, from times {known.timing.label}")
        elif stored.clock == "cycles" or self._target.ghz:
            per_cycle = 1 / self._target.ghz if stored.clock == "ns" else 1
        else:
            raise NoEstimateError(f"{self._target.name} has no ghz to turn cycles into time")
        after, plain = (_cost(x).cycles * per_cycle for x in (plan.shipped, plan.without_ime))
        gain = old.before / old.after if old.before and old.after else 1
        times = Times(old.scalar if self._threads == 1 else None, after * gain, after, plain)
        return LayerTime(known.layer, times, timing, known.is_tuned)


def _all_weights(model: MappedModel, sizes: Sequence[int | None]) -> int:
    """Each stage of a language model reads them all, and generating does so for every token."""
    by_stage: Counter[str] = Counter()
    for mapped, size in zip(model.layers, sizes, strict=True):
        by_stage[mapped.layer.stage] += size or 0
    return min(by_stage.values(), default=0)


def _cost(probe: Probe) -> Cost:
    if isinstance(cost := probe.cost(), str):
        raise NoEstimateError(cost)
    return cost
