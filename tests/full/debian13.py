"""Debian 13's RISC-V compilers, emulators and libraries, callable from an older host.

The first call sets them up in a cache folder, which needs root and debootstrap. Run this file to
do that ahead of the tests and to print the folder of programs.
"""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# All that ./run test-full needs. The whole installation has those below too, and a riscv64 Linux.
BASIC_PACKAGES = ["gcc-14-riscv64-linux-gnu", "libc6-dev-riscv64-cross", "qemu-user"]
HOST_PACKAGES = [
    "gcc-13-riscv64-linux-gnu",
    "gcc-14-riscv64-linux-gnu",
    "libc6-dev-riscv64-cross",
    "opensbi",
    "python3",
    "qemu-system-riscv",
    "qemu-user",
]
SYSROOT_PACKAGES = [
    "base-files",
    "libc6-dev",
    "libgcc-14-dev",
    "libopenblas-serial-dev",
    "libsleef-dev",
]
# Raise this after changing how the folder is built, so that existing caches are rebuilt.
REVISION = 1

HOST_LIBRARIES = "usr/lib/x86_64-linux-gnu"
HOST_PROGRAMS = [
    "usr/bin/riscv64-linux-gnu-*",
    "usr/bin/qemu-system-riscv64",
    "usr/libexec/gcc-cross/riscv64-linux-gnu/*/*",
]
# The host's PATH, locale and TMPDIR name things that do not exist inside.
CHROOT_ENVIRONMENT = [
    "PATH=/usr/sbin:/usr/bin",
    "LC_ALL=C",
    "TMPDIR=/tmp",
    "DEBIAN_FRONTEND=noninteractive",
]
# Makes apt resolve dependencies as if on a riscv64 machine with nothing installed.
APT_AS_RISCV64 = [
    "-oAPT::Architecture=riscv64",
    "-oAPT::Architectures=riscv64",
    "-oDir::State::status=/dev/null",
]


@dataclass(frozen=True)
class Debian13:
    folder: Path

    @property
    def bin(self) -> Path:
        """The GCCs and the emulators."""
        return self.folder / "bin"

    def compiler(self, name: str) -> tuple[str, ...]:
        """The command with which clang-N or gcc-N builds vector code for riscv64."""
        if name.startswith("clang"):
            return (name, "--target=riscv64-linux-gnu")
        gcc = str(self.bin / f"riscv64-linux-gnu-{name}")
        return (gcc, "-march=rv64gcv") if name == "gcc-13" else (gcc,)

    @property
    def root(self) -> Path:
        """The x86-64 installation behind `bin`."""
        return self.folder / "root"

    @property
    def sysroot(self) -> Path:
        """riscv64 libc, libgcc, SLEEF and OpenBLAS, for `clang --sysroot` and `qemu -L`."""
        return self.folder / "sysroot"

    @property
    def linux(self) -> Path:
        """The unpacked riscv64 kernel package."""
        return self.folder / "linux"

    @property
    def kernel(self) -> Path:
        return next(self.linux.glob("boot/vmlinu*"))

    def chroot(self, *command: str | Path) -> str:
        return run("chroot", self.root, "/usr/bin/env", *CHROOT_ENVIRONMENT, *command)

    def inside(self, path: Path) -> Path:
        """The name that a path below `root` has in the chroot."""
        return "/" / path.relative_to(self.root)

    def unpack_riscv64(self, packages: list[str], target: Path, dependencies: bool = True) -> None:
        """Unpack packages without their scripts, which would need binfmt_misc to run."""
        downloads = self.root / "tmp/downloads"
        make_empty(downloads)
        if dependencies:
            action = ["install", "-y", "--download-only", "--no-install-recommends"]
        else:
            action = ["download"]
        inside = self.inside(downloads)
        apt = ["apt-get", *APT_AS_RISCV64, f"-oDir::Cache::archives={inside}"]
        self.chroot("env", "-C", inside, *apt, *action, *packages)
        target.mkdir(parents=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda deb: run("dpkg-deb", "-x", deb, target), downloads.glob("*.deb")))
        shutil.rmtree(downloads)


