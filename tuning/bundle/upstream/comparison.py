"""The before-and-after table of a pull request."""

import csv
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rvvtune.tuning.bundle.upstream.choice import time_of
from rvvtune.tuning.bundle.upstream.operators import Microkernel
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.speeds import speed_text
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import find_winners

_PEERS = Path(__file__).resolve().parents[3] / "bench/figures/peers.csv"


@dataclass(frozen=True)
class Comparison:
    name: str
    workload: str
    before: str
    after: str
    gain: str
    evidence: str


def comparisons(
    project: Project, target: Target, kernels: Sequence[Microkernel]
) -> Iterator[Comparison]:
    """Before is the user's baseline, or else our estimate of what XNNPACK calls today."""
    with _PEERS.open() as file:
        peers = {
            (x["kernel"], x["workload"]): x for x in csv.DictReader(file) if x["peer"] == "XNNPACK"
        }
    # An igemm has its GEMM's tile, and is not timed apart.
    for kernel in (x for x in kernels if x.operator.kind != "igemm"):
        spec = kernel.spec
        serving = find_winners(spec, target, project.library)
        outcome = serving and serving.outcome_of(kernel.workload)
        assert serving and outcome
        timing, before = outcome.timing, outcome.baseline
        cores = project.results[serving.origin].target.serves or (serving.origin,)
        figures = [peers.get((spec.given_name, outcome.name), {}).get(core) for core in cores]
        # An estimate is never set against a measurement.
        if not before and all(figures) and "estimated" in timing.label:
            speed = statistics.geometric_mean(map(float, filter(None, figures)))
            before = outcome.work * (1 / speed if spec.unit == "MAC" else speed)
        after = time_of(spec, serving, kernel.variant, outcome.name)
        old, new = (
            speed_text(outcome.work, spec.unit, x, timing.clock) if x else ""
            for x in (before, after)
        )
        gain = f"{math.floor(100 * before / after) / 100:.2f}x" if before and after else ""
        yield Comparison(
            kernel.name, outcome.name, old, new, gain, f"{serving.origin}, {timing.label}"
        )
