"""A bundle is a few files."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st
from support import FUSSY, STRICT, clang, run, rvvtune

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.chains import POSTOPS
from rvvtune.generator.includes import included_by, joined
from rvvtune.tuning.bundle.joining import with_small_files_joined


def test_f32_gemm_for_one_core_is_at_most_20_files_with_every_post_op(tmp_path):
    rvvtune("emit", "--kernel", "f32_gemm", "--target", "spacemit-k1", cwd=tmp_path)
    files = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert len(files) <= 20
    sources = "".join(text for name, text in files.items() if name.endswith(".c"))
    for kernel in (name for op in POSTOPS.values() for name in op.kernels("f32")):
        assert re.search(rf"(?m)^void rvvk_{kernel}\(", sources), kernel
    run(*clang(), *STRICT, *FUSSY, "-fsyntax-only", *(tmp_path / "out").glob("*.c"))


@st.composite
def bundles(draw):
    """Each file includes some headers before it, and declares its own name."""
    files = {}
    for name in ("a.h", "b.h", "c.h", "d.h", "e.h", "x.c", "y.c"):
        headers = [x for x in files if x.endswith(".h") and draw(st.booleans())]
        includes = "".join(f'#include "{x}"\n' for x in draw(st.permutations(headers)))
        text = f"{includes}\nint {name[0]};\n"
        if name.endswith(".h"):
            text = f"#ifndef G{name[0]}\n#define G{name[0]}\n\n{text}\n#endif  // G{name[0]}\n"
        files[name] = f"// About it.\n\n{text}"
    return files


@settings(max_examples=200)
@given(bundles(), st.sets(st.sampled_from(["b.h", "d.h", "y.c"])))
def test_each_source_still_sees_the_same_declarations_each_after_those_it_needs(files, kept):
    after = with_small_files_joined(files, kept)
    assert all(after[name] == files[name] for name in kept)
    for source in ("x.c", "y.c"):
        old, new = (re.findall(r"int (\w);", joined(x[source], x)) for x in (files, after))
        assert sorted(new) == sorted(old)
        for name in (x for x in files if x[0] in new):
            assert all(new.index(x[0]) < new.index(name[0]) for x in included_by(files[name]))


def test_a_users_kernel_keeps_its_own_file_unless_it_names_one(tmp_path):
    tables = '[f32_gemm]\nlike = "f32_abs"\n[mine]\nlike = "f32_abs"\nfile = "{{ type }}_ours"\n'
    (tmp_path / "spec.toml").write_text(f'format = 1\n{tables}[own_pack]\nlike = "f32_exp"\n')
    specs = load_catalog([tmp_path]).specs
    files = [specs[x].file for x in ("f32_gemm", "mine", "own_pack", "f32_gemm_pack", "f32_abs")]
    assert files == ["f32_gemm", "f32_ours", "own_pack", "f32_gemm_built_in", "f32_elementwise"]
