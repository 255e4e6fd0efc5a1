"""--model, as a user gives it to list, tune, emit and report."""

import json
import re
import sys

import pytest
from model_files import Net, llama_tensors, small_cnn, write_gguf
from support import SHARED_WORK, on_emulator, refusal, report_rows, run, rvvtune, snapshot

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.reading import read_models
from rvvtune.tuning.records.models import Layer, Model, saved_text

LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 46744950\n"
MODEL = ("--model", "layers.toml")
K1 = ("--target", "spacemit-k1")


def save(folder, *layers):
    (folder / "layers.toml").write_text(saved_text(Model("net", layers)))


def times(folder, *options):
    [model] = json.loads(rvvtune("report", *MODEL, "--json", *options, cwd=folder).stdout)["models"]
    return model


def bundle(folder):
    return json.loads((folder / "out/rvvtune.json").read_text())["bundle"]


def without_wheels(*argv, cwd):
    """As on a board, where nothing that is compiled can be imported."""
    code = (
        "import sys; sys.modules.update(onnx=None, numpy=None, gguf=None); "
        "from rvvtune.tuning.commands.main import main; main()"
    )
    return run(sys.executable, "-c", code, *argv, cwd=cwd, check=False)


def test_saved_layers_are_listed_where_onnx_is_not(tmp_path):
    net = small_cnn("batch")
    net.nodes[0].name = "[red]\x1b[2J*/"
    net.save(tmp_path)
    onnx_model = ("--model", "model.onnx", "--dim", "batch=2")
    first = rvvtune("list", *onnx_model, "--save", "layers.toml", cwd=tmp_path).stdout
    assert re.search(r"\[red\]\\x1b\[2J\*/ +Conv \+ Relu +f32_conv +mb2ic3ih8\S+ +1", first)
    assert re.search(r"No kernel covers.*Hardmax +2x10 +1", first, re.DOTALL)
    assert without_wheels("list", *MODEL, cwd=tmp_path).stdout + "Wrote layers.toml.\n" == first
    assert "rvvtune[onnx]" in without_wheels("list", *onnx_model, cwd=tmp_path).stderr


@pytest.mark.slow
def test_gguf_is_listed_where_numpy_is_not_and_nothing_else_is_overwritten(tmp_path):
    [path] = write_gguf(tmp_path / "model.gguf", llama_tensors())
    assert "f32_q4_0_gemm" in without_wheels("list", "--model", path, cwd=tmp_path).stdout
    (tmp_path / "rvvtune.toml").write_text("format = 1\n")
    for other in (path, "rvvtune.toml"):
        assert "another name" in refusal("list", "--model", path, "--save", other, cwd=tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("model.onnx", LFS_POINTER, "a Git LFS pointer"),
        ("model.gguf", LFS_POINTER, "a Git LFS pointer"),
        ("model.onnx", "", "empty"),
        ("model.onnx", "<!DOCTYPE html>", "is not ONNX"),
        ("model.pt", "PK\3\4", "not an ONNX or GGUF file"),
    ],
    ids=lambda text: text[:16],
)
def test_what_is_not_a_model_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=f"{name}: .*{message}"):
        read_models([tmp_path / name], [])


def test_the_bundle_has_only_what_the_model_needs(tmp_path):
    net = Net()
    net.Relu(net.Softmax(net.MatMul(net.input(1, 384), net.ones(384, 64))))
    rvvtune("emit", "--model", net.save(tmp_path), *K1, cwd=tmp_path)
    header = (tmp_path / "out/rvvk.h").read_text()
    assert set(re.findall(r"^\w+ rvvk_(f\d\d_\w+)\(", header, re.MULTILINE)) == {
        *("f32_gemm", "f32_gemm_pack", "f32_gemm_packed_size", "f32_gemm_scratch_size"),
        *("f32_relu", "f32_softmax"),
    }
    assert "f32_gemm_for_" not in (tmp_path / "out/rvvk_f32_gemm.c").read_text()  # one winner


