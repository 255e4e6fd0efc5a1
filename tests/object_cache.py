"""Compiles each C file once. Objects are kept under a hash of all that goes into them."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path


def compile_cached(command, source, output, cache_folder):
    """Does as `command -c source -o output`, and returns whether the compiler had to run.

    The hash is of the preprocessed text, so it covers the headers, and not where the file lies.
    """
    text = _run(*command, "-E", "-P", source.name, cwd=source.parent)
    key = hashlib.sha256(repr((_version(command[0]), command, source.name)).encode() + text)
    kept = cache_folder / f"{key.hexdigest()}.o"
    if is_new := not kept.exists():
        cache_folder.mkdir(parents=True, exist_ok=True)
        # Another process may want the same object, and must never see half of it.
        with tempfile.TemporaryDirectory(dir=cache_folder) as scratch:
            built = Path(scratch) / "built.o"
            _run(*command, "-c", source.name, "-o", built, cwd=source.parent)
            built.replace(kept)
    shutil.copyfile(kept, output)
    return is_new


@cache
def _version(compiler):
    return _run(compiler, "--version")


def _run(*argv, cwd=None):
    done = subprocess.run(argv, capture_output=True, check=False, cwd=cwd)
    assert done.returncode == 0, f"{argv} in {cwd}\n{os.fsdecode(done.stderr)}"
    return done.stdout
