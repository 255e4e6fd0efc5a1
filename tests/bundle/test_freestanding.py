"""A bundle for one fixed target needs no C library."""

import pytest
from support import (
    FREESTANDING,
    FUSSY,
    STRICT,
    TILE,
    C,
    library,
    marked_instructions,
    ran,
    run,
    undefined_symbols,
)

K1 = "-DRVVK_TARGET=RVVK_TARGET_SPACEMIT_K1"


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        (("--target", "spacemit-k1"), ["--target=riscv64-unknown-elf", "-march=rv64gcv"]),
        pytest.param(("--single-file",), [K1], marks=pytest.mark.slow),
    ],
)
def test_a_program_with_only_memcpy_and_memset_runs_the_vector_code(tmp_path, options, flags):
    options, flags = (*options, "--postops", "clip"), [*flags, *FREESTANDING, *FUSSY]
    built = library(tmp_path, "f32_exp", "f32_gemm", options=options, flags=flags)
    assert undefined_symbols(built.objects) <= {"memcpy", "memset"}
    link = ("-nostdlib", "-static", "-fuse-ld=lld", "-o", tmp_path / "program")
    run(*built.cc, *STRICT, f"-I{built.folder}", C / "freestanding.c", *built.objects, *link)
    [call] = marked_instructions(tmp_path / "program")
    assert ran(call, "f32_exp", TILE)


def test_without_vectors_the_portable_c_stays_and_calls_libm(tmp_path):
    built = library(tmp_path, "f32_exp", flags=FREESTANDING)
    assert undefined_symbols(built.objects) == {"expf"}
