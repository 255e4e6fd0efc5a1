"""Results as rows, and as the table that `tune` and `report` print."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.records.results import BoardSeen, Results


@dataclass(frozen=True)
class Row:
    target: str
    kernel: str
    workload: str
    evidence: str
    measured: bool
    method: str
    winner: str
    tie: bool
    unit: str
    work: float
    cycles: float | None
    ns: float | None
    over_scalar: float | None
    over_baseline: float | None
    error: float  # as a share of the bound
    worst: str
    spills: int
    problem: str
    board: BoardSeen | None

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
    def speed(self) -> str:
        time, clock = (self.cycles, "cycle") if self.cycles else (self.ns or 0, "ns")
        if self.unit == "MAC":
            return f"{self.work / time:.2f} MACs/{clock}"
        return f"{time / self.work:.2f} {clock.replace('cycle', 'cycles')}/{self.unit}"


def rows_of(results: Results, kernels: Collection[str] | None = None) -> list[Row]:
    rows = []
    ghz = results.target.ghz
    for name, result in results.kernels.items():
        for x in result.workloads if kernels is None or name in kernels else ():
            in_cycles, winner = x.timing.clock == "cycles", result.winners[x.winner]
            rows.append(
                Row(
                    target=results.target.name,
                    kernel=name,
                    workload=x.name,
                    evidence=x.timing.label,
                    measured=x.timing.is_measured,
                    method=x.timing.method,
                    winner=x.winner,
                    tie=x.tie,
                    unit=result.unit,
                    work=x.work,
                    cycles=x.time if in_cycles else None,
                    ns=x.time if not in_cycles else x.time / ghz if ghz else None,
                    over_scalar=x.portable and x.portable / x.time,
                    over_baseline=x.baseline and x.baseline / x.time,
                    error=winner.error,
                    worst=winner.worst,
                    spills=winner.spills,
                    problem=x.problem or x.name,
                    board=x.timing.board,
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
        columns = ["kernel", "workload", speed, ">vs scalar", *baseline, "worst error", "winner"]
        show_table(title, columns, _cells(rows, bool(baseline)))
        for row in rows:
            if row.problem != row.workload:
                say(f"{row.kernel}: {row.workload} is {row.problem}")
    tried = [x for name, x in results.kernels.items() if kernels is None or name in kernels]
    if tried:
        trials = [trial for result in tried for trial in result.variants.values()]
        spilling = sum(trial.spills > 0 for trial in trials)
        say(
            f"Variants: {len(trials):,} passed, of which {spilling:,} spill; "
            f"{sum(len(x.rejected) for x in tried):,} rejected; "
            f"{sum(x.pruned for x in tried):,} pruned for want of registers.\n"
        )


def _cells(rows: Iterable[Row], with_baseline: bool) -> Iterable[list[str]]:
    previous = ""
    for row in rows:
        notes = [*(["tie"] if row.tie else []), *([f"{row.spills} spills"] if row.spills else [])]
        winner = row.winner.replace(",", " ") + (f" ({', '.join(notes)})" if notes else "")
        first = row.kernel != previous
        worst = row.worst.partition(" at ")[0] if first else ""
        baseline = [ratio(row.over_baseline)] if with_baseline else []
        kernel = row.kernel if first else ""
        yield [kernel, row.workload, row.speed, ratio(row.over_scalar), *baseline, worst, winner]
        previous = row.kernel
