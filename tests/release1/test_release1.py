"""What release 1 stored still opens."""

import dataclasses
import json
import shutil
from pathlib import Path
from typing import get_args

import pytest
from support import (
    SHARED_WORK,
    C,
    compile_bundle,
    is_vector,
    library,
    marked_instructions,
    qemu,
    refusal,
    report_rows,
    run,
    rvvtune,
)

from rvvtune.generator.retired import Kind, drop_retired_keys
from rvvtune.generator.spec import Spec
from rvvtune.tuning.config import Config, Selection
from rvvtune.tuning.records.targets import Target

HERE = Path(__file__).parent
USES_THE_PROJECT = """#include "expect.h"
#include "nn.h"
int main(void) {
  EXPECT(nn_select("acme") == NN_OK);
  float x[2] = {3, -7}, y[2], packed[64], scales[2] = {2, 1};
  const nn_postop clip = {.op = NN_OP_CLIP, .alpha = -1, .beta = 2};
  const nn_postop swish[] = {{.op = NN_OP_MUL, .operand = scales, .broadcast = NN_PER_CHANNEL},
                             {.op = NN_OP_HARDSWISH, .alpha = 0.1667f, .beta = 0.5f}};
  nn_f32_gemm_pack(1, 2, scales, 1, 1, NULL, packed);
#define MARKED(call) yardstick_mark(), call, yardstick_mark()
  MARKED(nn_f32_softsign(2, x, y));
  EXPECT(near(y[0], 0.75, 1e-6) && near(y[1], -0.875, 1e-6));
  MARKED(nn_f32_negate(1, 2, x, y, NULL));
  EXPECT(y[0] == -3 && y[1] == 7);
  MARKED(nn_f32_negate_clip(1, 2, x, y, &(nn_postops){1, &clip}));
  EXPECT(y[0] == -1 && y[1] == 2);
  MARKED(nn_f32_scaled_swish(1, 2, x, y, &(nn_postops){2, swish}));
  EXPECT(y[0] == 6 && y[1] == 0);
  MARKED(nn_f32_gemm(1, 1, 2, x, 2, packed, y, 1, NULL, NULL));
  EXPECT(y[0] == -1);
}"""


@pytest.mark.slow
def test_a_project_upgrades_without_a_new_tune(tmp_path):
    project = shutil.copytree(HERE / "project", tmp_path / "project")
    stored = {
        (document["target"]["name"], kernel, x["name"]): (
            x["winner"],
            x["time"],
            result["evidence"],
        )
        for document in (json.loads(x.read_text()) for x in project.glob("tuning/results/*.json"))
        for kernel, result in document["kernels"].items()
        for x in result["workloads"]
    }

    def known():
        rows = {(x["target"], x["kernel"], x["workload"]): x for x in report_rows(project)}
        return {
            key: (x["winner"], x["cycles"] or x["ns"], x["evidence"].removeprefix("carried, "))
            for key, x in rows.items()
            if key in stored
        }

    assert known() == stored
    assert "verify --refresh" in refusal("emit", cwd=project)
    rvvtune("verify", "--refresh", *SHARED_WORK, cwd=project)
    rvvtune("emit", cwd=project)
    rvvtune("emit", "--check", cwd=project)
    assert known() == stored
    trials = json.loads((project / "tuning/results/trials/acme.json").read_text())["kernels"]
    before = json.loads((HERE / "project/tuning/results/acme.json").read_text())["kernels"]
    for kernel, result in before.items():
        for name, trial in result["variants"].items():
            times = [time for time in trial["times"] if time]
            assert [*trials[kernel]["variants"][name].get("times", {}).values()] == times
    program = compile_bundle(project / "out", project / "objects").link(USES_THE_PROJECT, f"-I{C}")
    assert [any(map(is_vector, x)) for x in marked_instructions(program)] == [True] * 5
    measured = ("--kernel", "f32_abs", "--target", "acme", "--require", "measured")
    rvvtune("emit", *measured, "--out", "other", cwd=project)


@pytest.mark.slow
def test_its_packed_operands_still_multiply(tmp_path):
    kernels = ("*gemm", "*ppmm_batched", "*_conv", "f16_*_f32")
    bundle = library(tmp_path, *kernels, options=("--target", "spacemit-k1", "--postops", ""))
    program = bundle.link(HERE / "packs.c", f"-I{C}")
    run(*qemu(), program, "load", "portable", HERE / "packed.bin")
    run(*qemu(1024), program, "load", "spacemit-k1", HERE / "packed.bin")
    [call] = marked_instructions(program, "load", "spacemit-k1", HERE / "packed.bin")
    assert any(map(is_vector, call))


@pytest.mark.parametrize(
    ("kind", "shape"),
    {"config": Config, "bundle": Selection, "target": Target, "spec": Spec}.items(),
)
def test_each_key_of_its_files_is_read_or_dropped(kind, shape):
    table = dict.fromkeys(json.loads((HERE / "keys.json").read_text())[kind])
    if kind in get_args(Kind):
        drop_retired_keys(table, kind)
    assert table.keys() <= {field.name for field in dataclasses.fields(shape)}
