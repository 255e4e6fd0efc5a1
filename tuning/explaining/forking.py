"""How a layer's call is divided among threads."""

from dataclasses import dataclass, replace
from math import ceil

from rvvtune.tuning.models.calls import Call
from rvvtune.tuning.problems.workloads import Workload
from rvvtune.tuning.records.models import Layer
from rvvtune.tuning.timing.in_model import takes_work


@dataclass(frozen=True)
class Fork:
    workload: Workload  # that each thread calls the kernel with
    threads: int = 1  # that are busy at once
    is_in_parts: bool = False  # whether they share one call, through its `work`


def forked(layer: Layer, call: Call, threads: int) -> Fork:
    workload = call.workload
    if layer.split is None and takes_work(call.spec):
        return Fork(workload, threads, is_in_parts=True)
    if not layer.split:
        return Fork(workload)
    size = workload.values[layer.split]
    largest = replace(workload, values={**workload.values, layer.split: ceil(size / threads)})
    return Fork(largest, min(threads, size))
