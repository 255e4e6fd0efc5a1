"""The real oneDNN for this host, fetched into a cache folder on first use."""

import os
import shutil
import sys

from downloads import cached, from_conda_forge
from support import run

# Intel's own wheels of oneDNN 3.13. They reach the CPU through SYCL and OpenCL, and bring both.
WHEELS = ["onednn==2026.1.0", "onednn-devel==2026.1.0"]
CONDA_PACKAGE = "onednn>=3.7"  # the first with select


def _install(prefix):
    options = ["--only-binary=:all:", "--ignore-installed", "--prefix", prefix]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *options, *WHEELS]
    if run(*pip, check=not shutil.which("micromamba")).returncode != 0:
        shutil.rmtree(prefix, ignore_errors=True)
        from_conda_forge(prefix, CONDA_PACKAGE)


def environment(prefix):
    """For a program that is linked with it."""
    libraries = prefix / "lib"
    own = {"LD_LIBRARY_PATH": str(libraries), "OCL_ICD_FILENAMES": f"{libraries}/libintelocl.so"}
    # With AVX-512, its NCHW pooling misplaces a per-element operand, unlike its own reference code.
    return os.environ | own | {"ONEDNN_MAX_CPU_ISA": "AVX2"}


def set_up():
    """The folder that holds its include/ and lib/."""
    return cached("onednn", WHEELS, _install)
