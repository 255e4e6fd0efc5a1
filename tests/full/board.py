"""An emulated SpacemiT K1 board that runs Debian 13 and is reached over real SSH."""

import lzma
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from debian13 import Debian13, build_once, run, write_launcher

PACKAGES = [
    "base-files",
    "bash",
    "busybox",
    "coreutils",
    "dash",
    "diffutils",
    "findutils",
    "gcc",
    "grep",
    "gzip",
    "libc-bin",
    "libc6-dev",
    "mawk",
    "ninja-build",
    "openssh-server",
    "procps",
    "python3",
    "sed",
    "tar",
    "util-linux",
]
# Raise this after changing how the image is built, so that existing caches are rebuilt.
REVISION = 1

ALIAS = "emulated-k1"
K1_IDS = "mvendorid=0x710,marchid=0x8000000058000001,mimpid=0x1000000049772200"
CPU = f"rv64,v=true,vlen=256,zfh=true,zvfh=true,{K1_IDS}"
LOOPBACK = "127.0.0.1"
BOOT_SECONDS = 180

# In the order that they depend on each other.
MODULES = ["virtio_mmio", "failover", "net_failover", "virtio_net"]
# The whole image is copied into memory at every boot, so its size is boot time.
UNUSED = ["usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man"]
# What the packages' install scripts would have made.
LINKS = {"usr/bin/cc": "gcc", "usr/bin/awk": "mawk", "usr/bin/which": "which.debianutils"}
FILES = {
    "etc/passwd": "root:*:0:0::/root:/bin/bash\nsshd:*:100:65534::/run/sshd:/bin/false\n",
    "etc/group": "root:*:0:\ntty:*:5:\nnogroup:*:65534:\n",
    "etc/ssh/sshd_config": """\
HostKey /etc/ssh/host_key
AuthenticationMethods publickey
Subsystem sftp internal-sftp
""",
    "init": f"""\
#!/bin/sh -e
export PATH=/usr/sbin:/usr/bin
busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/pts /dev/shm /run/sshd
chmod 755 /
chmod 1777 /tmp /dev/shm
busybox mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ldconfig
for module in {" ".join(MODULES)}; do busybox insmod /modules/$module.ko; done
busybox hostname {ALIAS}
busybox ip link set lo up
busybox ip link set eth0 up
# The address that qemu forwards to.
busybox ip address add 10.0.2.15/24 dev eth0
/usr/sbin/sshd -E /dev/console
# A waiting shell reaps orphans, as init must.
while true; do sleep 1000; done
""",
}


