"""rvvtune new, and the mistakes that a template's author then makes."""

import pytest
from support import (
    SHARED_WORK,
    C,
    compile_bundle,
    edit,
    marked_instructions,
    ran,
    refusal,
    rvvtune,
)

TUNE = ("tune", "--kernel", "my_dot", *SHARED_WORK)
ONE = ("--where", "lmul=4,unroll=2")


@pytest.fixture
def template(tmp_path):
    rvvtune("new", "my_dot", cwd=tmp_path)
    return tmp_path / "kernels/my_dot/kernel.c.j2"


@pytest.mark.usefixtures("template")
def test_a_new_family_tunes_and_its_bundle_works(tmp_path):
    assert "9 passed, of which 0 spill; 0 rejected" in rvvtune(*TUNE, cwd=tmp_path).stdout
    program = compile_bundle(tmp_path / "out", tmp_path / "objects").link(
        """#include "expect.h"
        #include "rvvk.h"
        int main(void) {
          const int8_t weights[33] = {3, [31] = -1, 5};
          const rvvk_f16 scales[] = {0x3800, 0x4000};
          const float x[33] = {4, [31] = 2, 10};
          yardstick_mark();
          const float dot = rvvk_my_dot(33, weights, scales, x);
          yardstick_mark();
          EXPECT(dot == 105);
        }""",
        f"-I{C}",
    )
    [call] = marked_instructions(program)
    assert ran(call, "my_dot")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "cure"),
    [
        ('attribute ~ " RVVK_INLINE', '"RVVK_INLINE', "must be marked with `attribute`"),
        (
            "rvvk_half_to_float(stored_scale)",
            "*(_Float16 *)&stored_scale",
            "use rvvk_half_to_float",
        ),
    ],
)
def test_a_mistake_in_a_helper_names_its_cure(tmp_path, template, old, new, cure):
    edit(template, old, new)
    assert cure in refusal(*TUNE, *ONE, cwd=tmp_path)


def test_nothing_of_the_users_is_replaced(tmp_path, template):
    template.write_text("mine")
    (tmp_path / "rvvtune.toml").write_text("jobs = 1\n")
    for name, message in {
        "My_Dot": "already",
        "f32_exp": "there is a kernel",
        "../up": "C name",
    }.items():
        assert message in refusal("new", name, cwd=tmp_path)
    assert "--templates kernels/other" in rvvtune("new", "other", cwd=tmp_path).stdout
    assert (template.read_text(), (tmp_path / "rvvtune.toml").read_text()) == ("mine", "jobs = 1\n")
