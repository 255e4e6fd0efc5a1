"""python -m rvvtune.bench.search [TARGET]...

What the usual search loses against trying every variant: by a core's own model, and on a simulated
board whose model is wrong. That board is the core's model, and the search believes another core's.
"""

import click

from rvvtune.bench.opening import open_backends
from rvvtune.generator.variants import enumerate_variants
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.config import Config
from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.problems.workloads import own_workloads
from rvvtune.tuning.records.results import KernelResult
from rvvtune.tuning.records.targets import GENERIC, Target, find_target
from rvvtune.tuning.search.exploring import Thoroughness
from rvvtune.tuning.search.kernel import Incumbent, KernelSearch, SearchRequest
from rvvtune.tuning.search.trials import SearchSettings
from rvvtune.tuning.timing.estimate import Estimator

_WORKLOADS = {
    "f32_gemm": ["384x384:384x64"],
    "f32_tanh": ["n=3840"],
    "f32_conv_depthwise": [
        "g96mb1ic96ih14oc96oh14kh3ph1,nhwc=1,post=clip:0:6",
        "g16mb1ic16ih28oc16oh28kh5ph2,nhwc=0,post=clip:0:6",
    ],
}
# At most: the time over the full search's, by the model and on the board; the share of its trials.
_GOALS = (1.02, 1.03, 1 / 3)


def _search(
    backends: Backends, target: Target, kernel: str, settings: SearchSettings
) -> KernelResult:
    spec = backends.project.catalog.specs[kernel]
    workloads = own_workloads(spec, _WORKLOADS[kernel])
    variants, _ = enumerate_variants(spec, target.machine)
    request = SearchRequest(variants, workloads, [Incumbent() for _ in workloads])
    return KernelSearch(backends.checker(spec, target), settings, request).run(None)


def _trials(result: KernelResult) -> int:
    return len(result.variants) + len(result.rejected)


def _row(backends: Backends, target: Target, believed: Target, kernel: str) -> list[str]:
    models = backends.models
    own = models.estimator(target)
    wrong = Estimator([models.modelled(target, models.core(believed))], "")
    full, *usual = (
        _search(backends, target, kernel, settings)
        for settings in (
            SearchSettings(own, own, Thoroughness(tries_all=True)),
            SearchSettings(own, own),
            SearchSettings(own, wrong),
        )
    )
    cells, is_met = [target.name, kernel, str(_trials(full))], True
    for result, goal in zip(usual, _GOALS, strict=False):
        loss = max(x.time / y.time for x, y in zip(result.workloads, full.workloads, strict=True))
        cells += [str(_trials(result)), f"{loss - 1:+.1%}"]
        is_met &= loss <= goal and _trials(result) <= _GOALS[2] * _trials(full)
    return [*cells, believed.name, "met" if is_met else "MISSED"]


@click.command()
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    cores = [*map(find_target, find_target(GENERIC).serves)]
    columns = [
        "core",
        "kernel",
        ">all",
        ">tried",
        ">loss",
        ">board: tried",
        ">loss",
        "believed",
        "",
    ]
    missed = 0
    with open_backends(Config()) as backends:
        for place, target in enumerate(cores):
            if not names or target.name in names:
                rows = [_row(backends, target, cores[place - 1], x) for x in _WORKLOADS]
                show_table("Estimates, against trying every variant", columns, rows)
                missed += sum(row[-1] != "met" for row in rows)
    say(f"{missed} goals missed.")


main()
