"""The tracer and the cycle model, on loops whose cost is known."""

import pytest
from support import ROOT, WORK_DIR, C, clang, marked_instructions, qemu, run

from rvvtune.tuning.budget import Budget
from rvvtune.tuning.records.cores import find_core
from rvvtune.tuning.records.targets import find_target
from rvvtune.tuning.timing.cycle_model import CycleModel, model_program

K1 = find_target("spacemit-k1")
MODEL = CycleModel.of(model_program(WORK_DIR / "objects", Budget()), find_core(K1), K1)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")
    common = (*clang(), "-O2", f"-I{ROOT / 'bench'}", f"-I{ROOT / 'runtime'}")
    run(
        *common,
        "-march=rv64gc",
        "-c",
        ROOT / "bench/trace.c",
        ROOT / "bench/platform.c",
        cwd=folder,
    )
    link = ("trace.o", "platform.o", "-static", "-fuse-ld=lld", "-o", "traced")
    run(*common, "-march=rv64gcv", C / "traced.c", *link, cwd=folder)
    return folder / "traced"


def cost(program, name, model=MODEL, vlen=256):
    run(*qemu(vlen), program, name, program.with_name(name))
    return model.price([program.with_name(name)])[0]


def test_a_traced_call_does_and_counts_what_an_untraced_one_does(program):
    trace = program.with_name("library")
    assert run(*qemu(), program, "library", trace).stdout == "0022233345567777889 1 0.250\n"
    [marked] = marked_instructions(program, "library")
    listed = run(MODEL.program.path, "list", trace).stdout.split()
    assert len(listed) > 2000
    assert 0 <= len(marked) - len(listed) < 12  # the call and the marks


def test_throughput_and_latency_are_those_of_the_cores_file(program):
    figures = MODEL.figures
    assert cost(program, "apart").cycles == pytest.approx(3000 * figures["vector.float"][3], 0.01)
    slow = MODEL.changed({"vector_latency.float": (7,) * 5})
    assert cost(program, "chained", slow).cycles == pytest.approx(21000, 0.01)
    divide = figures["vector.float_divide_e16"][2]
    assert cost(program, "half_divide").cycles == pytest.approx(1000 * divide, 0.05)


@pytest.mark.parametrize("name", ["strided", "indexed"])
def test_each_element_has_its_own_address(program, name):
    small = MODEL.changed({"memory.l2_kib": 64})
    assert cost(program, name, small).dram_bytes == 8000 * 64
    large = MODEL.changed({"memory.l2_kib": 4096})
    found = cost(program, name, large)
    assert (found.l2_bytes, found.dram_bytes) == (8000 * 64, 0)


def test_sums_are_run_where_the_code_looks_at_them(program):
    assert cost(program, "counts_by_sums").instructions > 200


def test_an_instruction_without_a_price_is_an_error(program):
    figures = {k: v for k, v in MODEL.figures.items() if not k.startswith("vector.float_divide")}
    lacking = CycleModel(MODEL.program, "mine", figures)
    assert "mine has none for vector.float_divide" in cost(program, "half_divide", lacking)
    assert cost(program, "apart", lacking).cycles
    assert "does not know the instruction 0x00000073" in cost(program, "system_call")


def test_threads_share_l2_and_dram(program):
    def together(name, threads, **figures):
        run(*qemu(), program, name, trace := program.with_name(name))
        memory = {f"memory.{k}": v for k, v in (figures | {"threads": threads}).items()}
        [found] = MODEL.changed(memory).price([trace] * threads)
        return found

    assert together("apart", 4).cycles == pytest.approx(cost(program, "apart").cycles, 0.01)
    # One thread's lines fit in this L2, and four threads' do not.
    assert together("strided", 4, l2_kib=2048, threads_share_data=1).dram_bytes == 0
    assert together("strided", 4, l2_kib=2048, cores_per_l2=1).dram_bytes == 0
    assert together("strided", 4, l2_kib=2048).dram_bytes == 8000 * 64
    for shared in (40, 80):  # cycles for each line
        found = together("strided", 8, l2_kib=64, dram_read=100, dram_shared=shared)
        assert found.cycles == pytest.approx(8 * 8000 * shared, 0.05)
