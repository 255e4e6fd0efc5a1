"""Matrix products and convolution on their known hard cases, on every path."""

import pytest
from support import TILE, C, library, marked_instructions, qemu, ran, refusal, run

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.variants import enumerate_variants
from rvvtune.tuning.records.targets import find_target

K1 = "spacemit-k1"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    kernels = ("f32_gemm", "*_qc8w_gemm", "f32_ppmm_batched", "f32_conv*")
    options = ("--target", K1, "--postops", "clip,sum")
    return library(tmp_path_factory.mktemp("matrix"), *kernels, options=options)


@pytest.mark.parametrize("family", ["matrix", "conv", "winograd"])
def test_hard_cases_and_real_threads(bundle, family):
    program = bundle.link(C / f"{family}.c")
    run(*qemu(), program, "portable")
    for vlen in (128, 256, 1024):
        run(*qemu(vlen), program, K1)
    calls = marked_instructions(program, K1, "trace")
    functions = [TILE, "depthwise"] * 2 if family == "conv" else [TILE] * len(calls)
    assert calls
    for call, function in zip(calls, functions, strict=True):
        assert ran(call, function)


@pytest.mark.slow
def test_every_targets_convolutions_give_the_same_bits(tmp_path):
    kernels = library(tmp_path, "f32_conv", "f32_conv_depthwise", options=("--postops", "clip"))
    run(*qemu(), kernels.link(C / "same_bits.c"), "generic", *find_target("generic").serves)


def test_a_small_stack_is_enough_or_faults_on_its_guard_page(bundle):
    program = bundle.link(C / "guard_page.c")
    run(*qemu(), program, "portable")
    run(*qemu(1024), program, K1)


def test_a_kernels_own_file_refuses_loose_floating_point(bundle, tmp_path):
    source = bundle.folder / "rvvk_qd8_f32_quantize.c"
    flags = ("-O2", "-ffast-math", "-fno-finite-math-only")
    built = run(*bundle.cc, *flags, "-c", source, "-o", tmp_path / "loose.o", check=False)
    assert built.returncode != 0
    assert "-ffast-math" in built.stderr


def test_packed_weights_move_between_targets_and_vlens(bundle, tmp_path):
    program = bundle.link(C / "matrix.c")
    places = [(128, K1), (1024, K1), (256, "portable")]
    files = [tmp_path / str(vlen) for vlen, _ in places]
    for (vlen, target), file in zip(places, files, strict=True):
        run(*qemu(vlen), program, target, "save", file)
    assert len({file.read_bytes() for file in files}) == len(files)
    for index, (vlen, target) in enumerate(places):
        run(*qemu(vlen), program, target, "load", files[index - 1])


def test_the_driver_is_right_in_any_order_of_loops_and_any_split(bundle):
    assert run(*qemu(), bundle.link(C / "driver.c")).stdout == ""


# Rows of A that are 4 KiB apart crowd the same few sets, and push out the weights in those.
@pytest.mark.parametrize(("k", "most"), [(384, 4), (1024, 5)])
def test_a_block_of_weights_stays_in_l1_while_it_is_reused(bundle, k, most):
    machine = find_target(K1).machine
    blocks = enumerate_variants(load_catalog().specs["f32_gemm"], machine)[0][0].params
    program = bundle.link(C / "cache_order.c")

    def reads_and_fetches(block_bytes):
        arguments = (machine["l1d"], block_bytes, blocks["block_rows"], 120, 64, k)
        return [float(x) for x in run(*qemu(), program, *arguments).stdout.split()]

    # Twenty tiles read each weight, in two blocks of rows. Without blocks of K, each fetches it.
    assert reads_and_fetches(1 << 30) == [20, 20]
    reads, fetches = reads_and_fetches(blocks["block_bytes"])
    assert reads == 20
    assert 2 <= fetches < most


def test_3d_convolution_is_refused_by_name(tmp_path):
    problem = "ic3oc16_id5od5kd3pd1"
    assert problem in refusal("tune", "--kernel", "f32_conv", "--workload", problem, cwd=tmp_path)
