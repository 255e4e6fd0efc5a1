"""Post-ops on the matrix products and on convolution: at run time, and fused."""

import random
import re

import pytest
from support import BENCHDNN, CHAINS, SHARED_WORK, rvvtune

TARGET = ("--target", "spacemit-k1", *SHARED_WORK)


def verify(folder, kernel, problems):
    (folder / "problems").write_text("\n".join(problems))
    options = ("--kernel", kernel, "--batch", "problems", "--attr-post-ops", CHAINS)
    report = rvvtune("verify", *TARGET, *options, cwd=folder).stdout
    assert "vector path" in report
    assert " 0 failures" in report


@pytest.mark.parametrize("kernel", ["*gemm", "*gemm_fast", "*ppmm", "*ppmm_batched"])
def test_chains_run_once_after_several_blocks_of_k(kernel, tmp_path):
    verify(tmp_path, kernel, ["13x1100:1100x35", "1x700:700x70"])


@pytest.mark.skipif(not BENCHDNN.exists(), reason="benchdnn's lists are not at hand")
def test_benchdnns_convolutions_pass_and_3d_ones_are_refused_by_name(tmp_path):
    options = ("--kernel", "f32_conv*", "--batch", BENCHDNN / "conv_shapes_basic")
    done = rvvtune(
        "verify", *TARGET, *options, "--attr-post-ops", CHAINS, cwd=tmp_path, check=False
    )
    assert "vector path" in done.stdout
    assert " 18 failures" in done.stdout
    assert len(re.findall(r'refused workload \S+"conv_basic_3d:', done.stderr)) == 18


def test_chains_on_random_convolutions(tmp_path):
    draw = random.Random(5).randint

    def axis(name):
        sizes = (draw(1, 12), draw(1, 9), draw(1, 4), draw(1, 3), draw(0, 3), draw(0, 2))
        return "".join(f"{key}{name}{size}" for key, size in zip("iokspd", sizes, strict=True))

    def problem(depthwise):
        g = draw(1, 40 if depthwise else 3)
        ic, oc = (g, g) if depthwise else (g * draw(1, 20), g * draw(1, 20))
        return f"g{g}mb{draw(1, 2)}ic{ic}oc{oc}_{axis('h')}{axis('w')}"

    verify(tmp_path, "*_conv*", [problem(depthwise=i % 2) for i in range(20)])


@pytest.mark.parametrize(
    ("base", "where"),
    [
        ("f32_gemm", "rows=6,lmul=4,unroll=4"),
        ("f16_gemm", "rows=6,lmul=4,unroll=4"),
        ("qd8_f32_qc8w_gemm", "rows=6,lmul=4,unroll=4"),
        ("f32_ppmm_batched", "rows=6,lmul=4,unroll=4"),
        ("f32_conv", "rows=6,unroll=4"),
        ("f16_conv_depthwise", "rows=2,lmul=4"),
    ],
)
def test_a_fused_chain_is_tuned_and_checked(base, where, tmp_path):
    chain = "mul:f32:per_oc+sum:0.5+hardswish:0.1667:0.5+add:f32:per_tensor"
    (tmp_path / "rvvtune.toml").write_text(f'[fused.mine]\nbase = "{base}"\nchain = "{chain}"\n')
    report = rvvtune("tune", *TARGET, "--kernel", "mine", "--where", where, cwd=tmp_path).stdout
    assert " 0 rejected" in report
    assert "rvvk_mine(" in (tmp_path / "out/rvvk.h").read_text()
