"""The rvvtune command."""

import io
import shlex
import signal
import sqlite3
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.variants import enumerate_variants
from rvvtune.tuning import options
from rvvtune.tuning.budget import BUDGET_ERRORS
from rvvtune.tuning.config import Selection, load_config
from rvvtune.tuning.console import say, show_table, warn
from rvvtune.tuning.emit import check_before_tuning, emit, emit_tuned, find_drift
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.project import Project
from rvvtune.tuning.report import report
from rvvtune.tuning.rig import Rig
from rvvtune.tuning.rows import show_results
from rvvtune.tuning.targets import LOCAL, find_target, target_files, target_text, validated
from rvvtune.tuning.tune import DEFAULT_TARGET, tune
from rvvtune.tuning.verify import verify
from rvvtune.tuning.workloads import named_workloads


def _project(given: dict[str, Any]) -> Project:
    return Project(load_config(given.pop("config"), given), warn)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="rvvtune")
def rvvtune() -> None:
    """Tune RISC-V Vector kernels, and emit the winners as plain C."""


@rvvtune.command("list")
@options.selecting
def list_command(**given: Any) -> None:
    """Show kernels, axes, variant counts, targets and named workloads."""
    project = _project(given)
    machine = find_target(DEFAULT_TARGET).machine
    rows = []
    for spec in project.catalog.select(project.config.kernel):
        variants, pruned = enumerate_variants(spec, machine)
        axes = " ".join(
            f"{axis}={','.join(map(str, values))}" for axis, values in spec.axes.items()
        )
        rows.append((spec.name, str(len(variants)), str(pruned), axes))
    targets = []
    for name in project.config.target or sorted({*target_files(), *project.results}):
        target = project.target(name)
        kernels = project.results[target.name].kernels if target.name in project.results else {}
        evidence = ", ".join(sorted({result.evidence for result in kernels.values()})) or "none"
        model = target.model + (" (stand-in)" if target.stand_in else "")
        targets.append((target.name, str(target.vlen), model, evidence, target.description))
    show_table("Kernels", ["kernel", ">variants", ">pruned", "axes"], rows)
    show_table("Targets", ["target", ">VLEN", "cycle model", "results", "description"], targets)
    workloads = ((name, " ".join(texts)) for name, texts in named_workloads().items())
    show_table("Named workloads", ["name", "problems"], workloads)


@rvvtune.command("probe")
@options.reaching
@click.option("--name", help="The target's name [that of the chip, or one made of its IDs].")
@options.config
def probe_command(name: str | None, **given: Any) -> None:
    """Describe a board's cores, and write a target file for each kind."""
    with Rig(_project(given)) as rig:
        cores = rig.cores
    for index, core in enumerate(cores):
        target = core.target
        known = f"{target.name}, {target.description}" if core.known else "a core that is new to us"
        reach = "" if core.usable else " (out of this process's reach; see --exec)"
        say(f"CPUs {', '.join(map(str, core.cpus))}{reach}: {known}")
        say(
            f"  VLEN {target.vlen}, {' '.join(target.extensions)}, L1D {target.l1d_kib} KiB, "
            f"L2 {target.l2_kib} KiB, {target.ghz:g} GHz"
        )
        if name:
            target = validated(replace(target, name=f"{name}-{index + 1}" if index else name))
        path = LOCAL / f"{target.name}.toml"
        with locked(LOCAL):
            say(f"  {'Kept' if path.exists() else 'Wrote'} {path}")
            if not path.exists():
                replace_files(LOCAL, {path.name: target_text(target).encode()})


@rvvtune.command("tune")
@options.selecting
@options.problems
@options.tuning
@options.checking
@options.out
def tune_command(**given: Any) -> None:
    """Check and rank the variants, keep the results, and emit the bundle.

    Times on this host if it is RISC-V, on --ssh HOST if given, and otherwise estimates.
    """
    project = _project(given)
    check_before_tuning(project)
    with Rig(project) as rig:
        tuned = tune(rig)
    if tuned.failures and not any(results.kernels for results in tuned.results):
        raise UserError("\n  ".join(tuned.failures))
    for results in tuned.results:
        show_results(results)
    for failure in tuned.failures:
        warn(failure)
    if any(results.kernels for results in tuned.results):
        if not rig.has_board:
            say("These are estimates from a cycle model. To measure, tune on a board with --ssh.")
        count = emit_tuned(project, tuned.results)
        config = project.config
        say(f"Results are in {config.results[-1]}, and {count} files in {config.out}.")
    elif tuned.unfinished:
        raise UserError(_BUDGET_SPENT)
    if tuned.unfinished:
        warn(f"the budget ended with {tuned.unfinished} kernels to go; run again to continue")
    if tuned.failures:
        raise UserError(f"{len(tuned.failures)} of the kernels could not be tuned; see above")


