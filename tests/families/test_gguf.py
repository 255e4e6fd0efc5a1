"""Products with GGUF block weights, against PyPI's gguf, on every path."""

import numpy as np
import pytest
from gguf_problems import TYPES, Problem, build
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    ROOT,
    TILE,
    C,
    clang,
    is_vector,
    is_vmadot,
    marked_instructions,
    qemu,
    ran,
    refusal,
    run,
)

from rvvtune.generator.gguf_types import block_types

K1, A100 = "spacemit-k1", "spacemit-k3-a100"
ON_REQUEST = ("Q4_1", "Q5_1", "Q2_K", "Q3_K", "IQ4_NL", "IQ4_XS")
EACH_TYPE = [pytest.param(x, marks=[pytest.mark.slow] * (x in ON_REQUEST)) for x in TYPES]
X60, X100 = 0x8000000058000001, 0x8000000058000002


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("gguf"), ["-DRVVK_ASSUME_IME"])


def instructions(program, problem, tmp_path, target, mode="plain", emulator=None):
    """Those of the first call, which runs before any thread does."""
    (tmp_path / "input").write_bytes(problem.input)
    command = ("sh", "-c", f'"$@" <{tmp_path}/input >/dev/null', "sh", *(emulator or qemu()))
    arguments = problem.arguments(target, tmp_path / "packed", mode)
    [call] = marked_instructions(program, *arguments, emulator=command)
    return call


@pytest.mark.parametrize("name", EACH_TYPE)
def test_weights_packed_on_one_core_serve_every_other(program, tmp_path, name):
    places = [(128, K1), (1024, K1), (256, "portable")]
    for (vlen, target), m in zip(places, (1, 4, 17), strict=True):
        problem, packed = Problem.random(name, m, 70, 256), tmp_path / f"packed{vlen}"
        for there, other in [(vlen, target), (256, K1 if target == "portable" else "portable")]:
            whole, parts = problem.run(*qemu(there), program, *problem.arguments(other, packed))
            assert whole.tobytes() == parts.tobytes()


