"""Tiles in assembly with more sums than GCC has operands."""

import pytest
from support import SHARED_WORK, C, compile_bundle, marked_instructions, rvvtune, stored

K1 = "spacemit-k1"
TILES = {14: (2, "asm"), 15: (2, "halves"), 16: (1, "asm")}  # by rows: the LMUL and the loads

SPEC = """
[tall{rows}]
like = "f32_gemm"
screens = []
constraints = []
workloads = ["{rows}x8:8x16"]

[tall{rows}.axes]
rows = [{rows}]
lmul = [{lmul}]
vectors = [1]
unroll = [4]
loads = ["{loads}"]
edge = [1]
"""

PROGRAM = """
#include "expect.h"
#include "rvvk.h"

enum { N = 16, K = 9 };
static float a[16][K], b[K][N], c[16][N];
static _Alignas(64) char packed[1024];

#define MULTIPLY(rows) \\
  yardstick_mark(); \\
  EXPECT(rvvk_tall##rows(rows, N, K, *a, K, packed, *c, N, NULL, NULL) == RVVK_OK); \\
  yardstick_mark(); \\
  for (int i = 0; i < rows * N; i++) EXPECT(c[i / N][i % N] == (float)(K * (i / N) * (i % N)))

int main(void) {
  for (int i = 0; i < 16 * K; i++) a[i / K][i % K] = (float)(i / K);
  for (int i = 0; i < K * N; i++) b[i / N][i % N] = (float)(i % N);
  EXPECT(rvvk_select("spacemit-k1") == RVVK_OK);
  EXPECT(rvvk_f32_gemm_pack(N, K, *b, N, 1, NULL, packed) == RVVK_OK);
  MULTIPLY(14);
  MULTIPLY(15);
  MULTIPLY(16);
}
"""


def sums_of(encodings):
    """The registers to which vfmacc.vf adds."""
    words = (int(x, 16) for x in encodings)
    return {x >> 7 & 31 for x in words if x & 0xFC00707F == 0xB0005057}


@pytest.mark.slow
def test_tiles_of_14_15_and_16_rows_pass_the_check_and_run(tmp_path):
    family = tmp_path / "tall"
    family.mkdir()
    tables = (SPEC.format(rows=rows, lmul=x, loads=y) for rows, (x, y) in TILES.items())
    (family / "spec.toml").write_text("format = 1\n" + "".join(tables))
    kernels = ["f32_gemm_pack", *(f"tall{rows}" for rows in TILES)]
    (tmp_path / "rvvtune.toml").write_text(f'templates = "tall"\nkernel = {kernels}\n')
    rvvtune("tune", "--target", K1, *SHARED_WORK, cwd=tmp_path)
    for rows in TILES:
        [winner] = stored(tmp_path)[f"tall{rows}"]["winners"]
        assert winner.startswith(f"rows={rows},")

    program = compile_bundle(tmp_path / "out", tmp_path / "objects").link(PROGRAM, f"-I{C}")
    # A tile in halves adds to each half of a sum by itself.
    assert [len(sums_of(call)) for call in marked_instructions(program)] == [14, 30, 16]
