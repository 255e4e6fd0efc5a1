"""rvvtune calibrate, with qemu in a board's place."""

import pytest
from support import SHARED_WORK, on_emulator, refusal, rvvtune, snapshot, stored

from rvvtune.tuning.records.cores import read_core


def test_it_needs_a_board(tmp_path):
    assert "name a board with --ssh" in refusal("calibrate", *SHARED_WORK, cwd=tmp_path)


def test_a_name_that_is_bad_or_another_cores_is_refused_before_any_work(project):
    (project / "tuning/configs").mkdir(parents=True)
    (project / "tuning/configs/other.toml").write_text("vlen = 512\n")
    before = snapshot(project)
    argv = ("calibrate", *on_emulator(), "--name")
    assert "letters, digits and single dashes" in refusal(*argv, "../up", cwd=project)
    assert "other.toml describes another kind of core" in refusal(*argv, "other", cwd=project)
    assert snapshot(project) == before


@pytest.mark.slow
def test_an_emulator_yields_guesses_and_an_edited_file_is_kept(project):
    path = project / "tuning/configs/cores/mine.toml"
    path.parent.mkdir(parents=True)
    path.write_text("# Edited\n")
    path.with_suffix(".toml.old1").write_text("# Edited before\n")
    no_host_compiler = {"RVVTUNE_HOST_CC": "absent"}
    argv = ("calibrate", *on_emulator(vlen=128), "--name", "mine")
    done = rvvtune(*argv, cwd=project, env=no_host_compiler)
    assert "this is an emulator" in done.stderr
    assert "Kept the earlier file as tuning/configs/cores/mine.toml.old2" in done.stdout
    kept = [path.with_suffix(f".toml.old{x}").read_text() for x in (1, 2)]
    assert kept == ["# Edited before\n", "# Edited\n"]
    assert {figure.basis for figure in read_core(path).figures.values()} == {"guessed"}

    rvvtune("tune", "--target", "mine", "--where", "flaw=none", cwd=project)
    assert stored(project, "mine")["u32_total"]["method"].startswith("the cycle model of mine (")
