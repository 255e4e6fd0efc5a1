"""Tuning only ever adds to what is known."""

import re
import shutil

import pytest
from support import ROOT, SHARED_WORK, refusal, report_rows, rvvtune, snapshot, stored

from rvvtune.tuning.records.files import add_results, read_results

ABS = ("--kernel", "f32_abs", "--target", "generic")
LOSER = ("--where", "lmul=8,unroll=1")


@pytest.fixture
def tuned(tmp_path):
    """With estimates of its own, whatever the built-in results are."""
    rvvtune("tune", *ABS, "--forget", "all", *SHARED_WORK, cwd=tmp_path)
    return tmp_path


def tune(folder, *options):
    rvvtune("tune", *ABS, *options, *SHARED_WORK, cwd=folder)
    return {row["workload"]: row for row in report_rows(folder, *ABS)}


@pytest.mark.slow
def test_a_loser_replaces_no_winner_and_a_rerun_changes_no_byte(tuned):
    before = snapshot(tuned)
    tune(tuned, *LOSER)
    assert snapshot(tuned) == before
    tune(tuned)
    assert snapshot(tuned) == before


@pytest.mark.slow
def test_with_other_flags_the_winners_are_timed_again_and_old_times_go(tuned):
    before = {row["workload"]: row["winner"] for row in report_rows(tuned, *ABS)}
    after = tune(tuned, *LOSER, "--cflags", "-O2 -g")
    assert {name: row["winner"] for name, row in after.items()} == before
    result = stored(tuned, "generic")["f32_abs"]
    assert result["flags"] == "-O2 -g"
    assert result["variants"].keys() == {"lmul=8,unroll=1", *before.values()}


@pytest.mark.slow
def test_workloads_add_up_until_one_is_forgotten(tuned):
    before = {row["workload"]: row for row in report_rows(tuned, *ABS)}
    after = tune(tuned, "--workload", "n=500", "--cflags", "-O2 -g")
    assert after == before | {"n=500": after["n=500"]}
    assert tune(tuned).keys() == after.keys()
    assert tune(tuned, "--forget", "N=32").keys() == {"n=3840", "n=500"}
    assert tune(tuned).keys() == {"n=3840", "n=500"}
    assert tune(tuned, "--workload", "n=32").keys() == after.keys()
    assert "nearest is 'n=500'" in refusal("tune", *ABS, "--forget", "n=5000", cwd=tuned)


@pytest.mark.slow
def test_a_new_shape_keeps_the_other_shapes_tiles(tmp_path):
    gemm = ("--kernel", "f32_gemm", "--target", "spacemit-k1")
    before = report_rows(tmp_path, *gemm)
    narrow = ("--where", "rows=6,lmul=4,unroll=4", "--shape", "64x576:576x576")
    rvvtune("tune", *gemm, *narrow, *SHARED_WORK, cwd=tmp_path)
    *kept, new = report_rows(tmp_path, *gemm)
    assert (kept, new["workload"]) == (before, "64x576:576x576")
    text = (tmp_path / "out/rvvk_f32_gemm.c").read_text()
    assert all(f"// {row['winner'].split(',')[0]}, " in text for row in kept)


@pytest.mark.slow
def test_the_workloads_of_two_folders_are_joined(tmp_path):
    for folder, workload in (("a", "n=100"), ("b", "n=700")):
        options = ("--results", folder, "--workload", workload, *SHARED_WORK)
        rvvtune("tune", *ABS, *options, cwd=tmp_path)
    rows = report_rows(tmp_path, *ABS, "--results", "a", "--results", "b")
    assert {row["workload"] for row in rows} == {"n=3840", "n=32", "n=100", "n=700"}


@pytest.mark.slow
def test_all_workloads_keep_one_algorithm(tmp_path):
    exp = ("--kernel", "f32_exp", "--target", "generic", "--where", "lmul=4,unroll=1", *SHARED_WORK)
    rvvtune("tune", *exp, "--forget", "all", "--where", "constants=0", cwd=tmp_path)

    def algorithms(workload):
        rvvtune("tune", *exp, "--workload", workload, cwd=tmp_path)
        rows = report_rows(tmp_path, *exp[:4])
        assert len(rows) == 4
        return {re.search(r"constants=\d", row["winner"])[0] for row in rows}

    # The first workload settles it: when that finds a better one, the others follow.
    assert algorithms("n=9000") == {"constants=0"}
    assert algorithms("n=3840") == {"constants=3"}


def test_saving_the_built_in_results_again_changes_no_byte(tmp_path):
    folder = shutil.copytree(ROOT / "tuning/results", tmp_path / "tuning/results")
    before = snapshot(tmp_path)
    for path in folder.glob("*.json"):
        add_results(folder, read_results(path))
    assert snapshot(tmp_path) == before
