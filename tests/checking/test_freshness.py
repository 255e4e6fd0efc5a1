"""Whatever ships has been checked as it ships, and no verdict outlives its inputs."""

import shutil
import sys

import pytest
from support import ROOT, SHARED_WORK, edit, refusal, run, rvvtune, snapshot

SOUND = ("--where", "flaw=none,lmul=1")
TOTAL = "kernels/total"
MAIN = "from rvvtune.tuning.commands.main import main; main()"


@pytest.mark.slow
def test_the_portable_c_is_refused_until_checked_but_a_comment_changes_nothing(project):
    assert "verify --refresh" in refusal("emit", cwd=project)
    assert "the portable C" in rvvtune("verify", "--refresh", cwd=project).stdout
    assert "only portable C" in rvvtune("emit", cwd=project).stderr
    rvvtune("tune", *SOUND, cwd=project)
    for file in ("kernel.c.j2", "portable.c.j2"):
        edit(project / TOTAL / file, "{{ signature }} {", "// Why.\n{{ signature }} { /* How. */")
    rvvtune("emit", cwd=project)
    before = snapshot(project)
    edit(project / TOTAL / "portable.c.j2", "return sum", "return sum + 1")
    assert "rvvk_u32_total has not been checked" in refusal("emit", cwd=project)
    assert "portable: wrong" in refusal("verify", "--refresh", "--target", "generic", cwd=project)
    assert snapshot(project) == before


def altered_copy(folder, file, old, new):
    """Runs the command from a copy of the package in which one file has been edited."""
    site = folder / "site/rvvtune"
    for name in ("generator", "tuning", "runtime", "bench"):
        shutil.copytree(ROOT / name, site / name, ignore=shutil.ignore_patterns("__pycache__"))
    (site / "__init__.py").touch()
    edit(site / file, old, new)
    script = f"import sys; sys.path.insert(0, {str(site.parent)!r}); {MAIN}"
    return lambda *argv: run(sys.executable, "-c", script, *argv, cwd=folder, check=False)


PRODUCT = "generator/templates/bundle/upstream/product.c.j2"
CLAMP = 'v.max(x, scalar("low")), scalar("high")'


@pytest.mark.parametrize(
    ("kernel", "file", "old", "new"),
    [
        ("f32_hardswish", "generator/templates/elementwise/xnnpack.c.j2", "1.0f / 6", "1.0f / 5"),
        (
            "f32_ibilinear",
            "generator/templates/resize/xnnpack.c.j2",
            " + output_incr",
            " - output_incr",
        ),
        ("f16_gemm", PRODUCT, CLAMP, 'v.max(x, scalar("high")), scalar("low")'),
        ("f32_ppmm", PRODUCT, "a_stride = {{ o.rows }}", "a_stride = 1 + {{ o.rows }}"),
        ("f32_gemm", PRODUCT, '"a_offset") }}', '"0 * a_offset") }}'),
        ("qd8_f32_qc8w_gemm", PRODUCT, 'if i and kind == "gemm"', "if false"),
        ("f16_elu", "tuning/bundle/upstream/files.py", '"xnn_float16_to_float"', '"-(float)"'),
    ],
    ids=["hardswish", "ibilinear", "clamp", "ppmm", "igemm", "qd8", "respelling"],
)
@pytest.mark.slow
def test_so_is_each_file_for_xnnpack(tmp_path, kernel, file, old, new):
    command = altered_copy(tmp_path, file, old, new)
    options = ("--kernel", kernel, "--target", "generic")
    verified = command("verify", "--refresh", *options, *SHARED_WORK)
    assert verified.returncode == 1
    assert "_tuned" in verified.stderr.partition("rvvtune: ")[2]
    assert "has not been checked" in command("emit", "--format", "xnnpack", *options).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_harmless_change_for_xnnpack_is_emitted_once_checked(tmp_path):
    command = altered_copy(tmp_path, PRODUCT, "assert(nc != 0)", "assert(nc > 0)")
    options = ("--kernel", "f16_gemm", "--target", "k230")
    assert "verify --refresh" in command("emit", "--format", "xnnpack", *options).stderr
    assert "for XNNPACK" in command("verify", "--refresh", *options, *SHARED_WORK).stdout
    assert command("emit", "--format", "xnnpack", *options).returncode == 0


@pytest.mark.slow
def test_a_variant_on_request_is_checked_then(tmp_path):
    command = altered_copy(tmp_path, PRODUCT, "if (clamps)", "if (!clamps)")
    done = command("emit", "--format", "xnnpack", "--kernel", "f32_gemm", "--variant", "rows=2")
    assert "wrong: " in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (
            "runtime/rvvk_internal.h",
            "#define RVVK_MIN",
            "#define fabsf(x) (x)\n#define RVVK_MIN",
            "portable: wrong",
        ),
        (
            "runtime/rvvk_select.c",
            "      return RVVK_OK;",
            "      return RVVK_TOO_LARGE;",
            "harness",
        ),
        (
            "generator/templates/bundle/dispatch.c.j2",
            "    {{ pass_on }}by_",
            "    if (0) by_",
            "public",
        ),
    ],
    ids=["header", "selector", "dispatch"],
)
@pytest.mark.slow
def test_so_is_the_runtime(tmp_path, file, old, new, cause):
    command = altered_copy(tmp_path, file, old, new)

    def complaint(*argv):
        done = command(*argv, "--kernel", "f32_abs", "--target", "generic")
        assert done.returncode == 1
        return done.stderr

    assert "has not been checked" in complaint("emit")
    assert cause in complaint("verify", "--refresh", *SHARED_WORK).partition("rvvtune: ")[2]


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ('#include "start.h"', "-O2 -I {0}/include"),
        ("", "-O2 -include {0}/include/start.h"),
        ('{% include "total/../../include/value.h" %}\n', "-O2"),
    ],
    ids=["by -I", "by -include", "by Jinja"],
)
@pytest.mark.slow
def test_a_header_outside_the_family_is_an_input(project, line, flags):
    (project / "include").mkdir()
    (project / "include/start.h").write_text('#include "value.h"\n')
    (project / "include/value.h").write_text("#define START 0\n")
    edit(project / TOTAL / "kernel.c.j2", "{{ signature }}", line + "\n{{ signature }}")
    edit(project / TOTAL / "kernel.c.j2", "all.splat(0)", 'all.splat(scalar("START"))')
    options = (*SOUND, "--cflags", flags.format(project))
    rvvtune("tune", *options, cwd=project)
    edit(project / "include/value.h", "0", "1")
    assert "is off" in refusal("tune", *options, cwd=project)
