"""A child process that is watched while it runs, and leaves nothing running."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Self

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.parallel import cancelled

_TICK_SECONDS = 0.1
_LINGER_SECONDS = 0.3  # for output that a child's own children have yet to pass on
_GRACE_SECONDS = 2  # for srun to give its node back, and the like
_CHUNK = 1 << 16


def last_line(text: str) -> str:
    line = (text.strip().splitlines() or ["no message"])[-1]
    # What the eye would miss, such as a no-break space, is spelt out.
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in line.expandtabs(1)[:500])


def output_within(argv: Sequence[str], budget: Budget, stdin: str = "") -> str:
    """Of a tool that ends by itself."""
    done = subprocess.run(
        argv, input=stdin, capture_output=True, text=True, timeout=budget.timeout(), check=False
    )
    if done.returncode:
        raise UserError(f"{Path(argv[0]).name} failed: {last_line(done.stderr)}")
    return done.stdout


class Child:
    """Its standard input stays open after `stdin`, so that its end can mean that we have gone."""

    def __init__(self, argv: Sequence[str], stdin: bytes = b"") -> None:
        self._unsent = memoryview(stdin)
        self.errors = b""  # the end of its standard error
        self._process = subprocess.Popen(
            argv,
            bufsize=0,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        )

    @property
    def status(self) -> int:
        return self._process.returncode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        process = self._process
        groups = {process.pid} | (_groups_below(process.pid) if process.poll() is None else set())
        with process:
            try:
                _signal(groups, signal.SIGTERM)
                _signal(groups, signal.SIGCONT)
                grace = time.monotonic() + _GRACE_SECONDS
                while time.monotonic() < grace and (process.poll() is None or _any_runs(groups)):
                    time.sleep(0.01)
            finally:
                _signal(groups, signal.SIGKILL)

    def output(self) -> Iterator[bytes]:
        """Standard output as it comes, and b"" between, so that the caller can watch the clock."""
        process = self._process
        assert process.stdout and process.stderr
        with selectors.DefaultSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ)
            pipes.register(process.stderr, selectors.EVENT_READ)
            if process.stdin:
                os.set_blocking(process.stdin.fileno(), False)
                pipes.register(process.stdin, selectors.EVENT_WRITE)
            lingered = 0.0
            while pipes.get_map() and lingered < _LINGER_SECONDS:
                started, has_ended = time.monotonic(), process.poll() is not None
                ready = pipes.select(_TICK_SECONDS)
                lingered += time.monotonic() - started if has_ended else 0
                yield b"".join(self._serve(pipes, key) for key, _ in ready)
                self._require_running()
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_TICK_SECONDS)
            yield b""
            self._require_running()

    def _serve(self, pipes: selectors.BaseSelector, key: selectors.SelectorKey) -> bytes:
        if key.fileobj is self._process.stdin:
            try:
                self._unsent = self._unsent[os.write(key.fd, self._unsent[:_CHUNK]) :]
            except BrokenPipeError:
                self._unsent = memoryview(b"")
            if not self._unsent:
                pipes.unregister(key.fileobj)
            return b""
        chunk = os.read(key.fd, _CHUNK)
        if not chunk:
            pipes.unregister(key.fileobj)
        if key.fileobj is self._process.stdout:
            return chunk
        self.errors = (self.errors + chunk)[-_CHUNK:]
        return b""

    def _require_running(self) -> None:
        if cancelled.is_set():
            raise CancelledError
        if self._process.returncode is None and hasattr(os, "waitid"):
            with suppress(ChildProcessError):
                stop = os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WNOHANG)
                if stop and stop.si_status in (signal.SIGTTIN, signal.SIGTTOU):
                    raise UserError(
                        "a command stopped to ask on the terminal, which it cannot have; what "
                        "--exec or --cc runs must need no password, so use a key or `sudo -v` first"
                    )


def _signal(groups: set[int], number: int) -> bool:
    """Whether any process got it."""
    reached = False
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached = True
    return reached


def _any_runs(groups: set[int]) -> bool:
    # An orphan that has ended stays in its group until init gets round to it.
    return _signal(groups, 0) and any(group in groups for _, _, group in _processes())


def _groups_below(root: int) -> set[int]:
    """Wrappers such as timeout and setsid leave the group that they were started in."""
    processes = list(_processes())
    family, groups = {root}, set()
    while found := [x for x in processes if x[1] in family and x[0] not in family]:
        family |= {pid for pid, _, _ in found}
        groups |= {group for _, _, group in found}
    return groups - {os.getpgrp()}


def _processes() -> Iterator[tuple[int, int, int]]:
    """The ID, parent and group of each live process, where there is a /proc."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            state, parent, group = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:3]
            if state != b"Z":
                yield int(folder.name), int(parent), int(group)
