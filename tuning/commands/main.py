"""The rvvtune command."""

import io
import signal
import sqlite3
import sys

import click

from rvvtune.generator.errors import UserError, unknown
from rvvtune.tuning.budget import BUDGET_ERRORS, BUDGET_SPENT
from rvvtune.tuning.commands.emit import emit_command
from rvvtune.tuning.commands.list import list_command
from rvvtune.tuning.commands.probe import probe_command
from rvvtune.tuning.commands.report import report_command
from rvvtune.tuning.commands.tune import tune_command
from rvvtune.tuning.commands.verify import verify_command


@click.group(
    commands=[
        list_command,
        probe_command,
        tune_command,
        emit_command,
        verify_command,
        report_command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="rvvtune")
def rvvtune() -> None:
    """Tune RISC-V Vector kernels, and emit the winners as plain C."""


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
        return BUDGET_SPENT, 1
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
