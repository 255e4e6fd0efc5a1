"""rvvtune report"""

import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from rvvtune.generator.errors import UserError
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.records.library import ResultsLibrary
from rvvtune.tuning.report import comparison
from rvvtune.tuning.report.comparison import Change
from rvvtune.tuning.report.page import html_page
from rvvtune.tuning.report.rows import Row, ratio, rows_of, show_results

JSON_FORMAT = 1


@click.command("report")
@options.selecting
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--markdown", is_flag=True, help="Print a before-and-after table for a pull request.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a page with plots.",
)
@click.option("--against", metavar="OLD", help="Compare with this results folder or file.")
@click.option(
    "--max-slowdown", metavar="PERCENT", type=float, help="Fail if anything got slower by more."
)
def report_command(as_json: bool, markdown: bool, html: Path | None, **given: Any) -> None:
    """Show the results, or compare them with earlier ones."""
    project = options.open_project(given)
    project.require_results_exist()
    config = project.config
    if as_json + markdown + bool(html) > 1:
        raise UserError("choose one of --json, --markdown and --html")
    if config.max_slowdown is not None and not config.against:
        raise UserError("--max-slowdown needs --against OLD")
    kernels = [spec.name for spec in project.catalog.select(config.kernel)]
    # Someone else's results may hold kernels that are not defined here.
    kernels += (
        [] if config.kernel else [x for each in project.results.values() for x in each.kernels]
    )
    chosen = [project.results[target.name] for target in project.tuned_targets(config.target)]
    rows = [row for results in chosen for row in rows_of(results, kernels)]
    if not rows:
        raise UserError("these kernels have no results; run `rvvtune tune`")
    changes = _against(rows, Path(config.against)) if config.against else []
    if as_json:
        gains = {change.row: {"over_earlier": change.speed_up} for change in changes}
        records = [dataclasses.asdict(row) | gains.get(row, {}) for row in rows]
        print(json.dumps({"format": JSON_FORMAT, "rows": records}, indent=1))
    elif markdown:
        print(comparison.markdown(changes or comparison.against_references(rows)))
    elif html:
        page = html_page(chosen, kernels).encode()
        with locked(html.parent):
            replace_files(html.parent, {html.name: page})
        say(f"Wrote {html}.")
    elif changes:
        _show_changes(changes, len(rows))
    else:
        for results in chosen:
            show_results(results, kernels)
    limit = config.max_slowdown
    if slower := [x.row for x in changes if limit is not None and x.is_regression(limit)]:
        places = ", ".join(f"{row.kernel} ({row.workload}) on {row.target}" for row in slower)
        raise UserError(f"more than {limit:g}% slower: {places}")


def _against(rows: list[Row], place: Path) -> list[Change]:
    if not place.exists():
        raise UserError(f"{place}: no such results folder or file")
    old = [
        row for results in ResultsLibrary([place]).by_target.values() for row in rows_of(results)
    ]
    changes = comparison.against(rows, old)
    if not changes:
        raise UserError(f"{place} has no target, kernel and workload in common with these results")
    return changes


def _show_changes(changes: list[Change], total: int) -> None:
    moved = sorted((x for x in changes if comparison.verdict(x)), key=lambda x: x.speed_up)
    if moved:
        columns = ["target", "kernel", "workload", ">now", "evidence", ">speed-up", ""]
        cells = (
            [
                x.row.target,
                x.row.kernel,
                x.row.workload,
                x.row.speed,
                x.row.evidence,
                ratio(x.speed_up),
                comparison.verdict(x),
            ]
            for x in moved
        )
        show_table("Against the earlier results", columns, cells)
    say(f"{len(moved)} changed, {len(changes) - len(moved)} the same, {total - len(changes)} new.")
