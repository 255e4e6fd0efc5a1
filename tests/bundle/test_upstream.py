"""emit --format xnnpack, built against stand-ins for XNNPACK's headers."""

import re

import pytest
from support import STRICT, WORK_DIR, C, clang, library, qemu, refusal, run, rvvtune

from rvvtune.generator.spec import BUILT_IN
from rvvtune.tuning.bundle.upstream.operators import OPERATORS
from rvvtune.tuning.records.library import BUILT_IN as RESULTS
from rvvtune.tuning.records.targets import GENERIC

UPSTREAM = ("emit", "--format", "xnnpack")
K1 = ("--target", "spacemit-k1")
HEADERS = (
    "common",
    "math",
    "microparams",
    "vunary",
    "vbinary",
    "ibilinear",
    "gemm",
    "igemm",
    "ppmm",
)
# Ours, and then XNNPACK's parameters.
SCALARS = {
    "elu": (", 0.5f", "1, 0.5, 1"),
    "relu": (", 0.25f", "0.25"),
    "clip": (", -1, 2", "-1, 2"),
    "hardswish": (", 1.0f / 6, 0.5f", "0"),
}
COMPARING = """#include <string.h>
#include "expect.h"
#include "rvvk.h"
enum { N = 3841 };
static float f32[4][N];
static _Float16 f16[4][N];
int main(void) {
  EXPECT(rvvk_select("spacemit-k1") == RVVK_OK);
  for (int i = 0; i < 2 * N; i++) {
    const float value = i % 97 ? (float)(i * 37 % 1001) / 90 - 5.5f : (float)i * 7;
    f16[i / N][i % N] = (_Float16)(f32[i / N][i % N] = value);
  }
  CALLS
}"""


@pytest.fixture
def flags(tmp_path):
    (tmp_path / "include/src/xnnpack").mkdir(parents=True)
    for name in HEADERS:
        (tmp_path / f"include/src/xnnpack/{name}.h").write_text('#include "stand_in.h"\n')
    return (
        "-march=rv64gcv_zvfh",
        f"-I{tmp_path}/include",
        f"-I{BUILT_IN}/bundle/upstream",
        f"-I{C}",
    )


def emitted(folder, *options):
    # Objects are shared through the settings, as `emit` has no option for that.
    (folder / "rvvtune.toml").write_text(f'work_dir = "{WORK_DIR}"\n')
    rvvtune(*UPSTREAM, *options, "--out", "tree", cwd=folder)
    return sorted(folder.glob("tree/src/*/gen/*.c"))


def run_beside(source, main, flags):
    program = source.with_suffix("")
    inputs = ("-include", source, "-xc", "-", "-fuse-ld=lld", "-static", "-o", program)
    run(*clang(), "-O2", *flags, *inputs, input=main)
    run(*qemu(), program)


def name_in(source):
    [name] = {*re.findall(r"\bxnn_\w+_ukernel\w*__\w+", source.read_text())}
    return name


@pytest.mark.parametrize(
    "target",
    [
        pytest.param(x.stem, marks=[pytest.mark.slow] * (x.stem != GENERIC))
        for x in sorted(RESULTS.glob("*.json"))
    ],
)
def test_everything_is_emitted_without_a_tool(tmp_path, target):
    rvvtune(
        *UPSTREAM, "--target", target, "--prefix", "a_longer_tag", cwd=tmp_path, env={"PATH": ""}
    )
    assert not (tmp_path / "build").exists()
    names = [*map(name_in, tmp_path.glob("out/src/*/gen/*.c"))]
    for operator in (x for each in OPERATORS.values() for x in each):
        own = [x for x in names if re.match(f"xnn_{operator.name}_(minmax_)?ukernel", x)]
        assert len(own) == (2 if "gemm" in operator.kind else 1), operator
    # A GEMM's and its igemm's tiles share one packing, and there is one for a single row.
    for types in ("f32", "f16", "f32_qc8w", "qd8_f32_qc8w"):
        tiles = re.findall(rf"xnn_{types}_i?gemm_minmax_ukernel_(\d+)x(\d+)v", " ".join(names))
        assert len({width for _, width in tiles}) == 1
        assert "1" in {rows for rows, _ in tiles}
    notes = (tmp_path / "out/PULL_REQUEST.md").read_text()
    assert "|  |" in notes
    assert all(line.isprintable() for line in notes.split("\n"))


def test_its_f16_products_sum_in_f16_under_either_name(tmp_path):
    plain = {x: x.read_text() for x in emitted(tmp_path, "--kernel", "f16_gemm")}
    assert {x: x.read_text() for x in emitted(tmp_path, "--kernel", "f16_gemm_fast")} == plain
    assert len(plain) == 4
    assert all("vfloat16m" in text and "vfloat32m" not in text for text in plain.values())


@pytest.mark.slow
def test_any_variant_can_be_asked_for_though_the_search_tries_only_some(tmp_path):
    untried = "lmul=1,unroll=2,loads=ahead,scheme=pairs,shifts=multiply,constants=1"
    [source] = emitted(tmp_path, "--kernel", "f32_exp", *K1, "--variant", untried)
    assert untried.replace(",", ", ") in " ".join(source.read_text().replace("//", "").split())
    sources = emitted(tmp_path, "--kernel", "f??_gemm", "--variant", "rows=3,lmul=4,loads=halves")
    assert sum("ukernel_3x4v" in name_in(source) for source in sources) == 4


