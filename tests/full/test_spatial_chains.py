"""Pooling and resizing with post-ops: on benchdnn's problems, and fused."""

import pytest
from support import BENCHDNN, CHAINS, SHARED_WORK, compile_bundle, rvvtune

SHAPES = BENCHDNN / "pool_shapes_basic"
TARGET = ("--target", "spacemit-k1", *SHARED_WORK)
WITH_DEFAULTS = (
    "relu,square,abs,sqrt,linear:0.5:-1,clip,hardsigmoid,hardswish,add:f32,div:f32,mul:f32,max:f32,"
    "min:f32,sub:f32,ge:f32,gt:f32,le:f32,lt:f32,eq:f32,ne:f32,select:f32"
)


@pytest.mark.skipif(not SHAPES.exists(), reason="benchdnn's lists are not at hand")
@pytest.mark.parametrize("chains", [WITH_DEFAULTS, CHAINS], ids=["defaults", "arguments"])
def test_benchdnns_pooling_problems(chains, tmp_path):
    options = ("--kernel", "f32_pool*", "--batch", SHAPES, "--attr-post-ops", chains)
    done = rvvtune("verify", *TARGET, *options, cwd=tmp_path)
    assert "vector path" in done.stdout
    assert " 0 failures" in done.stdout + done.stderr


@pytest.mark.parametrize("base", ["f32_pool", "f32_ibilinear", "f16_resize_bilinear"])
def test_a_fused_chain_passes_the_check(base, tmp_path):
    chain = "mul:f32:per_oc+sum:0.5+select:f32:per_tensor+sub:f32:per_oc"
    (tmp_path / "rvvtune.toml").write_text(
        f'format = 1\n[fused.mine]\nbase = "{base}"\nchain = "{chain}"\n'
    )
    options = ("--kernel", "mine", "--where", "lmul=2", "--results", "results", "--out", "out")
    done = rvvtune("tune", *TARGET, *options, cwd=tmp_path)
    assert " 0 rejected" in done.stdout + done.stderr
    compile_bundle(tmp_path / "out", tmp_path / "objects")


@pytest.mark.parametrize(
    ("base", "chain"),
    [
        ("f32_resize_bilinear", "+".join(["add:f32:per_oc", "sub:f32:per_oc"] * 8)),
        ("f32_pool", "relu:0.5+square"),
    ],
    ids=["many operands within the stack", "a second pass after an overflow"],
)
def test_chains_that_take_a_path_of_their_own(base, chain, tmp_path):
    (tmp_path / "rvvtune.toml").write_text(f'[fused.mine]\nbase = "{base}"\nchain = "{chain}"\n')
    done = rvvtune("tune", *TARGET, "--kernel", "mine", "--where", "lmul=2", cwd=tmp_path)
    assert " 0 rejected" in done.stdout + done.stderr