def set_up(is_whole: bool = True) -> Debian13:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    debian = Debian13(cache.resolve() / "rvvtune" / ("debian13" if is_whole else "debian13-basic"))
    packages = [HOST_PACKAGES, SYSROOT_PACKAGES] if is_whole else [BASIC_PACKAGES]
    # The programs get absolute paths, so a cache that has moved is rebuilt too.
    recipe = [REVISION, str(debian.folder), *packages]
    build_once(debian.folder, recipe, lambda: build(debian, is_whole))
    return debian


def build_once(folder: Path, recipe: list, fill: Callable[[], None]) -> None:
    """Fill the folder from nothing, unless an earlier run finished the same recipe."""
    stamp = folder / "stamp"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == repr(recipe):
            return
        if os.geteuid() != 0:
            raise RuntimeError(f"setting up {folder} needs root")
        print(f"Setting up {folder}; this takes a few minutes, once.", file=sys.stderr)
        stamp.unlink(missing_ok=True)
        make_empty(folder)
        fill()
        stamp.write_text(repr(recipe))


def build(debian: Debian13, is_whole: bool) -> None:
    install_host_packages(debian, HOST_PACKAGES if is_whole else BASIC_PACKAGES)
    use_own_libraries(debian)
    write_launchers(debian)
    if is_whole:
        debian.chroot("apt-get", *APT_AS_RISCV64, "update", "--error-on=any")
        unpack_sysroot(debian)
        unpack_linux(debian)


def install_host_packages(debian: Debian13, packages: list[str]) -> None:
    # debootstrap mounts /proc. In a namespace of its own, no interruption can leave that behind.
    run("unshare", "--mount", "debootstrap", "--variant=minbase", "trixie", debian.root)
    debian.chroot("apt-get", "update", "--error-on=any")
    options = ["-y", "--no-install-recommends", "-oDpkg::Options::=--force-unsafe-io"]
    debian.chroot("apt-get", "install", *options, *packages)
    debian.chroot("apt-get", "clean")


def use_own_libraries(debian: Debian13) -> None:
    """Start each program through Debian 13's loader, so that it needs no chroot.

    The scripts take the programs' places, because GCC starts cc1, as and ld by itself.
    """
    libraries = debian.root / HOST_LIBRARIES
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    found = [path for pattern in HOST_PROGRAMS for path in debian.root.glob(pattern)]
    for program in filter(is_elf_program, found):
        original = program.rename(f"{program}.elf")
        write_launcher(program, *loader, "--argv0", program, original)


def is_elf_program(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.suffix == ".so":
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def write_launchers(debian: Debian13) -> None:
    programs = debian.root / "usr/bin"
    debian.bin.mkdir()
    for gcc in programs.glob("riscv64-linux-gnu-gcc-1?"):
        write_launcher(debian.bin / gcc.name, gcc, f"--sysroot={debian.root}")
    for system in programs.glob("qemu-system-riscv64"):
        write_launcher(debian.bin / system.name, system, "-L", debian.root / "usr/share/qemu")
    (debian.bin / "qemu-riscv64").symlink_to(programs / "qemu-riscv64")  # It is static.


def unpack_sysroot(debian: Debian13) -> None:
    debian.unpack_riscv64(SYSROOT_PACKAGES, debian.sysroot)
    # Stands in for update-alternatives, which puts OpenBLAS on the default search paths.
    for folder in ["usr/include/riscv64-linux-gnu", "usr/lib/riscv64-linux-gnu"]:
        for file in (debian.sysroot / folder / "openblas-serial").glob("*.*"):
            (debian.sysroot / folder / file.name).symlink_to(f"openblas-serial/{file.name}")


def unpack_linux(debian: Debian13) -> None:
    depends = debian.chroot("apt-cache", *APT_AS_RISCV64, "depends", "linux-image-riscv64")
    image = next(word for word in depends.split() if word.startswith("linux-image-6"))
    debian.unpack_riscv64([image], debian.linux, dependencies=False)


def write_launcher(path: Path, *command: str | Path) -> None:
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


def make_empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


def run(*command: str | Path, **options) -> str:
    """Return a command's output, or raise an error that shows the end of it."""
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options
    )
    if result.returncode != 0:
        output = result.stdout[-2000:] + result.stderr[-2000:]
        raise RuntimeError(f"{shlex.join(map(str, command))} exited {result.returncode}:\n{output}")
    return result.stdout


if __name__ == "__main__":
    print(set_up().bin)
