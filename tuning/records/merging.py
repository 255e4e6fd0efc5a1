"""Adds later results to earlier ones. Nothing is lost but what they supersede or have forgotten."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from rvvtune.tuning.records.results import KernelResult, Outcome, Results, Trial


def merge_results(earlier: Results, later: Results) -> Results:
    kernels = dict(earlier.kernels)
    for name, result in later.kernels.items():
        kernels[name] = merge_kernel(kernels[name], result) if name in kernels else result
    return Results(later.target, kernels, {**earlier.checked, **later.checked})


def merge_kernel(earlier: KernelResult, later: KernelResult) -> KernelResult:
    """Workloads add up, and weaker evidence never replaces stronger."""
    shared = {name: x for name, x in later.winners.items() if name in earlier.winners}
    earlier = earlier.with_winners(shared)
    older = [x for x in earlier.workloads if x.names.isdisjoint(later.forgotten)]
    by_name = {name: outcome for outcome in older for name in outcome.names}
    outcomes: list[Outcome] = []
    # For each side, the workloads on which its variants' times still stand, by their new names.
    old_times: dict[str, str] = {}
    new_times: dict[str, str] = {}
    for new in later.workloads:
        old = by_name.get(new.name) or by_name.get(new.problem)
        older = [x for x in older if x is not old]
        if old and old.timing.strength > new.timing.strength:
            outcomes.append(old)
            old_times[old.name] = old.name
            continue
        if old and old.timing.compares_with(new.timing):
            baseline, before = new.baseline or old.baseline, old.before or new.before
            new = replace(new, baseline=baseline, before=before)
            old_times[old.name] = new.name
        outcomes.append(new)
        new_times[new.name] = new.name
    outcomes += older
    old_times |= {x.name: x.name for x in older}

    baseline_from = later if later.baseline else earlier
    has_baseline = any(x.baseline for x in outcomes)
    records = {**later.winners, **earlier.winners}
    old_trials = _trials(earlier, old_times, later.rejected)
    new_trials = _trials(later, new_times, ())
    rejected = {x: cause for x, cause in earlier.rejected.items() if x not in later.variants}
    names = {name for outcome in outcomes for name in outcome.names}
    winners = {name: records[name] for outcome in outcomes for name in outcome.winners}
    # Costs compare only with those of the same run.
    is_new = any(x.by_estimate and x.name in new_times for x in outcomes)
    tiles = later.tiles if is_new else earlier.tiles
    return KernelResult(
        unit=later.unit,
        workloads=tuple(outcomes),
        winners=winners,
        tiles={name: cost for name, cost in tiles.items() if name in winners},
        baseline=baseline_from.baseline * has_baseline,
        baseline_error=baseline_from.baseline_error * has_baseline,
        forgotten=tuple(sorted({*earlier.forgotten, *later.forgotten} - names)),
        variants=old_trials | {x: _joined(old_trials.get(x), y) for x, y in new_trials.items()},
        rejected=(rejected if old_times else {}) | dict(later.rejected),
        pruned=later.pruned or earlier.pruned,
    )


def _trials(
    result: KernelResult, standing: Mapping[str, str], rejected: Iterable[str]
) -> dict[str, Trial]:
    def renamed(times: Mapping[str, float]) -> dict[str, float]:
        return {standing[x]: time for x, time in times.items() if x in standing}

    return {
        name: replace(trial, times=renamed(trial.times), estimates=renamed(trial.estimates))
        for name, trial in result.variants.items()
        if standing and name not in rejected
    }


def _joined(old: Trial | None, new: Trial) -> Trial:
    if old is None or old.source not in ("", new.source):
        return new
    return replace(
        new,
        times={**old.times, **new.times},
        screens=new.screens or old.screens,
        estimates={**old.estimates, **new.estimates},
    )
