"""--baseline: the user's present kernel."""

import pytest
from support import SHARED_WORK, edit, refusal, report_rows, rvvtune

SOUND = ("--where", "flaw=none")
MICROKERNEL = """#include <assert.h>
#include <riscv_vector.h>
#include "src/factor.h"
void xnn_f32_vsqr_ukernel__rvv_u1v(size_t batch, const float *x, float *y, const void *params) {
  assert(batch != 0);
  for (size_t n = batch / sizeof *x, vl; n > 0; n -= vl, x += vl, y += vl) {
    vl = __riscv_vsetvl_e32m1(n);
    const vfloat32m1_t v = __riscv_vle32_v_f32m1(x, vl);
    __riscv_vse32(y, __riscv_vfmul(__riscv_vfmul(v, v, vl), FACTOR, vl), vl);
  }
}
"""


@pytest.mark.slow
def test_it_gets_v_and_its_headers_and_is_timed_however_wrong(tmp_path):
    header = tmp_path / "their root/src/factor.h"
    header.parent.mkdir(parents=True)
    header.write_text("#define FACTOR 1.0f\n")
    (tmp_path / "theirs.c").write_text(MICROKERNEL)
    tune = ("tune", "--kernel", "f32_square", "--where", "lmul=8,unroll=1", *SHARED_WORK)
    tune += ("--baseline", "theirs.c:xnn_f32_vsqr_ukernel__rvv_u1v")
    assert "name its folder with --include" in refusal(*tune, cwd=tmp_path)
    tune += ("--include", "their root")
    assert "the baseline passes our check" in rvvtune(*tune, cwd=tmp_path).stdout
    edit(header, "1.0f", "(1 - 0x1p-20f)")
    rvvtune(*tune, cwd=tmp_path)
    [row, _] = report_rows(tmp_path, "--kernel", "f32_square", "--target", "spacemit-k1")
    assert row["over_scalar"] > row["over_baseline"] > 1
    assert "its worst error is 16." in row["baseline_error"]


@pytest.mark.slow
def test_a_baseline_is_checked_timed_and_reported_as_before(project):
    signature = "unsigned mine(unsigned long n, const unsigned *x)"
    (project / "mine.c").write_text(signature + "{ return n ? *x + mine(n - 1, x + 1) : 0; }")
    assert "vs baseline" in rvvtune("tune", *SOUND, "--baseline", "mine.c:mine", cwd=project).stdout
    assert (
        "Before: baseline"
        in rvvtune("report", "--markdown", "--target", "spacemit-k1", cwd=project).stdout
    )
    edit(project / "mine.c", ": 0", ": 1")
    printed = rvvtune("tune", *SOUND, "--baseline", "mine.c:mine", cwd=project).stdout
    assert "the baseline fails our check: the sum of 0 is off" in printed
    edit(project / "mine.c", ": 1", ": *x")
    assert "the baseline C fails: crash" in refusal(
        "tune", *SOUND, "--baseline", "mine.c:mine", cwd=project
    )
