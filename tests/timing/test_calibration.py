"""Calibration of simulated boards: the cycle model, with figures that are known."""

import math
import random
import re
from dataclasses import replace

import pytest
from support import WORK_DIR

from rvvtune.tuning.budget import Budget
from rvvtune.tuning.config import Config
from rvvtune.tuning.records.cores import (
    KEYS,
    LMULS,
    WIDTHS,
    CoreFile,
    Figure,
    core_text,
    find_core,
    read_core,
)
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.timing.calibration.findings import first_where
from rvvtune.tuning.timing.calibration.inference import build_benchmarks, infer_figures
from rvvtune.tuning.timing.calibration.runs import Run
from rvvtune.tuning.timing.calibration.stopwatches import ModelStopwatch
from rvvtune.tuning.timing.calibration.timer import Timer
from rvvtune.tuning.timing.calibration.vector import ROWS
from rvvtune.tuning.timing.cycle_model import CycleModel, model_program
from rvvtune.tuning.toolchain.machines import Machines

GHZ = 1.6
# A process cannot choose physical addresses, and the clock speed is told by the second.
NEVER_SEEN = {"memory.l2_ways", "scalar_latency.integer"}
# Nothing like the built-in cores, and its vector instructions pass one another too.
MADE_UP = {
    "pipeline.issue_width": 6,
    "pipeline.window": 120,
    "pipeline.vector_queue": 40,
    "pipeline.taken_branch": 1.5,
    "pipeline.missed_branch": 13,
    "pipeline.turnaround": 0.5,
    "pipeline.vectors_in_order": False,
    "pipeline.loads_overlap": True,
    "pipeline.loads_overlap_fmas": True,
    "pipeline.stores_overlap_loads": True,
    "pipeline.divides_overlap": True,
    "pipeline.integers_overlap": True,
    "pipeline.short_vl_is_faster": True,
    "scalar.integer": 0.25,
    "scalar.branch": 0.5,
    "scalar.vset": 1,
    "scalar_latency.load": 5,
    "scalar_latency.vset": 3,
    "vector.float": (0.5, 0.5, 1, 2, 4),
    "vector.fma": (1, 1, 2, 4, 8),
    "vector.square_root_e16": (9, 9, 18, 36, 72),
    "vector_latency.add": (3, 3, 4, 6, 10),
    "vector_latency.float": (5, 5, 6, 6, 7),
    "vector_latency.load": (7, 7, 8, 10, 14),
    "memory.l1d_ways": 8,
    "memory.streams": 13,
    "memory.lines_ahead": 28,
    "memory.misses_at_once": 6,
    "memory.l2_latency": 21,
    "memory.l2_read": 12,
    "memory.l2_write": 14,
    "memory.l2_copy": 30,
    "memory.dram_latency": 310,
}


class NoisyClock:
    """A board without perf, whose times vary by 2%, and now and then take an interrupt."""

    counts_cycles, least_dram_bytes = False, 8 << 20

    def __init__(self, stopwatch, seed=1):
        self.rounds, self._stopwatch = stopwatch.rounds, stopwatch
        self._random, self._taken = random.Random(seed), {}

    def samples(self, wanted):
        for run, times in self._stopwatch.samples(wanted).items():
            taken = self._taken.setdefault(run, [])
            taken += [x / GHZ * self._noise() for x in times[len(taken) :]]
        return {run: self._taken[run][:] for run in wanted}

    def _noise(self):
        return math.exp(self._random.gauss(0, 0.02)) * (1.3 if self._random.random() < 0.01 else 1)


@pytest.fixture(scope="module")
def simulate():
    machines = Machines(Config(work_dir=str(WORK_DIR)))
    benchmarks = build_benchmarks(machines.builder)
    program = model_program(WORK_DIR / "objects", machines.budget)

    def stopwatch(core, target):
        model = CycleModel.of(program, core, target)
        return ModelStopwatch(machines.qemu.at(target.vlen), benchmarks, model)

    return stopwatch


def numbers(figures, target):
    """Each that an instruction of the target can meet, by its figure and its place in that."""
    switches = ("pipeline.integers_overlap", "pipeline.overwrites_wait")
    found, figures = {}, {**dict.fromkeys(switches, Figure(False, "guessed")), **figures}
    if "vector.fma" not in figures:
        floats = [x for x in figures if re.fullmatch(r"vector\.float(_e\d+)?", x)]
        figures |= {x.replace("float", "fma"): figures[x] for x in floats}
    for key in (f"{x}.{y}" for x in KEYS if x != "vector" for y in KEYS[x]):
        value = figures[key].value
        places = zip(LMULS, value, strict=True) if isinstance(value, tuple) else [("", value)]
        found |= {(key, place): number for place, number in places}
    for (name, width), row in ROWS.items():
        is_half = width == 16 and (name, WIDTHS[0]) not in ROWS
        if "zvfh" in target.extensions or not is_half:
            prices = figures.get(f"vector.{name}_e{width}", figures[f"vector.{name}"]).value
            found |= {(f"vector.{name}", (width, x)): prices[LMULS.index(x)] for x in row}
    return found


