"""A board that the system's OpenSSH reaches: one login for the run, and one session at a time."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget, BudgetSpentError
from rvvtune.tuning.console import note, progress_hidden
from rvvtune.tuning.run.hosts import NO_SCRATCH, Host
from rvvtune.tuning.run.processes import last_line

RECONNECT_SECONDS = 60
_LOGIN_SECONDS = 120  # not counting the wait for a password
_NOTICE_SECONDS = 10
# The only command that a server sees, since Dropbear refuses long ones. The login shell need not
# be sh. Dropbear also gives a command no process group of its own, which setsid makes up for.
_READ_SCRIPT = (
    """exec sh -c 'own=; kill -0 -$$ 2>/dev/null || own=$(command -v setsid); """
    """exec $own sh -c "$0"' 'IFS= read -r script && eval "$script"'"""
)
# The folder is in the login directory, which a batch system's nodes share where /tmp is not.
# A server sends no signal when its client goes, but standard input ends. However the script ends,
# its folder and its processes go.
_FRAME = """\
d=$(mktemp -d "$PWD/.rvvtune.XXXXXX") || exit {no_scratch}
trap 'trap "" TERM; kill -TERM -$$ 2>/dev/null; rm -rf "$d"' EXIT
trap 'exit 1' HUP INT PIPE TERM
head -c {size} >"$d/rvvtune" && chmod +x "$d/rvvtune" || exit {no_scratch}
exec 3<&0 </dev/null
(
  read -r rest
  trap '' TERM; kill -TERM -$$; sleep 2; rm -rf "$d"; kill -KILL -$$
) <&3 >/dev/null 2>&1 &
(eval {script}) 3<&-
"""
_REFUSALS = ("Permission denied", "Too many authentication failures", "Host key verification")


class SshHost(Host):
    is_remote = True

    def __init__(self, name: str, budget: Budget) -> None:
        if not shutil.which("ssh"):
            raise UserError("ssh was not found; install it (Debian: apt install openssh-client)")
        self.name = name
        # A socket's path is short, and macOS's own temporary folder is not.
        self._socket = Path(tempfile.mkdtemp(prefix="rvvtune-", dir="/tmp")) / "ssh"
        # The link lasts until this sees its input end, which it does even if we are killed.
        hang_up = shlex.join([*self._ssh(), "-O", "exit", "--", name])
        self._keeper = subprocess.Popen(
            ["sh", "-c", f"read -r rest; {hang_up}; rm -rf {self._socket.parent}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            if cause := self._log_in(budget):
                raise UserError(f"cannot reach {name!r} by ssh: {cause}")
        except BaseException:
            self.close()
            raise
        self._is_shared = self._socket.exists()

    def command(self, script: str, budget: Budget, file: bytes = b"") -> tuple[list[str], bytes]:
        if self._is_shared and not self._socket.exists():
            self.reconnect(budget)
        framed = _FRAME.format(no_scratch=NO_SCRATCH, size=len(file), script=shlex.quote(script))
        # One line, because `read` alone is sure to leave the file that follows unread.
        quoted = shlex.quote(framed).replace("\n", "'\"$newline\"'")
        line = f"newline=$(printf '\\n.'); newline=${{newline%.}}; eval {quoted}\n"
        # These run in the background, where a question would go unseen.
        ssh = self._ssh("ControlMaster=no", "BatchMode=yes")
        return [*ssh, "--", self.name, _READ_SCRIPT], os.fsencode(line) + file

    def reconnect(self, budget: Budget) -> None:
        if not self._socket.exists():
            note(f"The link to {self.name} dropped; logging in again.", once=False)
        patience = Budget(RECONNECT_SECONDS)
        is_last = False
        while cause := self._log_in(budget):
            if is_last or any(x in cause for x in _REFUSALS):
                raise UserError(
                    f"lost the link to {self.name} ({cause}); what was measured is kept, "
                    "so run the same command again to continue"
                )
            # One more, since a server stops waiting for a password that is long in coming.
            is_last = patience.left < 0
            time.sleep(budget.timeout(2))

    def close(self) -> None:
        self._keeper.communicate()

    def _ssh(self, *settings: str) -> list[str]:
        always = (
            f"ControlPath={self._socket}",
            "ConnectTimeout=15",
            "ServerAliveInterval=5",
            "ServerAliveCountMax=6",
            "RemoteCommand=none",
        )
        return ["ssh", "-T", *(f"-o{setting}" for setting in (*always, *settings))]

    def _log_in(self, budget: Budget) -> str:
        """Why it failed, if it did."""
        on_terminal = _has_terminal()
        can_ask = on_terminal or "SSH_ASKPASS" in os.environ
        settings = ["ControlMaster=auto", "ControlPersist=yes"]
        ssh = self._ssh(*settings, *([] if can_ask else ["BatchMode=yes"]))
        budget.timeout()
        with (
            progress_hidden() if on_terminal else nullcontext(),
            # Not a pipe: the shared connection outlives this command, and would hold it open.
            tempfile.TemporaryFile("w+", errors="replace") as errors,
            subprocess.Popen(
                [*ssh, "--", self.name, "true"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=not on_terminal,
            ) as login,
        ):
            try:
                if not self._await(login, budget, can_ask):
                    return f"the login did not end in {_LOGIN_SECONDS} s"
            finally:
                login.terminate()  # which, unlike a kill, lets ssh turn the terminal's echo on
            errors.seek(0)
            return _cause(errors.read(), can_ask) if login.returncode else ""

    def _await(self, login: subprocess.Popen[bytes], budget: Budget, can_ask: bool) -> bool:
        started = time.monotonic()
        while time.monotonic() - started < _LOGIN_SECONDS:
            with suppress(subprocess.TimeoutExpired):
                login.wait(0.2)
                return True
            if budget.left <= 0:
                note(f"The budget ended while logging in to {self.name}.")
                raise BudgetSpentError
            if can_ask and not self._socket.exists():
                started = time.monotonic()  # the user may be typing
            elif time.monotonic() - started > _NOTICE_SECONDS:
                note(f"Waiting up to {_LOGIN_SECONDS} s for the login to {self.name}.")
        return False


def _cause(errors: str, could_ask: bool) -> str:
    # A jump host's refusal is not the last line.
    refusals = [line for line in errors.splitlines() if any(x in line for x in _REFUSALS)]
    cause = last_line("\n".join(refusals) or errors)
    if could_ask or not refusals:
        return cause
    return (
        f"{cause.rstrip('.')}, and there is no terminal on which to ask you; run rvvtune in "
        "the foreground of one, or give the board a key with ssh-copy-id"
    )


def _has_terminal() -> bool:
    """One that is ours to read. ssh would be stopped for reading any other."""
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
