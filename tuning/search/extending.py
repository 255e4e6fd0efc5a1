"""Adds one tune of a kernel to what is known of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, requirements, with_blocks
from rvvtune.tuning.problems.workloads import Workload, parse_workload
from rvvtune.tuning.records.merging import merge_kernel
from rvvtune.tuning.records.results import KernelResult, Outcome
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import compatibility, own_winners, present_winners
from rvvtune.tuning.search.checks import Checker
from rvvtune.tuning.search.kernel import KernelSearch, Question
from rvvtune.tuning.search.plan import Task
from rvvtune.tuning.search.trials import Judges
from rvvtune.tuning.toolchain.subjects import Subject


@dataclass(frozen=True)
class KernelTuning:
    task: Task
    target: Target
    checker: Checker
    judges: Judges
    baseline: Subject | None
    warn: Callable[[str], None]

    @property
    def spec(self) -> Spec:
        return self.task.spec

    def run(self) -> KernelResult | None:
        """All that is then known, or None if there was nothing to time."""
        known = self.task.known
        given = [x for x in self.task.workloads if self._may_time(_outcome_of(x, known))]
        if len(given) < len(self.task.workloads):
            place = f"{self.spec.name} was measured on {self.target.name}"
            self.warn(f"{place}; that stays, and only a board times those workloads again")
        if not given:
            return None
        if known is None:
            return self._search(given, None, ())
        names = {name for x in given for name in (x.name, x.problem)}
        known = self._checked_again(known, [x for x in known.workloads if not x.names & names])
        kept = [x for x in known.workloads if not x.names & names]
        found = self._search(given, known, kept)
        # A kept workload needs a new winner too if its own cannot stand beside the new ones.
        if misfits := self._misfits(known, kept, found):
            kept = [outcome for outcome in kept if outcome.name not in misfits]
            found = self._search([*given, *misfits.values()], known, kept)
        merged = merge_kernel(known, found)
        order = [outcome.names for outcome in known.workloads]
        return replace(merged, workloads=_in_order(merged.workloads, order))

    def _may_time(self, outcome: Outcome | None) -> bool:
        return self.judges.timer.evidence == "measured" or not (
            outcome and outcome.timing.is_measured
        )

    def _checked_again(self, known: KernelResult, kept: Sequence[Outcome]) -> KernelResult:
        """Winners that stay without being timed must pass as their C now stands."""
        present = present_winners(self.spec, known)
        subjects = {
            name: self.checker.sources.variant(present[name])
            for outcome in kept
            for name in outcome.winners
            if name in present and self.task.can_try(requirements(self.spec, present[name]))
        }
        stale = {x: y for x, y in subjects.items() if y.source != known.winners[x].source}
        records = zip(stale, self.checker.check_winners(list(stale.values())), strict=True)
        return known.with_winners({x: y for x, y in records if not isinstance(y, str)})

    def _search(
        self, workloads: Sequence[Workload], known: KernelResult | None, kept: Sequence[Outcome]
    ) -> KernelResult:
        task = self.task
        earlier = self._earlier_winners(known, kept) if known else {}
        if known:
            places = {name: i for i, x in enumerate(known.workloads) for name in x.names}
            workloads = sorted(workloads, key=lambda x: places.get(x.problem, len(places)))

        def winners_of(outcome: Outcome | None) -> tuple[str, ...]:
            return tuple(
                earlier[x].name for x in (outcome.winners if outcome else ()) if x in earlier
            )

        variants = task.wanted
        always = [*dict.fromkeys(task.focus.present if task.focus else earlier.values())]
        if settled := self._settled(known, kept):
            fitting = [
                [x for x in each if compatibility(self.spec, x) in settled]
                for each in (variants, always)
            ]
            variants, always = fitting if any(fitting) else (variants, always)
        question = Question(
            variants,
            workloads,
            [winners_of(_outcome_of(workload, known)) for workload in workloads],
            [name for outcome in kept for name in winners_of(outcome)],
            always,
            task.focus,
        )
        found = KernelSearch(self.checker, self.judges, question).run(self.baseline)
        return replace(found, pruned=task.pruned, baseline=task.baseline, forgotten=task.forgotten)

    def _earlier_winners(self, known: KernelResult, kept: Sequence[Outcome]) -> dict[str, Variant]:
        """By stored name. Estimates start from the same cache blocks whatever has won before."""
        present = present_winners(self.spec, known)
        if self.judges.timer.evidence == "estimated" and not known.has_measurements:
            for name in present.keys() - {name for outcome in kept for name in outcome.winners}:
                present[name] = with_blocks(self.spec, present[name], self.target.machine)
        return {k: v for k, v in present.items() if self.task.can_try(requirements(self.spec, v))}

    def _settled(self, known: KernelResult | None, kept: Sequence[Outcome]) -> set[object]:
        """What a kept workload has settled, on evidence no weaker than this run's."""
        serving = own_winners(self.spec, self.target.name, known)
        if serving is None or serving.outcomes[0] not in kept:
            return set()
        lead = serving.outcomes[0]
        outranked = self.judges.timer.evidence != "estimated" and not lead.timing.is_measured
        if self._may_time(lead) and (outranked or not self.spec.choose_by):
            return set()
        return {compatibility(self.spec, serving.variants[name]) for name in lead.winners}

    def _misfits(
        self, known: KernelResult, kept: Sequence[Outcome], found: KernelResult
    ) -> dict[str, Workload]:
        present = present_winners(self.spec, known)
        chosen = {compatibility(self.spec, Variant.parse(name)) for name in found.winners}

        def fits(name: str) -> bool:
            return (
                name in present
                and name not in found.rejected
                and known.winners[name].source == self.checker.sources.variant(present[name]).source
                and compatibility(self.spec, present[name]) in chosen
            )

        misfits = {}
        for outcome in kept:
            if self._may_time(outcome) and not fits(outcome.winner):
                # One that the spec no longer takes stays as it is, and `emit` names it.
                with suppress(UserError):
                    workload = parse_workload(self.spec, outcome.problem or outcome.name)
                    misfits[outcome.name] = replace(workload, name=outcome.name)
        return misfits


def _outcome_of(workload: Workload, known: KernelResult | None) -> Outcome | None:
    names = {workload.name, workload.problem}
    return next((x for x in known.workloads if x.names & names), None) if known else None


def _in_order(outcomes: Sequence[Outcome], order: Sequence[frozenset[str]]) -> tuple[Outcome, ...]:
    places = {name: place for place, names in enumerate(order) for name in names}
    return tuple(sorted(outcomes, key=lambda x: min(places.get(y, len(order)) for y in x.names)))
