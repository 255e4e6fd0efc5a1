"""What was written against release 1, or stored by it, still works."""

import dataclasses
import json
import re
import shutil
from pathlib import Path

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

from rvvtune.generator.spec import Spec
from rvvtune.tuning.commands import group
from rvvtune.tuning.config import Config, Selection
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.report.rows import Row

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


def test_its_c_declarations_stand(tmp_path):
    old = (HERE / "rvvk.h.txt").read_text()
    functions = re.findall(r"^\w[\w *]*?\b(rvvk_\w+)(\([^;]*\));", old, re.MULTILINE)
    prototypes = re.findall(r"^(?!typedef|enum)\w[^;{#]*\([^;]*;", old, re.MULTILINE)
    values = re.findall(r"(RVVK_\w+) =", old)
    for body, name in re.findall(r"typedef struct {([^}]*)} (\w+);", old):
        fields = re.findall(r"(\w+)(?:\[\d\])?[,;]", body)
        values += [f"offsetof({name}, {x}), sizeof(({name} *)0)->{x}" for x in fields]
    assert len(functions) == len(prototypes) > 150
    assert len(values) > 90
    # A function must be declared already, and declaring it again as it was must be no conflict.
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "rvvk.h"\n'
        + "".join(f"typedef __typeof__({name}) has_{name};\n" for name, _ in functions)
        + "\n".join(prototypes)
        + f"const size_t values[] = {{{', '.join(values)}}};\n"
        + "int main(void) { for (size_t i = 0; i < sizeof values / sizeof *values; i++)"
        + ' printf("%zu\\n", values[i]); }'
    )
    (tmp_path / "old").mkdir()
    (tmp_path / "old/rvvk.h").write_text(old)
    rvvtune("emit", "--kernel", "*", "--target", "generic", "--out", "new", cwd=tmp_path)
    printed = []
    for folder in ("old", "new"):
        run("gcc", "-Werror", f"-I{folder}", "main.c", "-o", "main", cwd=tmp_path)
        printed.append(run(tmp_path / "main").stdout)
    assert printed[0] == printed[1]


SURFACE = json.loads((HERE / "surface.json").read_text())
KEYS = {"config": Config, "bundle": Selection, "target": Target, "spec": Spec, "row": Row}


@pytest.mark.parametrize("place", SURFACE)
def test_its_options_and_keys_exist(place):
    if place in KEYS:
        present = {field.name for field in dataclasses.fields(KEYS[place])}
    else:
        options = group.rvvtune.commands[place.removeprefix("rvvtune ")].params
        present = {name for option in options for name in option.opts + option.secondary_opts}
    assert set(SURFACE[place]) <= present


@pytest.mark.parametrize(
    ("family", "kernel"),
    [(x, "mine") for x in ("attention", "gguf", "ime", "qs8", "winograd")]
    + [("mine", x) for x in ("f32_argmax", "f32_rope", "f32_q4_0_gemm", "qs8_add")],
)
def test_names_that_it_left_free_are_still_the_users(tmp_path, family, kernel):
    (tmp_path / family).mkdir()
    (tmp_path / family / "spec.toml").write_text(
        f'format = 1\n[_ime]\nsummary = "theirs"\nparameters = "int n"\n'
        f'[{kernel}]\nlike = "_ime"\nworkloads = ["n=1"]\n'
    )
    warnings = []
    project = Project(Config(templates=(str(tmp_path),)), warnings.append)
    spec = project.catalog.specs[kernel]
    assert (spec.summary, project.catalog.file(spec.check)) == (
        "theirs",
        tmp_path / family / "check.c",
    )
    assert len(warnings) == (family != "ime")
    assert not project.library.result("generic", kernel)
    # What is left of ours is whole.
    others = [
        x for x in project.catalog.with_needs(project.catalog.specs.values()) if x is not spec
    ]
    assert "qd8_f32_qc8w_gemm" in {x.name for x in others}
    files = [name for x in others for name in (x.template, x.check, *x.sources.values())]
    assert all(project.catalog.file(name).is_file() for name in files)
