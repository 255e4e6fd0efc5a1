"""A mistake gets one message, and loses nothing."""

import json

import pytest
from support import (
    refusal,
    rvvtune,
    snapshot,
)

SOUND = ("--where", "flaw=none")


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["tune", "--kernel", "f32_epx"], "unknown kernel 'f32_epx'; the nearest is 'f32_exp'"),
        (["tune", "--target", "spacemit-k2"], "the nearest is 'spacemit-k"),
        (["tune", "--target", "nowhere.toml"], "nowhere.toml: no such file"),
        (["tune", "--target", "sg2044"], "has no cycle model"),
        (["tune", "--where", "lmull=4"], "the nearest is 'lmul'"),
        (["tune", "--where", "lmul=3"], "it has 1, 4, 8"),
        (["tune", "--where", "lmul=8"], "fits in the registers"),
        (["tune", "--kernal", "x"], "the nearest is '--kernel'"),
        (["tune", "--cc", "no-such-cc"], "apt install clang-22"),
        (["tune", "--cc", "gcc"], "cannot build RVV"),
        (["tune", "--cflags", "-O2 -fno-such"], "-fno-such"),
        (["tune", "--qemu", "no-such-qemu"], "apt install qemu-user"),
        (["tune", "--llvm-mca", "ninja"], "llvm-mca 22 or later is needed"),
        (["tune", "--shape", "2x2:2x2"], "u32_total takes whole numbers"),
        (["tune", "--exec", "false {elf}"], "the probe did not run"),
        (["tnue"], "'tune'"),
        (["probe"], "--ssh HOST"),
        (["emit", "--target", "sg2044"], "sg2044 has no results"),
        (["emit", "--prefix", "1a"], "must be a C name"),
        (["emit", "--results", "nowhere"], "no such results folder"),
        (["verify", "--attr-post-ops", "relu"], "none of these kernels"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_mistake_gets_one_message_and_changes_nothing(project, argv, message):
    assert message in refusal(*argv, cwd=project)
    assert snapshot(project) == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not JSON"),
        ("[]", "not a JSON object"),
        (json.dumps({"format": 9}), "upgrade rvvtune"),
    ],
)
def test_damaged_results_are_refused_and_kept(project, content, message):
    (project / "tuning/results").mkdir(parents=True)
    (project / "tuning/results/spacemit-k1.json").write_text(content)
    before = snapshot(project)
    assert message in refusal("tune", cwd=project)
    assert snapshot(project) == before


def test_paths_stay_text(project):
    odd = "a b$c'd;e:f"
    rvvtune(
        "tune",
        *SOUND,
        "--work-dir",
        odd,
        "--out",
        f"{odd}/out",
        "--results",
        f"{odd}/r",
        cwd=project,
    )
    assert (project / odd / "out/rvvk_u32_total.c").exists()
