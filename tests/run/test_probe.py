"""Kinds of core, from what the probe reports of each CPU."""

from dataclasses import replace

import pytest
from support import ROOT, C, clang, qemu, run

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.records.results import KernelResult, Outcome, Results, Timing, Winner
from rvvtune.tuning.records.targets import (
    ID_KEYS,
    built_in_targets,
    find_target,
)
from rvvtune.tuning.report.rows import rows_of
from rvvtune.tuning.run.board import Board
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.probe import core_for, cores_of
from rvvtune.tuning.timing.measure import Sample, clock_rate

KNOWN = built_in_targets()


def cpu(ids, vlen, **facts):
    unknown = {"reachable": 1, "hwprobe": 0, "l1d_kib": 0, "l2_kib": 0, "khz": 0}
    return unknown | dict(zip(ID_KEYS, ids, strict=True)) | {"vlen": vlen} | facts


def test_the_targets_that_ship():
    names = {
        "spacemit-k1",
        "spacemit-k3",
        "spacemit-k3-a100",
        "sifive-x280",
        "sg2044",
        "k230",
        "generic",
    }
    assert {target.name for target in KNOWN} >= names


def test_a_k1_has_zvfh_though_its_kernel_does_not_say_so():
    k1 = find_target("spacemit-k1")
    [core] = cores_of({x: cpu(k1.ids, 256, ime=int(x < 4)) for x in range(8)}, KNOWN)
    assert (core.target, core.known, core.usable) == (k1, True, tuple(range(8)))


def test_the_harness_runs_on_a_cpu_with_ime_and_without_one_tries_none():
    k1, board = find_target("spacemit-k1"), Board(Host(), Budget())
    cpus = {x: cpu(k1.ids, 256, ime=int(x < 4)) for x in range(8)}
    [core] = cores_of(cpus, KNOWN)
    assert core.runner(board).cpu == 3
    [core] = cores_of(cpus | {x: cpu(k1.ids, 0, reachable=0) for x in range(4)}, KNOWN)
    assert (core.runner(board).cpu, core.target.extensions) == (7, ("v", "zvfh"))


def test_so_has_a_k230_even_if_its_target_file_is_older():
    k230 = replace(find_target("k230"), extensions=("v",))
    [core] = cores_of({0: cpu(k230.ids, 128)}, [k230])
    assert core.target.extensions == ("v", "zvfh")


@pytest.mark.parametrize(("name", "vlen"), [("spacemit-k1", 256), ("sifive-x280", 512)])
def test_a_target_with_ids_is_refused_on_a_core_without(name, vlen):
    with pytest.raises(UserError, match=f"with no IDs, not {name}"):
        core_for(find_target(name), cores_of({0: cpu((0, 0, 0), vlen)}, KNOWN), "board")


def test_an_a100_has_its_own_unit_only_if_vmadot_works_there():
    a100 = find_target("spacemit-k3-a100")
    for works, extensions in (1, ("v", "zvfh", "ime1024")), (0, ("v", "zvfh")):
        [core] = cores_of({8: cpu(a100.ids, 1024, ime=works)}, KNOWN)
        assert core.target.extensions == extensions


def test_two_kinds_of_core_give_two_targets():
    x100, a100 = find_target("spacemit-k3"), find_target("spacemit-k3-a100")
    cores = cores_of({0: cpu(x100.ids, 256, ime=1), 8: cpu(a100.ids, 0, reachable=0)}, KNOWN)
    assert [(core.target, core.usable) for core in cores] == [(x100, (0,)), (a100, ())]
    with pytest.raises(UserError, match="--exec"):
        core_for(a100, cores, "board")
    with pytest.raises(UserError, match="not spacemit-k1"):
        core_for(find_target("spacemit-k1"), cores, "board")


def test_a_new_core_is_described_as_found():
    [core] = cores_of(
        {0: cpu((0x1F, 2, 3), 512, hwprobe=1 << 30, l1d_kib=48, khz=1_200_000)}, KNOWN
    )
    target = core.target
    assert (core.known, target.name, target.extensions) == (
        False,
        "core-1f-2-vlen512",
        ("v", "zvfh"),
    )
    assert (target.l1d_kib, target.ghz, target.ids) == (48, 1.2, (0x1F, 2, 3))


def test_the_boards_clock_comes_before_the_targets():
    k1 = find_target("spacemit-k1")
    [core] = cores_of({0: cpu(k1.ids, 256, khz=1_800_000)}, KNOWN)
    assert (k1.ghz, core.target.ghz) == (1.6, 1.8)


def test_a_time_is_converted_by_the_clock_at_which_it_was_measured():
    by_perf, by_cpufreq = Sample(1, 1000, 1000, 1800, 0), Sample(1, 1000, 1000, 0, 1_800_000)
    assert clock_rate([by_perf]) == clock_rate([by_cpufreq]) == 1.8
    timing = Timing("measured", "perf", "cc", "-O2", "cycles")
    outcome = Outcome("n=1", 1, "only", 1800, timing, ghz=1.8)
    result = KernelResult("element", (outcome,), {"only": Winner("", (256,), 1)})
    [row] = rows_of(Results(find_target("spacemit-k1"), {"f32_abs": result}))
    assert (row.ns, row.ghz) == (1000, 1.8)


def test_a_vmadot_that_linux_retries_elsewhere_is_no_sign_of_ime(tmp_path):
    sources = (C / "mock_moving_kernel.c", ROOT / "bench/platform.c")
    folders = (f"-I{ROOT}/bench", f"-I{ROOT}/runtime")
    run(*clang(), "-fuse-ld=lld", "-static", *sources, *folders, "-o", tmp_path / "mock")
    found = [run(*qemu(), tmp_path / "mock", x).stdout for x in ("runs", "moves", "spins")]
    assert found == ["1", "0", "0"]
