"""The whole bundle under -ffreestanding, with each compiler."""

import pytest
from support import FUSSY, ROOT, compile_bundle, run, undefined_symbols

# As docs/bare-metal.md lists them.
CALLS_LIBM = {
    "rvvk_attention_nest": {"exp", "expf", "sqrt"},
    "rvvk_rope_table": {"cos", "pow", "sin", "sincos"},
}


@pytest.mark.parametrize("compiler", ["clang-22", "gcc-14"])
def test_only_vector_code_that_calls_libm_needs_it(debian13, tmp_path, compiler):
    cc = debian13.compiler(compiler)
    headers = run(*cc, "-print-file-name=include").stdout.strip()
    flags = ["-ffreestanding", "-nostdinc", "-isystem", headers, "-fno-math-errno", *FUSSY]
    flags += ["-DRVVK_TARGET=RVVK_TARGET_SPACEMIT_K1"]
    objects = compile_bundle(ROOT / "out", tmp_path, cc, flags).objects
    assert undefined_symbols(objects) <= {"memcpy", "memset"}.union(*CALLS_LIBM.values())
    others = [x for x in objects if x.stem not in CALLS_LIBM]
    assert {x for x in undefined_symbols(others) if "rvvk_" not in x} == {"memcpy", "memset"}
