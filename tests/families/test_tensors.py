"""Copies, gathers, casts, integer arithmetic and reductions on known answers, on every path."""

import pytest
from support import C, library, marked_instructions, qemu, ran, run

# In the order of tensors.c, each with the functions that must do vector work.
KERNELS = {
    "strided_copy": ("deinterleave_16", "strided_16", "_interleave_16", "_runs", "fill_16"),
    "gather": ("farthest", "gather.*_(runs|slices)", "elements_8"),
    "cast": ("cast_",),
    "i64_binary": ("i64_binary_",),
    "f32_reduce": ("_sum_", "_max_", "_min_"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    options = ("--target", "spacemit-k1")
    bundle = library(tmp_path_factory.mktemp("tensors"), *KERNELS, options=options)
    return bundle.link(C / "tensors.c")


def test_portable_code_gives_the_known_answers(program):
    run(*qemu(), program, "portable")


@pytest.mark.parametrize("vlen", [128, 256, 1024])
def test_vector_code_gives_the_known_answers(program, vlen):
    calls = marked_instructions(program, "spacemit-k1", emulator=qemu(vlen))
    for instructions, functions in zip(calls, KERNELS.values(), strict=True):
        assert ran(instructions, *functions), functions
