"""A board owner's day, on an emulated K1. Its times mean nothing, and stay in temporary folders."""

import importlib.util
import re
import shutil
import sqlite3
import subprocess
import time
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import onnx
import pytest
from gguf_problems import Problem, build
from graph_builder import Builder
from support import ROOT, RVVTUNE, C, compile_bundle, refusal, rvvtune, script, stored, wait_until

from rvvtune.tuning.records.cores import read_core

pytestmark = pytest.mark.release

SMALL = ("--where", "lmul=4,unroll=1", "--workload", "n=256", "--forget", "all")
DEPENDENCIES = "attr attrs cattrs click elftools jinja2 markdown_it markupsafe mdurl pygments rich"


@pytest.fixture
def owner(board, tmp_path):
    def command(*argv, call=rvvtune):
        return call(*argv, "--ssh", board.alias, cwd=tmp_path, env=board.environment)

    yield command
    board.restore_link()
    assert ".rvvtune" not in board.run("ls -A . /tmp").stdout


def test_probe_knows_the_chip_and_tune_refuses_another_target(owner, tmp_path):
    output = owner("probe").stdout
    assert "CPUs 0, 1: spacemit-k1" in output
    assert "VLEN 256, v zvfh," in output  # It has a K1's IDs, but vmadot traps.
    assert (
        'marchid = "0x8000000058000001"'
        in (tmp_path / "tuning/configs/spacemit-k1.toml").read_text()
    )
    assert "is spacemit-k1 (VLEN 256), not spacemit-k3" in owner(
        "tune", "--target", "spacemit-k3", call=refusal
    )


def test_calibrate_outlives_a_cut_link_and_takes_no_emulated_time_for_a_measurement(
    board, tmp_path
):
    command = [RVVTUNE, "calibrate", "--ssh", board.alias]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=board.environment, **pipes) as calibrating:
        wait_until(lambda: kept_rows(tmp_path, "%Run(%") or calibrating.poll() is not None, 300)
        board.cut_link()
        time.sleep(3)
        board.restore_link()
        output, errors = calibrating.communicate()
    assert calibrating.returncode == 0, errors
    assert "this is an emulator" in errors
    assert "Wrote tuning/configs/spacemit-k1.toml" in output
    core = read_core(tmp_path / "tuning/configs/cores/spacemit-k1.toml")
    assert {figure.basis for figure in core.figures.values()} == {"guessed"}

    rvvtune("tune", "--kernel", "f32_abs", *SMALL, cwd=tmp_path)
    assert "the cycle model of spacemit-k1" in stored(tmp_path)["f32_abs"]["method"]


def test_vmadot_is_emulated_where_the_signal_frame_holds_the_vector_state(board, tmp_path):
    """The program opts in by the IDs that Linux reports."""
    problem = Problem.random("Q4_0", 32, 9, 64)
    (tmp_path / "input").write_bytes(problem.input)
    board.put(build(tmp_path), "/opt/gguf")
    board.put(tmp_path / "input", "/opt/input")
    arguments = " ".join(problem.arguments("auto", "/opt/packed", "ime"))
    problem.judged(b64decode(board.run(f"/opt/gguf {arguments} </opt/input | base64").stdout))


def test_a_compiled_model_is_verified_on_the_boards_threads(owner, tmp_path):
    g = Builder()
    x = g.add("Conv", g.input(g.normal(1, 3, 12, 12)), g.normal(8, 3, 3, 3))
    y = g.add("Gemm", g.add("Flatten", g.add("Relu", x)), g.normal(800, 500))
    onnx.save(g.model(y), tmp_path / "net.onnx")
    output = owner("verify", "--model", "net.onnx", "--threads", 2).stdout
    assert "as spacemit-k1, with 2 threads" in output
    assert "ms, which means nothing on an emulator" in output
    assert "No layer strays" in output


def test_a_host_name_is_never_an_option_or_a_command(board, tmp_path):
    for name in ("-oProxyCommand=touch made", "a; touch made"):
        assert "cannot reach" in refusal(
            "probe", f"--ssh={name}", cwd=tmp_path, env=board.environment
        )
    assert not (tmp_path / "made").exists()


def finished_checks(folder):
    return kept_rows(folder, "%cases%")


def kept_rows(folder, pattern):
    path = folder / "build/rvvtune/measurements.sqlite"
    if not path.exists():
        return 0
    with closing(sqlite3.connect(path, timeout=60)) as database:
        tables = database.execute("SELECT name FROM sqlite_master").fetchall()
        query = "SELECT count(*) FROM kept WHERE value LIKE ?"
        return database.execute(query, [pattern]).fetchone()[0] if tables else 0


