"""The manual's recipe for Slurm, against real daemons, with qemu-user as the core."""

import shlex
import subprocess

import pytest
from slurm import PARTITION, cluster
from support import RVVTUNE, qemu, refusal, report_rows, run, rvvtune, wait_until

pytestmark = pytest.mark.release

SRUN = ("srun", "--exclusive", "-p", PARTITION)


@pytest.fixture(scope="module")
def slurm():
    with cluster() as environment:
        yield environment


def through_srun():
    return "--target", "generic", "--exec", shlex.join([*SRUN, *qemu()]) + " {elf}"


def queue(slurm):
    return run("squeue", "-ho%T", env=slurm).stdout.split()


def test_two_jobs_share_the_kernels_and_their_results_are_joined(slurm, project):
    shares = {
        "a": ["--kernel", "u32_total", "--where", "lmul=1"],
        "b": ["--kernel", "f32_abs", "--where", "lmul=4,unroll=1", "--workload", "n=256"],
    }
    tuners = [
        subprocess.Popen(
            [RVVTUNE, "tune", *share, *through_srun(), "--results", name, "--out", f"build/{name}"],
            cwd=project,
            env=slurm,
            stdout=subprocess.PIPE,
            text=True,
        )
        for name, share in shares.items()
    ]
    outputs = [tuner.communicate()[0] for tuner in tuners]
    assert [tuner.returncode for tuner in tuners] == [0, 0]
    assert all(" 0 rejected" in output for output in outputs)
    both = ("--results", "a", "--results", "b", "--target", "generic")
    both += ("--kernel", "u32_total", "--kernel", "f32_abs")
    rvvtune("emit", *both, "--require", "vector", cwd=project)
    assert "u32_total_lmul1" in (project / "out/rvvk_u32_total.c").read_text()
    rows = report_rows(project, *both)
    assert {("u32_total", "n=1000"), ("f32_abs", "n=256")} <= {
        (row["kernel"], row["workload"]) for row in rows
    }


def test_a_wait_in_the_queue_is_told_and_a_job_given_up_is_cancelled(slurm, project):
    with subprocess.Popen([*SRUN, "sleep", "100"], env=slurm) as other:
        try:
            wait_until(lambda: queue(slurm) == ["RUNNING"])
            argv = ("tune", *through_srun(), "--queue-wait", "5")
            errors = rvvtune(*argv, cwd=project, env=slurm, check=False).stderr
            assert "Waiting up to 5 s for `srun" in errors
            assert "queued and waiting for resources" in errors
            assert "--queue-wait" in errors
            wait_until(lambda: queue(slurm) == ["RUNNING"])
        finally:
            other.terminate()


def test_what_slurm_refuses_is_the_message(slurm, project):
    message = refusal("probe", "--exec", "srun -p nowhere {elf}", cwd=project, env=slurm)
    assert "Invalid partition name" in message
