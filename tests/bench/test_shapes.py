"""The benchmark of random shapes."""

import sys
from random import Random

import pytest
from support import ROOT, run

from rvvtune.bench.shapes.draws import FAMILIES, draw_pair
from rvvtune.bench.shapes.limits import least_cycles
from rvvtune.generator.catalog import load_catalog
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.records.targets import find_target

SPECS = load_catalog().specs


@pytest.mark.parametrize("kernel", FAMILIES)
def test_each_draw_is_a_workload_and_its_partner_is_larger(kernel):
    family, spec, random = FAMILIES[kernel], SPECS[kernel], Random(1)
    for _ in range(20):
        pair = draw_pair(family, random)
        small, large = (parse_workload(spec, family.text(x)) for x in (pair.sizes, pair.larger))
        assert small.work(spec) < large.work(spec)
        if spec.unit == "MAC":
            assert family.work(pair.sizes) == small.work(spec)


def test_a_products_limit_is_its_arithmetic_or_its_weights():
    family, k1 = FAMILIES["f32_gemm"], find_target("spacemit-k1")
    assert least_cycles(family, {"m": 64, "n": 17, "k": 64}, k1) == pytest.approx(64 * 24 * 8)
    from_dram = least_cycles(family, {"m": 1, "n": 1024, "k": 1024}, k1)
    assert from_dram == pytest.approx(1024 * 1024 * 4 / 64 * 16, rel=0.01)


@pytest.mark.slow
def test_it_rewrites_the_table_of_a_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- figures: shapes -->\n")
    options = ("f32_gemm", "--target", "k230", "--count", 2, "--update", page)
    printed = run(sys.executable, "-m", "rvvtune.bench.shapes", *options, cwd=ROOT).stdout
    assert "Furthest from the core's limit" in printed
    kernel, median, worst, cliffs = page.read_text().splitlines()[-1].strip("| ").split(" | ")
    assert (kernel, cliffs) == ("`f32_gemm`", "0 of 2")
    assert 10 < int(worst[:-1]) <= int(median[:-1]) <= 100
