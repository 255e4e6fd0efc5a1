"""Adds one tune of a kernel to what is known of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, conform, requirements, with_blocks
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.problems.workloads import Workload, parse_workload
from rvvtune.tuning.records.merging import merge_kernel
from rvvtune.tuning.records.results import KernelResult, Outcome, strength_of
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import compatibility, own_winners, present_winners
from rvvtune.tuning.search.kernel import Incumbent, KernelSearch, SearchRequest
from rvvtune.tuning.search.plan import Task
from rvvtune.tuning.search.spread import Spread
from rvvtune.tuning.search.trials import SearchSettings
from rvvtune.tuning.timing.ranking import MIN_GAIN_TO_REPLACE
from rvvtune.tuning.toolchain.subjects import Subject

_COMMON_VLEN = 256  # for a target that serves cores of several


@dataclass(frozen=True)
class KernelTuning:
    task: Task
    target: Target
    checker: Checker
    settings: SearchSettings
    baseline: Subject | None
    warn: Callable[[str], None]

    @property
    def spec(self) -> Spec:
        return self.task.spec

    def run(self) -> KernelResult | None:
        """All that is then known, or None if there was nothing to time."""
        known, given = self.task.known, []
        for workload in self.task.workloads:
            if cause := self._why_it_stays(_outcome_of(workload, known)):
                self.warn(cause)
            else:
                given.append(workload)
        if not given:
            return None
        found = self._extended(known, given)
        # The next run times new winners on every workload. This leaves it nothing to add.
        is_repeatable = self.settings.timer.evidence == "estimated" and not self.task.model_shapes
        seen = [_winners(known)]
        while is_repeatable and _winners(found) not in seen:
            seen.append(_winners(found))
            found = self._extended(found, given)
        # A stored workload that is forgotten must go, even if it has just been tuned anew.
        return replace(found, forgotten=tuple(sorted({*found.forgotten, *self.task.forgotten})))

    def _extended(self, known: KernelResult | None, given: Sequence[Workload]) -> KernelResult:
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

    def _why_it_stays(self, outcome: Outcome | None) -> str:
        """Empty if this run may time the workload again."""
        if outcome is None:
            return ""
        if (timing := outcome.timing).strength > strength_of(self.settings.timer.evidence):
            place = f"{self.spec.name} was {timing.kind} on {self.target.name}"
            able = "a board" if timing.is_measured else "a simulator or a board"
            return f"{place}; that stays, and only {able} times those workloads again"
        variants = (conform(self.spec, Variant.parse(name)) for name in outcome.winners)
        needs = [x for y in variants if y for x in requirements(self.spec, y)]
        for extension in needs if self._is_as_good(outcome) else ():
            if extension.name in self.target.extensions and not self.task.can_try((extension,)):
                return (
                    f"{self.spec.name} has winners that need {extension.title}, which cannot be "
                    "tried here; they stay, unless you give --forget all"
                )
        return ""

    def _may_time(self, outcome: Outcome) -> bool:
        return not self._why_it_stays(outcome)

    def _is_as_good(self, outcome: Outcome) -> bool:
        """Whether it came from this run's kind of evidence."""
        return outcome.timing.kind == self.settings.timer.evidence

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
        earlier = self._earlier_winners(known) if known else {}
        if known:
            places = {name: i for i, x in enumerate(known.workloads) for name in x.names}
            workloads = sorted(workloads, key=lambda x: places.get(x.problem, len(places)))

        def winners_of(outcome: Outcome | None) -> tuple[str, ...]:
            return tuple(
                earlier[x].name for x in (outcome.winners if outcome else ()) if x in earlier
            )

        def incumbent(outcome: Outcome | None) -> Incumbent:
            if outcome is None or not self._is_as_good(outcome):
                return Incumbent(winners_of(outcome))
            # A model's shapes are first timed with what was chosen for others, which won nothing.
            has_won = outcome.before != outcome.time or not task.model_shapes
            return Incumbent(winners_of(outcome), MIN_GAIN_TO_REPLACE if has_won else 1)

        variants, centres = task.wanted, self._centres(known, earlier.values())
        present = (
            task.model_shapes.present
            if task.model_shapes
            else [*earlier.values(), *centres.values()]
        )
        always = [*dict.fromkeys(present)]
        if settled := self._settled(known, kept):
            fitting = [
                [x for x in each if compatibility(self.spec, x) in settled]
                for each in (variants, always)
            ]
            variants, always = fitting if any(fitting) else (variants, always)
        request = SearchRequest(
            variants,
            workloads,
            [incumbent(_outcome_of(workload, known)) for workload in workloads],
            [name for outcome in kept for name in winners_of(outcome)],
            always,
            task.model_shapes,
            centres,
            self._spread(known, earlier) if task.is_spread else None,
        )
        found = KernelSearch(self.checker, self.settings, request).run(self.baseline)
        return replace(found, pruned=task.pruned, baseline=task.baseline, forgotten=task.forgotten)

    def _spread(self, known: KernelResult | None, earlier: Mapping[str, Variant]) -> Spread:
        outcomes = (x for x in (known.workloads if known else ()) if x.by_estimate)
        stored = (x.winners for x in outcomes if self._is_as_good(x))
        return Spread(
            {workload.problem for workload in self.task.workloads},
            _COMMON_VLEN if self.target.serves else self.target.vlen,
            [[earlier[x].name for x in names if x in earlier] for names in stored],
        )

    def _earlier_winners(self, known: KernelResult) -> dict[str, Variant]:
        """By stored name."""
        present = present_winners(self.spec, known)
        return {k: v for k, v in present.items() if self.task.can_try(requirements(self.spec, v))}

    def _centres(self, known: KernelResult | None, won: Iterable[Variant]) -> dict[str, Variant]:
        """Estimates start from the same cache blocks whatever has won before."""
        if self.settings.timer.evidence != "estimated" or (known and known.has_measurements):
            return {}
        return {x.name: with_blocks(self.spec, x, self.target.machine) for x in won}

    def _settled(self, known: KernelResult | None, kept: Sequence[Outcome]) -> set[object]:
        """What a kept workload has settled, on evidence no weaker than this run's."""
        winner_set = own_winners(self.spec, self.target.name, known)
        if winner_set is None or winner_set.outcomes[0] not in kept:
            return set()
        lead = winner_set.outcomes[0]
        evidence = self.settings.timer.evidence
        outranked = evidence != "estimated" and lead.timing.strength < max(strength_of(evidence), 1)
        if self._may_time(lead) and (outranked or not self.spec.choose_by):
            return set()
        return {compatibility(self.spec, winner_set.variants[name]) for name in lead.winners}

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


def _winners(result: KernelResult | None) -> list[tuple[str, ...]]:
    return [outcome.winners for outcome in result.workloads] if result else []


def _outcome_of(workload: Workload, known: KernelResult | None) -> Outcome | None:
    names = {workload.name, workload.problem}
    return next((x for x in known.workloads if x.names & names), None) if known else None


def _in_order(outcomes: Sequence[Outcome], order: Sequence[frozenset[str]]) -> tuple[Outcome, ...]:
    places = {name: place for place, names in enumerate(order) for name in names}
    return tuple(sorted(outcomes, key=lambda x: min(places.get(y, len(order)) for y in x.names)))
