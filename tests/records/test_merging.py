"""Joining results, and reading them back."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.files import add_results, read_built_in, read_results, results_files
from rvvtune.tuning.records.library import BUILT_IN, ResultsLibrary
from rvvtune.tuning.records.merging import merge_kernel
from rvvtune.tuning.records.results import KernelResult, Outcome, Results, Timing, Trial, Winner
from rvvtune.tuning.records.targets import Target, in_selector_order, validated

TARGET = validated(Target("mine", 256))
TIMINGS = [
    Timing(x, "method", "cc", "-O2", "cycles")
    for x in ("estimated", "measured", "emulated", "simulated")
]
STANDS_AGAINST = {
    "measured": ("simulated", "estimated", "emulated"),
    "simulated": ("estimated", "emulated"),
}


@st.composite
def kernels(draw):
    names = draw(st.lists(st.sampled_from(["n=1", "n=2", "n=3"]), min_size=1, unique=True))
    times = st.floats(0.1, 1e9)
    variants = st.sampled_from(["lmul=1", "lmul=2"])
    outcomes = tuple(
        Outcome(name, 1.0, draw(variants), draw(times), draw(st.sampled_from(TIMINGS)))
        for name in names
    )
    winners = {x.winner: Winner("source", (128,), 1) for x in outcomes}
    trials = {draw(variants): Trial("source", {name: draw(times) for name in names})}
    return KernelResult("element", outcomes, winners, variants=trials)


@given(kernels(), kernels())
def test_no_workload_and_no_measurement_is_lost(earlier, later):
    merged = {outcome.name: outcome for outcome in merge_kernel(earlier, later).workloads}
    wanted = {outcome.name: outcome for outcome in earlier.workloads}
    for new in later.workloads:
        old = wanted.get(new.name, new)
        if new.timing.evidence not in STANDS_AGAINST.get(old.timing.evidence, ()):
            wanted[new.name] = new
    assert merged == wanted


@given(kernels(), kernels())
def test_times_stand_together_only_under_one_timing(earlier, later):
    merged = merge_kernel(earlier, later)
    for outcome in merged.workloads:
        wanted = {
            name: trial.times[outcome.name]
            for side in (earlier, later)
            if any((x.name, x.timing) == (outcome.name, outcome.timing) for x in side.workloads)
            for name, trial in side.variants.items()
        }
        found = {
            k: x.times[outcome.name] for k, x in merged.variants.items() if outcome.name in x.times
        }
        assert found == wanted


@given(kernels())
def test_results_read_back_and_writing_them_again_changes_no_byte(tmp_path_factory, kernel):
    folder = tmp_path_factory.mktemp("results")
    results = Results(TARGET, {"k": kernel}, {"k": "hash"})
    add_results(folder, results)
    files = {path: path.read_bytes() for path in folder.rglob("*.json")}
    assert read_results(folder / "mine.json") == results
    add_results(folder, results)
    assert {path: path.read_bytes() for path in files} == files
    # The winners' file stands alone.
    (folder / "trials/mine.json").unlink()
    assert read_results(folder / "mine.json").kernels["k"] == replace(kernel, variants={})


@pytest.mark.parametrize("time", [0.0, -1.0, float("nan"), float("inf")])
def test_an_impossible_time_is_refused(tmp_path, time):
    outcomes = (Outcome("n=1", 1.0, "only", time, TIMINGS[0]),)
    kernel = KernelResult("element", outcomes, {"only": Winner("source", (128,), 1)})
    add_results(tmp_path, Results(TARGET, {"k": kernel}))
    with pytest.raises(UserError, match=r"mine\.json: k: a time"):
        read_results(tmp_path / "mine.json")


def test_a_new_target_takes_over_no_other_core_unless_preferred():
    targets = [Target(x, 256) for x in ("generic", "spacemit-k3", "zeta", "spacemit-k1")]
    targets.append(Target("acme", 256, mvendorid=1, marchid=2))
    order = ["spacemit-k1", "spacemit-k3", "zeta", "generic", "acme"]
    assert [x.name for x in in_selector_order(targets)] == order
    assert [x.name for x in in_selector_order(targets, ["acme"])] == ["acme", *order[:-1]]


@pytest.mark.parametrize("path", results_files(BUILT_IN), ids=lambda path: path.stem)
def test_built_in_results_pass_the_checks_that_their_own_reader_skips(path):
    assert read_built_in(path) == read_results(path)


def test_damaged_built_in_results_are_named(tmp_path):
    (tmp_path / "generic.json").write_text("<<<<<<< HEAD")
    with pytest.raises(UserError, match=r"generic\.json: not JSON"):
        read_built_in(tmp_path / "generic.json")


def test_a_forgotten_winner_that_wins_again_is_at_once_as_the_next_run_reads_it(tmp_path):
    library = ResultsLibrary([BUILT_IN, tmp_path])
    target, ours = library.by_target["generic"].target, library.result("generic", "f32_exp")
    outcome = ours.workloads[0]
    briefly = replace(ours.winners[outcome.winner], cases=1, all_inputs="")
    for name in ("another", outcome.winner):
        won = (replace(outcome, winner=name),)
        forgotten = tuple(x.name for x in ours.workloads)
        result = KernelResult(ours.unit, won, {name: briefly}, forgotten=forgotten)
        known = library.add(target, "f32_exp", result)
        library.save()
        read = ResultsLibrary([BUILT_IN, tmp_path]).result("generic", "f32_exp")
        assert known.winners == read.winners
    assert known.winners[outcome.winner].all_inputs == "host"
