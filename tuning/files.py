"""Writes files so that a kill, a full disk or a second tuner leaves them whole."""

import errno
import fcntl
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.console import note

_STAGED = ".rvvtune-staged"
_NOTICE_SECONDS = 10
_turns: dict[Path, threading.Lock] = {}


@contextmanager
def locked(folder: Path, budget: Budget | None = None) -> Iterator[None]:
    """Waits for any other thread or process that holds the folder. Leaves no file behind."""
    folder.mkdir(parents=True, exist_ok=True)
    with _turns.setdefault(folder, threading.Lock()):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            quiet = Budget(_NOTICE_SECONDS)
            while not _try_lock(descriptor):
                if quiet.left < 0:
                    note(f"Waiting for another rvvtune, which is using {folder}.")
                time.sleep((budget or Budget()).timeout(0.02))
            yield
        finally:
            os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def unused_name(folder: Path, pattern: str) -> Path:
    """With the lowest number in place of the braces."""
    paths = (folder / pattern.format(number) for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def require_replaceable(path: Path, is_ours: Callable[[bytes], object], what: str) -> None:
    """Nothing is there but, by its first bytes, our own earlier output of that sort."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if not (start := file.read(4096)) or is_ours(start):
                return
    raise UserError(f"{path} is there, and is not {what}; move it, or choose another name")


def write_output(path: Path, text: str, is_ours: Callable[[bytes], object], what: str) -> None:
    """To a path that the user has named."""
    with locked(path.parent):
        require_replaceable(path, is_ours, what)
        replace_files(path.parent, {path.name: text.encode()})


def replace_files(
    folder: Path,
    contents: Mapping[str, bytes | Iterator[bytes]],
    obsolete: Iterable[Path] = (),
    durable: bool = True,
) -> None:
    """Writes all that differ beside their places, and only then renames them. Hold the lock."""
    changed = {
        folder / name: content
        for name, content in contents.items()
        if not (isinstance(content, bytes) and (folder / name).is_file())
        or (folder / name).read_bytes() != content
    }
    try:
        for path, content in changed.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.with_name(path.name + _STAGED).open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        for path in obsolete:
            path.unlink()
        for path in changed:
            path.with_name(path.name + _STAGED).replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            error.filename = str(folder)  # a failed write names nothing
        raise
    finally:
        # Also those that a killed process has left.
        for place in {folder, *(path.parent for path in changed)}:
            for staged in place.glob("*" + _STAGED):
                staged.unlink()