def test_a_model_is_tuned_for_and_its_time_summed(project):
    save(
        project,
        Layer("often", "Total", "u32_total", "n=300", 100),
        Layer("once", "Total", "u32_total", "n=900"),
        Layer("odd", "Erf", count=4),
    )
    done = rvvtune("tune", *MODEL, "--where", "flaw=none", cwd=project)
    assert "leaving out what no kernel covers: Erf (4)." in done.stdout
    ns = {row["workload"]: row["ns"] for row in report_rows(project)}
    model = times(project)
    assert model["total"]["after"] == pytest.approx(100 * ns["n=300"] + ns["n=900"])
    assert model["total"]["scalar"] > model["total"]["before"] >= model["total"]["after"]
    assert [x["name"] for x in model["left_out"]] == ["odd"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["list", "--dim", "batch=1"], "--dim needs --model"),
        (["list", "--save", "x.toml"], "--save needs one --model"),
        (["list", *MODEL, "--dim", "batch"], "must read NAME=SIZE"),
        (["list", "--model", "."], "a folder"),
        (["tune", *MODEL, "--shape", "2x2:2x2"], "--shape does not go with --model"),
        (["tune", *MODEL, "--kernel", "f32_exp"], "needs none of these kernels"),
        (["tune", "--batch", "layers.toml"], "give the file to --model"),
        (["report", "--threads", "2"], "--threads needs --model"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(tmp_path, argv, message):
    save(tmp_path, Layer("a", "Abs", "f32_abs", "n=77"))
    assert message in refusal(*argv, cwd=tmp_path)
    assert not snapshot(tmp_path)


@pytest.mark.slow
def test_the_search_goes_where_the_time_goes_and_loses_nothing(tmp_path):
    abs_rows = ("--kernel", "f32_abs", *K1)
    known = report_rows(tmp_path, *abs_rows)
    loser = ("--forget", "all", "--where", "lmul=1,unroll=1", *SHARED_WORK, "--out", "other")
    rvvtune("tune", "--kernel", "f32_sqrt", "--kernel", "f32_square", *loser, cwd=tmp_path)
    save(
        tmp_path,
        Layer("small but often", "Pow", "f32_square", "n=1000", 10_000),
        Layer("large but once", "Sqrt", "f32_sqrt", "n=4000"),
        Layer("tiny", "Abs", "f32_abs", "n=77"),
    )
    done = rvvtune("tune", *MODEL, *SHARED_WORK, cwd=tmp_path)
    assert re.findall(r"(\w+): searching", done.stderr) == ["f32_square"]
    often, once, _ = times(tmp_path)["layers"]
    assert often["after"] < 0.9 * often["before"]
    assert once["after"] == once["before"]
    assert report_rows(tmp_path, *abs_rows)[:-1] == known
    # Only the model's own winner is in the bundle.
    text = (tmp_path / "out/rvvk_f32_elementwise.c").read_text()
    assert "f32_square_lmul" in text and "f32_square_lmul1_unroll1" not in text
    before = snapshot(tmp_path)
    rvvtune("tune", *MODEL, *SHARED_WORK, cwd=tmp_path)
    assert snapshot(tmp_path) == before
    for options in ((), MODEL):
        rvvtune("emit", "--check", *options, cwd=tmp_path)
    assert "| sum |" in rvvtune("report", *MODEL, "--markdown", cwd=tmp_path).stdout
    # With a budget the light ones get their turn, after the heavy one.
    done = rvvtune("tune", *MODEL, "--budget", 300, *SHARED_WORK, cwd=tmp_path)
    assert re.findall(r"(\w+): searching", done.stderr) == ["f32_square", "f32_sqrt", "f32_abs"]


@pytest.mark.slow
@pytest.mark.parametrize("short", [1, 10**6])
def test_shapes_that_share_a_winner_get_the_best_for_their_counts(tmp_path, short):
    """The bundle chooses a pooling's variant by its channels, and these have the same."""
    shapes = ["mb1ic24_ih14oh7kh2sh2,layout=1,mode=0", "mb1ic24_ih28oh28kh3ph1,layout=1,mode=1"]
    counts = [short, 1000]
    save(tmp_path, *(Layer("", "", "f32_pool", *x) for x in zip(shapes, counts, strict=True)))
    rvvtune("tune", *MODEL, *SHARED_WORK, cwd=tmp_path)
    trials = json.loads((tmp_path / "tuning/results/trials/spacemit-k1.json").read_text())
    totals = [
        sum(count * x["times"][shape] for shape, count in zip(shapes, counts, strict=True))
        for x in trials["kernels"]["f32_pool"]["variants"].values()
        if x.get("times", {}).keys() >= {*shapes}
    ]
    rows = [x for x in report_rows(tmp_path, *K1) if x["workload"] in shapes]
    assert len(totals) > 1
    assert rows[0]["winner"] == rows[1]["winner"]
    cycles = {x["workload"]: x["cycles"] for x in rows}
    assert sum(n * cycles[x] for x, n in zip(shapes, counts, strict=True)) <= 1.005 * min(totals)


@pytest.mark.slow
def test_a_second_model_adds_to_the_bundle_and_a_board_times_it(tmp_path):
    save(tmp_path, Layer("a", "Abs", "f32_abs", "n=77"))
    rvvtune("tune", *MODEL, *SHARED_WORK, cwd=tmp_path)
    save(tmp_path, Layer("b", "Chain", "f32_chain", "rows=4,channels=8,post=relu+sqrt"))
    rvvtune("tune", *MODEL, *on_emulator(), "--where", "lmul=4", *SHARED_WORK, cwd=tmp_path)
    held = bundle(tmp_path)
    assert (held["kernels"], held["postops"]) == (["f32_abs", "f32_chain"], ["relu", "sqrt"])
    assert [x["evidence"] for x in times(tmp_path)["layers"]] == ["emulated"]
