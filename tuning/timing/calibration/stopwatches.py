"""Where the times of benchmarks come from: a board, a simulator, or a model that stands for one."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import astuple

from rvvtune.generator.errors import UserError
from rvvtune.generator.render import digest
from rvvtune.tuning.run.answers import Answer
from rvvtune.tuning.run.board import Board
from rvvtune.tuning.run.images import ImageJob
from rvvtune.tuning.run.parallel import dealt, in_parallel, job_count
from rvvtune.tuning.run.probe import Core
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.simulator import Simulator
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.timing.calibration.loops import LONG
from rvvtune.tuning.timing.calibration.program import Benchmarks
from rvvtune.tuning.timing.calibration.runs import FailedError, Run, TooLongError
from rvvtune.tuning.timing.calibration.timer import ADD_CHAIN
from rvvtune.tuning.timing.costs import Pricer
from rvvtune.tuning.timing.measure import Sample
from rvvtune.tuning.timing.simulation import Count, count_of
from rvvtune.tuning.timing.traces import LONGEST_TRACE, Trace, record
from rvvtune.tuning.toolchain.harness import Action, failure_text

# Some tens of milliseconds, in which a governor brings the clock up to speed.
_WARM_UP = ADD_CHAIN.run(LONG, 1 << 17)
_PERIOD = 8  # of the operands, on a simulator


class BoardStopwatch:
    rounds = 16
    least_dram_bytes = 8 << 20

    def __init__(self, board: Board, benchmarks: Benchmarks, store: Store, timeout: float) -> None:
        self._board, self._benchmarks, self._store = board, benchmarks, store
        self._timeout_ms = int(1000 * timeout)
        self._key = digest(board.identity, benchmarks.path.name)
        kept = store.get(self._key) or {}
        self._kept = {name: [Sample(*row) for row in rows] for name, rows in kept.items()}

    @property
    def taken(self) -> list[Sample]:
        return [sample for samples in self._kept.values() for sample in samples]

    @property
    def counts_cycles(self) -> bool:
        return any(samples[0].cycles for samples in self._kept.values() if samples)

    def samples(self, wanted: Mapping[Run, int]) -> Mapping[Run, Sequence[float]]:
        kept = {run: self._kept.setdefault(repr(run), []) for run in wanted}
        turns = range(max(wanted.values()))
        if runs := [x for turn in turns for x in wanted if len(kept[x]) <= turn < wanted[x]]:
            try:
                self._take([_WARM_UP, *runs])
            finally:
                rows = {name: [*map(astuple, x)] for name, x in self._kept.items()}
                self._store.put({self._key: rows})
        counts_cycles = self.counts_cycles
        if counts_cycles and not all(x.cycles for samples in kept.values() for x in samples):
            self.forget()
            raise UserError(f"perf counts only at times on {self._board.host.name}; try again")
        return {
            run: [x.per_call("cycles" if counts_cycles else "ns") for x in samples]
            for run, samples in kept.items()
        }

    def forget(self) -> None:
        """Samples are kept only so that a run which was cut short can continue."""
        self._store.put({self._key: {}})

    def _take(self, runs: Sequence[Run]) -> None:
        def receive(answer: Answer) -> None:
            if answer.kind != "time":
                where = self._board.host.name
                raise UserError(f"a benchmark failed on {where}: {failure_text(answer)}")
            if answer.job:
                self._kept[repr(runs[answer.job])].append(Sample.of(answer))

        jobs = [self._benchmarks.job(x, Action.TIME, timeout_ms=self._timeout_ms) for x in runs]
        self._board.run(self._benchmarks.path, jobs, receive)


class SimulatorStopwatch:
    """Every cycle is dear and every count exact, so runs are short, and each is taken once."""

    counts_cycles = True
    rounds = 2
    least_dram_bytes = 256 << 10

    def __init__(
        self, simulator: Simulator, core: Core, benchmarks: Benchmarks, store: Store
    ) -> None:
        self._simulator, self._benchmarks, self._store = simulator, benchmarks, store
        self._setting = digest(simulator.board.identity, core.facts, benchmarks.path.name)
        self._keys: set[str] = set()
        self.failures: dict[str, str] = {}  # the cause, by the benchmark's title

    def samples(self, wanted: Mapping[Run, int]) -> Mapping[Run, Sequence[float]]:
        keys = {run: digest(self._setting, repr(run)) for run in wanted}
        self._keys.update(keys.values())
        kept = {run: self._store.get(key) for run, key in keys.items()}
        cycles = {run: self._cycles(run, Count(*x)) for run, x in kept.items() if x}
        missing = [run for run in wanted if run not in cycles]

        def receive(answer: Answer) -> None:
            run, count = missing[answer.job], count_of(answer)
            self._store.put({keys[run]: astuple(count)})
            cycles[run] = self._cycles(run, count)

        jobs = [ImageJob(self._benchmarks.job(x, Action.TIME, period=_PERIOD)) for x in missing]
        self._simulator.run(self._benchmarks.path, jobs, receive)
        return {run: [cycles[run]] * times for run, times in wanted.items()}

    def _cycles(self, run: Run, count: Count) -> float:
        """Stops at the first failure, since its like would each hang for a whole timeout too."""
        if count.cause:
            self.failures[self._benchmarks.titles.get(run.benchmark, run.benchmark)] = count.cause
            raise FailedError(run.benchmark)
        return count.cycles

    def forget(self) -> None:
        """As on a board, for the design may change."""
        self._store.put(dict.fromkeys(self._keys))


class ModelStopwatch:
    """Traces each run under qemu, and takes its price for its time."""

    counts_cycles = True
    least_dram_bytes = BoardStopwatch.least_dram_bytes

    def __init__(self, qemu: Qemu, benchmarks: Benchmarks, pricer: Pricer) -> None:
        self._qemu, self._benchmarks, self._pricer = qemu, benchmarks, pricer
        self._cycles: dict[Run, float] = {}
        # A pricer that takes only short traces is slow.
        self.rounds = 2 if pricer.longest else BoardStopwatch.rounds

    def samples(self, wanted: Mapping[Run, int]) -> Mapping[Run, Sequence[float]]:
        missing = [run for run in wanted if run not in self._cycles]
        in_parallel(self._price, dealt(missing, job_count()))
        return {run: [self._cycles[run]] * n for run, n in wanted.items()}

    def _price(self, runs: Sequence[Run]) -> None:
        limit = self._pricer.longest or LONGEST_TRACE
        jobs = [self._benchmarks.job(x, Action.TRACE, instructions=limit) for x in runs]
        with tempfile.TemporaryDirectory() as folder:
            paths = []
            for trace in record(self._qemu, self._benchmarks.path, jobs, folder):
                if not isinstance(trace, Trace):
                    raise UserError(f"a benchmark failed under qemu: {trace}")
                if not trace.is_whole:
                    raise TooLongError
                paths.append(trace.path)
            for run, cost in zip(runs, self._pricer.price(paths), strict=True):
                if isinstance(cost, str):
                    raise UserError(cost)
                self._cycles[run] = max(cost.cycles, 1)
