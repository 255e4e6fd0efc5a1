"""All of a core's figures, from the benchmarks of each part in turn."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from rvvtune.generator.render import digest
from rvvtune.tuning.records.cores import BUILT_IN, Figure, read_core
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.timing.calibration import (
    branches,
    latencies,
    memory,
    ordering,
    overlaps,
    scalar,
    vector,
)
from rvvtune.tuning.timing.calibration.findings import Findings
from rvvtune.tuning.timing.calibration.program import Benchmarks, link_benchmarks
from rvvtune.tuning.timing.calibration.runs import FailedError, TooLongError
from rvvtune.tuning.timing.calibration.timer import Timer
from rvvtune.tuning.toolchain.builder import Builder

# What nothing shows is taken to be as on the core that we know best.
_TYPICAL_CORE = BUILT_IN / "spacemit-x60.toml"


def build_benchmarks(builder: Builder) -> Benchmarks:
    parts = (scalar, vector, latencies, overlaps, branches, ordering)
    return link_benchmarks(builder, [loop for x in parts for loop in x.LOOPS], memory.SWEEPS)


def inference_key() -> str:
    """Changes with anything here that figures depend on."""
    return digest(
        [x.read_bytes() for x in (*sorted(Path(__file__).parent.glob("*.py")), _TYPICAL_CORE)]
    )


def infer_figures(
    timer: Timer,
    target: Target,
    tick: Callable[[str], None] = lambda _: None,
    has_failures: Callable[[], bool] = lambda: False,
) -> dict[str, Figure]:
    typical = read_core(_TYPICAL_CORE).values()
    found = Findings({k: v for k, v in typical.items() if k.startswith(("pipeline.", "memory."))})
    # Each builds on those before it.
    steps: dict[str, Callable[[Timer, Findings], None]] = {
        "scalar instructions": scalar.find_scalar_figures,
        "vector instructions": partial(vector.find_vector_prices, target=target),
        "latencies": latencies.find_vector_latencies,
        "overlaps": overlaps.find_overlaps,
        "taken branches": branches.find_taken_branch,
        "missed branches": branches.find_missed_branch,
        "ordering": ordering.find_ordering,
        "chaining": latencies.find_latencies_below_prices,
        "memory": partial(memory.find_memory_figures, target=target),
    }
    for title, step in steps.items():
        tick(title)
        with suppress(TooLongError, FailedError):
            step(timer, found)
        if has_failures():
            found.guess_the_rest({k: v for k, v in typical.items() if not re.search(r"_e\d", k)})
    return found.figures
