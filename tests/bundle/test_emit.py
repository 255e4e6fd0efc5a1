"""Vendoring the bundle, and regenerating it."""

import pytest
from elftools.elf.elffile import ELFFile
from support import (
    ROOT,
    C,
    clang,
    compile_bundle,
    edit,
    library,
    qemu,
    refusal,
    run,
    rvvtune,
    snapshot,
)

EXP = ("--kernel", "f32_exp")
USES_EXP = """#include <string>
#include "{0}.h"
int use_{0}(void) {{
  float x = 0;
  {0}_f32_exp(1, &x, &x);
  return x == 1 && {0}_status_name({0}_select("portable")) == std::string("{1}_OK");
}}
"""


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_the_committed_bundle_is_what_emit_writes_without_any_tool():
    assert rvvtune("emit", "--check", cwd=ROOT, env={"PATH": ""}).stderr == ""
    assert sum(path.stat().st_size for path in (ROOT / "out").iterdir()) < 6_000_000


def test_the_bytes_do_not_depend_on_path_locale_or_hash_seed(tmp_path):
    bundles = []
    for seed, locale in (("1", "C"), ("2", "tr_TR.UTF-8")):
        folder = tmp_path / f"é {seed}"
        folder.mkdir()
        kernels = ("--kernel", "f16_chain", "--kernel", "f32_gemm", "--postops", "sin,add,clip")
        rvvtune("emit", *kernels, cwd=folder, env={"PYTHONHASHSEED": seed, "LC_ALL": locale})
        bundles.append(snapshot(folder))
    assert bundles[0] == bundles[1]
    texts = [text for path, text in bundles[0].items() if path.suffix != ".json"]
    assert all(b"SPDX-License-Identifier: MIT" in text[:40] for text in texts)


def test_drift_names_the_file_shows_a_diff_and_says_the_cure(tmp_path):
    rvvtune("emit", *EXP, cwd=tmp_path)
    edit(tmp_path / "out/rvvk_f32_unary.c", "expf(value)", "exp(value)")
    (tmp_path / "out/rvvk_cpu.h").unlink()
    before = snapshot(tmp_path)
    message = refusal("emit", "--check", cwd=tmp_path)
    for part in (
        "rvvk_f32_unary.c: differs",
        "rvvk_cpu.h: missing",
        "+    y[i] = expf(",
        "`rvvtune emit`",
    ):
        assert part in message
    assert "has been edited" in refusal("emit", cwd=tmp_path)
    assert snapshot(tmp_path) == before
    (tmp_path / "out/rvvk_f32_unary.c").unlink()
    rvvtune("emit", cwd=tmp_path)
    rvvtune("emit", "--check", cwd=tmp_path)


def test_emit_removes_and_replaces_only_its_own_files(tmp_path):
    rvvtune("emit", *EXP, cwd=tmp_path)
    (tmp_path / "out/notes.c").write_text("mine")
    rvvtune("emit", "--kernel", "F32_ABS", cwd=tmp_path)
    assert {"notes.c", "rvvk_f32_elementwise.c"} <= names(tmp_path / "out")
    assert "rvvk_f32_unary.c" not in names(tmp_path / "out")
    (tmp_path / "out/CMakeLists.txt").write_text("mine")
    before = snapshot(tmp_path)
    assert "CMakeLists.txt was not written by rvvtune" in refusal("emit", *EXP, cwd=tmp_path)
    assert snapshot(tmp_path) == before


def test_the_config_pins_the_bundle_and_limits_its_post_ops(tmp_path):
    pins = (
        '[bundle]\nkernels = ["f32_chain"]\ntargets = ["Generic"]\npostops = ["clip", "logistic"]'
    )
    (tmp_path / "rvvtune.toml").write_text(pins)
    bundle = library(tmp_path)
    kernels = {
        name for name in names(bundle.folder) if name.startswith("rvvk_f32") and name.endswith(".c")
    }
    assert kernels == {f"rvvk_f32_{x}.c" for x in ("chain", "elementwise", "unary", "postops")}
    assert "this bundle allows: clip, sigmoid." in (bundle.folder / "rvvk.h").read_text()
    assert "spacemit" not in (bundle.folder / "rvvk_f32_elementwise.c").read_text()
    program = bundle.link(
        """#include "rvvk.h"
        int main(void) {
          float x = 3;
          const rvvk_postop steps[] = {{.op = RVVK_OP_CLIP, .beta = 2}, {.op = RVVK_OP_ABS}};
          return rvvk_f32_chain(1, 1, &x, &x, &(rvvk_postops){2, steps}) != RVVK_BAD_POSTOPS ||
                 x != 3 ||
                 rvvk_f32_chain(1, 1, &x, &x, &(rvvk_postops){1, steps}) != RVVK_OK || x != 2;
        }"""
    )
    run(*qemu(), program)


