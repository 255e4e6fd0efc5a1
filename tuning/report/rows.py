"""Results as rows, and as the table that `tune` and `report` print."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.records.results import BoardSeen, Results, model_of
from rvvtune.tuning.records.speeds import speed_range, speed_text
from rvvtune.tuning.report.agreement import agreement_of

RANGE_NOTE = "Where memory decides, the range spans the fastest and the slowest boards of the kind."


@dataclass(frozen=True)
class Row:
    target: str
    kernel: str
    workload: str
    evidence: str
    method: str
    winner: str
    tie: bool
    unit: str
    work: float
    cycles: float | None
    ns: float | None
    ghz: float | None  # that turns the one into the other
    over_scalar: float | None
    over_baseline: float | None
    baseline_error: str
    error: float  # as a share of the bound
    worst: str
    spills: int
    problem: str
    board: BoardSeen | None
    # By the cycle model, beside a measurement too
    estimate: float | None  # cycles
    range: tuple[float, ...] | None  # cycles, with the fastest and the slowest memory seen
    l2_bytes: float | None
    dram_bytes: float | None

    @property
    def kind(self) -> str:
        """The evidence, carried or not."""
        return self.evidence.removeprefix("carried, ")

    @property
    def origin(self) -> str:
        text = f"{self.evidence} by {self.method}"
        if not self.board:
            return text
        way = f", through `{self.board.runner}`" if self.board.runner else ""
        return (
            f"{text}, on a core with IDs {' '.join(self.board.ids)} under {self.board.kernel}{way}"
        )

    @property
    def model(self) -> str:
        """What made an estimate."""
        return model_of(self.method) if self.kind == "estimated" else ""

    @property
    def speed(self) -> str:
        if self.cycles:
            return speed_text(self.work, self.unit, self.cycles)
        return speed_text(self.work, self.unit, self.ns or 0, "ns")

    @property
    def speeds(self) -> str:
        """The range, where memory decides. A measurement needs none."""
        is_shown = self.range and self.kind == "estimated"
        return speed_range(self.work, self.unit, self.range or ()) if is_shown else ""


def rows_of(results: Results, kernels: Collection[str] | None = None) -> list[Row]:
    rows = []
    for name, result in results.kernels.items():
        for x in result.workloads if kernels is None or name in kernels else ():
            in_cycles, winner = x.timing.clock == "cycles", result.winners[x.winner]
            ghz = x.clock_rate(results.target)
            # A mean over several cores has no bytes.
            traffic = x.estimate if x.estimate and not x.estimate.by_target else None
            rows.append(
                Row(
                    target=results.target.name,
                    kernel=name,
                    workload=x.name,
                    evidence=x.timing.label,
                    method=x.timing.method,
                    winner=x.winner,
                    tie=x.tie,
                    unit=result.unit,
                    work=x.work,
                    cycles=x.time if in_cycles else None,
                    ns=x.time if not in_cycles else x.time / ghz if ghz else None,
                    ghz=ghz or None,
                    over_scalar=x.portable and x.portable / x.time,
                    over_baseline=x.baseline and x.baseline / x.time,
                    baseline_error=result.baseline_error if x.baseline else "",
                    error=winner.error,
                    worst=winner.worst,
                    spills=winner.spills,
                    problem=x.problem or x.name,
                    board=x.timing.board,
                    estimate=x.estimate.cycles if x.estimate else None,
                    range=x.estimate.range if x.estimate and x.estimate.range else None,
                    l2_bytes=traffic.l2_bytes if traffic else None,
                    dram_bytes=traffic.dram_bytes if traffic else None,
                )
            )
    return rows


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}x" if value < 10 else f"{value:.1f}x"


def show_results(results: Results, kernels: Collection[str] | None = None) -> None:
    groups: dict[str, list[Row]] = {}
    for row in rows_of(results, kernels):
        groups.setdefault(f"{row.target}: {row.origin}", []).append(row)
    for title, rows in groups.items():
        baseline = [">vs baseline"] if any(row.over_baseline for row in rows) else []
        speed = ">estimate" if rows[0].kind == "estimated" else ">speed"
        speeds = [speed, ">range"] if any(row.speeds for row in rows) else [speed]
        columns = ["kernel", "workload", *speeds, ">vs scalar", *baseline, "worst error", "winner"]
        show_table(title, columns, _cells(rows, bool(speeds[1:]), bool(baseline)))
        if speeds[1:]:
            say(RANGE_NOTE)
        for line in baseline_notes(rows):
            say(line)
        for row in rows:
            if row.problem != row.workload:
                say(f"{row.kernel}: {row.workload} is {row.problem}")
    if agreement := agreement_of(results, kernels):
        say(agreement.summary)
    tried = [x for name, x in results.kernels.items() if kernels is None or name in kernels]
    if tried:
        trials = [trial for result in tried for trial in result.variants.values()]
        spilling = sum(trial.spills > 0 for trial in trials)
        say(
            f"Variants: {len(trials):,} passed, of which {spilling:,} spill; "
            f"{sum(len(x.rejected) for x in tried):,} rejected; "
            f"{sum(x.pruned for x in tried):,} pruned for want of registers.\n"
        )


def baseline_notes(rows: Iterable[Row]) -> list[str]:
    notes = (f"{x.kernel}: the baseline {x.baseline_error}." for x in rows if x.baseline_error)
    return list(dict.fromkeys(notes))


def _cells(rows: Iterable[Row], with_range: bool, with_baseline: bool) -> Iterable[list[str]]:
    previous = ""
    for row in rows:
        notes = [*(["tie"] if row.tie else []), *([f"{row.spills} spills"] if row.spills else [])]
        winner = row.winner.replace(",", " ") + (f" ({', '.join(notes)})" if notes else "")
        first = row.kernel != previous
        worst = row.worst.partition(" at ")[0] if first else ""
        baseline = [ratio(row.over_baseline)] if with_baseline else []
        kernel = row.kernel if first else ""
        speeds = [row.speed, row.speeds] if with_range else [row.speed]
        yield [kernel, row.workload, *speeds, ratio(row.over_scalar), *baseline, worst, winner]
        previous = row.kernel