def test_elu_honours_its_three_parameters(tmp_path, flags):
    [source] = emitted(tmp_path, "--kernel", "f32_elu")
    main = f"""int main(void) {{
      float x[] = {{-1, 2, 5}};
      {name_in(source)}(8, x, x, &(struct xnn_f32_elu_params){{{{2, 3, 4}}}});
      return !(fabsf(x[0] + 2.593994f) < 1e-5f && x[1] == 8 && x[2] == 5);
    }}"""
    run_beside(source, main, flags)


@pytest.mark.slow
def test_functions_stand_alone_and_give_the_bundles_bits(tmp_path, flags):
    kernels = {k: x[0] for k, x in OPERATORS.items() if x[0].kind in ("vunary", "vbinary")}
    sources = emitted(tmp_path, *K1, *(f"--kernel={x}" for x in (*kernels, "f32_ibilinear")))
    notes, calls = (tmp_path / "tree/PULL_REQUEST.md").read_text(), []
    for source in sources:
        assert "rvvk" not in source.read_text().lower()
        assert re.search(rf"(XNN_UKERNEL|DECLARE_\w+)\(.*\b{name_in(source)}\b", notes)
        assert ("rvvfp16arith" if source.name.startswith("f16") else "rvv") in source.name.split(
            "-"
        )
        run(*clang(), *STRICT, "-std=c99", *flags, "-c", source, "-o", source.with_suffix(".o"))
    for kernel, operator in kernels.items():
        [name] = [x for x in map(name_in, sources) if x.startswith(f"xnn_{operator.name}_")]
        t, (scalars, params) = kernel[:3], SCALARS.get(kernel[4:], ("", "0"))
        second = f", (void *){t}[1]" * (operator.kind == "vbinary")
        ours = f", (float){t}[1][0]" if kernel.endswith("_scalar") else second
        calls += [
            f"rvvk_{kernel}(N, (void *){t}[0]{ours}, (void *){t}[2]{scalars});",
            f"void {name}(size_t, void *{', void *' * bool(second)}, void *, void *);",
            f"{name}(sizeof {t}[0], {t}[0]{second}, {t}[3], (__typeof__(**{t})[]){{{params}}});",
            f"EXPECT(!memcmp({t}[2], {t}[3], sizeof {t}[2]));",
        ]
    objects = [x.with_suffix(".o") for x in sources]
    bundle = library(tmp_path, *kernels, options=K1)
    run(*qemu(), bundle.link(COMPARING.replace("CALLS", "\n".join(calls)), *flags, *objects))


@pytest.mark.parametrize("kernel", ["f32_gelu", "f32_approxgelu"])
def test_gelu_of_minus_six_is_exactly_zero(tmp_path, flags, kernel):
    [source] = emitted(tmp_path, "--kernel", kernel)
    main = f"""int main(void) {{
      float x[] = {{-6, 6, 0, -1e30f, -INFINITY, INFINITY, NAN, -NAN, -1}}, y[9];
      {name_in(source)}(sizeof x, x, y, NULL);
      return !(y[0] == 0 && y[1] == 6 && y[2] == 0 && fabsf(y[3]) + fabsf(y[4]) < 1e-30f &&
               y[5] == INFINITY && isnan(y[6]) && isnan(y[7]) && fabsf(y[8] + 0.1587f) < 2e-4f);
    }}"""
    run_beside(source, main, flags)


@pytest.mark.slow
def test_a_checkout_keeps_its_own_files(tmp_path):
    theirs = tmp_path / "tree/src/f32-vexp/gen/f32-vexp-rvv-u8v.c"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    emitted(tmp_path, "--kernel", "f32_exp", "--kernel", "f32_log", *K1)
    notes = (tmp_path / "tree/PULL_REQUEST.md").read_text()
    row = r"_vexp_.* 8.09 cycles/element \| ([\d.]+) cycles/element \| ([\d.]+)x .*estimated"
    after, gain = map(float, re.search(row, notes).groups())
    assert gain == pytest.approx(8.09 / after, rel=0.01)
    rvvtune("emit", "--check", "--out", "tree", cwd=tmp_path)
    files = emitted(
        tmp_path, "--kernel", "f32_exp", "--prefix", "mine", "--variant", "lmul=2,unroll=1"
    )
    assert [x.name for x in files] == ["f32-vexp-rvv-mine-u2v.c", theirs.name]
    assert theirs.read_text() == "theirs"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--kernel", "f32_silu"], "no RISC-V operator"),
        (["--kernel", "f32_exp", *K1, "--target", "k230"], "give one --target"),
        (["--kernel", "f32_exp", "--single-file"], "a file for each micro-kernel"),
        (["--kernel", "f32_exp", "--format", "rvvk", "--variant", "lmul=8"], "is for --format xnn"),
        (["--kernel", "f32_exp", "--variant", "lmul=8,unroll=4"], "has no variant"),
        (["--kernel", "f32_exp", "--variant", "lmul=8 unroll=4"], "meets lmul=8,unroll=4"),
        (["--kernel", "f32_exp", "--variant", "lmul=8,unroll"], "must read AXIS=VALUE"),
        (["--kernel", "f32_gemm", "--variant", "vectors=3"], "panels of 1, 2, 4 or 8"),
    ],
)
def test_what_xnnpack_cannot_take_is_refused(tmp_path, options, message):
    assert message in refusal(*UPSTREAM, *options, cwd=tmp_path)
    assert not (tmp_path / "out").exists()
