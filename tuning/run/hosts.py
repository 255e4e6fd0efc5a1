"""Where shell commands run: here, or on a board by way of the system's OpenSSH."""

import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget

LINK_LOST = 255  # ssh's exit status
RECONNECT_SECONDS = 60
# A folder in the login directory, which a batch system's nodes share where /tmp is not. It goes
# when the command ends, however that happens.
SCRATCH = (
    'd=$(mktemp -d "$PWD/.rvvtune.XXXXXX") || exit 97; '
    "trap 'rm -rf \"$d\"' EXIT; trap 'exit 1' HUP INT PIPE TERM; "
)
NO_SCRATCH = 97


class Host:
    name = "this machine"
    is_remote = False

    def argv(self, script: str) -> list[str]:
        return ["sh", "-c", script]

    def reconnect(self, budget: Budget) -> None:
        """Returns once the host answers again."""

    def close(self) -> None:
        pass

    def run(
        self, script: str, budget: Budget, stdin: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        for _ in range(3):
            done = subprocess.run(
                self.argv(script),
                input=stdin,
                capture_output=True,
                timeout=budget.timeout(),
                check=False,
            )
            if not (self.is_remote and done.returncode == LINK_LOST):
                return done
            self.reconnect(budget)
        raise UserError(f"the link to {self.name} keeps dropping; run again to continue")


class SshHost(Host):
    is_remote = True

    def __init__(self, name: str, budget: Budget) -> None:
        if not shutil.which("ssh"):
            raise UserError("ssh was not found; install it (Debian: apt install openssh-client)")
        self.name = name
        # A socket's path is short, and macOS's own temporary folder is not.
        self._sockets = Path(tempfile.mkdtemp(prefix="rvvtune-", dir="/tmp"))
        settings = {
            "ControlMaster": "auto",
            "ControlPath": self._sockets / "ssh",
            "ControlPersist": 60,
            "ConnectTimeout": 15,
            "ServerAliveInterval": 5,
            "ServerAliveCountMax": 6,
        }
        self._ssh = ["ssh", "-T", *(f"-o{key}={value}" for key, value in settings.items())]
        if cause := self._cause_of_silence(budget):
            self.close()
            raise UserError(f"cannot reach {name!r} by ssh: {cause}")

    def argv(self, script: str) -> list[str]:
        # The login shell need not be sh.
        return [*self._ssh, "--", self.name, f"sh -c {shlex.quote(script)}"]

    def reconnect(self, budget: Budget) -> None:
        patience = Budget(RECONNECT_SECONDS)
        while cause := self._cause_of_silence(budget):
            if patience.left < 0:
                raise UserError(
                    f"lost the link to {self.name} ({cause}); what was measured is kept, "
                    "so run the same command again to continue"
                )
            time.sleep(2)

    def close(self) -> None:
        subprocess.run(
            [*self._ssh, "-O", "exit", "--", self.name], capture_output=True, check=False
        )
        shutil.rmtree(self._sockets, ignore_errors=True)

    def _cause_of_silence(self, budget: Budget) -> str:
        # Not a pipe: the shared connection outlives this command, and would hold it open.
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            done = subprocess.run(
                self.argv("true"),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                timeout=budget.timeout(),
                check=False,
            )
            errors.seek(0)
            return last_line(errors.read()) if done.returncode else ""


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["no message"])[-1]
