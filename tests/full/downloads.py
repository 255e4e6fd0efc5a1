"""What the full tests fetch on first use, and keep in a cache folder."""

import fcntl
import os
import shutil
import sys
from pathlib import Path

from support import run


def cached(name, recipe, fill):
    """A folder that `fill` has made, and makes again whenever `recipe` changes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rvvtune"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / name
    stamp = folder / "complete"
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != repr(recipe):
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            stamp.write_text(repr(recipe))
    return folder


def python_for(example, *more_packages):
    """An interpreter with the example's packages."""
    packages = [*(example / "requirements.txt").read_text().split(), *more_packages]

    def install(venv):
        run(sys.executable, "-m", "venv", venv)
        run(venv / "bin/pip", "install", "--quiet", "--no-compile", *packages)

    return cached(example.name, [sys.version, *packages], install) / "bin/python"


def from_conda_forge(prefix, package):
    assert shutil.which("micromamba"), f"install micromamba, which gets {package} from conda-forge"
    run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package)
