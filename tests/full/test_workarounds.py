"""What rvvk_compilers.h does about GCC 13, and about values of -march that V cannot be added to."""

import shlex

import pytest
from support import FUSSY, ROOT, STRICT, C, qemu, run, rvvtune

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.render import Renderer
from rvvtune.tuning.bundle.contents import Bundle

SOURCE = C / "gcc13.c"


def build_with_gcc_13(debian13, folder, users, is_unchecked=False):
    """Beside the headers of a bundle whose vector code is `users`."""
    files = Bundle(Renderer(load_catalog([])), []).support_files(users, is_unchecked)
    for name, text in files.items():
        (folder / name).write_text(text)
    cc = debian13.compiler("gcc-13")
    return run(
        *cc, *STRICT, *FUSSY, "-Wpedantic", "-I.", "-static", SOURCE, cwd=folder, check=False
    )


@pytest.mark.parametrize(
    ("is_named", "is_unchecked", "kept"),
    [(False, False, []), (True, False, ["policy"]), (True, True, ["policy", "width"])],
)
@pytest.mark.release
def test_what_gcc_13_keeps(debian13, tmp_path, is_named, is_unchecked, kept):
    users = [SOURCE.read_text()] * is_named
    assert build_with_gcc_13(debian13, tmp_path, users, is_unchecked).stderr == ""
    runs = {x: run(*qemu(), tmp_path / "a.out", x, check=False) for x in ("policy", "width")}
    assert [x for x, done in runs.items() if done.returncode == 0] == kept


@pytest.mark.release
def test_a_pasted_name_stops_gcc_13(debian13, tmp_path):
    users = ["#define SUB(type) __riscv_vsub_vv_##type##_mu"]
    errors = build_with_gcc_13(debian13, tmp_path, users).stderr
    assert errors.count("error:") == 1
    assert "spell it out" in errors


@pytest.mark.parametrize("with_gcc_13", [False, pytest.param(True, marks=pytest.mark.release)])
def test_only_winners_that_gcc_13_has_checked_go_unguarded(project, debian13, with_gcc_13):
    cc = ("--cc", shlex.join(debian13.compiler("gcc-13"))) * with_gcc_13
    rvvtune("tune", "--where", "lmul=4,flaw=none", *cc, cwd=project)
    header = (project / "out/rvvk_internal.h").read_text()
    assert "#define __riscv_vadd_vv_u32m4_tu(" in header
    assert ("#define __riscv_vle32_v_u32m4(" in header) != with_gcc_13


def test_the_built_in_winners_count_as_checked():
    assert "have been checked with GCC 13" in (ROOT / "out/rvvk_internal.h").read_text()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("march")
    kernels = ("--kernel", "f32_relu", "--kernel", "f16_add", "--target", "generic")
    rvvtune("emit", *kernels, "--single-file", "--prefix", "mine", cwd=folder)
    return folder / "out/mine.c"


@pytest.mark.parametrize("compiler", ["clang-19", "clang-22", "gcc-14"])
@pytest.mark.parametrize(
    ("flags", "vector_with"),
    [
        ("-march=rv64gc_zve32x", "clang gcc"),
        ("-march=rv64gc_zve32f_zvl64b", "gcc"),
        ("-march=rv64gc_zve64x", "gcc"),
        ("-march=rv64gc_zve64d", "gcc"),
        ("-march=rv64gc_zve64d_zvl128b", "clang gcc"),
        ("-march=rv64imac -mabi=lp64", "clang"),
        ("-march=rv64imac_zfinx_zdinx -mabi=lp64", ""),
    ],
)
def test_any_march_builds(source, debian13, tmp_path, compiler, flags, vector_with):
    # Debian's C library has this header only for its own ABI.
    (tmp_path / "gnu").mkdir()
    (tmp_path / "gnu/stubs-lp64.h").touch()
    cc = (*debian13.compiler(compiler), *STRICT, *flags.split(), f"-I{tmp_path}", "-c", source)
    run(*cc, cwd=tmp_path)
    has_vector = compiler.partition("-")[0] in vector_with
    assert (b"f32_relu_lmul" in (tmp_path / "mine.o").read_bytes()) == has_vector
    if not has_vector:
        errors = run(*cc, "-DMINE_REQUIRE_VECTOR", cwd=tmp_path, check=False).stderr
        assert errors.count("error:") == 1
        assert "V cannot be added" in errors
