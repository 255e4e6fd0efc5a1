"""Kinds of core, from what the probe reports of each CPU."""

import pytest

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.targets import ID_KEYS, find_target, read_target, target_files
from rvvtune.tuning.run.probe import core_for, cores_of

KNOWN = [read_target(path) for path in target_files().values()]


def cpu(ids, vlen, **facts):
    unknown = {"reachable": 1, "zvfh": 0, "l1d_kib": 0, "l2_kib": 0, "khz": 0}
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
    assert {target.name for target in KNOWN} == names


def test_a_k1_has_zvfh_though_its_kernel_does_not_say_so():
    k1 = find_target("spacemit-k1")
    [core] = cores_of({x: cpu(k1.ids, 256) for x in range(8)}, KNOWN)
    assert (core.target, core.known, core.usable) == (k1, True, tuple(range(8)))


def test_two_kinds_of_core_give_two_targets():
    x100, a100 = find_target("spacemit-k3"), find_target("spacemit-k3-a100")
    cores = cores_of({0: cpu(x100.ids, 256), 8: cpu(a100.ids, 0, reachable=0)}, KNOWN)
    assert [(core.target, core.usable) for core in cores] == [(x100, (0,)), (a100, ())]
    with pytest.raises(UserError, match="--exec"):
        core_for(a100, cores, "board")
    with pytest.raises(UserError, match="not spacemit-k1"):
        core_for(find_target("spacemit-k1"), cores, "board")


def test_a_new_core_is_described_as_found():
    [core] = cores_of({0: cpu((0x1F, 2, 3), 512, zvfh=1, l1d_kib=48, khz=1_200_000)}, KNOWN)
    target = core.target
    assert (core.known, target.name, target.extensions) == (
        False,
        "core-1f-2-vlen512",
        ("v", "zvfh"),
    )
    assert (target.l1d_kib, target.ghz, target.ids) == (48, 1.2, (0x1F, 2, 3))
