"""Targets and workloads share winners where that loses under 3%."""

import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, SHARED_WORK, edit, refusal, rvvtune, snapshot, stored

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.variants import Variant, enumerate_variants
from rvvtune.tuning.records.results import KernelResult, Outcome, Timing, Trial
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.search.covering import cover
from rvvtune.tuning.search.sharing import Use, substitutes

K1 = find_target("spacemit-k1")
MEASURED = Timing("measured", "method", "cc", "-O2", "cycles")


@given(st.lists(st.lists(st.integers(0, 7), min_size=1, unique=True), max_size=12))
def test_a_cover_serves_every_user_and_has_nothing_to_spare(lists):
    chosen = cover(dict(enumerate(lists)))
    kept = {*chosen.values()}
    assert kept <= {things[0] for things in lists}
    for user, things in enumerate(lists):
        assert chosen[user] == next(x for x in things if x in kept)
    for thing in kept:
        assert any(kept.intersection(things) == {thing} for things in lists)


def test_a_cover_keeps_what_many_accept():
    assert cover({1: "ac", 2: "bc", 3: "c", 4: "d"}) == {1: "c", 2: "c", 3: "c", 4: "d"}


def offered(kernel, times, others=()):
    """In place of the first variant, which has won every workload that `times` has a column for."""
    winner = next(iter(times))
    outcomes = [
        Outcome(f"n={n}", 1, winner, time, MEASURED, features={"n": n})
        for n, time in enumerate(times[winner])
    ]
    trials = {
        name: Trial(times={f"n={n}": time for n, time in enumerate(row)})
        for name, row in times.items()
    }
    result = KernelResult("element", (*outcomes, *others), {}, variants=trials)
    spec = load_catalog().specs[kernel]
    variants = [*map(Variant.parse, times)]
    codes = [Variant(tuple(x for x in y.values if x[0] in spec.axes)) for y in variants]
    use = Use(K1, result, winner, variants[0])
    return [use.variant.changed(x.params).name for x in substitutes(spec, use, codes)]


A, B, C, D, E = (f"lmul={x},unroll={y}" for x, y in ((1, 1), (2, 1), (4, 1), (8, 1), (1, 2)))


def test_a_substitute_is_within_3_percent_on_every_workload_of_the_winner():
    times = {A: [100, 10], B: [102.9, 10], C: [100, 10.4], D: [100], E: [101, 10.1]}
    assert offered("f32_add", times) == [E, B]


def test_losses_do_not_add_up():
    assert offered("f32_add", {A: [102], B: [100], C: [104]}) == [B]
    assert offered("f32_add", {A: [106], B: [100], C: [105], D: [107]}) == [B, C]


def test_a_winner_that_runs_on_other_workloads_too_stays():
    times, other = {A: [100], B: [100]}, Outcome("other", 1, C, 1, MEASURED, features={"n": 5})
    assert offered("f32_add", times, [other]) == [B]
    assert not offered("f32_add", times, [replace(other, fallbacks=(A,))])
    assert not offered("f32_add", times, [replace(other, features={"n": 0})])


@pytest.mark.parametrize(
    ("kernel", "change", "is_offered"),
    [
        ("f32_exp", {"unroll": 2}, True),
        ("f32_exp", {"scheme": "estrin"}, False),
        ("qs8_gemm", {"rows": 2}, True),
        ("qs8_gemm", {"via": "ime"}, False),
        ("qs8_gemm", {"rows": 2, "block_bytes": 1}, False),
    ],
)
def test_the_algorithm_extensions_and_cache_blocks_stay(kernel, change, is_offered):
    spec = load_catalog().specs[kernel]
    [winner, *_], _ = enumerate_variants(spec, K1.machine)
    other = winner.changed(change)
    assert other != winner
    assert offered(kernel, {winner.name: [100], other.name: [100]}) == [other.name] * is_offered


