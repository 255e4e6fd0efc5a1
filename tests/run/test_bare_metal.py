"""--bare-metal, with qemu-system-riscv64 in the simulator's place."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support import (
    ROOT,
    RVVTUNE,
    WORK_DIR,
    edit,
    qemu,
    refusal,
    run,
    rvvtune,
    script,
    snapshot,
    stored,
    undefined_symbols,
)

from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.problems.workloads import own_workloads
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.cores import read_core
from rvvtune.tuning.records.platforms import BUILT_IN
from rvvtune.tuning.records.targets import find_target

pytestmark = pytest.mark.slow

MACHINES = {"qemu-virt": "-M virt -bios none -kernel", "htif": "-M spike -bios"}
AS_HARDWARE = " | sed -u '/^rvvtune1 0 emulator/d'"
EXP = ("--target", "chip", "--kernel", "f32_exp")
TWO_VARIANTS = (*EXP, "--workload", "n=300", "--where", "lmul=2,4,unroll=1,constants=1")
TWO_VARIANTS += ("--where", "loads=in_turn,scheme=horner,shifts=shift")


def system(platform="qemu-virt", vlen=256):
    """With -icount, the cycle counter counts instructions."""
    return f"qemu-system-riscv64 -cpu {qemu(vlen)[2]} -icount 0 -nographic {MACHINES[platform]}"


def on(platform="qemu-virt", vlen=256, after=""):
    return "--bare-metal", platform, "--exec", f"{system(platform, vlen)} {{elf}}{after}"


def with_fault(fault):
    wrapper = shlex.join([sys.executable, str(ROOT / "tests/faulty_core.py"), fault])
    return "--bare-metal", "qemu-virt", "--exec", f"{wrapper} {{elf}} {system()}{AS_HARDWARE}"


@pytest.fixture
def folder(tmp_path):
    (WORK_DIR / "objects").mkdir(parents=True, exist_ok=True)
    (tmp_path / "build/rvvtune").mkdir(parents=True)
    (tmp_path / "build/rvvtune/objects").symlink_to(WORK_DIR / "objects")
    (tmp_path / "tuning/configs").mkdir(parents=True)
    (tmp_path / "tuning/configs/chip.toml").write_text("vlen = 256\n")
    return tmp_path


@pytest.mark.parametrize("platform", MACHINES)
def test_probe_tune_and_verify_on_each_platform_and_qemus_times_stay_emulated(folder, platform):
    output = rvvtune("probe", *on(platform, 512), "--name", "wide", cwd=folder).stdout
    assert "VLEN 512, v zvfh" in output and "This is an emulator" in output
    done = rvvtune("tune", *TWO_VARIANTS, *on(platform), cwd=folder)
    assert "its times mean nothing" in done.stderr
    result = stored(folder, "chip")["f32_exp"]
    assert (result["evidence"], len(result["variants"])) == ("emulated", 2)
    assert "lmul=4" in result["workloads"][0]["winner"]
    # Ten strips of some twenty instructions; scalar code would take thousands.
    assert 150 < result["workloads"][0]["time"] < 500
    for problems in ((), ("--workload", "n=77")):
        assert (
            "agrees with qemu"
            in rvvtune("verify", *EXP, *problems, *on(platform), cwd=folder).stdout
        )
    assert not list((folder / "build/rvvtune/images").iterdir())


def test_htif_prints_whole_lines_where_the_host_has_system_calls(folder):
    host = shlex.join([sys.executable, str(ROOT / "tests/htif_host.py")])
    options = ("--bare-metal", "htif", "--exec", f"{host} {{elf}} {system()}")
    rvvtune("tune", *TWO_VARIANTS, *options, cwd=folder)
    assert len(stored(folder, "chip")["f32_exp"]["variants"]) == 2


def test_simulated_times_are_taken_once_and_only_a_board_or_a_simulator_replaces_them(folder):
    command = ("tune", *TWO_VARIANTS, *on(after=AS_HARDWARE))
    assert "in 3 simulations" in rvvtune(*command, "--jobs", "2", cwd=folder).stdout
    assert stored(folder, "chip")["f32_exp"]["evidence"] == "simulated"
    first = snapshot(folder)
    assert "simulations" not in rvvtune(*command, cwd=folder).stdout
    # Which jobs share an image has no bearing on their counts.
    assert "in 2 simulations" in rvvtune(*command, "--jobs", "1", "--fresh", cwd=folder).stdout
    assert (
        "was simulated on chip; that stays"
        in rvvtune("tune", *TWO_VARIANTS, *on(), cwd=folder).stderr
    )
    assert snapshot(folder) == first
    assert json.loads((folder / "tuning/results/chip.json").read_text())["format"] == 3
    assert "// chip, simulated" in (folder / "out/rvvk_f32_unary.c").read_text()
    assert "not measured" in refusal("emit", *EXP, "--require", "measured", cwd=folder)


def test_a_fault_of_the_hardware_rejects_only_the_variant_that_meets_it(folder):
    """The first run leaves the checks under qemu done, so that no short timeout applies to them."""

    def cause_with(*options):
        rvvtune("tune", *TWO_VARIANTS, *options, "--jobs", "1", "--forget", "all", cwd=folder)
        result = stored(folder, "chip")["f32_exp"]
        [(name, cause)] = result["rejected"].items()
        assert "lmul=4" in name and "lmul=2" in result["workloads"][0]["winner"]
        return cause

    disagreement = r"wrong: the hardware and qemu disagree: element 0 is \S+, and \S+ under qemu"
    assert re.match(disagreement, cause_with(*with_fault("wrong")))
    trap = "crash: the core trapped on an illegal instruction (mcause 2, mepc 0x8"
    assert cause_with(*with_fault("trap")).startswith(trap)
    *options, command = with_fault("hang")
    holding_its_output_back = f'said=$({command}); echo "$said"'
    for each in (command, holding_its_output_back):
        cause = cause_with(*options, each, "--timeout", "4", "--queue-wait", "8")
        assert cause == "hang: no answer within --timeout"


def test_verify_finds_a_winner_that_the_hardware_gets_wrong(folder):
    rvvtune("tune", *TWO_VARIANTS, *on(), cwd=folder)
    for problems in ((), ("--workload", "n=300")):
        message = refusal("verify", *EXP, *problems, *with_fault("wrong"), cwd=folder)
        assert "n=300: wrong: the hardware and qemu disagree" in message


def test_a_sum_in_another_order_passes_only_within_the_bound_that_its_check_states(folder):
    """A core that has half the VLEN that it claims sums in another order than qemu."""
    other_order = on(vlen=128, after=" | sed -u s/vlen=128/vlen=256/")
    rvvtune("new", "dot", cwd=folder)
    command = ("tune", "--target", "chip", "--templates", "kernels", "--kernel", "dot")
    command += ("--where", "lmul=2,unroll=1", "--workload", "n=1000", *other_order)
    rvvtune(*command, cwd=folder)
    edit(folder / "kernels/dot/check.c", "allow_error(NULL, sizeof(float), bound_of);", "")
    assert re.search("disagree: byte . of the result", refusal(*command, cwd=folder))


def test_a_users_platform_need_not_exit_and_its_mistakes_are_named(folder):
    mine = shutil.copytree(BUILT_IN / "qemu-virt", folder / "my fpga")
    edit(mine / "machine.c", "*finisher = PASSED;", "(void)finisher;")
    edit(mine / "platform.toml", "= 128", "= 1")
    settings = f"bare_metal = 'my fpga'\nexec = '{system()} {{elf}}'\n"
    (folder / "rvvtune.toml").write_text(settings)
    assert "VLEN 256" in rvvtune("probe", "--config", "../rvvtune.toml", cwd=mine).stdout
    for size, cause in ((90_000, "has no room for a buffer"), (300_000, "my fpga has 1,024")):
        message = refusal("tune", *TWO_VARIANTS, "--workload", f"n={size}", cwd=folder)
        assert cause in message and "use a smaller workload" in message
    for old, new, cause in (
        ('"csrr %0, mcycle"', '"li %0, 7"', "machine_cycles does not advance"),
        ("machine_cycles(", "cycles(", "machine.c: it must define machine_cycles"),
        ("uint64_t cycles =", "u64 cycles =", r"cannot compile the platform: .*machine.c:\d+"),
    ):
        edit(mine / "machine.c", old, new)
        assert re.search(cause, refusal("probe", cwd=folder))


def test_a_command_that_fails_or_a_core_without_vectors_rejects_no_variant(folder):
    scalar = f"qemu-system-riscv64 -cpu rv64,v=false -nographic {MACHINES['qemu-virt']} {{elf}}"
    assert "has no RVV 1.0" in refusal("probe", *on()[:3], scalar, cwd=folder)
    once = f'[ -e ran ] && {{ echo no licence >&2; exit 1; }}; touch ran; exec {system()} "$1"'
    command = f"{script(folder / 'simulate', once)} {{elf}}"
    message = refusal("tune", *TWO_VARIANTS, *on()[:3], command, cwd=folder)
    assert "printed no answer: no licence" in message
    assert not (folder / "tuning/results/chip.json").exists()


def test_the_manual_works_as_printed(folder):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/bare-metal.md").read_text(), re.DOTALL)
    _, rehearsal, settings, machine, build = (text for _, text in blocks)
    (folder / "own").mkdir()
    (folder / "own/platform.toml").write_text(settings)
    (folder / "own/machine.c").write_text(machine)
    commands = rehearsal.replace("verify --bare-metal qemu-virt", "verify --bare-metal own") + build
    path = f"PATH={Path(RVVTUNE).parent}:{os.environ['PATH']}"
    assert "agrees with qemu" in run("env", path, "sh", "-ec", commands, cwd=folder).stdout
    assert undefined_symbols(folder.glob("*.o")) <= {"memcpy", "memset"}


def test_calibrate_counts_one_cycle_for_each_instruction_under_icount(folder):
    rvvtune("calibrate", *on(vlen=128, after=AS_HARDWARE), "--name", "ideal", cwd=folder)
    figures = read_core(folder / "tuning/configs/cores/ideal.toml").figures
    assert (figures["scalar.multiply"].value, figures["scalar.multiply"].basis) == (1, "measured")
    assert figures["pipeline.issue_width"].value == 1


def test_calibrate_guesses_only_what_the_core_cannot_run(folder):
    done = rvvtune("calibrate", *with_fault("trap"), "--name", "faulty", cwd=folder)
    assert "`vsll.vi v16, v0, 3` at e32, LMUL 4 is a guess, after a crash" in done.stderr
    figures = read_core(folder / "tuning/configs/cores/faulty.toml").figures
    assert figures["vector.shift"].basis == "guessed"
    assert (figures["vector.logic"].value, figures["vector.logic"].basis) == ((1,) * 5, "measured")


def test_a_winner_of_every_check_agrees_with_qemu_on_a_sound_core():
    """Scratch, pointers and the two C libraries must not show in the outputs."""
    config = Config(bare_metal="qemu-virt", exec=on()[3], work_dir=str(WORK_DIR), fresh=True)
    project, target = Project(config, print), find_target("generic")
    specs = {spec.check: spec for spec in reversed(project.catalog.specs.values())}
    causes = {}
    with Backends(project) as backends:
        for spec in specs.values():
            checker = backends.checker(spec, target)
            workload = min(own_workloads(spec, spec.workloads), key=lambda x: x.work(spec))
            call = (checker.sources.public(), workload.job)
            [count] = backends.timer(target).count(checker.harness, [call])
            causes[spec.name] = count.cause if count.cycles else count.cause or "no cycles"
    assert len(causes) > 25
    assert {name: cause for name, cause in causes.items() if cause} == {}
