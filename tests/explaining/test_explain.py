"""rvvtune explain"""

import json
import os
import re
from pathlib import Path

import pytest
from support import SHARED_WORK, edit, rvvtune, script, snapshot, stored

from rvvtune.generator.errors import UserError
from rvvtune.tuning.commands.explain import explain_command

EXP = ("explain", "--kernel", "f32_exp", *SHARED_WORK)
LOOP_LINE = re.compile(r"^ *\d+ +(\d+\.\d) +\d+\.\d +(\S+)(.*)", re.MULTILINE)


@pytest.fixture
def explain(project, monkeypatch, capsys):
    """In this process and without the built-in results, which is much quicker."""
    monkeypatch.chdir(project)
    monkeypatch.setattr("rvvtune.tuning.project.BUILT_IN", project / "none")

    def run(*options):
        explain_command(options, standalone_mode=False)
        return capsys.readouterr()

    return run


def remove_flaws(project):
    flaws = ', "crash", "hang", "edge", "tail", "wide", "typo"'
    edit(project / "kernels/total/spec.toml", flaws, "")


def figure(pattern, text):
    return float(re.search(pattern, text)[1].replace(",", ""))


def shares(text):
    """They must add up to the estimate."""
    found = re.findall(r"(?m)^(?:lost to (\w+)|the instructions themselves) +([\d,]+) ", text)
    total = figure(r"Estimate: ([\d,]+) cycles", text)
    parts = {cause or "rest": int(cycles.replace(",", "")) / total for cause, cycles in found}
    assert sum(parts.values()) == pytest.approx(1, abs=3 / total)
    return parts


def test_short_vectors_wait_for_their_operands(tmp_path):
    variant = "lmul=1,unroll=1,constants=2"
    text = rvvtune(*EXP, "--workload", "n=1024", "--variant", variant, cwd=tmp_path).stdout
    lost = shares(text)
    assert lost["dependencies"] > 0.3
    assert lost["spills"] == lost["L2"] == lost["DRAM"] == 0
    assert "in 128 trips" in text and "Memory decides" not in text
    lines = LOOP_LINE.findall(text)
    assert {"vle32.v", "vse32.v"} <= {mnemonic for _, mnemonic, _ in lines}
    assert any("for an operand" in remarks for *_, remarks in lines)
    trip = figure(r"trips of ([\d.]+) cycles", text)
    assert sum(float(cycles) for cycles, *_ in lines) == pytest.approx(trip, abs=1)
    assert "unary/exponential.j2" in text
    assert "vfloat32m1_t" in Path(re.search(r"rendered +(.*)", text)[1]).read_text()
    assert not list(tmp_path.iterdir())


def test_a_long_stream_waits_for_dram_and_any_objdump_or_none_will_do(
    project, explain, monkeypatch
):
    command = ("--variant", "lmul=4", "--workload", "n=1000000")
    tools = project / "bin"
    tools.mkdir()
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    for folder in os.get_exec_path():
        for tool in Path(folder).glob("llvm-objdump*"):
            script(tools / tool.name, "exit 1")
    text = explain(*command).out
    assert "there is no winner yet" in text and "Runners-up" not in text
    assert shares(text)["DRAM"] > 0.1
    assert "Nearest limit: DRAM" in text
    assert re.search(r"vle32\.v v\d+, \(a\d\) +waits [\d.]+ for DRAM", text)
    assert figure(r"Memory decides: .* to ([\d,]+) cycles", text) > figure(r"Estimate: (\S+)", text)

    script(tools / "riscv64-linux-gnu-objdump", "exit 1")
    done = explain(*command[:2])
    assert "apt install binutils" in done.err
    assert "(vector.load)" in done.out


def test_spills_are_marked_and_priced(project, explain):
    clobbers = ", ".join(f'"v{number}"' for number in range(32))
    line = '    vl = {{ v.setvl("n") }};'
    edit(
        project / "kernels/total/kernel.c.j2", line, f'{line}\n__asm__ volatile("" ::: {clobbers});'
    )
    text = explain("--variant", "lmul=4").out
    assert shares(text)["spills"] > 0.3
    assert re.search(r"vs4r\.v .* spill", text) and re.search(r"vl4r\S+ .* reload", text)


def test_a_winner_is_set_beside_its_trials_its_measurement_and_its_bundle(project, explain):
    remove_flaws(project)
    rvvtune("tune", cwd=project)
    [outcome] = stored(project)["u32_total"]["workloads"]
    path = project / "tuning/results/spacemit-k1.json"
    document = json.loads(path.read_text())
    document["kernels"]["u32_total"]["evidence"] = "measured"
    document["kernels"]["u32_total"]["workloads"][0]["time"] *= 2
    path.write_text(json.dumps(document))
    with (project / "rvvtune.toml").open("a") as config:
        config.write('exec = "false {elf}"\n')  # No board is needed, so this one is never asked.
    before = snapshot(project)

    text = explain().out
    assert "lmul=4 flaw=none (the winner)" in text
    assert figure(r"Estimate: (\S+)", text) == pytest.approx(outcome["time"], abs=1)
    assert re.search(r"Measured: .* the estimate is -50% from that", text)
    assert re.search(r"\dx +with lmul=1", text)
    file, line, function = re.search(r"emitted +(.*):(\d+), (\w+)", text).groups()
    assert f" {function}(" in (project / file).read_text().splitlines()[int(line) - 1]

    text = explain("--variant", "LMUL=1", "--workload", "n=64").out
    assert "lmul=1 flaw=none (the winner has lmul=4)" in text
    assert "Runners-up on n=1000, not n=64" in text
    assert "Measured" not in text and "emitted" not in text

    text = explain("--variant", "lmul=1", "--target", "generic").out
    assert re.search(r"This is on spacemit-k1, where it loses most.*\n +spacemit-k1 [\d.]+x", text)
    assert snapshot(project) == before

    edit(path, '"measured"', '"simulated"')
    text = explain().out
    assert "unless marked simulated" in text and "Simulated: " in text


@pytest.mark.slow
def test_generic_is_explained_where_it_loses_most(project, explain):
    remove_flaws(project)
    rvvtune("tune", "--target", "generic", cwd=project)
    text = explain("--variant", "lmul=1").out
    losses = {name: float(x) for name, x in re.findall(r"([\w-]+) ([\d.]+)x(?:,|\n)", text)}
    worst = re.search(r"This is on (\S+),", text)[1]
    assert len(losses) == 5 and losses[worst] == max(losses.values()) > min(losses.values())
    alone = explain("--variant", "lmul=1", "--target", worst).out
    assert figure(r"Estimate: (\S+)", alone) == figure(r"Estimate: (\S+)", text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "has no winner for spacemit-k1; run `rvvtune tune --kernel u32_total`, or name"),
        ("--variant flaw=edge", "lmul=4,flaw=edge fails its check"),
        ("--variant lmul", "must read AXIS=VALUE"),
        ("--variant lmil=4", "the nearest is 'lmul'"),
        ("--variant lmul=3", "lmul has no value 3; it has 1, 4, 8"),
        ("--variant lmul=8", "fits in the registers"),
        ("--variant lmul=4 --target sg2044", "sg2044 has no cycle model"),
        ("--kernel f32_exp*", "explain takes one kernel"),
        ("--kernel f32_gemm --workload albert", "give 384x384:384x64 or 384x64:64x384"),
        ("--shape 8x8:8x8", "takes whole numbers by name"),
    ],
)
def test_a_mistake_is_refused(explain, options, message):
    with pytest.raises(UserError, match=re.escape(message)):
        explain(*options.split())
