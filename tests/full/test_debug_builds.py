"""A build without optimisation runs the vector code, and never steps over a guard page."""

import re
from dataclasses import replace

import pytest
from support import FUSSY, ROOT, C, clang, compile_bundle, edit, qemu, run, rvvtune

from rvvtune.generator.includes import included_by
from rvvtune.tuning.run.parallel import in_parallel

STATED_KIB = 512  # in rvvk.h and docs/vendoring.md, at VLEN 1024
_PROBE = re.compile(r"RVVK_PROBE_DEBUG_STACK\((\d+), (\d+)\)")
# clang explains each frame's size beside its unwinding information.
_FRAME = re.compile(r"# sp(?: \+ (\d+))? \+ (\d+) \* vlenb")


def most_registers(source, tmp_path):
    """In any of its frames. Only clang's grow much, since GCC is told to use -Og."""
    listing = tmp_path / f"{source.stem}.s"
    run(*clang(), "-O0", "-fomit-frame-pointer", "-S", source, "-o", listing)
    return max((int(registers) for _, registers in _FRAME.findall(listing.read_text())), default=0)


def headers_under(name):
    direct = included_by((ROOT / "out" / name).read_text())
    return {*direct}.union(*map(headers_under, direct))


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debug")
    kernels = ("--kernel", "f32_q4_k_gemm", "--kernel", "f32_sigmoid", "--postops", "clip")
    rvvtune("emit", *kernels, "--target", "spacemit-k1", cwd=folder)
    return folder / "out"


@pytest.mark.parametrize(
    ("compiler", "level"),
    [(x, "-O0") for x in ("clang-19", "clang-22", "gcc-13", "gcc-14")]
    + [("clang-22", "-Og"), ("gcc-13", "-O2")],
)
def test_a_call_ends_well_or_faults_on_the_guard_page(bundle, debian13, tmp_path, compiler, level):
    cc = debian13.compiler(compiler)
    program = replace(compile_bundle(bundle, tmp_path, cc, FUSSY, level), cc=clang()).link(
        C / "debug_stack.c"
    )
    assert b"f32_q4_k_gemm_rows4" in program.read_bytes()
    answer = run(*qemu(1024), program, "spacemit-k1").stdout
    with_scratch, without, function = map(int, answer.split())
    assert max(with_scratch, function) <= {"-O0": 256, "-Og": 16, "-O2": 8}[level]
    assert with_scratch <= without <= STATED_KIB


def test_each_kernel_probes_beyond_its_frames_and_within_what_is_stated(tmp_path):
    sources = sorted((ROOT / "out").glob("*.c"))
    frames = {}
    in_parallel(lambda x: frames.update({x.name: most_registers(x, tmp_path)}), sources)
    assert frames["rvvk_f32_attention.c"] > 100
    probes = {x.name: _PROBE.findall(x.read_text()) for x in sources}
    for name, found in probes.items():
        if found:
            # The largest frame of its kernels, and that of any driver which its headers declare.
            nest = max(frames.get(f"{header[:-2]}.c", 0) for header in headers_under(name))
            kib, registers = (max(map(int, column)) for column in zip(*found, strict=True))
            assert frames[name] + nest <= registers, name
            assert kib + registers / 8 + 8 <= STATED_KIB, name
    assert probes["rvvk_f32_attention.c"]


def test_the_probe_grows_with_a_users_kernel(project):
    long_sum = """{% for i in range(300) %}
      {{ v.type }} zero{{ i }} = {{ v.splat(0) }};
      sums = {{ v.op("vadd_vv", "sums", "sums", "zero%d" % i, policy="tu") }};
    {% endfor %}
    {% if flaw == "tail" %}"""
    edit(project / "kernels/total/kernel.c.j2", '{% if flaw == "tail" %}', long_sum)
    rvvtune("tune", "--where", "lmul=4,flaw=none", cwd=project)
    source = project / "out/rvvk_u32_total.c"
    assert 1200 <= most_registers(source, project) <= int(_PROBE.search(source.read_text())[2])


@pytest.mark.parametrize("compiler", ["clang-19", "clang-22", "gcc-13", "gcc-14"])
def test_the_probe_costs_an_optimised_build_nothing(bundle, debian13, compiler):
    def instructions(*flags):
        source = bundle / "rvvk_f32_unary.c"
        listing = run(*debian13.compiler(compiler), "-O2", *flags, "-S", source, "-o", "-").stdout
        return sorted(re.findall(r"(?m)^\t([a-z]\S*)", listing))

    assert instructions() == instructions("-DRVVK_NO_DEBUG_PROBE")
