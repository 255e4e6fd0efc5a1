"""rvvtune report"""

from pathlib import Path
from typing import Any

import click

from rvvtune.generator.errors import UserError
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say, show_table, warn
from rvvtune.tuning.files import write_output
from rvvtune.tuning.models import tables
from rvvtune.tuning.models.layer_times import model_times
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.library import ResultsLibrary
from rvvtune.tuning.report import comparison
from rvvtune.tuning.report.comparison import Change
from rvvtune.tuning.report.document import json_report
from rvvtune.tuning.report.page import html_page, is_page
from rvvtune.tuning.report.rows import Row, ratio, rows_of, show_results
from rvvtune.tuning.report.worth import show_worth, worth_of


@click.command("report")
@options.selecting
@options.models
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--markdown", is_flag=True, help="Print a before-and-after table for a pull request.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write an HTML page with plots.",
)
@click.option("--against", metavar="OLD", help="Compare with this results folder or file.")
@click.option(
    "--max-slowdown",
    metavar="PERCENT",
    type=float,
    help="With --against, fail if anything is slower by more than this.",
)
def report_command(as_json: bool, markdown: bool, html: Path | None, **given: Any) -> None:
    """Show or compare results. With --model, show a model's time by layer."""
    project = options.open_project(given)
    project.require_results_exist()
    project.require_known_names()
    config = project.config
    if as_json + markdown + bool(html) > 1:
        raise UserError("choose one of --json, --markdown and --html")
    if config.max_slowdown is not None and not config.against:
        raise UserError("--max-slowdown needs --against OLD")
    if html and config.against and config.max_slowdown is None:
        warn("the page does not show --against; leave out --html to see the comparison")
    if project.models and not (html or config.against):
        _report_models(project, as_json, markdown)
        return
    kernels = _kernels(project)
    chosen = [project.results[target.name] for target in project.tuned_targets(config.target)]
    rows = [row for results in chosen for row in rows_of(results, kernels)]
    if not rows:
        raise UserError("these kernels have no results; run `rvvtune tune`")
    changes = _against(rows, Path(config.against)) if config.against else []
    if as_json:
        print(json_report(chosen, project.results, kernels, changes))
    elif markdown:
        print(comparison.markdown(changes or comparison.against_references(rows)))
    elif html:
        write_output(html, html_page(chosen, project.results, kernels), is_page, "a report's page")
        say(f"Wrote {html}.")
    elif changes:
        _show_changes(changes, len(rows))
    else:
        for results in chosen:
            show_results(results, kernels)
            if worth := worth_of(results, project.results, kernels):
                show_worth(worth)
    if config.max_slowdown is not None:
        _require_no_regression(changes, config.max_slowdown)


def _kernels(project: Project) -> list[str]:
    kernels = [spec.name for spec in project.catalog.select(project.config.kernel)]
    if project.models:
        return [spec.name for spec in project.model_calls() if spec.name in kernels]
    # Someone else's results may hold kernels that are not defined here.
    others = (x for each in project.results.values() for x in each.kernels)
    return kernels if project.config.kernel else [*kernels, *others]


def _report_models(project: Project, as_json: bool, markdown: bool) -> None:
    project.model_calls()
    targets = project.tuned_targets(project.config.target)
    by_target = [model_times(project.models, target, project.library) for target in targets]
    shown = [x for each in by_target if any(y.is_tuned for y in each) for x in each]
    if not shown:
        where = f" on {', '.join(x.name for x in targets)}" if project.config.target else ""
        raise UserError(
            f"the model has not been tuned for{where}; run `rvvtune tune` with these options"
        )
    if as_json:
        print(tables.times_json(shown))
    elif markdown:
        print("\n".join(map(tables.times_markdown, shown)))
    else:
        for timed in shown:
            tables.show_times(timed)


def _require_no_regression(changes: list[Change], limit: float) -> None:
    if causes := comparison.why_not_comparable(changes):
        count = sum(not change.comparable for change in changes)
        warn(f"--max-slowdown could not judge {count} of {len(changes)} times: {causes}")
    if slower := [change.row for change in changes if change.is_regression(limit)]:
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
    moved = [x for x in changes if comparison.verdict(x)]
    moved.sort(key=lambda x: (not x.comparable, x.shown_speed_up or 0))
    if moved:
        columns = ["target", "kernel", "workload", ">now", "evidence", ">speed-up", ""]
        cells = (
            [
                x.row.target,
                x.row.kernel,
                x.row.workload,
                x.row.speed,
                x.row.evidence,
                ratio(x.shown_speed_up),
                comparison.verdict(x),
            ]
            for x in moved
        )
        show_table("Against the earlier results", columns, cells)
    apart = sum(not change.comparable for change in changes)
    same, new = len(changes) - len(moved), total - len(changes)
    say(f"{len(moved) - apart} changed, {same} the same, {new} new.")
    if apart:
        say(f"{apart} not comparable: {comparison.why_not_comparable(changes)}.")