class Link:
    """A TCP relay on loopback that can be cut like a cable."""

    def __init__(self, target_port: int) -> None:
        self._target_port = target_port
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        self._lock = threading.Lock()
        self._up = True
        self._sockets: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        with self._lock:
            self._up = False
            hang_up(*self._sockets)

    def restore(self) -> None:
        self._up = True

    def close(self) -> None:
        self.cut()
        hang_up(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.socket() as server:
            with self._lock:
                # Turning callers away, rather than not listening, keeps the port ours.
                if not self._up:
                    return
                server.connect((LOOPBACK, self._target_port))
                self._sockets |= {client, server}
            replies = threading.Thread(target=forward, args=[server, client], daemon=True)
            replies.start()
            forward(client, server)
            replies.join()
            with self._lock:
                self._sockets -= {client, server}


def forward(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    hang_up(source, sink)


def hang_up(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


@dataclass(frozen=True)
class Board:
    alias: str
    ssh_config: Path
    environment: dict[str, str]  # In it, plain `ssh ALIAS` reaches the board.
    _link: Link

    def run(
        self, command: str, check: bool = True, timeout: float = 600
    ) -> subprocess.CompletedProcess[str]:
        """Run a shell command as root. Status 255 means that SSH itself failed."""
        result = subprocess.run(
            ["ssh", "-F", self.ssh_config, self.alias, command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        if check and result.returncode != 0:
            output = result.stdout + result.stderr
            raise RuntimeError(f"{command} exited {result.returncode} on the board:\n{output}")
        return result

    def put(self, local: str | Path, remote: str) -> None:
        """Copy a file to the name `remote`, or a folder's contents into the folder `remote`."""
        if Path(local).is_dir():
            folder, source = remote, f"{Path(local).absolute()}/."
        else:
            folder, source = str(Path(remote).parent), Path(local).absolute()
        self.run(f"mkdir -p -- {shlex.quote(folder)}")
        run("scp", "-F", self.ssh_config, "-rp", source, f"{self.alias}:{remote}")

    def cut_link(self) -> None:
        """Drop every open connection, and each new one until `restore_link`."""
        self._link.cut()

    def restore_link(self) -> None:
        self._link.restore()


@contextmanager
def boot(debian: Debian13) -> Iterator[Board]:
    """Start a fresh board. Its files are in memory only, so nothing outlives it."""
    image = set_up_image(debian)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="board-")))
        port = free_port()
        console = folder / "console.log"
        qemu = stack.enter_context(start_qemu(debian, image, port, console))
        stack.callback(qemu.kill)
        link = Link(port)
        stack.callback(link.close)
        config = write_ssh_config(folder, image, link.port)
        board = Board(ALIAS, config, environment_with_ssh(folder / "bin", config), link)
        wait_for_ssh(board, qemu, console)
        yield board


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def start_qemu(debian: Debian13, image: Path, port: int, console: Path) -> subprocess.Popen:
    command = [
        # Ends the emulator even when the tests are killed outright.
        *["setpriv", "--pdeathsig", "KILL", debian.bin / "qemu-system-riscv64"],
        *["-M", "virt", "-cpu", CPU, "-smp", "2", "-m", "3G", "-no-reboot"],
        *["-nodefaults", "-no-user-config", "-display", "none", "-serial", "stdio"],
        *["-kernel", debian.kernel, "-initrd", image / "root.cpio"],
        *["-append", "console=ttyS0 quiet panic=-1"],
        *["-netdev", f"user,id=net,restrict=on,hostfwd=tcp:{LOOPBACK}:{port}-:22"],
        *["-device", "virtio-net-device,netdev=net"],
    ]
    with console.open("w") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def write_ssh_config(folder: Path, image: Path, port: int) -> Path:
    shutil.copy(image / "user_key", folder)
    (folder / "known_hosts").write_text(f"{ALIAS} {(image / 'host_key.pub').read_text()}")
    config = folder / "ssh_config"
    config.write_text(f"""\
Host {ALIAS}
    HostName {LOOPBACK}
    Port {port}
    HostKeyAlias {ALIAS}
    User root
    # The default, post-quantum exchange is slow under emulation.
    KexAlgorithms curve25519-sha256
Host *
    IdentityFile "{folder}/user_key"
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile "{folder}/known_hosts"
    GlobalKnownHostsFile /dev/null
    StrictHostKeyChecking yes
    BatchMode yes
""")
    return config


def environment_with_ssh(programs: Path, config: Path) -> dict[str, str]:
    programs.mkdir()
    write_launcher(programs / "ssh", shutil.which("ssh"), "-F", config)
    return {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}


def wait_for_ssh(board: Board, qemu: subprocess.Popen, console: Path) -> None:
    deadline = time.monotonic() + BOOT_SECONDS
    while "Server listening" not in (log := console.read_text(errors="replace")):
        if qemu.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"the board did not boot:\n{log[-4000:]}")
        time.sleep(0.1)
    board.run("true", timeout=BOOT_SECONDS)


def set_up_image(debian: Debian13) -> Path:
    image = debian.folder / "board"
    recipe = [REVISION, PACKAGES, MODULES, UNUSED, LINKS, FILES]
    build_once(image, recipe, lambda: build_image(debian, image))
    return image


def build_image(debian: Debian13, image: Path) -> None:
    # Below the chroot, whose own Python writes the same byte code as the board's, far sooner.
    root = debian.root / "tmp/board"
    shutil.rmtree(root, ignore_errors=True)
    debian.unpack_riscv64(PACKAGES, root)
    configure(root)
    add_modules(debian, root)
    add_keys(image, root)
    inside = debian.inside(root)
    library = debian.inside(next(root.glob("usr/lib/python3.*")))
    debian.chroot("python3", "-I", "-m", "compileall", "-q", "-s", inside, "-p", "/", library)
    archive = 'find . -print0 | cpio --null --create --format=newc --file "$0"'
    run("sh", "-c", archive, image / "root.cpio", cwd=root)
    shutil.rmtree(root)


def configure(root: Path) -> None:
    for name in UNUSED:
        shutil.rmtree(root / name)
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    for name, text in FILES.items():
        (root / name).write_text(text)
    (root / "init").chmod(0o755)


def add_modules(debian: Debian13, root: Path) -> None:
    (root / "modules").mkdir()
    for name in MODULES:
        packed = next(debian.linux.rglob(f"{name}.ko.xz"))
        (root / f"modules/{name}.ko").write_bytes(lzma.decompress(packed.read_bytes()))


def add_keys(image: Path, root: Path) -> None:
    for name in ["host_key", "user_key"]:
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", image / name)
    shutil.copy(image / "host_key", root / "etc/ssh")
    (root / "root/.ssh").mkdir(mode=0o700)
    shutil.copy(image / "user_key.pub", root / "root/.ssh/authorized_keys")
