"""Which stored winners serve a kernel on a target, in terms of today's spec."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from rvvtune.generator.extensions import Extensions, union
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, algorithm, conform, requirements
from rvvtune.tuning.records.library import ResultsLibrary
from rvvtune.tuning.records.results import KernelResult, Outcome
from rvvtune.tuning.records.targets import GENERIC, Target, in_selector_order
from rvvtune.tuning.records.tile_costs import TileCost


@dataclass(frozen=True)
class WinnerSet:
    """The stored winners that one kernel uses on one target."""

    origin: str  # the target whose results these are
    result: KernelResult
    outcomes: tuple[Outcome, ...]  # those that can serve, with the one that leads first
    variants: Mapping[str, Variant]  # their winners, by stored name

    def outcome_of(self, problem: str) -> Outcome | None:
        return next((x for x in self.outcomes if problem in x.names), None)

    @property
    def tiles(self) -> dict[Variant, TileCost]:
        return {self.variants[x]: y for x, y in self.result.tiles.items() if x in self.variants}

    def narrowed(self, problems: Collection[str]) -> "WinnerSet":
        """To the winners of just these workloads, if each has one."""
        if not (problems and all(map(self.outcome_of, problems))):
            return self
        outcomes = tuple(x for x in self.outcomes if not x.names.isdisjoint(problems))
        variants = {name: self.variants[name] for x in outcomes for name in x.winners}
        result = replace(self.result, workloads=outcomes, tiles={})
        return WinnerSet(self.origin, result, outcomes, variants)

    def by_requirements(self, spec: Spec) -> dict[Extensions, list[tuple[Outcome, Variant]]]:
        """Each workload's first winner that needs no more than a set of extensions. The first set
        that a CPU has is the one to use."""
        needs = {name: requirements(spec, variant) for name, variant in self.variants.items()}
        sets: set[Extensions] = set()
        for required in needs.values():
            sets |= {required, *(union(required, other) for other in sets)}

        def places(has: Extensions) -> list[int]:
            fits = ([{*needs[name]} <= {*has} for name in x.winners] for x in self.outcomes)
            return [[*each, True].index(True) for each in fits]

        groups = {}
        for has in sorted(sets, key=lambda x: (sum(places(x)), places(x))):
            firsts = zip(self.outcomes, places(has), strict=True)
            won = [(x, name) for x, place in firsts for name in x.winners[place : place + 1]]
            if has == union(*(needs[name] for _, name in won)):
                groups[has] = [(outcome, self.variants[name]) for outcome, name in won]
        return groups


def present_winners(spec: Spec, result: KernelResult) -> dict[str, Variant]:
    """Those whose parameters the spec still has, by stored name."""
    variants = {name: conform(spec, Variant.parse(name)) for name in result.winners}
    return {name: variant for name, variant in variants.items() if variant}


def compatibility(spec: Spec, variant: Variant) -> object:
    """Winners can stand side by side in one function only if this is the same."""
    return algorithm(spec, variant) if spec.choose_by else variant


def own_winners(spec: Spec, target: str, result: KernelResult | None) -> WinnerSet | None:
    if result is None:
        return None
    present = present_winners(spec, result)
    outcomes = [x for x in result.workloads if present.keys() >= {*x.winners}]
    if not outcomes:
        return None
    # Results from several places may disagree on the algorithm. Then a measurement leads.
    outcomes.sort(key=lambda outcome: -outcome.timing.strength)
    leading = {compatibility(spec, present[name]) for name in outcomes[0].winners}
    agreeing = [x for x in outcomes if compatibility(spec, present[x.winner]) in leading]
    variants = {name: present[name] for outcome in agreeing for name in outcome.winners}
    return WinnerSet(target, result, tuple(agreeing), variants)


def find_winners(spec: Spec, target: Target, library: ResultsLibrary) -> WinnerSet | None:
    """The target's own, or else generic's, or else another target's: all are right at any VLEN."""
    others = in_selector_order(results.target for results in library.by_target.values())
    others.sort(key=lambda other: other.vlen != target.vlen)
    for name in (target.name, GENERIC, *(other.name for other in others)):
        if winner_set := own_winners(spec, name, library.result(name, spec.name)):
            return winner_set
    return None
