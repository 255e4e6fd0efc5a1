"""A user's names come first, and what is built in keeps its own meaning of each."""

import shutil

import pytest
from support import ROOT, SHARED_WORK, C, compile_bundle, edit, qemu, refusal, run, rvvtune

from rvvtune.generator.catalog import Fusion, load_catalog
from rvvtune.generator.render import Renderer
from rvvtune.generator.variants import Variant
from rvvtune.tuning.config import Config, load_config
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.records.winners import find_winners

OURS = Renderer(load_catalog())


def family(folder, spec, **files):
    folder.mkdir()
    (folder / "spec.toml").write_text(f"format = 1\n{spec}")
    for name, text in files.items():
        (folder / f"{name}.j2").write_text(text)


@pytest.mark.parametrize(
    ("folder", "kernel"),
    [
        ("matrix", "mine"),
        ("bundle", "f16_gemm_fast"),
        ("postops", "f32_add"),
        ("unary", "f32_exp"),
        ("attention", "f32_softmax"),
        ("mine", "f32_gemm_pack"),
    ],
)
def test_any_name_can_be_the_users(tmp_path, folder, kernel):
    tables = '[_tiles]\nsummary = "theirs"\nparameters = "int n"\n'
    tables += f'[{kernel}]\nlike = "_tiles"\nworkloads = ["n=1"]\n'
    decoys = dict.fromkeys(("tile", "chain", "exponential", "kernel.c", "header.h"), "{{ decoy }}")
    family(tmp_path / folder, tables, **decoys)
    warnings = []
    project = Project(Config(templates=(str(tmp_path),)), warnings.append)
    catalog, generic = project.catalog, find_target("generic")
    theirs = catalog.specs[kernel]
    assert (theirs.summary, catalog.file(theirs.check)) == ("theirs", tmp_path / folder / "check.c")
    assert len(warnings) == (kernel != "mine")
    assert not find_winners(theirs, generic, project.library)
    # Ours are all there, with the C that was checked, and none calls the user's.
    assert {*catalog.specs} == {*OURS.catalog.specs, kernel}
    others = catalog.with_needs(x for x in catalog.specs.values() if x is not theirs)
    assert theirs not in others
    for spec in others:
        if spec.given_name in ("f32_gemm", "f32_gemm_pack", "f32_add", "f32_attention"):
            original = OURS.catalog.specs[spec.given_name]
            variant, *_ = find_winners(spec, generic, project.library).variants.values()
            assert project.renderer.common_hash(spec) == OURS.common_hash(original)
            assert project.renderer.source_hash(spec, variant) == OURS.source_hash(
                original, variant
            )


def test_a_users_file_comes_first_and_ours_fills_in(tmp_path):
    spec = '[f32_abs]\nlike = "f32_abs"\ntemplate = "unary/kernel.c.j2"\n'
    text = '{% include "unary/steps.j2" %} {% include "unary/sine_argument.h.j2" %}'
    family(tmp_path / "unary", spec, steps="their steps", **{"kernel.c": text})
    catalog = load_catalog([tmp_path])
    assert catalog.specs["f32_abs"].axes == OURS.catalog.specs["f32_abs"].axes
    rendered = Renderer(catalog).variant(catalog.specs["f32_abs"], Variant(()))
    assert rendered.startswith("their steps")
    assert "sine_argument(" in rendered


def test_a_fused_kernel_may_take_the_name_of_its_base():
    catalog = load_catalog(fused={"f32_gemm": Fusion("f32_gemm", "relu")})
    assert catalog.specs["f32_gemm"].chain == "relu"
    assert catalog.displaced == {"f32_gemm": "f32_gemm_built_in"}


def test_two_of_the_users_families_cannot_share_a_name(tmp_path):
    for name in ("a", "b"):
        family(tmp_path / name, '[mine]\nlike = "f32_abs"\n')
    assert "mine is also in" in refusal("list", "--templates", ".", cwd=tmp_path)


def test_a_retired_name_is_unknown_on_the_command_line_and_free_for_the_user(tmp_path):
    name, settings = "f16_gemm_f32acc", tmp_path / "rvvtune.toml"
    assert "unknown kernel" in refusal("list", "--kernel", name, cwd=tmp_path)
    family(tmp_path / "mine", f'[{name}]\nlike = "f16_gemm"\n')
    settings.write_text(f'kernel = "{name}"\n')
    assert load_config(settings, {}).kernel == ("f16_gemm",)
    assert load_config(settings, {"templates": (str(tmp_path),)}).kernel == (name,)


CALLS_BOTH = """#include "expect.h"
#include "rvvk.h"
int main(void) {
  float a[] = {2, 3}, b[] = {10, 100}, one = 1, packed[64], c;
  const rvvk_postop add = {.op = RVVK_OP_ADD, .operand = &one, .broadcast = RVVK_PER_ELEMENT};
  EXPECT(rvvk_f32_add(3, (uint32_t[]){1, 2, 4}) == 7);
  EXPECT(rvvk_f32_gemm_pack(2, (uint32_t[]){1, 2}) == 3);
  EXPECT(rvvk_f32_gemm_packed_size(1, 2) <= sizeof packed);
  EXPECT(rvvk_f32_gemm_pack_built_in(1, 2, b, 1, 1, NULL, packed) == RVVK_OK);
  EXPECT(rvvk_f32_gemm(1, 1, 2, a, 2, packed, &c, 1, &(rvvk_postops){1, &add}, NULL) == RVVK_OK);
  EXPECT(c == 321);
}"""


@pytest.mark.slow
def test_a_bundle_holds_the_users_kernels_beside_the_callers_of_ours(tmp_path):
    spec = shutil.copytree(ROOT / "tests/kernels/total", tmp_path / "matrix") / "spec.toml"
    edit(spec, "[u32_total]", '[f32_gemm_pack]\nlike = "f32_add"\n[f32_add]')
    (tmp_path / "rvvtune.toml").write_text('templates = "matrix"\ntarget = "generic"\n')
    theirs = ("--kernel", "f32_add", "--kernel", "f32_gemm_pack")
    rvvtune("tune", *theirs, "--where", "flaw=none,lmul=1", *SHARED_WORK, cwd=tmp_path)
    problem = ("--shape", "3x5:5x7", "--attr-post-ops", "add:f32:per_oc")
    rvvtune("verify", "--kernel", "f32_gemm", *problem, *SHARED_WORK, cwd=tmp_path)
    rvvtune("emit", *theirs, "--kernel", "f32_gemm", "--postops", "add", cwd=tmp_path)
    run(*qemu(), compile_bundle(tmp_path / "out", tmp_path / "objects").link(CALLS_BOTH, f"-I{C}"))
    refused = rvvtune("emit", "--format", "xnnpack", *theirs[:2], cwd=tmp_path, check=False)
    assert "no RISC-V operator that f32_add" in refused.stderr
