"""The plain name gives the right answer: sums in f32, NaN kept, exact int8 and f16 tails."""

import pytest
from support import TILE, C, library, marked_instructions, qemu, ran, run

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
