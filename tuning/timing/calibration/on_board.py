"""Calibrates one kind of core on a board."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from rvvtune.tuning.budget import Budget
from rvvtune.tuning.records.cores import Figure
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.probe import Core
from rvvtune.tuning.timing.calibration.inference import build_benchmarks, infer_figures
from rvvtune.tuning.timing.calibration.stopwatches import BoardStopwatch, SimulatorStopwatch
from rvvtune.tuning.timing.calibration.timer import Timer
from rvvtune.tuning.timing.measure import METHODS, disturbances
from rvvtune.tuning.timing.race import FIRST_SAMPLES
from rvvtune.tuning.toolchain.machines import Machines


@dataclass(frozen=True)
class Calibration:
    figures: Mapping[str, Figure]
    method: str
    ghz: float = 0  # if it is known
    warnings: tuple[str, ...] = ()


def calibrate_on_board(
    machines: Machines, core: Core, target: Target, seconds: float, tick: Callable[[str], None]
) -> Calibration:
    """Once `seconds` have passed, it takes only the fewest samples."""
    tick("compiling")
    if machines.config.bare_metal:
        return _calibrate_on_bare_metal(machines, core, target, tick)
    benchmarks = build_benchmarks(machines.builder)
    board, timeout = core.runner(machines.board), machines.config.timeout
    stopwatch = BoardStopwatch(board, benchmarks, machines.store, timeout)
    timer = Timer(stopwatch, Budget(seconds), 1 if core.emulator else FIRST_SAMPLES)
    figures = infer_figures(timer, target, tick)
    stopwatch.forget()
    if core.emulator:
        return _rehearsal(figures)
    warnings = disturbances(stopwatch.taken)
    if timer.is_noisy:
        warnings.append("times vary too much for figures within 5%; try again when it is idle")
    if stopwatch.counts_cycles:
        ghz = statistics.median(x.cycles / x.ns for x in stopwatch.taken)
        return Calibration(figures, METHODS["cycles"], ghz, tuple(warnings))
    return Calibration(figures, METHODS["ns"], 1 / timer.cycle, tuple(warnings))


def _calibrate_on_bare_metal(
    machines: Machines, core: Core, target: Target, tick: Callable[[str], None]
) -> Calibration:
    benchmarks = build_benchmarks(machines.image_builder)
    stopwatch = SimulatorStopwatch(machines.simulator, core, benchmarks, machines.store)
    timer = Timer(stopwatch, Budget(0), fewest=1)
    figures = infer_figures(timer, target, tick, lambda: bool(stopwatch.failures))
    stopwatch.forget()
    found = _rehearsal(figures) if core.emulator else Calibration(figures, "a simulation")
    failures = (f"what needs {x} is a guess, after a {y}" for x, y in stopwatch.failures.items())
    return replace(found, warnings=tuple(failures))


def _rehearsal(figures: Mapping[str, Figure]) -> Calibration:
    guesses = {key: Figure(x.value, "guessed") for key, x in figures.items()}
    return Calibration(guesses, "an emulator's times, which mean nothing")
