"""The wheel, installed on its own, and the descriptors of oneDNN's own tests."""

import shutil
import sys

import pytest
from support import ROOT, WORK_DIR, run, rvvtune

BENCHDNN = ROOT.parent / "shared/data/benchdnn"
EACH_POSTOP = (
    "relu,square,abs,sqrt,linear:0.5:-1,clip,hardsigmoid,hardswish,add:f32,div:f32,mul:f32,max:f32,"
    "min:f32,sub:f32,ge:f32,gt:f32,le:f32,lt:f32,eq:f32,ne:f32,select:f32"
)
WITH_PARAMETERS = (
    "clip:-1:2,hardswish:0.1667:0.5,relu:0.1,sub:f32:per_oc,div:f32:per_tensor,"
    "sum:0.5+gelu_erf+add:f32:per_tensor"
)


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
    run(command, "tune", "--kernel", "f16_exp", "--where", "lmul=8", cwd=tmp_path)
    run(command, "report", "--html", "report.html", cwd=tmp_path)
    assert "lmul=8" in (tmp_path / "tuning/results/spacemit-k1.json").read_text()


@pytest.mark.skipif(not BENCHDNN.exists(), reason="needs benchdnn's lists in ../shared")
@pytest.mark.parametrize(
    ("kernels", "problems", "chains"),
    [
        (
            "f32_pool*",
            ["--batch", BENCHDNN / "pool_shapes_basic"],
            f"{EACH_POSTOP},{WITH_PARAMETERS}",
        ),
        (
            "f32_*conv*",
            ["--batch", BENCHDNN / "conv_shapes_basic", "--match", "_[12]d"],
            WITH_PARAMETERS,
        ),
        ("f32_gemm", ["--shape", "23x700:700x45"], WITH_PARAMETERS),
    ],
    ids=["pool", "conv", "gemm"],
)
def test_benchdnn_problems_pass_on_the_vector_path(tmp_path, kernels, problems, chains):
    chosen = (
        "--target",
        "spacemit-k1",
        "--kernel",
        kernels,
        "--work-dir",
        WORK_DIR,
        "--timeout",
        "600",
    )
    output = rvvtune("verify", *chosen, *problems, "--attr-post-ops", chains, cwd=tmp_path).stdout
    assert "vector path" in output
    assert " 0 failures" in output