@rvvtune.command("emit")
@options.selecting
@options.out
@click.option("--prefix", metavar="NAME", help="Instead of rvvk, in every name.")
@click.option("--single-file/--folder", default=None, help="One .c and one .h, or a file a kernel.")
@click.option("--postops", metavar="LIST", help="The only post-ops allowed, such as clip,add.")
@click.option("--format", type=options.choice("rvvk", "xnnpack"), help="Whose signatures [rvvk].")
@click.option("--variant", metavar="AXIS=VALUE,...", help="For xnnpack: this, not the winners.")
@click.option(
    "--require",
    type=options.choice("vector", "measured"),
    help="Fail on a kernel without a winner; or on any estimate too.",
)
@click.option("--check", is_flag=True, help="Write nothing; fail if the bundle is out of date.")
def emit_command(check: bool, postops: str | None, **given: Any) -> None:
    """Write the bundle from the results. Needs no compiler and no board."""
    asked = Selection(
        kernels=given.pop("kernel"),
        targets=given.pop("target"),
        postops=None if postops is None else tuple(postops.replace(",", " ").split()),
        prefix=given.pop("prefix"),
        single_file=given.pop("single_file"),
        format=given.pop("format"),
        variant=given.pop("variant"),
    )
    project = _project(given)
    project.require_results_exist()
    if not check:
        say(f"Emitted {emit(project, asked)} files in {project.config.out}.")
    elif changes := find_drift(project, asked):
        command = shlex.join(["rvvtune", *(word for word in sys.argv[1:] if word != "--check")])
        raise UserError(f"the bundle is out of date:\n{changes}\nRun `{command}` to mend it.")
    else:
        say(f"{project.config.out} is up to date.")


@rvvtune.command("verify")
@options.selecting
@click.option("--refresh", is_flag=True, help="Carry results over a change of template.")
@click.option("--exhaustive", is_flag=True, help="Every input of the f32 functions; slow.")
@click.option(
    "--attr-post-ops", metavar="CHAINS", help="Chains in benchdnn's syntax, with commas between."
)
@options.problems
@options.checking
def verify_command(refresh: bool, exhaustive: bool, **given: Any) -> None:
    """Check the winners again, at every VLEN, or on your own problems."""
    # Only the long runs take up where an earlier one stopped.
    project = _project(given | {"fresh": not (refresh or exhaustive)})
    project.require_results_exist()
    with Rig(project) as rig:
        verified = verify(rig, refresh, exhaustive)
    if verified.rows:
        show_table("Checked", ["target", "kernel", ">cases", "worst error", "note"], verified.rows)
    say(f"{verified.cases:,} cases run, {len(verified.failures):,} failures.")
    if verified.failures:
        raise UserError("\n  ".join(verified.failures))


@rvvtune.command("report")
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
    project = _project(given)
    project.require_results_exist()
    report(project, as_json, markdown, html)


_BUDGET_SPENT = "the budget ended first; what was done is kept, so run again to continue"


def _failure(error: BaseException) -> tuple[str, int]:
    """The message and exit status for what a user can cause."""
    if isinstance(error, click.NoSuchOption) and error.ctx:
        names = [name for x in error.ctx.command.params for name in x.opts]
        return str(unknown("option", error.option_name, names)), 2
    if isinstance(error, click.ClickException):
        return error.format_message(), 2
    if isinstance(error, click.Abort):
        return "interrupted; what was done is kept, so run again to continue", 130
    if isinstance(error, BUDGET_ERRORS):
        return _BUDGET_SPENT, 1
    if isinstance(error, OSError):
        return ": ".join(str(x) for x in (error.filename, error.strerror or error) if x), 1
    if isinstance(error, sqlite3.Error):
        return f"measurements.sqlite in the work folder: {error}; make room, or delete it", 1
    return str(error), 1


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        rvvtune(standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except (
        UserError,
        click.ClickException,
        click.Abort,
        OSError,
        sqlite3.Error,
        *BUDGET_ERRORS,
    ) as error:
        message, status = _failure(error)
        print(f"rvvtune: {message}", file=sys.stderr)
        sys.exit(status)
