"""The whole bundle, as each compiler builds it, under qemu 10 with vl halving."""

import pytest
from support import FUSSY, WORK_DIR, clang, compile_bundle, qemu, run, rvvtune

from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.run.parallel import in_parallel
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.units import harness_core, require_built

TARGETS = ("spacemit-k1", "spacemit-k3", "sifive-x280", "generic", "k230", "spacemit-k3-a100")
VLENS = (256, 1024, 512, 128)
# The target comes from the environment, so that one program serves them all.
TABLE = """#include <stdlib.h>
void rvvk_{0}(void);
int rvvk_select(const char *name);
static void (*const subject)(void) = rvvk_{0};
void (*const *const subjects[])(void) = {{&subject}};
__attribute__((constructor)) static void choose(void) {{
  if (rvvk_select(getenv("TARGET"))) abort();
}}
"""


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """The committed bundle and the two extra tiers."""
    folder = tmp_path_factory.mktemp("bundle")
    rvvtune("emit", "--kernel", "*", cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def checks():
    """The objects of each kernel's check."""
    with Backends(Project(Config(work_dir=str(WORK_DIR)), print)) as backends:
        objects = {}
        for spec in backends.project.catalog.specs.values():
            sources = backends.checker(spec, find_target("generic")).sources
            units = [*harness_core(), sources.check_unit, Unit(TABLE.format(spec.name))]
            objects[spec.name] = require_built(backends.builder.compile(units), spec.name)
        return objects


@pytest.mark.parametrize(
    ("turn", "compiler", "has_f16"),
    [(0, "clang-22", True), (1, "gcc-14", True), (2, "clang-19", False), (3, "gcc-13", False)],
)
def test_every_kernel_passes_its_check(
    everything, checks, debian13, tmp_path, turn, compiler, has_f16
):
    cc, flags = debian13.compiler(compiler), [*FUSSY, "-DRVVK_REQUIRE_VECTOR"]
    objects = {x.stem: x for x in compile_bundle(everything, tmp_path, cc, flags).objects}
    assert (b"f16_exp_lmul" in objects["rvvk_f16_unary"].read_bytes()) == has_f16
    assert b"f32_exp_lmul" in objects["rvvk_f32_unary"].read_bytes()
    run("llvm-ar-22", "rc", tmp_path / "bundle.a", *objects.values())
    failures = []

    def check(kernel):
        program = tmp_path / kernel
        run(
            *clang(),
            "-fuse-ld=lld",
            "-static",
            *checks[kernel],
            tmp_path / "bundle.a",
            "-lm",
            "-o",
            program,
        )
        # Between them, the compilers run each target at each VLEN.
        pairs = list(zip(TARGETS, (VLENS * 3)[turn:], strict=False))
        for target, vlen in pairs if has_f16 or not kernel.startswith("f16") else pairs[:1]:
            emulator = qemu(vlen, str(debian13.bin / "qemu-riscv64"))
            assert "rvv_vl_half_avl=true" in emulator[-1]
            job = "subject=0,timeout_ms=120000,conventions=1"
            answer = run(*emulator, program, job, env={"TARGET": target}).stdout
            if not answer.startswith("\nrvvtune1 0 pass "):
                failures.append(f"{kernel} on {target} at VLEN {vlen}: {answer.strip()}")
        program.unlink()

    in_parallel(check, list(checks))
    assert failures == []


@pytest.mark.parametrize("compiler", ["gcc", "clang-22", "riscv64-linux-gnu-gcc", "gcc-13"])
def test_the_portable_c_builds_without_a_warning(everything, debian13, tmp_path, compiler):
    """On x86-64, with Debian 12's GCC 12, and with GCC 13 when -march lacks V."""
    cc = debian13.bin / "riscv64-linux-gnu-gcc-13" if compiler == "gcc-13" else compiler
    objects = compile_bundle(everything, tmp_path, (cc,), [*FUSSY, "-Wpedantic"]).objects
    assert len(objects) == len(list(everything.glob("*.c")))


def test_the_whole_bundle_as_one_file_with_another_prefix(tmp_path):
    rvvtune("emit", "--kernel", "*", "--single-file", "--prefix", "mine", cwd=tmp_path)
    warnings = ("-std=c11", "-Wall", "-Wextra", "-Wshadow", "-Werror")
    run(*clang(), *warnings, "-fsyntax-only", tmp_path / "out/mine.c")
    assert "rvvk" not in (tmp_path / "out/mine.c").read_text().lower()
