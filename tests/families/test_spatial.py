"""Pooling, resizing and the kernels by rows on their known hard cases, on every path."""

import re

import pytest
from support import C, compile_bundle, is_vector, library, marked_instructions, qemu, run, rvvtune

KERNELS = {
    "pool": ["*_pool"],
    "resize": ["*_ibilinear", "f32_resize_bilinear"],
    "rows": ["*_softmax", "f32_layernorm", "*_rmsnorm"],
}
TARGET = ("--target", "spacemit-k1")

# The offset leads to another buffer, and the increment leaves a gap of one float.
XNNPACK_CALL = """
#include "expect.h"
#include "rvvk_xnnpack.h"

int main(void) {
  static const float decoy[8], x[] = {0, 1, 4, 5, 8, 9, 20, 21};
  const float *input[8];
  for (int i = 0; i < 8; i++) {
    input[i] = decoy + 2 * (i % 4);
  }
  const size_t offset = (uintptr_t)x - (uintptr_t)decoy;
  float y[] = {-1, -1, -1, -1, -1};
  KERNEL(2, 2 * sizeof *x, input, offset, (float[]){0.25f, 0.5f, 1, 0}, y, sizeof *y);
  EXPECT(y[0] == 6 && y[1] == 7 && y[2] == -1 && y[3] == 4 && y[4] == 5);
}
"""


@pytest.mark.parametrize("family", KERNELS)
def test_hard_cases(family, tmp_path):
    bundle = library(tmp_path, *KERNELS[family], options=(*TARGET, "--postops", "relu"))
    program = bundle.link(C / f"{family}.c")
    run(*qemu(), program, "portable", "all")
    for vlen in (128, 256, 1024):
        run(*qemu(vlen), program, "spacemit-k1", "all")
    [instructions] = marked_instructions(program, "spacemit-k1")
    assert any(map(is_vector, instructions))


def test_ibilinear_with_xnnpacks_signature(tmp_path):
    options = ("--format", "xnnpack", "--kernel", "f32_ibilinear", "--out", "out")
    rvvtune("emit", *TARGET, *options, cwd=tmp_path)
    kernels = compile_bundle(tmp_path / "out", tmp_path / "objects")
    names = re.findall(r"void (\w+)\(", (tmp_path / "out/rvvk_xnnpack.h").read_text())
    assert names
    for name in names:
        run(*qemu(), kernels.link(XNNPACK_CALL, f"-I{C}", f"-DKERNEL={name}"))
