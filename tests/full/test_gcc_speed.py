"""The committed winners were ranked with clang 22, and must not lose much with GCC 14."""

import re

from support import ROOT, WORK_DIR

from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.problems.workloads import own_workloads
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.winners import present_winners
from rvvtune.tuning.run.parallel import in_parallel


def slowdowns(backends, spec, timers):
    """The estimate with GCC over the stored one, for each target and workload."""
    results = [x for x in backends.project.results.values() if spec.name in x.kernels]
    tuned = [(x.target, x.kernels[spec.name]) for x in results if x.target.model]
    # A measurement is no yardstick for an estimate.
    tuned = [(target, result) for target, result in tuned if not result.has_measurements]
    variants = {k: x for _, result in tuned for k, x in present_winners(spec, result).items()}
    checker = None
    for target, result in tuned:
        assert "clang version 22" in result.workloads[0].timing.compiler
        workloads = own_workloads(spec, [outcome.name for outcome in result.workloads])
        # One program serves every target. A run-time chain or a choice of tile in it calls the
        # first target's winners; those of the others are timed as kernels of their own.
        if checker and spec.name.endswith(("_chain", "_winograd_tile")):
            continue
        if checker is None:
            checker = backends.checker(spec, target)
            winners = {name: checker.sources.variant(x) for name, x in variants.items()}
            checker.harness.program(list(winners.values()))
        for outcome, workload in zip(result.workloads, workloads, strict=True):
            subjects = [winners[outcome.winner]]
            times = timers[target.name].cycles(checker.harness, subjects, workload)
            place = f"{spec.name} {outcome.name} on {target.name}: {outcome.winner}"
            yield (spec.name, place), times[subjects[0].name] / outcome.time


def exceptions():
    """By kernel, the slowdown that the manual owns up to."""
    section = (ROOT / "docs/performance.md").read_text().split("## With GCC 14")[1].split("##")[0]
    rows = re.findall(r"\| (`.*`) \| ([\d.]+)x \|", section)
    return {name: float(worst) for names, worst in rows for name in re.findall(r"\w+", names)}


def test_the_manual_lists_each_winner_estimated_over_15_percent_slower_with_gcc_14(debian13):
    gcc = debian13.bin / "riscv64-linux-gnu-gcc-14"
    ratios = {}
    with Backends(Project(Config(cc=str(gcc), work_dir=str(WORK_DIR / "gcc")), print)) as backends:
        results = backends.project.results.values()
        timers = {x.target.name: backends.timer(x.target) for x in results if x.target.model}
        specs = list(backends.project.catalog.specs.values())
        assert backends.store and backends.builder  # made once, before there are threads
        in_parallel(lambda spec: ratios.update(slowdowns(backends, spec, timers)), specs)
    assert len(ratios) > 400
    listed = exceptions()
    slow = [f"{x:.2f} {place}" for (name, place), x in ratios.items() if x > listed.get(name, 1.15)]
    assert not slow, "\n".join(sorted(slow))
    # One that is just at the limit may be listed too.
    assert listed.keys() <= {name for (name, _), ratio in ratios.items() if ratio > 1.14}
