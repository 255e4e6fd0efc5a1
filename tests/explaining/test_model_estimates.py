"""report --model, with no tune first."""

import json
import re

import pytest
from support import SHARED_WORK, on_mock_k1, refusal, rvvtune, snapshot

from rvvtune.tuning.records.models import Layer, Model, read_saved, saved_text

MODEL = ("--model", "layers.toml")
REPORT = ("report", *MODEL, *SHARED_WORK)
NORM = ("Norm", "f32_rmsnorm", "rows=1,n=500")


def save(folder, *layers):
    (folder / "layers.toml").write_text(saved_text(Model("net", layers)))


def estimate(folder, *options):
    [model] = json.loads(rvvtune(*REPORT, "--json", *options, cwd=folder).stdout)["models"]
    return model, {x["name"]: x["after"] / x["count"] for x in model["layers"]}


def test_layers_say_which_weights_are_cold_and_how_threads_share_them(tmp_path):
    save(
        tmp_path,
        Layer("cold", *NORM, count=1000, weights="gamma"),
        Layer("warm", *NORM),
        Layer("quarter", "Norm", "f32_rmsnorm", "rows=3,n=200"),
        Layer("shared", "Norm", "f32_rmsnorm", "rows=10,n=200", split="rows"),
        Layer("<b>odd", "Erf", count=4),
    )
    model, ns = estimate(tmp_path, "--threads", 4)
    assert (model["target"], model["threads"], model["weights"]) == ("spacemit-k1", 4, "dram")
    assert {x["evidence"] for x in model["layers"]} == {"estimated"}
    assert ns["cold"] > 1.1 * ns["warm"]
    assert ns["shared"] == pytest.approx(ns["quarter"], 0.1)
    assert model["total"]["after"] == pytest.approx(sum(ns.values()) + 999 * ns["cold"])
    assert not model["is_complete"]
    assert re.search(r"4 spacemit-k1 cores, leaving out .*Erf \(4\).* ms, est", model["summary"])
    assert not snapshot(tmp_path)

    again = rvvtune(*REPORT, "--threads", 4, "--html", "page.html", cwd=tmp_path)
    assert "Estimating" not in again.stderr
    page = (tmp_path / "page.html").read_text()
    assert all(x in page for x in (model["summary"], ">cold<", "partial sum", "&lt;b&gt;odd"))


def test_the_board_its_compiler_and_the_budget_of_the_settings_are_for_tuning(tmp_path):
    save(tmp_path, Layer("a", *NORM))
    (tmp_path / "rvvtune.toml").write_text(
        'exec = "false {elf}"\ncompile_on = "target"\ncc = "the-boards-cc"\nbudget = 0.001\n'
    )
    assert [x["evidence"] for x in estimate(tmp_path)[0]["layers"]] == ["estimated"]


def test_saved_layers_keep_what_they_say_of_weights_and_threads(tmp_path):
    layers = (Layer("a", *NORM), Layer("b", *NORM, weights="", split=""), Layer("c", split="n"))
    save(tmp_path, *layers)
    assert read_saved(tmp_path / "layers.toml").layers == layers


@pytest.mark.slow
def test_weights_that_all_fit_in_l2_stay_there(tmp_path):
    save(
        tmp_path,
        Layer("with", *NORM, stage="prompt", weights="gamma"),
        Layer("without", *NORM, stage="prompt"),
        Layer("again", *NORM, count=1000, stage="generate", weights="gamma"),
    )
    model, ns = estimate(tmp_path)
    assert model["weights"] == "cache"
    assert ns["with"] == pytest.approx(ns["without"], 0.02)
    assert "every layer counted" in model["summary"]


@pytest.mark.slow
def test_threads_share_a_products_sums_but_not_drams_time(tmp_path):
    save(
        tmp_path,
        Layer("sums", "MatMul", "f32_gemm", "112x64:64x128"),
        Layer("alone", "MatMul", "f32_gemm", "112x64:64x128", split=""),
        Layer("stream", "MatMul", "f32_gemm", "1x512:512x512"),
        Layer("constant", "MatMul", "f32_gemm", "1x64:64x64"),
        Layer("just packed", "MatMul", "f32_gemm", "1x64:64x64", weights=""),
    )
    (_, one), (_, four) = estimate(tmp_path), estimate(tmp_path, "--threads", 4)
    assert 3 < one["sums"] / four["sums"] < 4.2
    assert four["alone"] == pytest.approx(one["sums"], 0.01)
    assert 0.9 < one["stream"] / four["stream"] < 1.2
    assert one["constant"] > 1.2 * one["just packed"]


@pytest.mark.slow
def test_more_threads_than_have_ime_do_without_it(tmp_path):
    save(tmp_path, Layer("a", "MatMul", "qs8_gemm", "96x128:128x128"))
    four, eight = (estimate(tmp_path, "--threads", x)[0]["total"] for x in (4, 8))
    assert four["after"] < 0.7 * four["without_ime"]
    assert eight["after"] == eight["without_ime"]


@pytest.mark.slow
def test_a_boards_time_is_kept_for_one_thread_and_scaled_for_more(tmp_path):
    save(tmp_path, Layer("a", "Abs", "f32_abs", "n=2000", split="n"))
    board = (*on_mock_k1(), "--where", "lmul=4,unroll=1")
    rvvtune("tune", *MODEL, *board, *SHARED_WORK, cwd=tmp_path)
    [one], [two] = (estimate(tmp_path, "--threads", x)[0]["layers"] for x in (1, 2))
    assert (one["evidence"], two["evidence"]) == ("measured", "estimated")
    assert two["after"] == pytest.approx(one["after"] / 2, 0.1)


@pytest.mark.slow
def test_a_target_with_too_few_cores_is_passed_over_unless_it_is_named(tmp_path):
    save(tmp_path, Layer("a", "Abs", "f32_abs", "n=3840"))  # which every target has timed
    models = json.loads(rvvtune(*REPORT, "--threads", 2, "--json", cwd=tmp_path).stdout)["models"]
    assert {x["target"] for x in models} & {"k230", "spacemit-k1"} == {"spacemit-k1"}
    assert "only 1 core" in refusal(*REPORT, "--threads", 2, "--target", "k230", cwd=tmp_path)


@pytest.mark.slow
def test_without_qemu_the_page_is_still_written(tmp_path):
    save(tmp_path, Layer("a", "Abs", "f32_abs", "n=77"))
    done = rvvtune(*REPORT, "--qemu", "absent", "--html", "page.html", cwd=tmp_path)
    assert "Only the stored times are shown" in done.stderr
    assert "no layer is timed" in (tmp_path / "page.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({}, ("--threads", 0), "it must be from 1 to 64"),
        ({}, ("--threads", 9), "spacemit-k1 has only 8 cores"),
        ({}, ("--threads", 2, "--against", "old"), "does not go with --against"),
        ({}, ("--qemu", "absent"), "cannot estimate the model's layers"),
        ({"weights": "x; abort()"}, (), 'layer a: weights is "x; abort()"; it must be empty, or'),
        ({"weights": "n"}, (), "one of x, y"),
        ({"split": "rows"}, (), 'split is "rows"; it must be empty, or one of n'),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, keys, options, message):
    save(tmp_path, Layer("a", "Abs", "f32_abs", "n=77", **keys))
    assert message in refusal(*REPORT, *options, cwd=tmp_path)
