"""A winner stays until another is clearly faster, and so a tune is a fixed point."""

import shutil
from dataclasses import replace

import pytest
from support import ROOT, SHARED_WORK, edit, report_rows, rvvtune, snapshot, stored

from rvvtune.tuning.records.files import read_built_in
from rvvtune.tuning.records.merging import merge_kernel
from rvvtune.tuning.search.kernel import Incumbent
from rvvtune.tuning.timing.ranking import MIN_GAIN_TO_ADD, MIN_GAIN_TO_REPLACE, NEAR_TIE, Ranking


def test_what_a_choice_gives_away_does_not_undo_it():
    ranking = Ranking({"best": 100, "near": 100 * NEAR_TIE * MIN_GAIN_TO_ADD, "far": 109})
    assert Incumbent(("near",), MIN_GAIN_TO_REPLACE).unbeaten(ranking) == "near"
    assert Incumbent(("far",), MIN_GAIN_TO_REPLACE).unbeaten(ranking) is None
    assert Incumbent(("untried", "near"), MIN_GAIN_TO_REPLACE).unbeaten(ranking) == "near"


def test_on_weaker_evidence_a_winner_stays_only_in_a_tie():
    ranking = Ranking({"best": 100, "tied": 100.4, "near": 102}, tied=("best", "tied"))
    assert [Incumbent((x,)).unbeaten(ranking) for x in ("tied", "near")] == ["tied", None]


def test_times_whose_ties_went_by_llvm_mca_still_compare():
    result = read_built_in(ROOT / "tuning/results/spacemit-k1.json").kernels["f32_exp"]

    def by(method):
        timing = replace(result.workloads[0].timing, method=method)
        return replace(result, workloads=tuple(replace(x, timing=timing) for x in result.workloads))

    old, new = by("the model; near ties go by llvm-mca 22"), by("the model")
    assert merge_kernel(old, replace(new, variants={})).variants == result.variants


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["f32_gelu_precise", "f32_add"])
def test_a_built_in_winner_stays_and_a_second_tune_changes_nothing(tmp_path, kernel):
    shutil.copytree(ROOT / "tuning/results", tmp_path / "tuning/results")
    # As after a change of template.
    edit(
        tmp_path / "tuning/results/spacemit-k1.json",
        '"evidence": "estimated"',
        '"evidence": "carried", "carried_from": "estimated"',
    )
    before = stored(tmp_path)[kernel]["winners"]
    rvvtune("tune", "--kernel", kernel, *SHARED_WORK, cwd=tmp_path)
    assert stored(tmp_path)[kernel]["winners"] == before
    first = snapshot(tmp_path)
    rvvtune("tune", "--kernel", kernel, *SHARED_WORK, cwd=tmp_path)
    assert snapshot(tmp_path) == first


@pytest.mark.slow
def test_a_tune_in_a_clone_changes_no_file(tmp_path):
    for folder in ("tuning/results", "out"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    before = snapshot(tmp_path)
    rvvtune("tune", "--kernel", "f32_gelu_precise", cwd=tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.slow
def test_a_new_winner_leaves_the_next_tune_nothing_to_add(tmp_path):
    tune = ("tune", "--kernel", "f16_exp", *SHARED_WORK)
    rvvtune(*tune, "--forget", "all", "--where", "lmul=1,unroll=1", cwd=tmp_path)
    rvvtune(*tune, cwd=tmp_path)
    assert not stored(tmp_path)["f16_exp"]["workloads"][0]["winner"].startswith("lmul=1,unroll=1")
    first = snapshot(tmp_path)
    rvvtune(*tune, cwd=tmp_path)
    assert snapshot(tmp_path) == first


@pytest.mark.slow
def test_scalar_c_calls_no_vector_code(tmp_path):
    def scalar_cycles(kernel, workload):
        options = ("--kernel", kernel, "--target", "spacemit-k1")
        rvvtune("tune", *options, "--workload", workload, *SHARED_WORK, cwd=tmp_path)
        row = report_rows(tmp_path, *options)[-1]
        return row["cycles"] * row["over_scalar"]

    chain = scalar_cycles("f32_chain", "rows=150,channels=256,post=mul:f32:per_tensor")
    assert chain == pytest.approx(scalar_cycles("f32_mul", "n=38400"), rel=0.25)
