"""The plain name gives the right answer: sums in f32, NaN kept, exact int8 and f16 tails."""

import pytest
from support import (
    SHARED_WORK,
    TILE,
    C,
    library,
    marked_instructions,
    qemu,
    ran,
    run,
    rvvtune,
)

KERNELS = (
    *("f16_gemm", "f16_conv", "f16_conv_depthwise", "f16_from_f32", "f16_to_f32", "f16_chain"),
    *("f16_gelu", "f16_exp", "f16_sigmoid", "f16_silu"),
    *("f16_div_scalar", "f16_mul_scalar", "f16_lt_scalar"),
    *("f32_pool", "f32_max", "f32_chain", "f32_argmax", "f32_resize_bilinear"),
    *("qs8_gemm", "qs8_conv", "qs8_conv_depthwise", "f32_f16_attention", "f16_kv_cache_append"),
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    options = ("--target", "spacemit-k1", "--postops", "min,exp,linear")
    bundle = library(tmp_path_factory.mktemp("plain"), *KERNELS, options=options)
    return bundle.link(C / "plain_names.c")


@pytest.mark.parametrize(
    ("target", "vlen"), [("spacemit-k1", 128), ("spacemit-k1", 1024), ("portable", 256)]
)
def test_the_right_values(program, target, vlen):
    assert run(*qemu(vlen), program, target, check=False).stdout == ""


def test_they_come_from_vector_code(program):
    calls = marked_instructions(program, "spacemit-k1")
    exact_int8 = ["qs8_conv.*_add_exactly", "qs8_conv_depthwise.*_exact_tile"]
    functions = [
        *(TILE, TILE, TILE, "f16_conv_depthwise.*_nhwc"),
        *("f32_pool.*_by_", "f32_max", "f32_min", "f32_resize.*_by_"),
        *(*exact_int8 * 3, TILE, "qs8_conv_depthwise.*_tile", *exact_int8),
        *("f16_gelu", "f16_exp", "f16_sigmoid", "f16_silu", "f16_exp"),
        *("f16_div_scalar", "f16_mul_scalar", "f16_lt_scalar", "f16_linear", "append.*_store"),
    ]
    for call, function in zip(calls, functions, strict=True):
        assert ran(call, function)


@pytest.mark.slow
@pytest.mark.parametrize("lmul", [2, 8])
def test_a_fused_chain_takes_scalars_that_no_half_holds(tmp_path, lmul):
    chain = "linear:1e5:0.1+relu:1e-6+sum:70000+elu:1e5+max:f32:common+min:f32:per_tensor"
    (tmp_path / "rvvtune.toml").write_text(f'[fused.mine]\nbase = "f16_chain"\nchain = "{chain}"')
    options = ("--where", f"lmul={lmul},unroll=1", "--workload", "rows=1,channels=32", *SHARED_WORK)
    assert "0 rejected" in rvvtune("tune", "--kernel", "mine", *options, cwd=tmp_path).stdout
