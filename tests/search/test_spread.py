"""A few tiles, chosen over a spread of shapes, serve every other shape."""

from dataclasses import astuple, replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED_WORK, C, library, marked_instructions, qemu, ran, run, rvvtune, stored

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.spec import BUILT_IN
from rvvtune.tuning.bundle.choice import choose, follow
from rvvtune.tuning.problems.workloads import own_workloads
from rvvtune.tuning.records.merging import merge_kernel
from rvvtune.tuning.records.results import KernelResult, Outcome, Timing, Winner
from rvvtune.tuning.records.tile_costs import TileCost, cheapest
from rvvtune.tuning.search.fitting import fit_costs

TILES = {
    "tall": TileCost(14, 14, 16, 8, 300, 4.3, 4.3, 0.125, 0.1, 0.8, 0.05),
    "wide": TileCost(7, 3, 32, 8, 150, 36.6, 20.6, 0, 0.1, 0),
    "flat": TileCost(1, 1, 64, 8, 60, 20, 0, 0, 0.1, 0),
}
FEATURES = {x: x for x in "mnk"}
ESTIMATED = Timing("estimated", "", "", "", "cycles")
SIZES = st.tuples(*[st.integers(1, 5000)] * 3)


def outcome(sizes, winner, by_estimate=True, timing=ESTIMATED):
    features = dict(zip("mnk", sizes, strict=True))
    return Outcome(str(sizes), 1, winner, 1, timing, features=features, by_estimate=by_estimate)


def spread():
    spec = load_catalog().specs["f32_gemm"]
    return [(*x.features(spec).values(),) for x in own_workloads(spec, ["spread"])]


def random_shapes(count):
    random = Random(1)
    return [[int(most ** random.random()) for most in (800, 4096, 4096)] for _ in range(count)]


def test_fitted_costs_choose_well_on_other_shapes_though_memory_slows_some():
    shapes = spread()
    slowdowns = [1.5 if n * k > 200_000 else 1 for _, n, k in shapes]
    times = [
        {name: slowdown * tile.estimate(sizes) for name, tile in TILES.items()}
        for sizes, slowdown in zip(shapes, slowdowns, strict=True)
    ]
    bare = {name: TileCost(*astuple(tile)[:4]) for name, tile in TILES.items()}
    fitted = fit_costs(bare, shapes, times)
    losses = [
        TILES[cheapest(fitted, x)].estimate(x) / TILES[cheapest(TILES, x)].estimate(x)
        for x in random_shapes(300)
    ]
    assert sorted(losses)[len(losses) * 9 // 10] < 1.05


@given(SIZES, SIZES, st.sampled_from(["tall", "wide", "flat", "own"]))
def test_a_tuned_shape_gets_its_winner_and_changes_no_other(tuned, other, winner):
    outcomes = [outcome(x, cheapest(TILES, x)) for x in spread()]
    assert {x.winner for x in outcomes} == {*TILES}
    outcomes.append(outcome(tuned, winner, by_estimate=False))
    choice = choose([(x, x.winner) for x in outcomes], TILES, FEATURES)
    assert follow(choice, dict(zip("mnk", tuned, strict=True))) == winner
    wanted = winner if other == tuned else cheapest(TILES, other)
    assert follow(choice, dict(zip("mnk", other, strict=True))) == wanted


def test_costs_stay_through_a_tune_of_one_shape_and_go_with_a_new_spread():
    def result(outcomes, tiles):
        winners = {x.winner: Winner("", (), 1) for x in outcomes}
        return KernelResult("MAC", tuple(outcomes), winners, tiles)

    first = result([outcome(x, cheapest(TILES, x)) for x in spread()], TILES)
    added = merge_kernel(first, result([outcome((9, 9, 9), "wide", by_estimate=False)], {}))
    assert added.tiles == TILES
    measured, in_ns = replace(ESTIMATED, evidence="measured"), {"tall": TileCost(14, 14, 16, 8, 1)}
    again = merge_kernel(
        added, result([outcome(x, "tall", True, measured) for x in spread()], in_ns)
    )
    assert again.tiles == in_ns
    assert merge_kernel(again, first).tiles == in_ns


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    options = ("--target", "spacemit-k1", "--postops", "clip")
    return library(tmp_path_factory.mktemp("spread"), "f32_gemm", options=options)


def test_the_bundles_estimate_is_the_tuners(bundle):
    tiles = ", ".join("{" + ", ".join(map(str, astuple(x))) + "}" for x in TILES.values())
    calls = "".join(
        f'printf("%g ", (double)rvvk_estimate(tiles + {i}, {m}, {n}, {k}));'
        for m, n, k in random_shapes(40)
        for i in range(len(TILES))
    )
    source = f"""#include <stdio.h>
        #include "{BUILT_IN / "matrix/estimate.h"}"
        static const rvvk_tile_cost tiles[] = {{{tiles}}};
        int main(void) {{ {calls} }}"""
    printed = run(*qemu(), bundle.link(source)).stdout.split()
    wanted = [tile.estimate(x) for x in random_shapes(40) for tile in TILES.values()]
    assert [*map(float, printed)] == pytest.approx(wanted, rel=1e-4)


def test_parts_get_even_shares(bundle):
    assert run(*qemu(), bundle.link(C / "shares.c")).stdout == ""


ONE_CALL = """
#include "expect.h"
#include "rvvk.h"

int main(int argc, char **argv) {
  static float a[64 * 64], b[64 * 64], c[64 * 64];
  void *packed = malloc(rvvk_f32_gemm_packed_size(64, 64));
  EXPECT(argc == 2 && rvvk_select("spacemit-k1") == RVVK_OK);
  EXPECT(rvvk_f32_gemm_pack(64, 64, b, 64, 1, NULL, packed) == RVVK_OK);
  yardstick_mark();
  EXPECT(rvvk_f32_gemm((size_t)atoi(argv[1]), 64, 64, a, 64, packed, c, 64, NULL, NULL) == RVVK_OK);
  yardstick_mark();
}
"""


@pytest.mark.slow
def test_a_users_shape_runs_its_own_winner_and_others_the_cheapest_tile(tmp_path):
    options = ("--kernel", "f32_gemm", "--shape", "9x64:64x64", *SHARED_WORK)
    rvvtune("tune", *options, cwd=tmp_path)
    result = stored(tmp_path)["f32_gemm"]
    [own] = [x for x in result["workloads"] if not x.get("by_estimate")]
    assert own["name"] == "9x64:64x64" and len(result["tiles"]) > 1
    kernels = library(tmp_path, "f32_gemm", options=("--postops", "clip"))
    program = kernels.link(ONE_CALL, f"-I{C}")
    tiles = {name: TileCost(**cost) for name, cost in result["tiles"].items()}
    for m, winner in (
        (9, own["winner"]),
        *((x, cheapest(tiles, (x, 64, 64))) for x in (1, 14, 63)),
    ):
        [call] = marked_instructions(program, m)
        assert ran(call, winner.split(",")[0].replace("=", "") + "_.*(whole|edge)")
