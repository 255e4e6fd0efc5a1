"""Results before and after: what got faster or slower, and a table for a pull request."""

from collections.abc import Sequence
from dataclasses import dataclass

from rvvtune.tuning.records.results import strength_of
from rvvtune.tuning.report.rows import Row, baseline_notes, ratio


@dataclass(frozen=True)
class Change:
    row: Row
    before: str  # what it is compared with
    speed_up: float
    # A measurement, an estimate and an emulator's time do not compare; nor do two models.
    is_same_kind: bool = True
    other_model: str = ""  # that made the earlier estimate

    @property
    def comparable(self) -> bool:
        return self.is_same_kind and not self.other_model

    @property
    def shown_speed_up(self) -> float | None:
        """Between two models, the ratio is of the models and not of the code."""
        return None if self.other_model else self.speed_up

    def is_regression(self, percent: float) -> bool:
        return self.comparable and 1 / self.speed_up > 1 + percent / 100


def against(rows: Sequence[Row], old_rows: Sequence[Row]) -> list[Change]:
    old = {(row.target, row.kernel, row.workload): row for row in old_rows}
    changes = []
    for row in rows:
        if before := old.get((row.target, row.kernel, row.workload)):
            pairs = ((before.cycles, row.cycles), (before.ns, row.ns))
            if speed_up := next((a / b for a, b in pairs if a and b), None):
                is_same_kind = before.kind == row.kind
                is_other_model = is_same_kind and before.model != row.model
                other_model = (before.model or "an unnamed model") if is_other_model else ""
                changes.append(Change(row, "earlier results", speed_up, is_same_kind, other_model))
    return changes


def against_references(rows: Sequence[Row]) -> list[Change]:
    """The user's baseline where one was timed, else the portable C."""
    changes = []
    for row in rows:
        if row.over_baseline:
            changes.append(Change(row, "baseline", row.over_baseline))
        elif row.over_scalar:
            changes.append(Change(row, "scalar C", row.over_scalar))
    return changes


def verdict(change: Change) -> str:
    if not change.comparable:
        cause = "another model" if change.other_model else "another kind of evidence"
        return f"not comparable: {cause}"
    return "faster" if change.speed_up > 1.005 else "slower" if change.speed_up < 0.995 else ""


def why_not_comparable(changes: Sequence[Change]) -> str:
    """Empty if they all are."""
    causes = dict.fromkeys(
        f"{x.row.target} was estimated by {x.other_model}, and now by {x.row.model}"
        if x.other_model
        else f"{x.row.target} had another kind of evidence"
        for x in changes
        if not x.comparable
    )
    return "; ".join(causes)


def markdown(changes: Sequence[Change]) -> str:
    targets = list(dict.fromkeys(change.row.target for change in changes))
    lines: dict[tuple[str, str], dict[str, Change]] = {}
    for change in changes:
        lines.setdefault((change.row.kernel, change.row.workload), {})[change.row.target] = change
    heading, notes = ["operator", "workload"], []
    for target in targets:
        own = [change for change in changes if change.row.target == target]
        unit = "ns" if own[0].row.ns else "cycles"
        heading += [f"{target} before ({unit})", f"{target} after ({unit})", "speed-up"]
        methods = dict.fromkeys(x.row.origin for x in own)
        befores = " or ".join(dict.fromkeys(change.before for change in own))
        notes.append(f"- {target}: {plain('; '.join(methods))}. Before: {befores}.")
    notes += (
        f"- {plain(x)}" for x in baseline_notes(x.row for x in changes if x.before == "baseline")
    )
    table = [heading, ["---"] * 2 + ["---:"] * (len(heading) - 2)]
    for (kernel, workload), by_target in lines.items():
        cells = [cell for target in targets for cell in _cells(by_target.get(target))]
        table.append([plain(kernel), plain(workload), *cells])
    if any(not strength_of(change.row.kind) for change in changes):
        notes.append("- ~ marks an estimate, which no board has measured.")
    if causes := why_not_comparable(changes):
        notes.append(f"- Not comparable: {plain(causes)}.")
    return "\n".join([*markdown_table(table), "", *notes])


def markdown_table(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(cells)} |" for cells in rows]


def _cells(change: Change | None) -> list[str]:
    if change is None:
        return ["", "", ""]
    after = change.row.ns or change.row.cycles or 0
    mark = "" if strength_of(change.row.kind) else "\\~"
    speed_up = ratio(change.shown_speed_up) or "not comparable"
    return [f"{mark}{after * change.speed_up:,.0f}", f"{mark}{after:,.0f}", speed_up]


def plain(text: str) -> str:
    return "".join(f"\\{x}" if x in "\\`*[]<>|&~" else x for x in " ".join(text.split()))
