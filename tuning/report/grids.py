"""The speed of a kernel's variants over two of its axes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rvvtune.generator.spec import Value
from rvvtune.generator.variants import Variant
from rvvtune.tuning.records.results import KernelResult

Params = dict[str, Value]


@dataclass(frozen=True)
class Grid:
    """The best speed at each pair of values of two axes, as a share of the best of all."""

    kernel: str
    cells: dict[tuple[int, int], float]

    @property
    def rows(self) -> list[int]:
        return sorted({row for row, _ in self.cells})

    @property
    def columns(self) -> list[int]:
        return sorted({column for _, column in self.cells})


def tile_grids(kernels: Mapping[str, KernelResult]) -> list[Grid]:
    return [_grid(name, x, _tile) for name, x in kernels.items() if _is_tiled(x)]


def unrolling_grids(kernels: Mapping[str, KernelResult]) -> list[Grid]:
    """The fullest first."""
    grids = (
        _grid(name, x, lambda params: (int(params["lmul"]), int(params["unroll"])))
        for name, x in kernels.items()
        if _has_axes(x, "lmul", "unroll") and not _is_tiled(x)
    )
    return sorted(grids, key=lambda grid: (-len(grid.cells), "f16" in grid.kernel))


def _is_tiled(result: KernelResult) -> bool:
    return _has_axes(result, "rows", "lmul") and result.unit == "MAC"


def _grid(name: str, result: KernelResult, place: Callable[[Params], tuple[int, int]]) -> Grid:
    best: dict[tuple[int, int], float] = {}
    screened = any(trial.screens for trial in result.variants.values())
    timed = {workload for trial in result.variants.values() for workload in trial.times}
    workload = next((x.name for x in result.workloads if x.name in timed), "")
    for variant, trial in result.variants.items():
        first = trial.screens[:1] if screened else (trial.times.get(workload),)
        if first and first[0]:
            cell = place(Variant.parse(variant).params)
            best[cell] = min(best.get(cell, math.inf), first[0])
    return Grid(name, {cell: min(best.values()) / time for cell, time in best.items()})


def _has_axes(result: KernelResult, *axes: str) -> bool:
    variants = [Variant.parse(name).params for name in result.variants]
    return bool(variants) and all(isinstance(x.get(axis), int) for x in variants for axis in axes)


def _tile(params: Params) -> tuple[int, int]:
    return int(params["rows"]), int(params["lmul"]) * int(params.get("vectors", 1))
