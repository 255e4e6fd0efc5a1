"""The fixtures themselves work, so that a failure elsewhere points at the product."""

import subprocess

import pytest
from debian13 import run

PRINT_VERSION_AND_LANES = r"""
#include <riscv_vector.h>
#include <stdio.h>

int main(void) {
    printf("GCC %d, %zu lanes\n", __GNUC__, __riscv_vsetvlmax_e32m1());
    return 0;
}
"""
SSH_FAILED = 255


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "lanes.c"
    path.write_text(PRINT_VERSION_AND_LANES)
    return path


@pytest.mark.parametrize("compiler", ["gcc-13", "gcc-14"])
def test_cross_gcc_builds_a_vector_program_that_qemu_10_runs(debian13, source, compiler):
    version = compiler.removeprefix("gcc-")
    gcc = debian13.bin / f"riscv64-linux-gnu-{compiler}"
    qemu = debian13.bin / "qemu-riscv64"
    program = source.with_suffix("")
    run(gcc, "-O2", "-march=rv64gcv", "-static", source, "-o", program)
    assert "version 10." in run(qemu, "--version")
    assert run(qemu, "-cpu", "rv64,v=true,vlen=512", program) == f"GCC {version}, 16 lanes\n"


@pytest.mark.release
def test_board_is_a_k1_with_its_own_tools(board, source):
    cpuinfo = board.run("cat /proc/cpuinfo").stdout
    for fact in ["0x710", "0x8000000058000001", "0x1000000049772200", "_zvfh"]:
        assert fact in cpuinfo
    board.put(source, "/tmp/setup/lanes.c")
    built = board.run("cd /tmp/setup && cc -march=rv64gcv lanes.c && taskset -c 1 ./a.out")
    assert built.stdout == "GCC 14, 8 lanes\n"
    board.run("rm -r /tmp/setup && ninja --version && python3 -c 'import ctypes, hashlib'")


@pytest.mark.release
def test_board_loses_and_regains_its_link(board):
    command = ["ssh", board.alias, "echo connected; sleep 60"]
    with subprocess.Popen(command, env=board.environment, stdout=subprocess.PIPE) as ssh:
        assert ssh.stdout.readline() == b"connected\n"
        board.cut_link()
        try:
            assert ssh.wait(timeout=10) == SSH_FAILED
            assert board.run("true", check=False).returncode == SSH_FAILED
        finally:
            board.restore_link()
    assert board.run("echo back").stdout == "back\n"