def may_be_hidden(truth):
    """Figures that nothing shows, because a larger one stands before them."""
    hidden = set(NEVER_SEEN)
    for name in KEYS["scalar_latency"]:
        if truth[f"scalar_latency.{name}"] <= 1.05 * truth[f"scalar.{name}"]:
            hidden.add(f"scalar_latency.{name}")
    at_once = truth["memory.misses_at_once"]
    levels = [(truth[f"memory.{x}_latency"], truth[f"memory.{x}_read"]) for x in ("l2", "dram")]
    if all(latency / at_once < 1.1 * read for latency, read in levels):
        hidden.add("memory.misses_at_once")
    return hidden


def assert_recovers(core, target, timer):
    figures = infer_figures(timer, target)
    guessed = {key for key, figure in figures.items() if figure.basis == "guessed"}
    truth, found = numbers(core.figures, target), numbers(figures, target)
    # A figure of zero has no 5%, so it gets that of one cycle.
    misses = {
        place: (found[place], number)
        for place, number in truth.items()
        if place[0] not in guessed and abs(found[place] - number) > 0.05 * (number or 1)
    }
    assert (misses, guessed - may_be_hidden(core.values())) == ({}, set())
    return figures


@pytest.mark.slow
def test_it_recovers_a_core_without_zvfh_from_cycles_or_from_a_noisy_clock(simulate, tmp_path):
    target = replace(find_target("spacemit-k1"), extensions=("v",))
    core = find_core(target)
    stopwatch = simulate(core, target)
    figures = assert_recovers(core, target, Timer(stopwatch, Budget()))
    assert "vector.float_divide_e16" not in figures
    (tmp_path / "mine.toml").write_text(core_text(CoreFile("mine", figures)))
    assert read_core(tmp_path / "mine.toml").figures.keys() == figures.keys()

    timer = Timer(NoisyClock(stopwatch), Budget())
    assert_recovers(core, target, timer)
    assert 1 / timer.cycle == pytest.approx(GHZ, rel=0.01)
    assert not timer.is_noisy


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["spacemit-k1", "spacemit-k3", "spacemit-k3-a100", "k230", "sifive-x280", "made-up"]
)
def test_it_recovers_every_core(simulate, name):
    target = find_target("spacemit-k3" if name == "made-up" else name)
    core = find_core(target)
    if name == "made-up":
        target = replace(target, l1d_kib=32, l2_kib=1024)
        changes = {key: Figure(value, "guessed") for key, value in MADE_UP.items()}
        core = replace(core, figures={**core.figures, **changes})
    stopwatch = simulate(core, target)
    assert_recovers(core, target, Timer(stopwatch, Budget()))
    assert_recovers(core, target, Timer(NoisyClock(stopwatch), Budget()))


@pytest.mark.slow
def test_it_recognises_a_small_core_with_flat_memory_and_no_renaming(simulate):
    target = replace(find_target("spacemit-k1"), l1d_kib=8, l2_kib=64)
    core = find_core(target)
    costs = {"latency": 9, "read": 4, "write": 4, "copy": 8}
    flat = {
        f"memory.{x}_{y}": Figure(z, "guessed") for x in ("l2", "dram") for y, z in costs.items()
    }
    flat["pipeline.overwrites_wait"] = Figure(True, "guessed")
    stopwatch = simulate(replace(core, figures={**core.figures, **flat}), target)
    figures = infer_figures(Timer(stopwatch, Budget()), target)
    for name in costs:
        assert figures[f"memory.l2_{name}"].value <= figures[f"memory.dram_{name}"].value
    assert figures["memory.l2_latency"].value < 12
    assert figures["memory.streams"].value > 0
    assert figures["pipeline.overwrites_wait"].value


class Wild:
    rounds, counts_cycles, least_dram_bytes = 16, False, 8 << 20

    def __init__(self, seed):
        self.asked, self._random = 0, random.Random(seed)

    def samples(self, wanted):
        self.asked += sum(wanted.values())
        return {x: [self._random.lognormvariate(8, 3) for _ in range(n)] for x, n in wanted.items()}


def test_out_of_patience_it_takes_no_more_samples_and_knows_that_they_are_noisy():
    timer = Timer(stopwatch := Wild(1), Budget(0))
    timer.calls([Run("read_lines", 1)])
    assert (stopwatch.asked, timer.is_noisy) == (9, True)


@pytest.mark.parametrize("seed", range(8))
def test_times_that_mean_nothing_still_make_a_file_that_can_be_read(seed, tmp_path):
    figures = infer_figures(Timer(Wild(seed), Budget(0), fewest=1), find_target("spacemit-k1"))
    (tmp_path / "wild.toml").write_text(core_text(CoreFile("wild", figures)))
    read_core(tmp_path / "wild.toml")


def test_a_search_finds_every_step_in_a_few_trips():
    for step in range(130):
        trips = []

        def test(grid, step=step, trips=trips):
            trips.append(grid)
            return [x >= step for x in grid]

        assert first_where(test, (0, 16, 32, 64, 128)) == (step if step <= 128 else None)
        assert len(trips) <= 4
