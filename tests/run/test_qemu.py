"""Emulators whose CPUs have other properties."""

import pytest
from support import on_emulator, refusal, rvvtune, script

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.tools import QEMU, find_tool

POISON = "rvv_ta_all_1s rvv_ma_all_1s"


def mock(folder, properties):
    """Its version says nothing of what it accepts."""
    return script(
        folder / "qemu",
        f"""[ "$1" = --version ] && echo qemu-riscv64 version 8.2.2 && exit
        IFS=,
        for setting in ${{2#rv64,}}; do
          case " vext_spec vlen {properties} " in *" ${{setting%=*}} "*) ;;
            *) echo "Property '${{setting%=*}}' not found" >&2; exit 1;; esac
        done""",
    )


@pytest.mark.parametrize(
    ("properties", "used", "extensions"),
    [
        (f"v Zfh {POISON}", f"v Zfh {POISON}", "v zfh zvfh"),
        (f"v Zfh zfh x-zvfh x-zvbb {POISON}", f"v zfh x-zvfh x-zvbb {POISON}", "v zfh zvfh zvbb"),
        ("v Zfh zfh zvfh rvv_vl_half_avl", "v zfh zvfh rvv_vl_half_avl", "v zfh zvfh"),
        ("v zfh", "v zfh", "v zfh"),
    ],
)
def test_all_that_a_qemu_accepts_is_turned_on(tmp_path, properties, used, extensions):
    emulator = Qemu(find_tool(QEMU, str(mock(tmp_path, properties))), Budget(), 512)
    assert emulator.cpu.split(",")[2:] == ["vlen=512", *(f"{x}=true" for x in used.split())]
    assert emulator.extensions == set(extensions.split())


def test_the_installed_qemu_runs_f16():
    emulator = Qemu(find_tool(QEMU), Budget(), hostile=False)
    assert emulator.extensions >= {"v", "zvfh", "zba"}
    assert "all_1s" not in emulator.cpu


def test_a_qemu_without_vectors_says_so(tmp_path):
    with pytest.raises(UserError, match=r"cannot run RVV 1\.0 \(Property 'v' not found\)"):
        Qemu(find_tool(QEMU, str(mock(tmp_path, ""))), Budget()).at(128).converse(tmp_path, [])


def test_a_useless_qemu_does_not_fail_a_board_run(project):
    argv = ("tune", "--target", "generic", "--where", "lmul=1", "--qemu", mock(project, ""))
    board = on_emulator()
    assert "going on without it" in rvvtune(*argv, *board, cwd=project).stderr
    assert "cannot run RVV" in refusal(*argv, *board, "--sweeps", "qemu", cwd=project)
