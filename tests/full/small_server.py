"""A small board on loopback: Dropbear, BusyBox, and an account that exists only for the server."""

import os
import pty
import select
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from board import LOOPBACK, Link, environment_with_ssh, free_port
from debian13 import run
from support import RVVTUNE, wait_until

USER, UID = "owner", 54321
PASSWORD = "bananapi"
HASH = "$5$board$cfDJpRQB8iHMoKw/uHYqkCIctPBr5.kMUR/gsoVA0uC"


@dataclass(frozen=True)
class Server:
    """In `environment`, the host `keyed` is reached by a key, and `stock` by the password."""

    home: Path
    log: Path
    link: Link
    environment: dict[str, str]

    def logins(self) -> int:
        return self.log.read_text().count("auth succeeded")

    def leftovers(self) -> list[str]:
        """The account's processes, and our folders."""
        found = [path.name for path in self.home.glob(".rvvtune*")]
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if process.stat().st_uid == UID and (line := (process / "cmdline").read_text()):
                    found.append(line)
        return found


@contextmanager
def serve() -> Iterator[Server]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dropbear-")))
        folder.chmod(0o755)
        write_account(folder)
        run("dropbearkey", "-t", "ed25519", "-f", folder / "host_key")
        port, log = free_port(), folder / "log"
        script = (
            'for name in passwd shadow shells; do mount --bind "$0/$name" "/etc/$name"; done; '
            f'exec /usr/sbin/dropbear -F -E -r "$0/host_key" -P "$0/pid" -p {LOOPBACK}:{port}'
        )
        command = ["setpriv", "--pdeathsig", "KILL", "unshare", "--mount", "sh", "-ec", script]
        errors = stack.enter_context(log.open("w"))
        server = stack.enter_context(subprocess.Popen([*command, folder], stderr=errors))
        stack.callback(server.terminate)
        wait_until(lambda: listens(port))
        link = Link(port)
        stack.callback(link.close)
        config = write_ssh_config(folder, link.port)
        yield Server(folder / "home", log, link, environment_with_ssh(folder / "client", config))


def listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


def write_account(folder: Path) -> None:
    home, programs, shell = folder / "home", folder / "busybox", folder / "shell"
    programs.mkdir()
    run("busybox", "--install", "-s", programs)
    # It greets, as login scripts do.
    shell.write_text(f'#!/bin/sh\necho Welcome to Board 1.0\nPATH={programs} exec sh "$@"\n')
    shell.chmod(0o755)
    (folder / "shells").write_text(f"{shell}\n")
    (folder / "passwd").write_text(
        f"root:x:0:0::/:/bin/false\n{USER}:x:{UID}:{UID}::{home}:{shell}\n"
    )
    (folder / "shadow").write_text(f"{USER}:{HASH}:19000:0:99999:7:::\n")
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "user_key")
    (home / ".ssh").mkdir(parents=True)
    shutil.copy(folder / "user_key.pub", home / ".ssh/authorized_keys")
    run("chown", "-R", f"{UID}:{UID}", home)


def write_ssh_config(folder: Path, port: int) -> Path:
    public = run("dropbearkey", "-y", "-f", folder / "host_key").splitlines()[1]
    (folder / "known_hosts").write_text(f"board {public}\n")
    (folder / "ssh_config").write_text(f"""\
Host stock
    PubkeyAuthentication no
Host *
    HostName {LOOPBACK}
    Port {port}
    User {USER}
    HostKeyAlias board
    IdentityFile "{folder}/user_key"
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile "{folder}/known_hosts"
    GlobalKnownHostsFile /dev/null
""")
    return folder / "ssh_config"


class Terminal:
    """rvvtune in the foreground of a terminal, at which a user sits."""

    def __init__(self, *argv: str, cwd: Path, env: dict[str, str]) -> None:
        self._screen, device = pty.openpty()
        self.text = ""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", RVVTUNE, *argv],
            cwd=cwd,
            env=env | {"TERM": "xterm", "COLUMNS": "200"},
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._screen)

    def answer_prompt(self, text: str) -> None:
        start = len(self.text)
        wait_until(lambda: "password: " in self._read()[start:], 120)
        time.sleep(0.3)
        assert self._read().endswith("password: "), "something has drawn over the prompt"
        os.write(self._screen, f"{text}\n".encode())

    def wait_for(self, condition) -> None:
        wait_until(lambda: (self._read(), condition())[1], 240)

    def finish(self) -> int:
        self.wait_for(lambda: self.process.poll() is not None)
        self._read()
        return self.process.returncode

    def _read(self) -> str:
        with suppress(OSError):  # once the other end has closed
            while select.select([self._screen], [], [], 0)[0]:
                self.text += os.read(self._screen, 65536).decode(errors="replace")
        return self.text
