"""One kernel with winners that need an extension, and winners that do without."""

import pytest
from support import (
    C,
    compile_bundle,
    edit,
    marked_instructions,
    qemu,
    ran,
    refusal,
    rvvtune,
    stored,
)

# The way with halves adds 0 by an instruction of Zvfh. The other way wastes more time than that.
WAYS = """{% if way == "halves" %}
  const vfloat16m1_t zero = __riscv_vfadd_vf_f16m1(__riscv_vfmv_v_f_f16m1(0, 1), 0, 1);
  n += (size_t)__riscv_vfmv_f_s_f16m1_f16(zero);
{% else %}
  for (volatile int i = 0; i < 100; i++) {
  }
{% endif %}
{% if flaw == "crash" %}"""
VFADD_VF = 0xFC00707F, 0x5057


@pytest.fixture
def two_ways(project):
    edit(project / "kernels/total/kernel.c.j2", '{% if flaw == "crash" %}', WAYS)
    requires = """requires = ["{{ 'zvfh' if way == 'halves' }}"]\n"""
    edit(
        project / "kernels/total/spec.toml",
        "axes = {",
        requires + 'axes = { way = ["plain", "halves"],',
    )
    return project


def test_the_cpu_decides_between_them(two_ways):
    rvvtune("tune", "--where", "lmul=1", cwd=two_ways)
    [outcome] = stored(two_ways)["u32_total"]["workloads"]
    assert outcome["winner"] == "way=halves,lmul=1,flaw=none"
    assert outcome["fallbacks"] == ["way=plain,lmul=1,flaw=none"]
    program = compile_bundle(two_ways / "out", two_ways / "objects").link(
        """#include "expect.h"
        #include "rvvk.h"
        int main(int argc, char **argv) {
          EXPECT(argc > 1 ? rvvk_select(argv[1]) == RVVK_OK : *rvvk_target() == 's');
          yardstick_mark();
          EXPECT(rvvk_u32_total(2, (uint32_t[]){3, 4}) == 7);
          yardstick_mark();
        }""",
        f"-I{C}",
    )

    def uses_halves(*arguments, emulator):
        [call] = marked_instructions(program, *arguments, emulator=emulator)
        assert ran(call, "u32_total")
        return any(int(x, 16) & VFADD_VF[0] == VFADD_VF[1] for x in call)

    assert uses_halves("spacemit-k1", emulator=qemu())
    assert not uses_halves(emulator=(qemu()[0], "-cpu", "rv64,v=true,vext_spec=v1.0,vlen=256"))


@pytest.mark.slow
def test_a_target_without_the_extension_tries_only_the_others(two_ways):
    (two_ways / "plain.toml").write_text('vlen = 128\nmodel = "spacemit-x60"\n')
    options = ("--target", "plain.toml", "--where", "lmul=1")
    assert "plain has no Zvfh" in refusal("tune", *options, "--where", "way=halves", cwd=two_ways)
    rvvtune("tune", *options, cwd=two_ways)
    assert stored(two_ways, "plain")["u32_total"]["variants"].keys() == {
        "way=plain,lmul=1,flaw=none"
    }
    edit(two_ways / "kernels/total/spec.toml", "zvfh", "zvhf")
    assert "requires: an extension is 'zvhf'" in refusal("tune", *options, cwd=two_ways)
