import os
import shutil

import pytest
from hypothesis import settings
from support import ROOT, share_objects

# The tests start the command a thousand times, and it should compile only once.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    """A user's folder with one kernel of their own, whose bundle holds only that."""
    shutil.copytree(ROOT / "tests/kernels", tmp_path / "kernels")
    (tmp_path / "rvvtune.toml").write_text('templates = "kernels"\nkernel = "u32_total"\n')
    share_objects(tmp_path)
    return tmp_path
