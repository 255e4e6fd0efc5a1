"""What the full tests fetch on first use, and keep in a cache folder."""

import fcntl
import os
import shutil
import sys
import zipfile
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


def python_with(name, *packages):
    """An interpreter with these packages from PyPI."""

    def install(venv):
        run(sys.executable, "-m", "venv", venv)
        run(venv / "bin/pip", "install", "--quiet", "--no-compile", *packages)

    return cached(name, [sys.version, *packages], install) / "bin/python"


def python_for(example, *more_packages):
    """An interpreter with the example's packages."""
    packages = (example / "requirements.txt").read_text().split()
    return python_with(example.name, *packages, *more_packages)


def from_conda_forge(prefix, *packages):
    assert shutil.which("micromamba"), f"install micromamba, to get {packages[0]} from conda-forge"
    run("micromamba", "create", "-qy", "--no-pyc", "-p", prefix, "-c", "conda-forge", *packages)


def from_hugging_face(repository, file):
    """The path of a file, in Hugging Face's own cache."""
    python = python_with("hugging-face", "huggingface_hub==2.*")
    fetch = "import sys, huggingface_hub as hub; print(hub.hf_hub_download(*sys.argv[1:]))"
    return Path(run(python, "-c", fetch, repository, file).stdout.strip())


def from_wheel(package, file):
    """The bytes of a file in a package from PyPI, which is not installed."""

    def download(folder):
        run(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "-d", folder, package)

    [wheel] = cached(package.partition("=")[0], package, download).glob("*.whl")
    return zipfile.Path(wheel, file).read_bytes()
