"""Refuses stored estimates that cannot be divided by or plotted."""

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.results import Results


def require_sound_estimates(results: Results) -> None:
    for kernel, result in results.kernels.items():
        numbers = [x for trial in result.variants.values() for x in trial.estimates.values()]
        for x in filter(None, (outcome.estimate for outcome in result.workloads)):
            numbers += [x.cycles, *x.range, *x.by_target.values()]
            numbers += filter(None, (x.l2_bytes, x.dram_bytes))
        for number in numbers:
            if not 1e-9 < number < 1e18:
                place = f"{kernel} on {results.target.name}"
                raise UserError(f"an estimate of {place} holds {number:g}; tune it again")
