"""The wheel, installed on its own."""

import shutil
import sys

from support import ROOT, run


def test_the_installed_command_tunes_and_emits_from_any_folder(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info")
    )
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", source)
    shutil.rmtree(source)
    command = tmp_path / "venv/bin/rvvtune"
    run(command, "emit", cwd=tmp_path)
    for path in (ROOT / "out").glob("*.[ch]"):
        assert (tmp_path / "out" / path.name).read_bytes() == path.read_bytes()
    run(
        command, "tune", "--kernel", "f16_exp", "--where", "lmul=8", "--forget", "all", cwd=tmp_path
    )
    run(command, "report", "--html", "report.html", cwd=tmp_path)
    assert "lmul=8" in (tmp_path / "tuning/results/spacemit-k1.json").read_text()
