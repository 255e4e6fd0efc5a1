"""A family of the user's own adds operand formats to the matrix tile."""

import re

import pytest
from support import (
    ROOT,
    SHARED_WORK,
    TILE,
    C,
    compile_bundle,
    marked_instructions,
    qemu,
    ran,
    run,
    rvvtune,
    stored,
)

K1 = "spacemit-k1"
KERNELS = ("f32_nibble_gemm_pack", "f32_nibble_gemm", "requantized_gemm")


@pytest.mark.slow
def test_block_scaled_weights_and_int8_outputs_need_only_their_own_files(tmp_path):
    config = f'templates = "{ROOT / "tests/formats"}"\nkernel = {list(KERNELS)}\n'
    (tmp_path / "rvvtune.toml").write_text(config)
    rvvtune("tune", "--target", K1, *SHARED_WORK, cwd=tmp_path)
    assert all(len(stored(tmp_path)[kernel]["winners"]) == 1 for kernel in KERNELS)

    program = compile_bundle(tmp_path / "out", tmp_path / "objects").link(C / "formats.c")
    run(*qemu(), program, "portable")
    calls = marked_instructions(program, K1)
    assert len(calls) == len(KERNELS)
    assert all(map(ran, calls, ["nibble_gemm_pack", TILE, TILE]))


def test_the_skeleton_names_no_format():
    matrix = ROOT / "generator/templates/matrix"
    own = ("quantize", "row_range", "estimate")  # a format's kernels, and costs that are floats
    files = (x for pattern in ("*.j2", "*.[ch]") for x in matrix.glob(pattern))
    skeleton = [file for file in files if not file.name.startswith(own)]
    assert len(skeleton) > 15
    formats = re.compile(r"\b(i8|i32|f32|f16|float|int8\w*)\b|qc8w|qd8|quantiz", re.IGNORECASE)
    assert [file.name for file in skeleton if formats.search(file.read_text())] == []
