"""The real oneDNN for this host, fetched into a cache folder on first use."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

# Intel's own wheels of oneDNN 3.13. They reach the CPU through SYCL and OpenCL, and bring both.
WHEELS = ["onednn==2026.1.0", "onednn-devel==2026.1.0"]
CONDA_PACKAGE = "onednn>=3.7"  # the first with select


def _by_pip(prefix):
    options = ["--only-binary=:all:", "--ignore-installed", "--prefix", prefix]
    return [sys.executable, "-m", "pip", "install", "--quiet", *options, *WHEELS]


def _by_micromamba(prefix):
    return ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", CONDA_PACKAGE]


def environment(prefix):
    """For a program that is linked with it."""
    libraries = prefix / "lib"
    own = {"LD_LIBRARY_PATH": str(libraries), "OCL_ICD_FILENAMES": f"{libraries}/libintelocl.so"}
    # With AVX-512, its NCHW pooling misplaces a per-element operand, unlike its own reference code.
    return os.environ | own | {"ONEDNN_MAX_CPU_ISA": "AVX2"}


def set_up():
    """The folder that holds its include/ and lib/."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rvvtune"
    cache.mkdir(parents=True, exist_ok=True)
    prefix = cache / "onednn"
    stamp = prefix / "complete"
    with (cache / "onednn.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == repr(WHEELS):
            return prefix
        complaints = []
        for way in [_by_pip, *([_by_micromamba] if shutil.which("micromamba") else [])]:
            shutil.rmtree(prefix, ignore_errors=True)
            done = subprocess.run(way(prefix), capture_output=True, text=True, check=False)
            if done.returncode == 0:
                stamp.write_text(repr(WHEELS))
                return prefix
            complaints.append(done.stderr)
    raise RuntimeError("cannot get oneDNN by pip, or by micromamba:\n" + "\n".join(complaints))
