"""A Slurm cluster of this one machine, on loopback, with all its files in a temporary folder."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from board import LOOPBACK, free_port
from support import run, wait_until

PARTITION = "riscv"


def configuration(folder: Path) -> str:
    return f"""\
ClusterName=rehearsal
SlurmctldHost=localhost({LOOPBACK})
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
# A container has no control groups to give.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,sched_min_interval=0
NodeName=board NodeHostname=localhost NodeAddr={LOOPBACK} CPUs=1
PartitionName={PARTITION} Nodes=board State=UP
"""


@contextmanager
def cluster() -> Iterator[dict[str, str]]:
    """The environment in which srun reaches it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(configuration(folder))
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}

        def start(*command: str) -> None:
            # NoInAddrAny binds to the address of the host's name, which here is localhost.
            named = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "-"]
            argv = ["setpriv", "--pdeathsig", "KILL", *named, *command]
            daemon = stack.enter_context(subprocess.Popen(argv, env=environment))
            stack.callback(daemon.terminate)

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("/usr/sbin/munged", "-F", *(f"--{k}={folder}/munge.{v}" for k, v in files.items()))
        wait_until((folder / "munge.socket").exists)
        start("/usr/sbin/slurmctld", "-D")
        start("/usr/sbin/slurmd", "-D", "-N", "board")
        wait_until(
            lambda: "idle\n" in run("sinfo", "-ho%t", env=environment, check=False).stdout, 60
        )
        yield environment
