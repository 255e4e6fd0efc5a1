"""`tune` and `verify` from end to end, on a user's kernel with flawed variants."""

import re
import resource
import shlex
import signal
import subprocess
import time

import pytest
from support import (
    ROOT,
    RVVTUNE,
    compile_bundle,
    edit,
    on_emulator,
    on_mock_k1,
    qemu,
    refusal,
    report_rows,
    run,
    rvvtune,
    script,
    snapshot,
    stored,
)

SOUND = ("--where", "flaw=none")
KERNEL = "kernels/total/kernel.c.j2"


def test_each_flaw_is_recorded_with_its_cause_and_the_run_goes_on(project):
    output = rvvtune("tune", "--timeout", "2", cwd=project).stdout
    result = stored(project)["u32_total"]
    rejected = {name.partition("flaw=")[2]: cause for name, cause in result["rejected"].items()}
    assert rejected.keys() >= {"crash", "hang", "edge", "tail", "typo"}
    assert rejected["crash"] == "crash: Segmentation fault"
    assert rejected["hang"].startswith("hang")
    assert rejected["edge"] == "wrong: the sum of 1 is off"
    assert re.search(r"kernel\.c\.j2:14: .*misspelt_count", rejected["typo"])
    [(name, winner)] = result["winners"].items()
    assert (name, winner["vlens"], result["pruned"]) == (
        "lmul=4,flaw=none",
        [128, 256, 512, 1024],
        1,
    )
    assert result["evidence"] == "estimated"
    assert "estimate" in output
    assert "measured" not in output
    program = compile_bundle(project / "out", project / "objects").link(
        '#include "rvvk.h"\nint main(void) { return rvvk_u32_total(2, (uint32_t[]){3, 4}) != 7; }'
    )
    run(*qemu(), program)


def test_a_variant_wrong_only_at_another_vlen_cannot_win(project):
    assert "(VLEN 1024)" in refusal("tune", "--where", "flaw=wide", cwd=project)
    assert snapshot(project) == {}


def test_where_finds_an_axis_and_a_value_with_capitals(project):
    edit(project / "kernels/total/spec.toml", "axes = {", 'axes = { Way = ["Fast", "Slow"],')
    rvvtune("tune", "--where", "Way=Slow,lmul=1", cwd=project)
    assert [*stored(project)["u32_total"]["variants"]] == ["Way=Slow,lmul=1,flaw=none"]


def test_estimates_repeat_and_a_rerun_builds_nothing(project):
    rvvtune("tune", *SOUND, cwd=project)
    first = snapshot(project)
    only_version = f'[ "$1" = --version ] && exec {qemu()[0]} --version\nexit 1'
    broken = script(project / "qemu", only_version)
    rvvtune("tune", *SOUND, "--qemu", broken, cwd=project)
    assert snapshot(project) == first
    rvvtune("tune", *SOUND, "--fresh", cwd=project)
    assert snapshot(project) == first


@pytest.mark.slow
def test_an_estimate_never_replaces_a_measurement(project):
    rvvtune("tune", *SOUND, "--target", "spacemit-k1", *on_mock_k1(), "--budget", "40", cwd=project)
    measured = stored(project)["u32_total"]
    assert (measured["evidence"], len(measured["variants"])) == ("measured", 2)
    [row] = report_rows(project, "--kernel", "u32_total")
    assert row["board"]["ids"] == ["0x710", "0x8000000058000001", "0x1000000049772200"]
    assert row["board"]["kernel"].startswith("Linux ")
    assert row["board"]["runner"] == on_mock_k1()[1]
    assert "was measured" in rvvtune("tune", *SOUND, cwd=project).stderr
    assert stored(project)["u32_total"] == measured
    rvvtune("emit", "--require", "measured", cwd=project)

    # A further workload is an estimate, and says so.
    rvvtune("tune", *SOUND, "--workload", "n=7", cwd=project)
    rows = report_rows(project, "--kernel", "u32_total")
    assert (rows[0], rows[1]["evidence"]) == (row, "estimated")
    assert "(n=7)" in refusal("emit", "--require", "measured", cwd=project)
    rvvtune("tune", *SOUND, "--forget", "all", cwd=project)
    [row] = report_rows(project, "--kernel", "u32_total")
    assert (row["workload"], row["evidence"]) == ("n=1000", "estimated")


