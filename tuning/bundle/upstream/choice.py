"""Which variants go to XNNPACK, which calls one for every size and packs its weights once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError
from rvvtune.generator.extensions import EXTENSIONS, V
from rvvtune.generator.spec import Spec, Value
from rvvtune.generator.variants import Variant, conform, most_like, requirements
from rvvtune.tuning.axes import asked_axes
from rvvtune.tuning.bundle.upstream.operators import OPERATORS, Microkernel
from rvvtune.tuning.records.results import Outcome
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import WinnerSet

# The panels, in registers, for which XNNPACK has fast packers.
_WIDTHS = (1, 2, 4, 8)
# What many rows may lose, so that one row gets a variant that has been timed.
_NEAR = 1.05
_ONE_ROW = {"rows": 1}


def microkernels(
    spec: Spec, target: Target, serving: WinnerSet, wanted: str, tag: str
) -> Iterator[Microkernel]:
    chooser, changes = _Chooser(spec, target, serving), asked_axes(spec, wanted)
    by_rows = {x.features.get("m") == 1: x for x in reversed(serving.outcomes)}
    leading = by_rows.get(False) or by_rows[True]
    operators = OPERATORS[spec.given_name]
    if operators[0].kind == "gemm":
        chosen = chooser.best_pair(leading, by_rows.get(True, leading), changes)
    else:
        chosen = {chooser.best(leading, changes): leading}
    for operator in operators:
        for variant, outcome in chosen.items():
            yield Microkernel(operator, spec, variant, outcome.name, tag)


def time_of(spec: Spec, serving: WinnerSet, variant: Variant, workload: str) -> float | None:
    outcome = serving.outcome_of(workload)
    if outcome and serving.variants[outcome.winner] == variant:
        return outcome.time
    trials = serving.result.variants.items()
    times = (
        x.times.get(workload) for name, x in trials if conform(spec, Variant.parse(name)) == variant
    )
    return next(filter(None, times), None)


def _width(variant: Variant) -> int:
    return int(variant.params["lmul"]) * int(variant.params["vectors"])


@dataclass(frozen=True)
class _Chooser:
    spec: Spec
    target: Target
    serving: WinnerSet

    def best_pair(
        self, tall: Outcome, one_row: Outcome, axes: Mapping[str, Value]
    ) -> dict[Variant, Outcome]:
        """Of the same panels, with the least product of their times."""
        timed = self._timed(tall, axes)
        pairs = [
            (time * other_time, main, other)
            for main, time in timed
            if time <= _NEAR * timed[0][1]
            for other, other_time in self._timed(one_row, _ONE_ROW)
            if _width(main) == _width(other)
        ]
        if pairs:
            _, main, other = min(pairs, key=lambda pair: pair[0])
        else:
            main = self.best(tall, axes)
            other = self.best(one_row, _ONE_ROW, _width(main))
        return {main: tall} | ({other: one_row} if main.params["rows"] != 1 else {})

    def best(self, outcome: Outcome, axes: Mapping[str, Value], width: int = 0) -> Variant:
        spec, serving = self.spec, self.serving
        for variant, _ in self._timed(outcome, axes):
            if not width or _width(variant) == width:
                return variant
        winner = serving.variants[outcome.winners[-1]]
        others = [
            x
            for x in most_like(spec, winner, axes, self.target.machine)
            if self._can_go(x) and x.name not in serving.result.rejected
            if not width or _width(x) == width
        ]
        if not others:
            raise UserError(
                f"{spec.name} has no such variant that XNNPACK can take, which is one with no "
                "scratch, no further extension, and panels of 1, 2, 4 or 8 registers"
            )
        trials = (conform(spec, Variant.parse(name)) for name in serving.result.variants)
        tried = {self._axes(variant) for variant in trials if variant}
        return next((x for x in others if self._axes(x) in tried), others[0])

    def _axes(self, variant: Variant) -> tuple[object, ...]:
        """Cache blocks are no part of a micro-kernel."""
        return tuple(x for x in variant.values if x[0] in self.spec.axes)

    def _timed(self, outcome: Outcome, axes: Mapping[str, Value]) -> list[tuple[Variant, float]]:
        """The winner, and then the others from the fastest on."""
        spec = self.spec

        # A tile of one row is timed on many only because it has won elsewhere.
        wants_rows = "rows" not in axes and outcome.features.get("m", 1) != 1

        def fits(variant: Variant) -> bool:
            if wants_rows and variant.params.get("rows") == 1:
                return False
            return axes.items() <= variant.params.items() and self._can_go(variant)

        winner = self.serving.variants[outcome.winner]
        if fits(winner) and not OPERATORS[spec.given_name][0].is_product:
            return [(winner, outcome.time)]
        timed = [(winner, outcome.time)] * fits(winner)
        trials = (x for x in self.serving.result.variants.items() if outcome.name in x[1].times)
        for name, trial in sorted(trials, key=lambda x: x[1].times[outcome.name]):
            variant = conform(spec, Variant.parse(name))
            if variant and fits(variant):
                timed.append((variant, max(trial.times[outcome.name], outcome.time)))
        return timed

    def _can_go(self, variant: Variant) -> bool:
        allowed = {V, EXTENSIONS["zvfh"]} if ELEMENTS[self.spec.type].is_half else {V}
        if not {*requirements(self.spec, variant)} <= allowed:
            return False
        is_product = OPERATORS[self.spec.given_name][0].is_product
        return not is_product or (
            _width(variant) in _WIDTHS and variant.params["loads"] != "widened"
        )
