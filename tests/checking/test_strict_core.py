"""Under qemu the checks refuse what a strict core would, and code that they have not seen run."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support import WORK_DIR, edit

from rvvtune.generator.render import digest
from rvvtune.generator.variants import Variant
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.records.winners import present_winners

KERNELS = Path(__file__).parent / "kernels"
TILE = "wrong: its function {{ name }}_tile"
MESSAGES = {
    "load": f"{TILE} makes a misaligned vector load of 4-byte elements",
    "store": f"{TILE} makes a misaligned vector store of 4-byte elements",
    "stride": f"{TILE} makes a misaligned strided vector load of 4-byte elements",
    "index": f"{TILE} makes a misaligned indexed vector load of 4-byte elements",
    "scalar": "its function {{ name }}_plain makes a misaligned scalar load of 4 bytes",
    "vtype": f"{TILE} runs a vector instruction with no valid vtype",
    "ratio": f"{TILE} changes SEW/LMUL by `vsetvli zero, zero`",
    "tail": "is off; it relies on a tail-agnostic instruction keeping the tail",
    "mask": "is off; it relies on a mask-agnostic instruction keeping inactive lanes",
    "vl": "is off; it relies on vl being VLMAX",
    "vxrm": "is off; it relies on the vxrm that its caller left",
    "register": "is off; it reads a vector register that it has not written",
    "fallback": f"{TILE} never ran",
    "idle": f"{TILE} ran none of its vector instructions",
    "no_loop": f"{TILE} ran none of its vector loops",
    "no_vectors": "wrong: it ran no vector instruction",
}


def causes(folder, kernel, variants):
    config = Config(templates=(str(folder),), work_dir=str(WORK_DIR))
    with Backends(Project(config, print)) as backends:
        spec = backends.project.catalog.specs[kernel]
        checker = backends.checker(spec, find_target("spacemit-k1"))
        return [x.cause for x in checker.check(checker.sources.variants(variants))]


def by_flaw(folder, flaws):
    found = causes(folder, "u32_halve", [Variant.parse(f"flaw={x}") for x in flaws])
    return dict(zip(flaws, found, strict=True))


@pytest.fixture(scope="module")
def verdicts():
    return by_flaw(KERNELS, ["none", *MESSAGES])


def test_the_variant_without_a_flaw_passes(verdicts):
    assert verdicts["none"] == ""


@pytest.mark.parametrize("flaw", MESSAGES)
def test_a_flaw_is_refused_by_its_name(verdicts, flaw):
    assert MESSAGES[flaw] in verdicts[flaw]


def test_a_family_that_asks_for_nothing_is_held_only_to_what_would_fail_on_a_board(tmp_path):
    shutil.copytree(KERNELS, tmp_path, dirs_exist_ok=True)
    edit(tmp_path / "halve/spec.toml", "conventions = true\n", "")
    edit(tmp_path / "halve/check.c", "require_own_code_to_run(true);", "")
    found = by_flaw(tmp_path, ["scalar", "fallback", "load"])
    assert found["scalar"] == found["fallback"] == ""
    assert MESSAGES["load"] in found["load"]


def test_a_built_in_product_whose_main_tile_is_never_called_is_refused(monkeypatch):
    """Its edge tile does all the work, in vector code, and every output is right."""
    project = Project(Config(work_dir=str(WORK_DIR)), print)
    spec = project.catalog.specs["f32_gemm"]
    winners = present_winners(spec, project.library.result("spacemit-k1", spec.name)).values()
    variant = max(winners, key=lambda x: x.params["rows"])
    render = project.renderer.variant

    def with_too_many_vectors(*arguments):
        text = render(*arguments)
        vectors = f".vectors = {variant.params['vectors']},"
        assert vectors in text
        return text.replace(vectors, ".vectors = 100000,")

    with Backends(project) as backends:
        checker = backends.checker(spec, find_target("spacemit-k1"))
        sound = checker.sources.variant(variant)
        assert not checker.check([sound])[0].cause
        monkeypatch.setattr(project.renderer, "variant", with_too_many_vectors)
        [verdict] = checker.check([replace(sound, key=digest(sound.key, "wide"), shared_key="")])
    assert "its function {{ name }}_whole never ran" in verdict.cause


def test_winograds_check_reaches_tiles_of_several_vectors():
    shapes = ["rows=7,lmul=2,vectors=2", "rows=15,lmul=1,vectors=2", "rows=3,lmul=4,vectors=2"]
    rest = "unroll=4,loads=asm,edge=3,block_bytes=24576,block_rows=32"
    variants = [Variant.parse(f"{shape},{rest}") for shape in shapes]
    assert causes(KERNELS, "f32_conv_winograd", variants) == [""] * 3
