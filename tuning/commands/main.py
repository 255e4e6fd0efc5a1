"""The rvvtune command: the one place where a failure becomes a message.

It imports little, so that it is ready for Ctrl-C while the rest loads.
"""

import gc
import io
import os
import signal
import sys

_INTERRUPTED = "interrupted; what was done is kept, so run again to continue", 130


def main() -> None:
    # Raised inside an import, KeyboardInterrupt may be wrapped, or printed and ignored.
    _on_stop_signals(lambda *_: os._exit(_complain(*_INTERRUPTED)))
    _prepare_streams()
    # Starting makes a million objects and little garbage.
    gc.set_threshold(100_000)
    from rvvtune.tuning.commands.group import rvvtune

    try:
        try:
            _on_stop_signals(signal.default_int_handler)
            rvvtune(standalone_mode=False)
            sys.stdout.flush()
        finally:
            _on_stop_signals(signal.SIG_IGN)
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("RVVTUNE_DEBUG"):
            raise
        sys.exit(_complain(*_failure(error)))


def _failure(error: BaseException) -> tuple[str, int]:
    """The message and the exit status."""
    import sqlite3

    import click

    from rvvtune.generator.errors import UserError, unknown
    from rvvtune.tuning.budget import BUDGET_ERRORS, BUDGET_SPENT

    if isinstance(error, UserError):
        return str(error), 1
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        error.show()
        return "", 2
    if isinstance(error, click.NoSuchOption) and error.ctx:
        names = [name for x in error.ctx.command.params for name in x.opts]
        return str(unknown("option", error.option_name, names)), 2
    if isinstance(error, click.ClickException):
        return error.format_message(), 2
    if isinstance(error, click.Abort | KeyboardInterrupt):
        return _INTERRUPTED
    if isinstance(error, BUDGET_ERRORS):
        return BUDGET_SPENT, 1
    if isinstance(error, BrokenPipeError):
        return "", 1
    if isinstance(error, OSError):
        return ": ".join(str(x) for x in (error.filename, error.strerror or error) if x), 1
    if isinstance(error, sqlite3.Error):
        return f"measurements.sqlite in the work folder: {error}; make room, or delete it", 1
    if isinstance(error, UnicodeEncodeError):
        return f"{error.object[:200]!a} is not {error.encoding} text; use a UTF-8 locale", 1
    if isinstance(error, RecursionError):
        return "a template or a spec is nested too deeply, or includes itself; simplify it", 1
    if isinstance(error, MemoryError):
        return "out of memory; try --jobs 1, or smaller input", 1
    cause = f"{type(error).__name__}: {error}"[:300]
    return f"internal error ({cause}); please report it, with what RVVTUNE_DEBUG=1 prints", 70


def _complain(message: str, status: int) -> int:
    lines = (f"rvvtune: {message}\n" if message else "", sys.stderr)
    for text, stream in (("", sys.stdout), lines):
        try:
            stream.write(text)
            stream.flush()
        except OSError:
            # Python would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def _on_stop_signals(handler: "signal._HANDLER") -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            signal.signal(number, handler)


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by >&-
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
