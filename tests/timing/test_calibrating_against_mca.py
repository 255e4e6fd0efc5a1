"""llvm-mca's CPUs as boards, and as the `model` of a target that has no core file."""

import pytest
from support import refusal, rvvtune, stored

from rvvtune.generator.variants import enumerate_variants
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.cores import core_files
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.tools import MCA, find_tool
from rvvtune.tuning.search.space import Space
from rvvtune.tuning.timing.estimate import Estimator
from rvvtune.tuning.timing.mca import Mca


def short_workloads(vlen):
    """Since llvm-mca is slow."""
    return {
        "f32_exp": f"n={4 * vlen}",
        "f32_tanh": f"n={4 * vlen}",
        "f32_gemm": f"42x24:24x{vlen // 8}",
    }


@pytest.mark.slow
@pytest.mark.parametrize(("cpu", "vlen"), [("sifive-x280", 512), ("sifive-p670", 128)])
def test_the_calibrated_core_picks_winners_near_llvm_mcas_best(project, monkeypatch, cpu, vlen):
    if cpu not in core_files():
        assert_is_calibrated_by_tune(project, cpu)
        monkeypatch.delattr("rvvtune.tuning.timing.core_models.calibrate_on_mca")  # It is kept.
    # Or else our own file for the X280 would be found.
    monkeypatch.setattr("rvvtune.tuning.timing.core_models.find_core", lambda _: None)
    target = Target("simulated", vlen, model=cpu)
    with Backends(Project(Config(work_dir=str(project / "build/rvvtune")), print)) as backends:
        core = backends.models.core(target)
        assert {x.basis for k, x in core.figures.items() if k.startswith("memory.")} == {"guessed"}
        modelled = backends.models.modelled(target, core)
        estimator = Estimator([modelled], "")
        mca = Mca(find_tool(MCA), cpu, backends.models.program)
        losses = {}
        for name, text in short_workloads(vlen).items():
            spec = backends.project.catalog.specs[name]
            checker, workload = backends.checker(spec, target), parse_workload(spec, text)
            # Some of every family, since llvm-mca would take hours over them all.
            variants, _ = enumerate_variants(spec, target.machine)
            subjects = checker.sources.variants([*Space(spec, variants).seeds(), *variants[::53]])
            spills = checker.harness.program(subjects).spills
            ranking = estimator.rank(checker.harness, subjects, workload)
            winner = ranking.finalists({x.name for x in subjects if spills[x.function]})[0]
            costs = modelled.tracer.costs(checker.harness, subjects, workload, [mca])
            cycles = {subject.name: cost.cycles for subject, [cost] in costs.items()}
            losses[name] = cycles[winner] / min(cycles.values())
        assert max(losses.values()) <= 1.05, losses


def with_model(project, cpu):
    (project / "mine.toml").write_text(f'vlen = 128\nmodel = "{cpu}"\n')
    return "tune", "--target", "./mine.toml", "--where", "flaw=none"


def assert_is_calibrated_by_tune(project, cpu):
    done = rvvtune(*with_model(project, cpu), cwd=project)
    assert f"Calibrating against llvm-mca's {cpu}" in done.stderr
    method = stored(project, "mine")["u32_total"]["method"]
    assert method.startswith(f"the cycle model of {cpu} (")


@pytest.mark.parametrize(
    "cpu", ["rocket-rv64", pytest.param("generic-rv64", marks=pytest.mark.slow)]
)
def test_a_cpu_without_prices_for_vectors_is_refused(project, cpu):
    message = refusal(*with_model(project, cpu), cwd=project)
    assert f"mine has model {cpu}, for whose vector instructions llvm-mca" in message
