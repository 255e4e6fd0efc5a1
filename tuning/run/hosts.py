"""Where shell commands run. This host is the one at hand; ssh.py has the other."""

import subprocess

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.processes import Child, last_line

LINK_LOST = 255  # ssh's exit status
NO_SCRATCH = 97  # of a remote command whose folder or input could not be written


class Host:
    name = "this machine"
    is_remote = False

    def command(self, script: str, budget: Budget, file: bytes = b"") -> tuple[list[str], bytes]:
        """The arguments and the standard input that run a script.

        A remote one has a folder of its own, "$d", and finds `file` in "$d/rvvtune".
        """
        return ["sh", "-c", script], b""

    def reconnect(self, budget: Budget) -> None:
        """Returns once the host answers again."""

    def close(self) -> None:
        pass

    def run(
        self, script: str, budget: Budget, file: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        for _ in range(3):
            argv, stdin = self.command(script, budget, file)
            output = bytearray()
            with Child(argv, stdin) as child:
                for chunk in child.output():
                    output += chunk
                    budget.timeout()
            cause = last_line(child.errors.decode(errors="replace"))
            if self.is_remote and child.status == NO_SCRATCH:
                raise UserError(f"cannot write in the login directory of {self.name}: {cause}")
            if not (self.is_remote and child.status == LINK_LOST):
                return subprocess.CompletedProcess(argv, child.status, bytes(output), child.errors)
            self.reconnect(budget)
        raise UserError(f"the link to {self.name} keeps dropping ({cause}); run again to continue")
