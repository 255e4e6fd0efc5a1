"""Writes files so that a kill, a full disk or a second tuner leaves them whole."""

import fcntl
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_STAGED = ".rvvtune-staged"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for any other process that holds the folder. The lock leaves no file behind."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def replace_files(
    folder: Path, contents: Mapping[str, bytes], obsolete: Iterable[Path] = (), durable: bool = True
) -> None:
    """Writes all that differ beside their places, and only then renames them. Hold the lock."""
    changed = {
        folder / name: content
        for name, content in contents.items()
        if not (folder / name).is_file() or (folder / name).read_bytes() != content
    }
    try:
        for path, content in changed.items():
            with path.with_name(path.name + _STAGED).open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        for path in obsolete:
            path.unlink()
        for path in changed:
            path.with_name(path.name + _STAGED).replace(path)
    finally:
        # Also those that a killed process has left.
        for staged in folder.glob("*" + _STAGED):
            staged.unlink()
