"""Chains of post-ops, at run time and fused."""

import random

import pytest
from support import (
    SHARED_WORK,
    C,
    compile_bundle,
    marked_instructions,
    ran,
    refusal,
    rvvtune,
)

from rvvtune.generator.chains import POSTOPS

POLICIES = (":f32:common", ":f32:per_oc", ":f32:per_tensor")
ENDINGS = {"unary": (":-0.5:0.75",), "sum": (":0.5",), "binary": POLICIES, "select": POLICIES}
STEPS = [op.name + ending for op in POSTOPS.values() for ending in ENDINGS[op.kind]]


def assert_fused_chains_pass(folder, base, chains, lmul=2):
    tables = (f'[fused.mine{i}]\nbase = "{base}"\nchain = "{x}"\n' for i, x in enumerate(chains))
    (folder / "rvvtune.toml").write_text("".join(tables))
    options = ("--where", f"lmul={lmul},unroll=1", "--workload", "rows=1,channels=32", *SHARED_WORK)
    assert "0 rejected" in rvvtune("tune", "--kernel", "mine*", *options, cwd=folder).stdout


@pytest.mark.parametrize(("rows", "channels"), [(5, 37), (31, 9)])
@pytest.mark.parametrize("kernel", ["f32_chain", "f16_chain"])
def test_every_step_and_random_chains_at_run_time(tmp_path, kernel, rows, channels):
    generator = random.Random(5)
    steps = STEPS + [x.replace("per_oc", "per_row") for x in STEPS if "per_oc" in x]
    chains = steps + ["+".join(generator.choices(steps, k=x)) for x in (2, 3, 4, 6, 32) * 4]
    problem = (
        "--workload",
        f"rows={rows},channels={channels}",
        "--attr-post-ops",
        ",".join(chains),
    )
    done = rvvtune(
        "verify", "--target", "generic", "--kernel", kernel, *problem, *SHARED_WORK, cwd=tmp_path
    )
    assert "vector path" in done.stdout
    assert f"{len(chains) * rows * channels:,} cases run, 0 failures" in done.stdout


@pytest.mark.parametrize("element", ["f32", "f16"])
@pytest.mark.slow
def test_every_step_fused(tmp_path, element):
    """Comparisons would hide the steps before them, so sum and select bring variety back."""
    generator = random.Random(element)
    steps = [x for x in STEPS if "per_oc" in x or "f32" not in x or generator.random() < 0.3]
    generator.shuffle(steps)
    chains = [
        "+".join(f"{x}+sum" for x in steps[first : first + 14])
        for first in range(0, len(steps), 14)
    ]
    assert_fused_chains_pass(tmp_path, f"{element}_chain", chains)


def test_a_fused_kernel_runs_its_chain_in_registers_and_refuses_another(tmp_path):
    (tmp_path / "rvvtune.toml").write_text(
        '[fused.Scaled_Swish]\nbase = "F32_chain"\nchain = "mul:f32:per_oc + hardswish:0.1667:0.5"'
    )
    other = ("--kernel", "scaled_swish", "--workload", "rows=2,channels=8,post=relu")
    assert "takes no chain but" in refusal("tune", *other, cwd=tmp_path)
    rvvtune(
        "tune", "--kernel", "scaled_swish", "--where", "lmul=4,unroll=1", *SHARED_WORK, cwd=tmp_path
    )
    program = compile_bundle(tmp_path / "out", tmp_path / "objects").link(
        """#include "expect.h"
        #include "rvvk.h"
        int main(void) {
          rvvk_select("spacemit-k1");
          const float x[2] = {1, -4}, scales[2] = {2, 1};
          float y[2] = {9, 9};
          rvvk_postop steps[] = {
              {.op = RVVK_OP_MUL, .operand = scales, .broadcast = RVVK_PER_CHANNEL},
              {.op = RVVK_OP_HARDSWISH, .alpha = 0.2f, .beta = 0.5f}};
          EXPECT(rvvk_scaled_swish(1, 2, x, y, &(rvvk_postops){2, steps}) == RVVK_BAD_POSTOPS);
          steps[1].alpha = 0.1667f;
          EXPECT(rvvk_scaled_swish(1, 2, x, y, &(rvvk_postops){1, steps}) == RVVK_BAD_POSTOPS);
          EXPECT(rvvk_scaled_swish(1, 2, x, y, NULL) == RVVK_BAD_POSTOPS && y[0] == 9);
          yardstick_mark();
          const rvvk_status status = rvvk_scaled_swish(1, 2, x, y, &(rvvk_postops){2, steps});
          yardstick_mark();
          EXPECT(status == RVVK_OK && near(y[0], 2 * (2 * 0.1667 + 0.5), 1e-6) && y[1] == 0);
        }""",
        f"-I{C}",
    )
    [call] = marked_instructions(program)
    assert ran(call, "scaled_swish")
    vector_stores = [x for x in call if len(x) == 8 and int(x, 16) & 0x707F == 0x6027]
    assert len(vector_stores) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("base", "alpha"), [("f32_chain", "0"), ("f16_chain", "1e-9")])
def test_a_fused_sum_with_a_factor_of_zero_ignores_nan_in_the_output(tmp_path, base, alpha):
    """The check tries NaN outputs, and inputs that overflow the line's product but not its sum."""
    chain = f"sum:{alpha}+linear:1.5:-{'3e38' if base == 'f32_chain' else '6e4'}"
    assert_fused_chains_pass(tmp_path, base, [chain])


@pytest.mark.slow
@pytest.mark.parametrize("lmul", [2, 8])
def test_a_fused_chain_takes_scalars_that_no_half_holds(tmp_path, lmul):
    chain = "linear:1e5:0.1+relu:1e-6+sum:70000+elu:1e5+max:f32:common+min:f32:per_tensor"
    assert_fused_chains_pass(tmp_path, "f16_chain", [chain], lmul)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('[fused.a]\nbase = "f32_exp"\nchain = "relu"', "unknown kernel that takes post-ops"),
        ('[fused.a]\nbase = "f32_chain"\nchain = "rlu"', "fused.a: unknown post-op 'rlu'"),
        ('[fused."a(); b"]\nbase = "f32_chain"\nchain = "relu"', "must be a new C name"),
        ('[fused.a]\nbase = "f32_chain"\nchain = "mul:f32:per_row"', "cannot be fused"),
        ('[fused.select]\nbase = "f32_chain"\nchain = "relu"', "must be a new C name"),
    ],
)
def test_a_bad_fusion_is_refused(tmp_path, table, message):
    (tmp_path / "rvvtune.toml").write_text(table)
    assert message in refusal("list", cwd=tmp_path)
