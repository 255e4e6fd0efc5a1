"""Small problems whose costs add up to that of a large one."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence

from rvvtune.generator.expressions import evaluate_list
from rvvtune.generator.spec import Spec, Table
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.toolchain.subjects import Subject

Periods = Mapping[str, Sequence[int]]


def periods_of(spec: Spec, subject: Subject, workload: Workload, target: Target) -> Periods:
    if subject.periods is not None:
        return subject.periods
    names: Table = {**workload.values, **spec.names, **target.machine}
    if subject.variant:
        names, periods = names | subject.variant.params, spec.reduce
    else:
        periods = spec.reduce_portable if subject.name == "portable" else spec.reduce_baseline
    return {
        key: [max(1, int(x)) for x in evaluate_list(text, names)] for key, text in periods.items()
    }


def _reduced_sizes(size: int, periods: Sequence[int]) -> dict[int, int]:
    """Small sizes and their weights. A further period is a block, of many of the one before."""
    *finer, period = periods
    if not finer:
        whole, rest = divmod(size, period)
        return {rest + period: 2 - whole, rest + 2 * period: whole - 1} if whole > 2 else {size: 1}
    blocks = (size - 1) // period
    weights = Counter(_reduced_sizes(size - blocks * period, finer))
    small = min(weights)
    weights.update({small: -blocks, small + period: blocks})
    return {reduced: weight for reduced, weight in weights.items() if weight}


def reduced_problems(
    values: Mapping[str, int], periods: Periods
) -> list[tuple[dict[str, int], float]]:
    """Small problems, and the weights with which their cycles add up to the large one's.

    Along each size, one more period costs the same again. So two sizes with the same remainder,
    which have the same edge tiles, give the line on which the large one lies.
    """
    choices = [
        [(key, size, weight) for size, weight in _reduced_sizes(values[key], each).items()]
        for key, each in periods.items()
        if values.get(key, 0) > 0
    ]
    return [
        (dict(values) | {key: size for key, size, _ in corner}, math.prod(x[2] for x in corner))
        for corner in itertools.product(*choices)
    ]