@pytest.mark.slow
def test_a_new_core_is_probed_and_a_wrong_target_refused(project):
    board = on_emulator(vlen=512)
    assert "VLEN 512" in rvvtune("probe", *board, "--name", "My-Board", cwd=project).stdout
    assert "vlen = 512" in (project / "tuning/configs/my-board.toml").read_text()
    assert "not spacemit-k1" in refusal("tune", *board, "--target", "spacemit-k1", cwd=project)
    assert "with no IDs" in refusal("tune", *on_emulator(), "--target", "spacemit-k1", cwd=project)
    done = rvvtune("tune", *board, "--target", "my-board", "--where", "lmul=1", cwd=project)
    assert "an emulator, not a board" in done.stderr
    assert "measured" not in done.stdout
    assert "not measured" in refusal("emit", "--require", "measured", cwd=project)
    assert '{"my-board", 512, ' in (project / "out/rvvk_internal.h").read_text()
    no_v = shlex.join([qemu()[0], "-cpu", "rv64,v=false"]) + " {elf}"
    assert "no RVV 1.0" in refusal("probe", "--exec", no_v, cwd=project)


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_tuner_resumes(project, how):
    """The board logs each job, and stalls the first time that it is asked to time one."""
    board = script(
        project / "board",
        'printf "%s\\n" "$@" >>jobs\n'
        'case "$*" in *action=1*) [ -e stalled ] || { touch stalled; exec sleep 20; } ;; esac\n'
        'exec "$@"',
    )
    argv = ["tune", "--where", "lmul=1", "--target", "generic", *on_emulator(str(board))]
    with subprocess.Popen(
        [RVVTUNE, *argv], cwd=project, stderr=subprocess.PIPE, text=True
    ) as tuner:
        while not (project / "stalled").exists() and tuner.poll() is None:
            time.sleep(0.05)
        tuner.send_signal(how)
        assert how == signal.SIGKILL or "run again to continue" in tuner.stderr.read()
    assert "action=0" in (project / "jobs").read_text()
    (project / "jobs").unlink()
    rvvtune(*argv, cwd=project)
    # Of the short checks, only that of the public function was still to come.
    assert len(re.findall(r"action=0.*effort=0", (project / "jobs").read_text())) == 1
    assert stored(project, "generic")["u32_total"]["evidence"] == "emulated"


@pytest.mark.slow
def test_a_full_disk_loses_nothing(project):
    rvvtune("tune", *SOUND, cwd=project)
    before = snapshot(project)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    done = run(
        RVVTUNE, "emit", "--prefix", "other", cwd=project, check=False, preexec_fn=limit_file_size
    )
    assert (done.returncode, done.stderr) == (1, "rvvtune: File too large\n")
    assert snapshot(project) == before


@pytest.mark.slow
def test_two_tuners_share_a_folder(project):
    commands = [
        ["--kernel", "u32_total", *SOUND],
        ["--kernel", "f32_abs", "--where", "lmul=4,unroll=1"],
    ]
    tuners = [subprocess.Popen([RVVTUNE, "tune", *x], cwd=project) for x in commands]
    assert [tuner.wait() for tuner in tuners] == [0, 0]
    assert stored(project).keys() == {"f32_abs", "u32_total"}
    header = (project / "out/rvvk.h").read_text()
    assert "rvvk_f32_abs" in header
    assert "rvvk_u32_total" in header
    rvvtune("emit", "--check", cwd=project)


def test_a_spent_budget_says_how_to_go_on(project):
    assert "run again" in refusal("tune", "--budget", "0.01", cwd=project)
    assert "only portable C" in refusal("emit", "--require", "vector", cwd=project)
    assert snapshot(project) == {}


@pytest.mark.slow
def test_an_upgrade_goes_from_the_message_to_a_green_check_without_a_board(project):
    rvvtune("tune", "--where", "lmul=1", "--target", "spacemit-k1", *on_mock_k1(), cwd=project)
    edit(project / KERNEL, "sums", "totals")
    message = refusal("emit", "--check", cwd=project)
    assert "rvvk_u32_total has" in message
    assert "rvvtune verify --refresh" in message
    assert "--refresh" in refusal("verify", cwd=project)
    rvvtune("verify", "--refresh", cwd=project)
    result = stored(project)["u32_total"]
    assert (result["evidence"], result["carried_from"]) == ("carried", "measured")
    assert "Run `rvvtune emit`" in refusal("emit", "--check", cwd=project)
    rvvtune("emit", cwd=project)
    rvvtune("emit", "--check", cwd=project)


@pytest.mark.slow
def test_a_template_that_has_become_wrong_is_not_carried(project):
    rvvtune("tune", *SOUND, cwd=project)
    before = snapshot(project)
    edit(project / KERNEL, "all.splat(0)", "all.splat(1)")
    assert "is off" in refusal("verify", "--refresh", cwd=project)
    assert snapshot(project) == before


@pytest.mark.slow
def test_lost_parameters_fall_back_to_generic(project):
    rvvtune("tune", *SOUND, "--where", "lmul=1", "--target", "generic", cwd=project)
    rvvtune("tune", *SOUND, cwd=project)
    edit(project / "kernels/total/spec.toml", "[1, 4, 8]", "[1, 2]")
    assert "falls back to generic" in rvvtune("emit", cwd=project).stderr
    assert (
        "u32_total_lmul1,  // spacemit-k1, as generic"
        in (project / "out/rvvk_u32_total.c").read_text()
    )


@pytest.mark.slow
def test_verify_closes_a_gap_in_the_vlens(project):
    rvvtune("tune", *SOUND, cwd=project)
    edit(project / "tuning/results/spacemit-k1.json", "[128, 256, 512, 1024]", "[256]")
    assert "VLEN 128/512/1024" in rvvtune("emit", cwd=project).stderr
    assert "0 failures" in rvvtune("verify", cwd=project).stdout
    assert rvvtune("emit", cwd=project).stderr == ""


@pytest.mark.slow
def test_the_walk_through_in_the_docs(tmp_path):
    page = (
        (ROOT / "docs/own-kernels.md")
        .read_text()
        .partition("\n## A function")[2]
        .partition("\n## ")[0]
    )
    files = dict(re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL))
    assert sum(text.count("\n") for text in files.values()) < 40
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    [command] = re.findall(r"^rvvtune (.*)", page, re.MULTILINE)
    rvvtune(*command.split(), "--where", "lmul=4,unroll=2", cwd=tmp_path)
    assert "void rvvk_f32_softsign(" in (tmp_path / "out/rvvk.h").read_text()
