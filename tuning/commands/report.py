"""rvvtune report"""

from pathlib import Path
from typing import Any

import click

from rvvtune.generator.errors import UserError
from rvvtune.tuning.commands import options
from rvvtune.tuning.console import say, show_table, warn
from rvvtune.tuning.explaining.model_estimates import ModelEstimator
from rvvtune.tuning.files import write_output
from rvvtune.tuning.models import tables
from rvvtune.tuning.models.layer_times import model_times
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.library import ResultsLibrary
from rvvtune.tuning.records.model_times import ModelTime
from rvvtune.tuning.records.targets import DEFAULT_TARGET
from rvvtune.tuning.report import comparison
from rvvtune.tuning.report.comparison import Change
from rvvtune.tuning.report.document import json_report
from rvvtune.tuning.report.page import html_page, is_page
from rvvtune.tuning.report.rows import Row, ratio, rows_of, show_results
from rvvtune.tuning.report.worth import show_worth, worth_of

_MOST_THREADS = 64


@click.command("report")
@options.selecting
@options.models
@click.option(
    "--threads", metavar="N", type=int, help="With --model, estimate on this many cores [1]."
)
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
@options.compiling
@options.qemu
@options.jobs
def report_command(
    as_json: bool, markdown: bool, html: Path | None, threads: int | None, **given: Any
) -> None:
    """Show or compare results. With --model, show a model's time by layer, tuned for or not."""
    project = options.open_project_without_board(given)
    project.require_known_names()
    config = project.config
    if as_json + markdown + bool(html) > 1:
        raise UserError("choose one of --json, --markdown and --html")
    if config.max_slowdown is not None and not config.against:
        raise UserError("--max-slowdown needs --against OLD")
    if html and config.against and config.max_slowdown is None:
        warn("the page does not show --against; leave out --html to see the comparison")
    is_by_layer = bool(project.models and (html or not config.against))
    if threads is not None and not is_by_layer:
        raise UserError("--threads needs --model FILE, and does not go with --against")
    if threads is not None and not 1 <= threads <= _MOST_THREADS:
        raise UserError(f"--threads is {threads}; it must be from 1 to {_MOST_THREADS}")
    timed = _model_times(project, threads or 1, is_optional=bool(html)) if is_by_layer else []
    if timed and not html:
        _show_models(timed, as_json, markdown)
        return
    kernels = _kernels(project)
    chosen = [project.results[target.name] for target in project.tuned_targets(config.target)]
    rows = [row for results in chosen for row in rows_of(results, kernels)]
    if not (rows or timed):
        raise UserError("these kernels have no results; run `rvvtune tune`")
    changes = _against(rows, Path(config.against)) if config.against else []
    if as_json:
        print(json_report(chosen, project.results, kernels, changes))
    elif markdown:
        print(comparison.markdown(changes or comparison.against_references(rows)))
    elif html:
        page = html_page(chosen, project.results, kernels, timed)
        write_output(html, page, is_page, "a report's page")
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


def _model_times(project: Project, threads: int, is_optional: bool) -> list[ModelTime]:
    """On the targets that are named, or else those that were tuned for, or else the default."""
    project.model_calls()
    named = project.config.target
    # A target's file knows more of the chip than its results do.
    targets = dict.fromkeys(map(project.target, named or (*project.results,)))
    stored = {x: model_times(project.models, x, project.library) for x in targets}
    if not named:
        default = project.target(DEFAULT_TARGET)
        tuned = {x: each for x, each in stored.items() if any(y.is_tuned for y in each)}
        able = {x: each for x, each in tuned.items() if not 0 < x.cores < threads}
        stored = able or tuned or {default: stored[default]}
    shown = []
    for target, each in stored.items():
        estimator = ModelEstimator(project, target, threads)
        for model, timed in zip(project.models, each, strict=True):
            try:
                shown.append(estimator.completed(model, timed))
            except UserError as error:
                cause = f"cannot estimate the model's layers: {error}"
                if threads > 1 or not (is_optional or timed.is_tuned):
                    raise UserError(cause) from None
                warn(f"{cause}. Only the stored times are shown.")
                shown.append(timed)
    return shown


def _show_models(shown: list[ModelTime], as_json: bool, markdown: bool) -> None:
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
