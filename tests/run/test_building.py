"""Compilers and linkers as hosts have them, and the real cause when one fails."""

import shlex

import pytest
from support import clang, qemu, refusal, script

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.isa import extensions_beyond_baseline
from rvvtune.tuning.run.parallel import limit_jobs
from rvvtune.tuning.toolchain.blame import blame_template
from rvvtune.tuning.toolchain.builder import Builder, Failure, Unit
from rvvtune.tuning.toolchain.compilers import find_compiler

MAIN = Unit("int main(void) { return 0; }")


def builder(folder, cc="", cflags="-O2"):
    compiler = find_compiler(str(cc), cflags, Host(), Budget())
    return Builder(compiler, folder / "objects", Host(), "", Budget())


@pytest.mark.parametrize(
    ("options", "cflags", "wanted"),
    [
        ("", "-O2", set()),
        ("", "-O2 -march=rv64gc_zbb", {"zbb"}),
        (" -march=rv64gc_zba", "-O2", {"zba"}),
    ],
)
def test_a_newer_default_isa_gives_way_to_rv64gc(tmp_path, options, cflags, wanted):
    cc = script(tmp_path / "cc", f'exec {clang()[0]} -march=rva23u64 "$@"')
    tools = builder(tmp_path, f"{cc}{options}", cflags)
    assert set(extensions_beyond_baseline(tools.link(tools.compile([MAIN])))) == wanted
    assert shlex.join(tools.compiler.flags) == cflags


def test_a_cpu_of_the_users_is_not_overruled(tmp_path):
    tools = builder(tmp_path, cflags="-mcpu=spacemit-x60")
    assert "zvfh" in extensions_beyond_baseline(tools.compile([MAIN])[0])


def test_a_library_for_a_newer_isa_is_named_as_the_cause(project):
    source, library = project / "start.c", project / "start.o"
    source.write_text(
        '__attribute__((constructor)) void f(void) { __asm__("czero.eqz t0,t0,t0"); }'
    )
    build = f"{shlex.join(clang())} -march=rv64gc_zicond -c {source} -o {library}"
    cc = script(
        project / "cc",
        f'case "$*" in *-static*) {build}; set -- "$@" {library};; esac; exec {clang()[0]} "$@"',
    )
    board = f"ulimit -c 0; {qemu()[0]} -cpu rv64,v=true {{elf}}"
    message = refusal("probe", "--cc", cc, "--exec", board, cwd=project)
    assert "illegal instruction" in message
    assert "newer ISA than rv64gc (zicond)" in message
    assert "static C library" in message


def test_an_old_lld_is_passed_over_or_named(tmp_path, monkeypatch):
    old = script(tmp_path / "ld.lld", '[ "$1" = --version ] && echo Debian LLD 14.0.6')
    tools = builder(tmp_path, cflags=f"-B{tmp_path}")
    assert tools.link(tools.compile([MAIN])).exists()
    tools = builder(tmp_path, cflags=f"-O1 -B{tmp_path}")
    objects = tools.compile([MAIN])
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=rf"{old} is version 14.*apt install lld-\d\d\)"):
        tools.link(objects)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (
            "echo 'ld.lld: error: failed to open a: No space left on device'",
            "space left.*make room",
        ),
        ("echo 'fatal error: error writing to /tmp/a.s: Disk quota exceeded'", "make room"),
        ("kill -KILL $$", "Killed.*--jobs 1"),
        (":", "without a message"),
    ],
)
def test_a_fault_of_the_machine_is_not_the_sources(tmp_path, failure, message):
    half_done = f'for last; do :; done; echo half >"$last"; {failure}; exit 1'
    cc = script(tmp_path / "cc", f'case "$*" in *" -o "*) {half_done};; esac; echo cc 14.1')
    tools = builder(tmp_path, cc)
    for build in (lambda: tools.compile([MAIN]), lambda: tools.link([tmp_path / "a.o"])):
        with pytest.raises(UserError, match=message) as error:
            build()
        assert "install" not in str(error.value)
    assert not {x.suffix for x in (tmp_path / "objects").iterdir()} & {".o", ".elf", ".part"}


def test_the_cause_is_the_linkers_line_and_not_the_drivers():
    log = "ld: a.o: undefined reference to `f'\ncollect2: error: ld returned 1 exit status\n"
    assert Failure(log).cause == "ld: a.o: undefined reference to `f'"


def test_a_template_is_blamed_only_for_its_own_lines(tmp_path):
    template, helper = tmp_path / "kernel.c.j2", tmp_path / "helper.c"
    tools = builder(tmp_path, cflags=f"-I{tmp_path}")

    def blamed(text):
        template.write_text(text)
        [failure] = tools.compile([Unit(text)])
        return blame_template(failure.cause, text, [template])

    own = blamed("int a;\f\nint b = oops;\n")
    assert own.startswith(f"{template}:2: ") and own.endswith("in `int b = oops;`")
    for line in (1, 9):
        helper.write_text("\n" * (line - 1) + "int b = oops;\n")
        assert blamed('#include "helper.c"\n').startswith(f"{helper}:{line}:")
    assert ".c:900:" in blamed("#line 900\nint b = oops;\n")


def test_a_compiler_that_cannot_start_is_not_called_missing(tmp_path):
    cc = script(tmp_path / "cc", "echo 'cc: error while loading shared libraries: x' >&2; exit 127")
    with pytest.raises(UserError, match=r"does not run.*shared libraries"):
        builder(tmp_path, cc)


def test_one_job_means_one_compiler_at_a_time(tmp_path):
    alone = f'mkdir {tmp_path}/busy || exit; sleep 0.1; for last; do :; done; : >"$last"'
    cc = script(
        tmp_path / "cc",
        f'case "$*" in *" -o "*) {alone}; rmdir {tmp_path}/busy;; esac; echo cc 14.1',
    )
    limit_jobs(1)
    try:
        objects = builder(tmp_path, cc).compile([Unit(f"int x{x};") for x in range(3)])
    finally:
        limit_jobs(None)
    assert [path.suffix for path in objects] == [".o"] * 3
