"""Results as rows, and as the table that `tune` and `report` print."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.records.results import Results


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
            in_cycles = result.clock == "cycles"
            winner, candidate = result.winners[x.winner], result.variants.get(x.winner)
            rows.append(
                Row(
                    target=results.target.name,
                    kernel=name,
                    workload=x.name,
                    evidence=result.label,
                    measured=result.is_measured,
                    method=result.method,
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
                    spills=candidate.spills if candidate else 0,
                )
            )
    return rows


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}x" if value < 10 else f"{value:.1f}x"


def show_results(results: Results, kernels: Collection[str] | None = None) -> None:
    groups: dict[str, list[Row]] = {}
    for row in rows_of(results, kernels):
        groups.setdefault(f"{row.target}: {row.evidence} by {row.method}", []).append(row)
    for title, rows in groups.items():
        baseline = [">vs baseline"] if any(row.over_baseline for row in rows) else []
        speed = ">speed" if rows[0].measured else ">estimate"
        columns = ["kernel", "workload", speed, ">vs scalar", *baseline, "worst error", "winner"]
        show_table(title, columns, _cells(rows, bool(baseline)))
    tried = [x for name, x in results.kernels.items() if kernels is None or name in kernels]
    if tried:
        candidates = [candidate for result in tried for candidate in result.variants.values()]
        spilling = sum(candidate.spills > 0 for candidate in candidates)
        say(
            f"Variants: {len(candidates):,} passed, of which {spilling:,} spill; "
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
