"""Attention, its cache, RoPE and argmax, as a runtime uses the bundle."""

import pytest
from support import C, library, marked_instructions, qemu, ran, run

KERNELS = ("*_attention", "f32_rope", "f32_argmax")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    options = ("--target", "spacemit-k1", "--target", "k230")
    bundle = library(tmp_path_factory.mktemp("attention"), *KERNELS, options=options)
    return bundle.link(C / "attention.c")


def test_the_portable_c_generates_as_it_reads_a_prompt(program):
    run(*qemu(), program, "portable", "all")


def test_no_vlen_or_winner_changes_a_bit(program):
    paths = ((128, "spacemit-k1"), (1024, "spacemit-k1"), (256, "k230"))
    [hashes] = {run(*qemu(vlen), program, target, "all").stdout for vlen, target in paths}
    assert len(hashes.split()) == 2


def test_every_call_takes_the_vector_path(program):
    calls = marked_instructions(program, "spacemit-k1")
    with_a_cache = [["append"], ["_columns$", "_weigh"]]
    for call, functions in zip(
        calls, [["rope"], ["rope"], ["argmax"], *with_a_cache * 2], strict=True
    ):
        assert ran(call, *functions)
