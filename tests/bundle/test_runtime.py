"""The emitted functions, and the selector that stands before them."""

import re
import shutil

import pytest
from support import (
    ROOT,
    C,
    clang,
    compile_bundle,
    edit,
    is_vector,
    library,
    marked_instructions,
    qemu,
    ran,
    run,
)

FUNCTIONS = ["exp", "log", "sin", "cos", "tanh", "sigmoid", "elu", "gelu", "approxgelu"]
KERNELS = [f"f32_{x}" for x in (*FUNCTIONS, "relu", "clip")] + ["f16_exp", "f16_*_f32"]
K1 = ("0x710", "0x8000000058000001", "0x1000000049772200")
K3 = ("0x710", "0x8000000058000002", "0x33d8a600")
A100 = ("0x710", "0x8000000041000002", "0x10000000d5686200")
K230 = ("0x5b7", "0x8000000009140d00", "0x50000")
UNKNOWN = ("0", "0", "0")


def cpu(features):
    return qemu()[0], "-cpu", features


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return library(tmp_path_factory.mktemp("functions"), *KERNELS)


@pytest.fixture(scope="module")
def functions(bundle):
    return bundle.link(C / "functions.c")


def vector_calls(program, *arguments, emulator):
    regions = marked_instructions(program, *arguments, emulator=emulator)
    return [any(map(is_vector, region)) for region in regions]


@pytest.mark.parametrize("vlen", [128, 256, 512, 1024])
@pytest.mark.parametrize("target", ["spacemit-k1", "sifive-x280"])
def test_known_faults_on_the_vector_path_at_any_vlen(functions, target, vlen):
    calls = marked_instructions(functions, target, emulator=qemu(vlen))
    names = [
        "exp",
        "log",
        "sin",
        "cos",
        "tanh",
        "elu",
        "gelu",
        "approxgelu",
        "sigmoid",
        "relu",
        "clip",
    ]
    for call, kernel in zip(calls, [*(f"f32_{x}" for x in names), "f16_exp"], strict=True):
        assert ran(call, f"^{kernel}_")


def test_without_v_the_portable_c_gives_the_same(functions):
    assert run(*cpu("rv64,v=false"), functions).stdout == "portable\n"
    assert vector_calls(functions, emulator=cpu("rv64,v=false")) == [False] * 12


def test_v_alone_keeps_f32_vector_and_runs_no_f16_arithmetic(functions):
    v_alone = cpu("rv64,v=true,vext_spec=v1.0,vlen=256")
    assert run(*v_alone, functions).stdout == "generic\n"
    assert vector_calls(functions, emulator=v_alone) == [True] * 11 + [False]


def test_the_first_call_is_safe_from_many_threads_and_select_needs_v(bundle):
    program = bundle.link(C / "first_call.c")
    assert run(*cpu("rv64,v=true,vext_spec=v1.0"), program).stdout == "generic 0\n"
    assert run(*cpu("rv64,v=false"), program).stdout == "portable 2\n"


def test_rvv_0_7_1_gets_the_portable_c(tmp_path):
    """Such a core sets vill when asked for agnostic policies. qemu sets it for a reserved SEW."""
    folder = library(tmp_path, "f32_exp").folder
    edit(folder / "rvvk_cpu.h", "0x0c0072d7", "0x0f8072d7")
    program = compile_bundle(folder, tmp_path / "old").link(C / "first_call.c")
    assert run(*qemu(), program).stdout == "portable 2\n"


@pytest.fixture(scope="module")
def mock_cpu(bundle):
    return bundle.without("rvvk_select").link(C / "mock_cpu.c")


@pytest.mark.parametrize(
    ("vlen", "zvfh", "ids", "f32", "f16"),
    [
        (256, 0, K1, "spacemit-k1", "spacemit-k1"),  # Linux 6.6 does not report its Zvfh
        (256, 1, K3, "spacemit-k3", "spacemit-k3"),
        (1024, 1, A100, "spacemit-k3-a100", "spacemit-k3-a100"),
        (128, 0, K230, "k230", "k230"),  # nor does the K230's
        (128, 1, UNKNOWN, "generic", "generic"),
        (256, 1, UNKNOWN, "spacemit-k1", "spacemit-k1"),
        (256, 0, UNKNOWN, "generic", "portable"),
        (512, 1, ("0x489", "0", "0"), "sifive-x280", "sifive-x280"),
        (128, 0, ("0x489", "0", "0"), "generic", "portable"),  # zero never matches
        (0, 1, K1, "portable", "portable"),
    ],
)
def test_the_order_of_selection(mock_cpu, vlen, zvfh, ids, f32, f16):
    assert run(*qemu(), mock_cpu, vlen, zvfh, *ids).stdout.split() == [f32, f16]


@pytest.mark.parametrize(
    ("flags", "target"),
    [
        (["-DRVVK_TARGET=RVVK_TARGET_SIFIVE_X280"], "sifive-x280"),
        (["-march=rv64gcv"], "generic"),
        ([], "portable"),
    ],
)
def test_without_linux_the_target_is_chosen_at_compile_time(tmp_path, flags, target):
    bare = library(tmp_path, "f32_exp", flags=["-U__linux__", *flags])
    assert run(*qemu(), bare.link(C / "first_call.c")).stdout.split()[0] == target
    assert b"getauxval" not in (tmp_path / "objects/rvvk_select.o").read_bytes()


def test_dispatch_adds_at_most_12_instructions(bundle, tmp_path):
    folder = shutil.copytree(bundle.folder, tmp_path / "out")
    text = (folder / "rvvk_f32_unary.c").read_text()
    entry = re.search(r"(f32_exp_\w+),  // sifive-x280", text)[1]
    chooser = re.search(rf"void {entry}\(.*\n.*n <= .*\n.*\n.*else.*\n *(\w+)", text)
    winner = chooser[1] if chooser else entry
    edit(folder / "rvvk_f32_unary.c", f"static void {winner}(", f"RVVK_NOINLINE void {winner}(")
    for source in folder.glob("rvvk_f*.c"):
        if source.name != "rvvk_f32_unary.c":
            source.unlink()
    program = compile_bundle(folder, tmp_path / "objects").link(
        f"""#include "expect.h"
        #include "rvvk.h"
        void {winner}(size_t n, const float *x, float *y);
        float x[1000];
        int main(void) {{
          rvvk_select("sifive-x280");
          yardstick_mark(); {winner}(1000, x, x); yardstick_mark();
          yardstick_mark(); rvvk_f32_exp(1000, x, x); yardstick_mark();
        }}""",
        f"-I{C}",
    )
    direct, dispatched = marked_instructions(program)
    assert 0 < len(dispatched) - len(direct) <= 12


def test_no_vector_value_is_kept_in_a_register_across_a_system_call(tmp_path):
    (tmp_path / "keep.c").write_text(
        """#include <riscv_vector.h>
        #include "rvvk_cpu.h"
        void keep(float *x) {
          const vfloat32m1_t kept = __riscv_vle32_v_f32m1(x, 4);
          rvvk_current_cpu();
          __riscv_vse32_v_f32m1(x, kept, 4);
        }"""
    )
    flags = ("-O2", "-march=rv64gcv", f"-I{ROOT}/runtime", "-S", "-o-")
    after = run(*clang(), *flags, tmp_path / "keep.c").stdout.partition("ecall")[2]
    assert re.search(r"vl1r.*vsetivli.*vse32|vsetivli.*vl1r.*vse32", after, re.DOTALL)