@pytest.mark.slow
def test_two_bundles_fit_in_one_program_built_by_cmake(tmp_path):
    kernels = (*EXP, "--kernel", "f16_gemm", "--postops", "sin")
    rvvtune("emit", *kernels, "--prefix", "one", "--out", "one", cwd=tmp_path)
    rvvtune("emit", *kernels, "--prefix", "Two", "--out", "two", "--single-file", cwd=tmp_path)
    assert names(tmp_path / "two") == {"two.c", "two.h", "CMakeLists.txt", "rvvtune.json"}
    assert not any("rvvk" in path.read_text().lower() for path in tmp_path.glob("*/*.[ch]"))
    main = "int main(void) { return !(use_one() && use_two()); }"
    (tmp_path / "main.cc").write_text(
        USES_EXP.format("one", "ONE") + USES_EXP.format("two", "TWO") + main
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(user C CXX)\n"
        "add_compile_options(-Wall -Wextra -Wshadow -Wpedantic -Werror)\n"
        "add_subdirectory(one)\nadd_subdirectory(two)\n"
        "add_executable(user main.cc)\ntarget_link_libraries(user PRIVATE one two)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja")
    run("cmake", "--build", tmp_path / "build")
    run(tmp_path / "build/user")


@pytest.mark.parametrize("form", ["--folder", "--single-file"])
def test_two_shared_libraries_each_keep_their_own_bundle_and_export_it(tmp_path, form):
    for name, allowed in (("one", "clip"), ("two", "abs")):
        options = ("--kernel", "f32_chain", "--postops", allowed, "--target", "generic", form)
        rvvtune("emit", *options, "--out", name, cwd=tmp_path)
        (tmp_path / name / "use.c").write_text(
            f"""#include "rvvk.h"
            int {name}(void) {{
              float x = -1;
              const rvvk_postop step = {{RVVK_OP_ABS}};
              return rvvk_f32_chain(1, 1, &x, &x, &(rvvk_postops){{1, &step}});
            }}"""
        )
        sources = (tmp_path / name).glob("*.c")
        run("gcc", "-shared", "-fPIC", *sources, "-lm", "-o", tmp_path / f"lib{name}.so")
    (tmp_path / "main.c").write_text(
        """#include "one/rvvk.h"
        int one(void), two(void);
        int main(void) {
          return one() != RVVK_BAD_POSTOPS || two() != RVVK_OK || !*rvvk_target();
        }"""
    )
    run("gcc", "main.c", "-L.", "-lone", "-ltwo", "-o", "main", cwd=tmp_path)
    run(tmp_path / "main", env={"LD_LIBRARY_PATH": str(tmp_path)})


def test_the_committed_header_is_valid_cxx():
    run(
        "g++",
        "-std=c++11",
        "-Wall",
        "-Wpedantic",
        "-Werror",
        "-fsyntax-only",
        "-xc++",
        ROOT / "out/rvvk.h",
    )


def test_gcc_12_builds_the_portable_c_unless_vector_code_is_required(tmp_path):
    cc = ("riscv64-linux-gnu-gcc",)
    bundle = library(tmp_path, "f32_exp", "f16_exp", cc=cc)
    old = int(run(*cc, "-dumpversion").stdout.partition(".")[0]) < 14
    selected = run(*qemu(128), bundle.link(C / "first_call.c")).stdout.split()[0]
    assert selected == ("portable" if old else "generic")
    required = run(
        *cc, "-DRVVK_REQUIRE_VECTOR", "-fsyntax-only", bundle.folder / "rvvk_select.c", check=False
    )
    assert ("RVVK_REQUIRE_VECTOR: this needs" in required.stderr) == old


@pytest.mark.parametrize("flag", ["-ffast-math", "-ffinite-math-only", "-Ofast"])
def test_fast_math_stops_with_an_error_that_names_it(flag):
    for cc in (clang(), ("gcc",)):
        done = run(*cc, flag, "-fsyntax-only", ROOT / "out/rvvk_f32_unary.c", check=False)
        assert "without -ffast-math" in done.stderr


@pytest.mark.parametrize("kernel", ["f32_exp", "f32_cos"])
def test_one_function_for_one_target_is_under_8_kib(tmp_path, kernel):
    rvvtune("emit", "--kernel", kernel, "--target", "spacemit-k1", "--single-file", cwd=tmp_path)
    [compiled] = compile_bundle(tmp_path / "out", tmp_path / "objects").objects
    with compiled.open("rb") as file:
        loaded = [x["sh_size"] for x in ELFFile(file).iter_sections() if x["sh_flags"] & 2]
    assert 500 < sum(loaded) < 8192