def start_and_cut(board, folder, argv):
    command = [RVVTUNE, *argv, "--ssh", board.alias]
    tuner = subprocess.Popen(
        command, cwd=folder, env=board.environment, stderr=subprocess.PIPE, text=True
    )
    known = finished_checks(folder)
    while finished_checks(folder) == known and tuner.poll() is None:
        time.sleep(0.05)
    board.cut_link()
    return tuner


def test_tuning_outlives_a_cut_link_and_the_bundle_selects_the_board(board, owner, tmp_path):
    argv = ("tune", "--kernel", "f32_exp", *SMALL, "--sweeps", "qemu", "--where", "constants=0,2")
    argv += ("--where", "loads=in_turn,scheme=horner,shifts=shift")
    tuner = start_and_cut(board, tmp_path, argv)
    assert "run the same command again to continue" in tuner.communicate()[1]
    assert tuner.returncode == 1
    board.restore_link()
    assert finished_checks(tmp_path) > 0

    # A short cut, it rides out.
    tuner = start_and_cut(board, tmp_path, (*argv, "--budget", "240"))
    time.sleep(3)
    board.restore_link()
    assert tuner.wait() == 0, tuner.stderr.read()
    result = stored(tmp_path)["f32_exp"]
    assert (result["evidence"], len(result["variants"]), result.get("rejected")) == (
        "emulated",
        2,
        None,
    )

    rvvtune(
        "emit",
        "--target",
        "generic",
        "--target",
        "spacemit-k3",
        "--target",
        "spacemit-k1",
        cwd=tmp_path,
    )
    board.put(
        compile_bundle(tmp_path / "out", tmp_path / "objects").link(C / "first_call.c"),
        "/opt/first_call",
    )
    assert board.run("/opt/first_call").stdout == "spacemit-k1 0\n"
    switch = "/proc/sys/abi/riscv_v_default_allow"
    without_vector_state = board.run(f"echo 0 >{switch}; /opt/first_call; echo 1 >{switch}")
    assert without_vector_state.stdout == "portable 2\n"


def test_the_boards_own_compiler_and_a_command_around_the_harness(owner, tmp_path):
    options = ("--compile-on", "target", "--exec", "taskset -c 0 {elf}", "--ninja", "not-needed")
    owner("tune", "--kernel", "f32_abs", *SMALL, *options)
    result = stored(tmp_path)["f32_abs"]
    assert result["evidence"] == "emulated"
    assert result["compiler"].startswith("gcc") and " 14." in result["compiler"]


def test_the_k3_workflows_commands_run_on_the_board_itself(board, tmp_path):
    """With nothing compiled among the dependencies, and no emulator. The board has no network, so
    the copying stands in for the workflow's first step."""
    skip = shutil.ignore_patterns("*.so", "__pycache__")
    for name in DEPENDENCIES.split():
        shutil.copytree(
            Path(importlib.util.find_spec(name).origin).parent, tmp_path / name, ignore=skip
        )
    shutil.copy(importlib.util.find_spec("typing_extensions").origin, tmp_path)
    for name in ("generator", "tuning", "runtime", "bench"):
        shutil.copytree(ROOT / name, tmp_path / "rvvtune" / name, ignore=skip)
    (tmp_path / "work/bin").mkdir(parents=True)
    main = "from rvvtune.tuning.commands.main import main; main()"
    script(tmp_path / "work/bin/rvvtune", f'PYTHONPATH=/opt/site exec python3 -c "{main}" "$@"')
    # A built-in winner would have been checked at every VLEN already.
    narrowing = 'where = "lmul=2,unroll=2"\nworkload = "n=256"\nforget = "all"\n'
    (tmp_path / "work/rvvtune.toml").write_text(narrowing)
    workflow = (ROOT / ".github/workflows/k3.yml").read_text()
    _, *steps = re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow)
    (tmp_path / "work/steps").write_text("".join(steps))
    board.put(tmp_path, "/opt/site")
    setting = "PATH=$PWD/bin:$PATH KERNELS='f32_ab[s]' MINUTES=60 GITHUB_STEP_SUMMARY=summary"
    done = board.run(f"cd /opt/site/work && {setting} bash -e steps", timeout=3000)
    assert "spacemit-k1: emulated by" in done.stdout
    assert "with qemu closes the gap" in done.stderr
    for file, text in {
        "measured/results/spacemit-k1.json": '"compiler": "gcc',
        "measured/probe.txt": "VLEN 256",
        "measured/report.html": "f32_abs",
        "summary": "n=256",
    }.items():
        assert text in board.run(f"cat /opt/site/work/{file}").stdout
