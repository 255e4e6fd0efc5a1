"""Pooling, resizing and the kernels by rows on their known hard cases, on every path."""

import pytest
from support import C, library, marked_instructions, qemu, ran, run

KERNELS = {
    "pool": ["*_pool"],
    "resize": ["*_ibilinear", "f32_resize_bilinear"],
    "rows": ["*_softmax", "f32_layernorm", "*_rmsnorm"],
}
TARGET = ("--target", "spacemit-k1")


@pytest.mark.parametrize("family", KERNELS)
def test_hard_cases(family, tmp_path):
    bundle = library(tmp_path, *KERNELS[family], options=(*TARGET, "--postops", "relu"))
    program = bundle.link(C / f"{family}.c")
    run(*qemu(), program, "portable", "all")
    for vlen in (128, 256, 1024):
        run(*qemu(vlen), program, "spacemit-k1", "all")
    [instructions] = marked_instructions(program, "spacemit-k1")
    assert ran(
        instructions, {"pool": "pool.*_by_", "resize": "resize.*_by_", "rows": "softmax"}[family]
    )
