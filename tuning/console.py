"""Tables, warnings and progress."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Self

from rich import box, progress
from rich.console import Console
from rich.table import Table

_shown_bars: list[progress.Progress] = []
_notes: set[str] = set()


@cache
def _console(stderr: bool) -> Console:
    # Users' text is never markup, and in a pipe no line is cut to fit.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 1000
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def say(text: str) -> None:
    _console(stderr=False).print(text, soft_wrap=True)


@cache
def warn(text: str) -> None:
    """Each warning only once."""
    _console(stderr=True).print(f"rvvtune: warning: {text}", soft_wrap=True)


def note(text: str, once: bool = True) -> None:
    """What the run is waiting for."""
    if not (once and text in _notes):
        _notes.add(text)
        _console(stderr=True).print(text, soft_wrap=True)


@contextmanager
def progress_hidden() -> Iterator[None]:
    """A bar would draw over another program's question."""
    for bar in _shown_bars:
        bar.stop()
    try:
        yield
    finally:
        for bar in _shown_bars:
            bar.start()


def show_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A column whose heading starts with > is aligned to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        justify = "right" if column.startswith(">") else "left"
        table.add_column(column.lstrip(">"), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*row)
    say(title)
    _console(stderr=False).print(table)
    say("")


class Progress:
    """A bar on a terminal, and a line for each step in a log."""

    def __init__(self, total: int) -> None:
        self._total, self._started = total, 0
        self._starting = threading.Lock()
        self._console = _console(stderr=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[stage]}", markup=False),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=total, stage="")

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
            _shown_bars.append(self._bar)
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            _shown_bars.remove(self._bar)
            self._bar.stop()

    def start(self, name: str) -> None:
        with self._starting:
            self._bar.update(self._task, description=name, completed=self._started, stage="")
            self._started += 1
            if not self._console.is_terminal:
                self._console.print(f"[{self._started}/{self._total}] {name}")

    def tick(self, stage: str) -> None:
        self._bar.update(self._task, stage=stage)
