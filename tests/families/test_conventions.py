"""The harness's verdicts and cycle counter, and the built-in kernels on a real, small stack."""

import pytest
from support import (
    ROOT,
    C,
    clang,
    edit,
    library,
    marked_instructions,
    qemu,
    ran,
    refusal,
    run,
)

ONE_VARIANT = ("tune", "--where", "lmul=4,flaw=none")


@pytest.mark.slow
def test_a_message_with_a_newline_stays_one_verdict(project):
    edit(project / "kernels/total/check.c", "!= want", "== want")
    edit(project / "kernels/total/check.c", "%zu is off", "%zu\\nis off")
    assert "the sum of 0 is off" in refusal(*ONE_VARIANT, cwd=project)


def test_cycles_are_counted_where_the_kernel_cannot_be_left_out(tmp_path):
    sources = (C / "mock_perf.c", ROOT / "bench/platform.c", f"-I{ROOT}/bench", f"-I{ROOT}/runtime")
    run(*clang(), "-fuse-ld=lld", "-static", *sources, "-o", tmp_path / "count")
    assert run(*qemu(), tmp_path / "count").stdout == "12345\n"


@pytest.fixture(scope="module")
def small_stack(tmp_path_factory):
    kernels = ("f32_pool", "f32_resize_bilinear", "f32_ibilinear", "f32_chain")
    options = ("--target", "spacemit-k1", "--postops", "sin,sum")
    bundle = library(tmp_path_factory.mktemp("stack"), *kernels, options=options)
    return bundle.link(C / "small_stack.c")


@pytest.mark.parametrize("target", ["portable", "spacemit-k1"])
def test_a_call_takes_under_8_kib_of_a_threads_stack(small_stack, target):
    taken = [int(x) for x in run(*qemu(1024), small_stack, target).stdout.split()]
    assert len(taken) == 4
    assert all(1024 < x < 8192 for x in taken), taken
    if target != "portable":
        [calls] = marked_instructions(small_stack, target, emulator=qemu(1024))
        assert ran(calls, "pool.*_by_", "resize.*_by_", "ibilinear", "f32_sin")
