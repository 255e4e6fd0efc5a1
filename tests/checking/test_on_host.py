"""The host's stand-ins for the intrinsics, by which verify --exhaustive runs."""

import re

import pytest
from support import ROOT, WORK_DIR, clang, qemu, run, rvvtune

from rvvtune.generator.errors import UserError
from rvvtune.generator.variants import Variant
from rvvtune.tuning.checking import on_host
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import long_jobs
from rvvtune.tuning.config import Config
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.toolchain.harness import Effort

F, U, S = "f32m1", "u32m1", "i32m1"
RESULTS = [
    *(
        f"{x}_vv_{F}(a, b, 8)"
        for x in ("vfadd", "vfsub", "vfmul", "vfdiv", "vfmin", "vfmax", "vfsgnj", "vfsgnjx")
    ),
    *(f"vf{x}_vv_{F}(a, b, c, 8)" for x in ("macc", "msac", "nmsac", "madd", "msub", "nmsub")),
    *(f"{x}_v_{F}(a, 8)" for x in ("vfrec7", "vfsqrt", "vfabs", "vfneg")),
    *(f"{x}_vf_{F}(a, 3, 8)" for x in ("vfrsub", "vfrdiv")),
    *(
        f"vmerge_vvm_{F}(a, b, __riscv_vmf{x}_vv_{F}_b32(a, b, 8), 8)"
        for x in ("eq", "ne", "lt", "ge")
    ),
    f"vfcvt_f_x_v_{F}(i, 8)",
    f"vreinterpret_v_{S}_{F}(__riscv_vfcvt_x_f_v_{S}(a, 8))",
    f"vreinterpret_v_{S}_{F}(__riscv_vluxei32_v_{S}((const int32_t *)ends,"
    f" __riscv_vand_vx_{U}(__riscv_vreinterpret_v_{F}_{U}(b), 28, 8), 8))",
    *(
        f"vreinterpret_v_{S}_{F}(__riscv_{x}_vv_{S}(i, j, 8))"
        for x in ("vmulh", "vmin", "vmax", "vxor")
    ),
    *(f"vreinterpret_v_{S}_{F}(__riscv_{x}_vx_{S}(i, 37, 8))" for x in ("vsra", "vsll", "vrsub")),
    f"vreinterpret_v_{U}_{F}(__riscv_vfclass_v_{U}(a, 8))",
]
# Every sign, exponent and leading 8 bits, beside the ends of the range and what is next to them.
PROGRAM = """#include <riscv_vector.h>
#include <stdio.h>
static uint64_t hashes[99];
static void note(int place, vfloat32m1_t x) {
  union { float values[8]; uint32_t bits[8]; } out;
  __riscv_vse32_v_f32m1(out.values, x, 8);
  for (int i = 0; i < 8; i++)
    hashes[place] = (hashes[place] ^ out.bits[i]) * 0x9e3779b97f4a7c15U + (hashes[place] >> 40);
}
int main(void) {
  static const uint32_t ends[] =
      {0, 1U << 31, 1, 0x7f800000, 0xff800000, 0x7f800001, 0xffc00000, 0x3f800000, 0x7f7fffff};
  uint64_t random = 1;
  for (uint32_t at = 0; at < 1 << 17; at++) {
    union { uint32_t bits[24]; float values[24]; } in;
    for (uint32_t k = 0; k < 24; k++) {
      const uint32_t bits = (random = random * 6364136223846793005U + 1) >> 32;
      const uint32_t any = k < 8 ? at << 15 | bits >> 17 : bits;
      in.bits[k] = k > 0 && bits % 3 == 0 ? ends[bits / 3 % 9] : any;
    }
    const vfloat32m1_t a = __riscv_vle32_v_f32m1(in.values, 8);
    const vfloat32m1_t b = __riscv_vle32_v_f32m1(in.values + 8, 8);
    const vfloat32m1_t c = __riscv_vle32_v_f32m1(in.values + 16, 8);
    const vint32m1_t i = __riscv_vreinterpret_v_f32m1_i32m1(a);
    const vint32m1_t j = __riscv_vreinterpret_v_f32m1_i32m1(b);
    NOTES
  }
  for (int i = 0; i < 99; i++) printf("%d %lx\\n", i, hashes[i]);
}"""


@pytest.mark.slow
def test_each_intrinsic_gives_qemus_bits(tmp_path):
    notes = (f"note({place}, __riscv_{x});" for place, x in enumerate(RESULTS))
    text, flags = PROGRAM.replace("NOTES", "\n".join(notes)), ("-O2", "-xc", "-", "-lm", "-o")
    run(
        *clang(), "-march=rv64gcv", "-fuse-ld=lld", "-static", *flags, tmp_path / "real", input=text
    )
    run(
        "gcc",
        "-ffp-contract=off",
        f"-I{ROOT}/bench/host",
        *flags,
        tmp_path / "own",
        input=on_host.for_host(text),
    )
    real, own = run(*qemu(), tmp_path / "real").stdout, run(tmp_path / "own").stdout
    assert len({*real.split()[1::2]}) > len(RESULTS)
    assert [
        x for x, y, z in zip(RESULTS, real.splitlines(), own.splitlines(), strict=False) if y != z
    ] == []


@pytest.fixture
def sweep(monkeypatch, tmp_path):
    """Of a kernel's first winner, over one 4,096th of the inputs."""

    def jobs(effort):
        return (
            [{**long_jobs(effort)[0], "parts": 4096}]
            if effort == Effort.EXHAUSTIVE
            else long_jobs(effort)
        )

    monkeypatch.setattr(on_host, "long_jobs", jobs)

    def run_sweep(kernel):
        with Backends(Project(Config(work_dir=str(WORK_DIR)), print)) as backends:
            project = backends.project
            checker = backends.checker(project.catalog.specs[kernel], find_target("spacemit-k1"))
            winner = Variant.parse(
                project.library.result("spacemit-k1", kernel).workloads[0].winner
            )
            host = on_host.HostSweeper(checker, backends.store, tmp_path, backends.budget)
            return host.sweep(checker.sources.variant(winner))

    return run_sweep


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["f32_sin", "f32_log", "f32_tanh", "f32_elu"])
def test_the_host_repeats_a_winners_sample_and_goes_on(sweep, kernel):
    verdict = sweep(kernel)
    assert (verdict.cause, verdict.cases // 2**20) == ("", 1)
    assert 0.1 < verdict.error <= 1


@pytest.mark.slow
def test_a_host_that_differs_is_not_believed(sweep, monkeypatch):
    honest = on_host.for_host
    monkeypatch.setattr(on_host, "for_host", lambda text: honest(text).replace("vfmin_", "vfmax_"))
    with pytest.raises(UserError, match="does not repeat"):
        sweep("f32_gelu")


def test_every_f32_function_has_passed_on_all_inputs(tmp_path):
    functions = ("exp", "log", "sin", "cos", "tanh", "sigmoid", "elu", "gelu", "approxgelu", "silu")
    rvvtune("emit", *(f"--kernel=f32_{x}*" for x in functions), cwd=tmp_path)
    header = (tmp_path / "out/rvvk.h").read_text().replace("\n//", "")
    assert re.findall(r"Worst (seen|of all x):", header) == ["of all x"] * 28
