"""Smaller problems of the same kind, for those that are too large to trace."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from rvvtune.generator.expressions import evaluate
from rvvtune.generator.spec import Spec
from rvvtune.tuning.problems.benchdnn import KEYS, Sizes
from rvvtune.tuning.problems.workloads import Workload

_BATCHES = ("mb", "batch")
_WINDOW = ("kd", "kh", "kw")


def shrunk(spec: Spec, workload: Workload, fits: Callable[[Workload], bool]) -> Workload:
    """Halves the batch, and then the largest size, until it fits or nothing can be halved."""
    while not fits(workload) and (smaller := next(_halves(spec, workload), None)):
        workload = smaller
    return workload


def _halves(spec: Spec, workload: Workload) -> Iterator[Workload]:
    values = workload.values
    names = [x for x in dict.fromkeys(re.findall(r"\w+", spec.work)) if x in values]
    names = [x for x in names if x not in _WINDOW]
    for name in sorted(names, key=lambda x: (x not in _BATCHES, -values[x])):
        smaller = replace(workload, values=_halved(spec, dict(values), name))
        # A size is what the work is in proportion to.
        share = smaller.values[name] / max(values[name], 1)
        is_size = 0 < share < 1 and abs(smaller.work(spec) / workload.work(spec) / share - 1) < 0.1
        if is_size and all(evaluate(x, {**spec.names, **smaller.values}) for x in spec.accepts):
            yield smaller


def _halved(spec: Spec, values: Sizes, name: str) -> Sizes:
    groups = values.get("g", 1) if spec.descriptor in KEYS and name in ("ic", "oc") else 1
    size = values[name] // groups
    # Taking off whole vectors leaves the edges as they were.
    step = 1 if name in _BATCHES else 64 if size >= 128 else 8 if size >= 16 else 2
    less = size // 2 // step * step * groups
    changes = {name: less}
    if spec.descriptor in KEYS and name == "g":
        changes |= {x: values[x] // size * less for x in ("ic", "oc")}
    elif spec.descriptor in KEYS and name in ("od", "oh", "ow"):
        source = f"i{name[1]}"
        changes[source] = min(less * values[f"s{name[1]}"], values[source] - 1)
    return values | {key: values[key] - change for key, change in changes.items()}
