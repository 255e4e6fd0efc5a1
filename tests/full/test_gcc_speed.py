"""The committed winners were ranked with clang 22, and must not lose much with GCC 14."""

import pytest
from support import WORK_DIR

from rvvtune.generator.variants import Variant
from rvvtune.tuning.config import Config
from rvvtune.tuning.project import Project
from rvvtune.tuning.rig import Rig
from rvvtune.tuning.workloads import own_workloads


@pytest.mark.parametrize("name", ["spacemit-k1", "spacemit-k3", "sifive-x280", "generic"])
def test_no_winner_is_estimated_over_15_percent_slower_with_gcc_14(debian13, name):
    config = Config(
        cc=str(debian13.bin / "riscv64-linux-gnu-gcc-14"), work_dir=str(WORK_DIR / "gcc")
    )
    ratios = {}
    with Rig(Project(config, print)) as rig:
        results = rig.project.results[name]
        timer = rig.timer(results.target)
        for kernel, result in results.kernels.items():
            # A measurement is no yardstick for an estimate.
            if result.is_measured:
                continue
            assert "clang version 22" in result.compiler
            lab = rig.lab(rig.project.catalog.specs[kernel], results.target, lambda _: None)
            winners = {x: lab.subjects([Variant.parse(x)])[0] for x in result.winners}
            lab.program(list(winners.values()))
            for outcome in result.workloads:
                [workload] = own_workloads(lab.spec, [outcome.name])
                time = timer.rank(lab, [winners[outcome.winner]], workload).times[outcome.winner]
                ratios[kernel, outcome.name, outcome.winner] = round(time / outcome.time, 3)
    assert len(ratios) > 100
    assert {key: ratio for key, ratio in ratios.items() if ratio > 1.15} == {}