@pytest.fixture(scope="module")
def two_targets(tmp_path_factory):
    """The K1 and a user's copy of it, with different winners that tie. lmul=1 is much slower."""
    folder = tmp_path_factory.mktemp("sharing")
    family = folder / "kernels/dot"
    rvvtune("new", "dot", cwd=folder)
    edit(
        family / "spec.toml",
        "[1, 2, 4, 8], unroll = [1, 2, 4]",
        "[1, 4], unroll = [1], tag = [1, 2]",
    )
    edit(family / "spec.toml", '"n=4096", "n=96"', '"n=512"')
    edit(family / "spec.toml", '["lmul", "unroll"]', '["lmul", "tag"]')
    edit(family / "kernel.c.j2", "  return sums;", "  (void){{ tag }};\n  return sums;")
    shutil.copy(ROOT / "tuning/configs/spacemit-k1.toml", folder / "mine.toml")
    edit(folder / "mine.toml", 'name = "spacemit-k1"', 'name = "mine"')
    tune = ("tune", "--kernel", "dot", *SHARED_WORK)
    rvvtune(*tune, "--target", "mine.toml", "--where", "tag=2", cwd=folder)
    rvvtune(*tune, "--target", "mine.toml", "--target", "spacemit-k1", cwd=folder)
    return folder


@pytest.fixture
def project(two_targets, tmp_path):
    shutil.copytree(two_targets, tmp_path, dirs_exist_ok=True)
    return tmp_path


SHARE = ("share", "--kernel", "dot", "--target", "mine", *SHARED_WORK)
THEIRS, OURS = "lmul=4,unroll=1,tag=1", "lmul=4,unroll=1,tag=2"


@pytest.mark.slow
def test_a_users_target_takes_anothers_winner_and_keeps_it(project):
    k1, before = stored(project)["dot"], stored(project, "mine")["dot"]
    assert ([*k1["winners"]], [*before["winners"]]) == ([THEIRS], [OURS])
    source = project / "out/rvvk_dot.c"
    assert "tag=2" in source.read_text()
    assert "2 winners are now 1" in rvvtune(*SHARE, cwd=project).stdout
    after = stored(project, "mine")["dot"]
    assert stored(project)["dot"] == k1
    assert after["winners"] == k1["winners"]
    assert after["workloads"] == [before["workloads"][0] | {"winner": THEIRS}]
    rvvtune("emit", cwd=project, env={"PATH": ""})
    assert "tag=2" not in source.read_text()
    shared = snapshot(project)
    rvvtune("tune", "--kernel", "dot", "--target", "mine", *SHARED_WORK, cwd=project)
    assert snapshot(project) == shared


@pytest.mark.slow
def test_the_model_overrules_a_recorded_tie(project):
    slow = "lmul=1,unroll=1,tag=1"
    rvvtune(
        *("tune", "--kernel", "dot", "--target", "spacemit-k1", "--forget", "all"),
        *("--where", slow, *SHARED_WORK),
        cwd=project,
    )
    path = project / "tuning/results/trials/mine.json"
    document = json.loads(path.read_text())
    trials = document["kernels"]["dot"]["variants"]
    trials[slow]["times"] = trials[OURS]["times"]
    path.write_text(json.dumps(document))
    before = snapshot(project)
    assert "None of the 2 winners" in rvvtune(*SHARE, cwd=project).stdout
    assert snapshot(project) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("evidence", "winner"),
    [('"measured"', THEIRS), ('"carried", "carried_from": "measured"', OURS)],
)
def test_a_measured_winner_gives_way_only_to_a_measurement_of_todays_c(project, evidence, winner):
    edit(project / "tuning/results/mine.json", '"estimated"', evidence)
    before = stored(project, "mine")["dot"]
    rvvtune(*SHARE, cwd=project)
    after = stored(project, "mine")["dot"]
    [outcome] = after["workloads"]
    assert (after["evidence"], outcome["winner"]) == (before["evidence"], winner)
    assert outcome["time"] == before["variants"][winner]["times"]["n=512"]


@pytest.mark.slow
def test_a_changed_template_must_be_checked_first(project):
    edit(project / "kernels/dot/kernel.c.j2", "(void){{ tag }};", "(void)({{ tag }} + 1);")
    before = snapshot(project)
    assert "verify --refresh" in refusal(*SHARE, cwd=project)
    assert snapshot(project) == before
