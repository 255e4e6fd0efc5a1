"""The tests' cache of objects never gives a stale one."""

import shutil

import pytest
from object_cache import compile_cached
from support import run


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "first").mkdir()
    (tmp_path / "first/status.h").write_text("enum { STATUS = 3 };\n")
    (tmp_path / "first/main.c").write_text(
        '#include "status.h"\nint main(void) { int unused; return STATUS; }\n'
    )
    return tmp_path / "first"


def build(folder, *flags):
    """Whether it was compiled anew, and the program's exit status."""
    cache = folder.parent / "cache"
    is_new = compile_cached(("gcc", *flags), folder / "main.c", folder / "main.o", cache)
    run("gcc", "main.o", cwd=folder)
    return is_new, run(folder / "a.out", check=False).returncode


def test_a_copy_elsewhere_is_not_compiled_again_until_its_header_changes(folder):
    assert build(folder) == (True, 3)
    copy = shutil.copytree(folder, folder.with_name("copy"))
    assert build(copy) == (False, 3)
    (copy / "status.h").write_text("enum { STATUS = 4 };\n")
    assert build(copy) == (True, 4)


def test_stricter_flags_compile_again_and_a_failure_is_not_kept(folder):
    build(folder)
    for _ in range(2):
        with pytest.raises(AssertionError, match="unused variable"):
            build(folder, "-Wall", "-Werror")
