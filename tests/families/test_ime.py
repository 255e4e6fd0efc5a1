"""IME's tiles, whichever of them won in tuning."""

from itertools import product

import pytest
from support import WORK_DIR

from rvvtune.generator.variants import Variant, conform, enumerate_variants
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import find_target

K1, A100 = "spacemit-k1", "spacemit-k3-a100"
INT8, GGUF = {(8, 8), (8, 16), (12, 16)}, {(8, 8), (12, 8)}
TILES = {
    "qs8_gemm": INT8,
    "qs8_conv": INT8,
    "qd8_f32_qc8w_gemm": INT8,
    "f32_q4_0_gemm": GGUF,
    "f32_q8_0_gemm": GGUF,
}
A100_TILES = {
    "qs8_gemm": {(16, 32), (24, 32)},
    "qs8_conv": {(16, 32), (24, 32)},
    "qd8_f32_qc8w_gemm": {(16, 32), (24, 32)},
    "f32_q4_0_gemm": {(16, 16)},
    "f32_q5_0_gemm": {(16, 16)},
}


@pytest.fixture(scope="module")
def backends():
    with Backends(Project(Config(work_dir=str(WORK_DIR)), print)) as opened:
        yield opened


def tiles_of(backends, kernel, core=K1):
    """The kernel's checker, and its IME variants by their rows and columns."""
    spec, target = backends.project.catalog.specs[kernel], find_target(core)
    via, columns = ("ime", 8) if core == K1 else ("ime1024", 16)
    variants, _ = enumerate_variants(spec, target.machine)
    with_ime = (x for x in variants if x.params["via"] == via)
    checker = backends.checker(spec, target)
    return checker, {
        (x.params["rows"], columns * x.params.get("vectors", 1)): checker.sources.variant(x)
        for x in with_ime
    }


@pytest.mark.slow
@pytest.mark.parametrize(("core", "kernel"), [*product([K1], TILES), *product([A100], A100_TILES)])
def test_every_tile_passes_its_check(backends, core, kernel):
    checker, tiles = tiles_of(backends, kernel, core)
    assert set(tiles) == (TILES if core == K1 else A100_TILES)[kernel]
    assert [x.cause for x in checker.check([*tiles.values()])] == [""] * len(tiles)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "text"),
    [("qs8_gemm", "196x512:512x512"), ("qs8_conv", "mb1ic64ih28oc64oh28kh3ph1,nhwc=1")],
)
def test_the_largest_tile_makes_35_macs_a_cycle_on_a_k1(backends, kernel, text):
    checker, tiles = tiles_of(backends, kernel)
    workload, tile = parse_workload(checker.spec, text), tiles[12, 16]
    ranking = backends.models.estimator(find_target(K1)).rank(checker.harness, [tile], workload)
    assert workload.work(checker.spec) / ranking.times[tile.name] >= 35


@pytest.mark.parametrize("kernel", TILES)
def test_the_only_tile_of_release_2_is_still_a_variant(backends, kernel):
    axes = (
        "rows=8,lmul=1,vectors=1,unroll=1,loads=in_turn,edge=1,via=ime"
        if TILES[kernel] is INT8
        else "rows=8,lmul=1,via=ime,chains=1,chunks=1,strip=1,loop=asm,edge=1"
    )
    stored = Variant.parse(f"{axes},block_bytes=24576,block_rows=32")
    assert conform(backends.project.catalog.specs[kernel], stored) == stored
