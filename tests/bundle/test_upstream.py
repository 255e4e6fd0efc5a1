"""emit --format xnnpack --upstream, built against stand-ins for XNNPACK's headers."""

import re

import pytest
from support import SHARED_WORK, STRICT, C, clang, library, qemu, refusal, run, rvvtune
from xnnpack_products import Product

from rvvtune.tuning.bundle.upstream.operators import OPERATORS

UPSTREAM = ("emit", "--format", "xnnpack", "--upstream")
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
        (tmp_path / f"include/src/xnnpack/{name}.h").write_text('#include "xnnpack_stand_in.h"\n')
    return ("-march=rv64gcv_zvfh", f"-I{tmp_path}/include", f"-I{C}")


def emitted(folder, *options):
    # Objects are shared through the settings, as `emit` has no option for that.
    (folder / "rvvtune.toml").write_text(f'work_dir = "{SHARED_WORK[1]}"\n')
    rvvtune(*UPSTREAM, *options, "--out", "tree", cwd=folder)
    return sorted(folder.glob("tree/src/*/gen/*.c"))


def name_in(source):
    [name] = {*re.findall(r"\bxnn_\w+_ukernel\w*__\w+", source.read_text())}
    return name


@pytest.mark.parametrize(
    "options",
    [
        ("--kernel", "f32_gemm", *K1),
        pytest.param(("--kernel", "*gemm", "--kernel", "f32_ppmm"), marks=pytest.mark.slow),
        pytest.param(("--kernel", "*gemm", *K1), marks=pytest.mark.slow),
        pytest.param(
            ("--kernel", "f??_gemm", "--variant", "rows=3,lmul=4,loads=halves"),
            marks=pytest.mark.slow,
        ),
    ],
    ids=" ".join,
)
def test_products_are_right_on_one_packing(tmp_path, flags, options):
    products = [Product.built(source, flags) for source in emitted(tmp_path, *options)]
    for product in products:
        for vlen in (128, 512):
            product.check(vlen)
    for types in {x.types for x in products}:
        alike = [x for x in products if x.types == types and x.kind != "ppmm"]
        assert len({x.registers for x in alike}) == 1
        assert len(alike) == (2 if types == "f32_qc8w" else 4)
        assert min(x.rows for x in alike) == 1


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
    inputs = ("-include", source, "-xc", "-", "-fuse-ld=lld", "-static", "-o", tmp_path / "main")
    run(*clang(), "-O2", *flags, *inputs, input=main)
    run(*qemu(), tmp_path / "main")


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
        (["--kernel", "f32_exp", "--format", "rvvk"], "is for --format xnnpack"),
        (["--kernel", "f32_gemm", "--variant", "vectors=3"], "panels of 1, 2, 4 or 8"),
    ],
)
def test_what_xnnpack_cannot_take_is_refused(tmp_path, options, message):
    assert message in refusal(*UPSTREAM, *options, cwd=tmp_path)
    assert not (tmp_path / "out").exists()
