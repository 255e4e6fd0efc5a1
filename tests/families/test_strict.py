"""Under a flag that loosens floating point, a bundle is right or does not build."""

import pytest
from support import C, Library, clang, marked_instructions, ran, run, rvvtune

KERNELS = ("qd8_f32_quantize", "f32_max_scalar", "f32_div_scalar", "f32_layernorm")
UNSAFE = "-ffast-math -fno-finite-math-only"
MILD = "-freciprocal-math -fapprox-func -ffp-contract=fast"
REORDERING = "-fassociative-math -fno-signed-zeros -fno-trapping-math"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    chosen = [word for kernel in KERNELS for word in ("--kernel", kernel)]
    rvvtune("emit", *chosen, "--target", "spacemit-k1", "--single-file", cwd=folder)
    return folder / "out"


def build(out, work, cc, flags):
    """Only the bundle gets the flags, as a vendored library would."""
    run(*cc, "-O2", *flags.split(), "-c", out / "rvvk.c", "-o", work / "rvvk.o")
    return Library(out, cc, (work / "rvvk.o",)).link(C / "strict.c")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("clang", f"{UNSAFE} -O0"),
        ("clang", MILD),
        ("gcc", "-ffp-contract=fast -fno-trapping-math -fno-math-errno"),
    ],
)
def test_right_on_the_host(out, tmp_path, compiler, flags):
    cc = clang()[:1] if compiler == "clang" else (compiler,)
    run(build(out, tmp_path, cc, flags), "portable")


def test_right_on_the_vector_path(out, tmp_path):
    [call] = marked_instructions(build(out, tmp_path, clang(), MILD), "spacemit-k1")
    assert ran(call, "qd8_f32_quantize")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("clang", "-ffast-math"),
        ("clang", UNSAFE),
        ("clang", "-funsafe-math-optimizations"),
        ("clang", REORDERING),
        ("clang", "-fno-honor-nans"),
        ("clang", "-fno-honor-infinities"),
        ("gcc", UNSAFE),
        ("gcc", REORDERING),
        ("gcc", "-freciprocal-math"),
        ("gcc", "-fno-signed-zeros"),
        ("gcc", "-ffinite-math-only"),
        ("gcc", "-fsingle-precision-constant"),
    ],
)
def test_refused(out, tmp_path, compiler, flags):
    cc = clang()[0] if compiler == "clang" else compiler
    argv = (cc, "-O2", "-w", *flags.split(), "-c", out / "rvvk.c", "-o", tmp_path / "rvvk.o")
    done = run(*argv, check=False)
    assert done.returncode != 0
    assert "exact rounding: build it without" in done.stderr


def test_the_header_leaves_the_callers_flags_alone(out):
    source = '#include "rvvk.h"\nfloat one(float x) { return (x + 1) - x; }'
    argv = (*clang(), "-O2", "-ffast-math", f"-I{out}", "-S", "-o", "-", "-x", "c", "-")
    assembly = run(*argv, input=source).stdout
    assert "one:" in assembly
    assert "fsub" not in assembly
