"""Estimates, as a tune makes them."""

import os
import shutil

import pytest
from support import SHARED_WORK, WORK_DIR, edit, on_mock_k1, refusal, report_rows, rvvtune, stored

from rvvtune.generator.variants import Variant, enumerate_variants
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.cores import BUILT_IN
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.timing import traces
from rvvtune.tuning.timing.ranking import Ranking

K1 = find_target("spacemit-k1")
SOUND = ("--where", "flaw=none")


@pytest.fixture(scope="module")
def backends():
    with Backends(Project(Config(work_dir=str(WORK_DIR)), print)) as made:
        yield made


def estimate(backends, kernel, text, target=K1, variant=None):
    checker = backends.checker(backends.project.catalog.specs[kernel], target)
    workload = parse_workload(checker.spec, text)
    subject = checker.sources.variant(variant) if variant else checker.sources.public()
    return backends.models.estimator(target).describe(checker.harness, subject, workload)


@pytest.mark.slow
def test_a_decode_product_reads_as_fast_as_a_board_does(backends):
    found = estimate(backends, "f32_gemm", "1x2048:2048x2048")
    assert found.dram_bytes == pytest.approx(2048 * 2048 * 4, 0.02)
    assert all(2.4 < 2048 * 2048 * 4 / x < 5 for x in (found.cycles, *found.range))
    assert found.range[1] > 1.2 * found.cycles


def test_a_problem_too_large_to_hold_is_still_in_dram(backends):
    small, large, largest = (estimate(backends, "f32_abs", f"n={1 << x}") for x in (11, 21, 26))
    assert (small.l2_bytes, small.dram_bytes, small.range) == (0, 0, ())
    assert largest.cycles / 32 == pytest.approx(large.cycles, 0.01)
    assert large.cycles / 1024 > 2 * small.cycles


@pytest.mark.parametrize("shape", ["1x1024:1024x1024", "200x300:300x256"])
def test_a_call_too_long_to_trace_keeps_its_working_set(backends, monkeypatch, shape):
    # The public function may take another tile for the smaller call.
    result = backends.project.results[K1.name].kernels["f32_gemm"]
    tile = Variant.parse(next(x.winner for x in result.workloads if x.features["m"] == 1))
    whole = estimate(backends, "f32_gemm", shape, variant=tile)
    monkeypatch.setattr(traces, "LONGEST_TRACE", 100_000 if shape[0] == "1" else 1_000_000)
    part = estimate(backends, "f32_gemm", shape, variant=tile)
    assert part.cycles != whole.cycles
    assert part.cycles == pytest.approx(whole.cycles, 0.1)


def test_generic_has_the_least_worst_loss(backends):
    generic = find_target("generic")
    checker = backends.checker(backends.project.catalog.specs["f16_sin"], generic)
    variants, _ = enumerate_variants(checker.spec, generic.machine)
    subjects = checker.sources.variants(x for x in variants if "in_turn,scheme=horner" in x.name)
    workload = parse_workload(checker.spec, "n=1000")

    def rank(target):
        return backends.models.estimator(target).rank(checker.harness, subjects, workload)

    own = [rank(find_target(name)).times for name in generic.serves]
    losses = {x.name: max(y[x.name] / min(y.values()) for y in own) for x in subjects}
    assert len({min(times, key=times.get) for times in own}) > 1
    assert losses[rank(generic).finalists()[0]] == min(losses.values())


def test_a_near_tie_goes_by_the_cores_own_work():
    times, in_core_times = {"a": 100, "b": 102, "c": 104}, {"a": 90, "b": 80, "c": 70}
    assert Ranking(times, in_core_times=in_core_times).finalists() == ["b", "a"]
    assert Ranking(times, worst_case_times=times | {"a": 110, "b": 110}).finalists() == ["c"]


@pytest.mark.slow
def test_llvm_is_not_needed(project, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("clang-22", "qemu-riscv64", "ninja", "ld", "env", "sh", "mv", "rm"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    rvvtune("tune", *SOUND, cwd=project, env={"PATH": os.fspath(tmp_path / "bin")})
    method = stored(project)["u32_total"]["method"]
    assert method.startswith("the cycle model of spacemit-x60") and "llvm" not in method


@pytest.mark.slow
def test_a_cores_own_file_decides(project):
    rvvtune("tune", *SOUND, cwd=project)
    [before] = report_rows(project)
    own = project / "tuning/configs/cores/spacemit-k1.toml"
    own.parent.mkdir(parents=True)
    shutil.copy(BUILT_IN / "spacemit-x60.toml", own)
    edit(
        own,
        "load = { measured = [1.5, 2.5, 4.3, 8.6, 17]",
        "load = { guessed = [50, 99, 200, 400, 800]",
    )
    rvvtune("tune", *SOUND, cwd=project)
    assert report_rows(project)[0]["cycles"] > 5 * before["cycles"]
    edit(own, "\nadd = { measured = [1, 1, 2, 4, 8] }", "")
    assert "spacemit-k1 has none for vector.add" in refusal("tune", *SOUND, cwd=project)


@pytest.mark.slow
def test_a_board_keeps_the_estimate_beside_each_time(project):
    rvvtune("tune", *SOUND, *on_mock_k1(), "--budget", 20, cwd=project)
    result = stored(project)["u32_total"]
    [outcome] = result["workloads"]
    assert result["evidence"] == "measured"
    assert all(x["estimates"].keys() == x["times"].keys() for x in result["variants"].values())
    estimates = result["variants"][outcome["winner"]]["estimates"]
    assert estimates[outcome["name"]] == pytest.approx(outcome["estimate"]["cycles"], abs=1)


@pytest.mark.slow
def test_cache_blocks_are_searched_without_a_board(tmp_path):
    where = ("--where", "rows=6,lmul=4,unroll=4,loads=ahead,edge=3", "--forget", "all")
    rvvtune(
        "tune",
        "--kernel",
        "f32_gemm",
        "--shape",
        "64x600:600x64",
        *where,
        *SHARED_WORK,
        cwd=tmp_path,
    )
    trials = stored(tmp_path)["f32_gemm"]["variants"]
    times = {x.split("block_bytes=")[1]: y["times"] for x, y in trials.items() if y.get("times")}
    assert len(times) == 7
    assert len({time for each in times.values() for time in each.values()}) > 1