@pytest.mark.parametrize("name", EACH_TYPE)
@pytest.mark.parametrize("m", [1, 32])
def test_the_rms_error_and_the_packed_size(program, tmp_path, name, m):
    # One row's outputs all share its rounding errors, so a single call is too small a sample.
    errors, exact = [], []
    for seed in range(32 // m):
        problem, packed = Problem.random(name, m, 64, 1024, seed), tmp_path / f"packed{seed}"
        whole, _ = problem.run(*qemu(), program, *problem.arguments(K1, packed))
        errors.append(whole - problem.exact)
        exact.append(problem.exact)
    assert np.linalg.norm(errors) < 0.008 * np.linalg.norm(exact)
    assert packed.stat().st_size <= 1.1 * problem.blocks.size


@settings(max_examples=15)
@given(
    st.sampled_from(TYPES),
    st.integers(1, 40),
    st.integers(1, 70),
    st.integers(1, 2),
    st.integers(-110, 100),
)
def test_any_shape_far_outside_the_range_of_f16(program, tmp_path_factory, name, m, n, k, exponent):
    problem = Problem.random(name, m, n, k * max(block_types()[name.lower()].code.count, 96))
    problem.a *= np.float32(2.0**exponent)
    packed = tmp_path_factory.mktemp("any") / "packed"
    problem.run(*qemu(), program, *problem.arguments(K1, packed))


@pytest.mark.parametrize("name", EACH_TYPE)
def test_without_zvfh_they_are_still_vector_code(program, tmp_path, name):
    only_v = (qemu()[0], "-cpu", "rv64,v=true,vext_spec=v1.0,vlen=256")
    problem = Problem.random(name, 17, 3, 256)
    problem.run(*only_v, program, *problem.arguments("auto", tmp_path / "packed"))
    call = instructions(program, problem, tmp_path, "auto", emulator=only_v)
    assert ran(call, TILE, "_narrow$")
    assert sum(map(is_vector, call)) > problem.a.size


@pytest.mark.parametrize("name", ["Q4_0", "Q8_0"])
def test_only_a_thread_that_opts_in_uses_ime(program, tmp_path, name):
    problem, packed = Problem.random(name, 32, 9, 64), tmp_path / "packed"
    assert any(map(is_vmadot, instructions(program, problem, tmp_path, K1, "ime")))
    assert not any(map(is_vmadot, instructions(program, problem, tmp_path, K1)))

    problem = Problem.random(name, 33, 200, 64)
    packed.unlink()
    plain, _ = problem.run(*qemu(), program, *problem.arguments(K1, packed))
    ime, mixed = problem.run(*qemu(), program, *problem.arguments(K1, packed, "ime"))
    assert ((mixed == ime) | (mixed == plain)).all()
    if name == "Q4_0":  # whose other winners have integer sums too
        assert plain.tobytes() == ime.tobytes()
    else:
        assert (mixed != ime).any() and (mixed != plain).any()


@pytest.mark.parametrize("name", ["Q2_K", "Q3_K", "Q4_K"])
@pytest.mark.slow
def test_ime_gives_a_k_type_the_bits_of_its_int8_tiles(program, tmp_path, name):
    problem, packed = Problem.random(name, 32, 9, 256), tmp_path / "packed"
    assert any(map(is_vmadot, instructions(program, problem, tmp_path, K1, "ime")))
    plain, ime = (
        problem.run(*qemu(), program, *problem.arguments(K1, packed, x)) for x in ("plain", "ime")
    )
    assert plain.tobytes() == ime.tobytes()


@pytest.fixture(scope="module")
def for_a100(tmp_path_factory):
    return build(tmp_path_factory.mktemp("a100"), ["-DRVVK_ASSUME_IME"], A100)


@pytest.mark.parametrize("name", ["Q4_0", "Q3_K", "Q4_K", "Q5_K"])
@pytest.mark.slow
def test_an_a100s_unit_gives_the_bits_of_its_int8_tiles(for_a100, tmp_path, name):
    problem, packed = Problem.random(name, 96, 70, 256), tmp_path / "packed"
    assert any(map(is_vmadot, instructions(for_a100, problem, tmp_path, A100, "ime", qemu(1024))))
    plain, _ = problem.run(*qemu(1024), for_a100, *problem.arguments(A100, packed))
    ime, mixed = problem.run(*qemu(1024), for_a100, *problem.arguments(A100, packed, "ime"))
    assert plain.tobytes() == ime.tobytes() == mixed.tobytes()


@pytest.mark.slow
def test_a_thread_on_the_other_kind_of_core_runs_vector_code(program, for_a100, tmp_path):
    problem = Problem.random("Q4_0", 96, 70, 64)
    for bundle, target, vlen in (program, K1, 1024), (for_a100, A100, 256):
        call = instructions(bundle, problem, tmp_path, target, "ime", qemu(vlen))
        assert ran(call, TILE) and not any(map(is_vmadot, call))
        problem.run(*qemu(vlen), bundle, *problem.arguments(target, tmp_path / "packed", "ime"))


def test_opting_in_is_refused_unless_all_the_threads_cpus_have_ime_that_works(program, tmp_path):
    out, mock = program.parent.with_name("out"), tmp_path / "mock"
    sources = (C / "mock_ime.c", ROOT / "bench/ime.c", f"-I{out}", f"-I{ROOT}/bench")
    run(*clang(), "-fuse-ld=lld", "-static", *sources, "-o", mock)
    for chip, has in {
        (256, 0x710, X60, 0x0F): True,
        (256, 0x710, X60, 0x0F, "with wrong sums"): False,
        (256, 0x710, X60, 0x10): False,
        (256, 0x710, X60, 0xFF): False,
        (256, 0x710, X100, 0xFF): True,
        (256, 0x710, X100, 0x180): False,
        (1024, 0x710, X100, 0x01): False,
        (1024, 0x710, X100, 0xFF00): True,
        (1024, 0x710, X100, 0xFF00, "with wrong sums"): False,
        (1024, 0x710, X100, 0x180): False,
        (256, 0x489, X100, 0x01): False,
        (256, 0, 0, 0x01): False,
    }.items():
        printed = run(*qemu(chip[0]), mock, *chip).stdout
        assert printed == (f"0 {chip[0]} 0 0" if has else "2 0 0 0"), chip


def test_a_workload_of_part_of_a_block_is_refused(tmp_path):
    options = ("--kernel", "f32_q4_k_gemm", "--shape", "1x576:576x576")
    assert "k % 256 == 0" in refusal("tune", *options, cwd=tmp_path)
