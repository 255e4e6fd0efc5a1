"""Fits micro-kernels' costs to their times on several shapes."""

import math
import operator
import statistics
from collections.abc import Mapping, Sequence

from rvvtune.tuning.records.tile_costs import TileCost

_SWEEPS, _ROUNDS = 300, 4
_RIVAL = 1.25  # of the fastest on a shape

Sizes = Sequence[int]  # m, n and k


def fit_costs(
    tiles: Mapping[str, TileCost], shapes: Sequence[Sizes], times: Sequence[Mapping[str, float]]
) -> dict[str, TileCost]:
    """`times` are for each shape, by tile.

    Only the order of estimates matters. So what slows all rivals alike on a shape, such as a cache
    that it overflows, is divided out, and a tile that is far behind on one counts for less there.
    """
    factors = [1.0] * len(shapes)
    for _ in range(_ROUNDS):
        costs = {
            name: _fitted(tile, shapes, [*map(_scaled, times, factors)], name)
            for name, tile in tiles.items()
        }
        factors = [
            statistics.geometric_mean(
                costs[name].estimate(sizes) / time
                for name, time in own.items()
                if time <= _RIVAL * min(own.values())
            )
            for sizes, own in zip(shapes, times, strict=True)
        ]
    return costs


def _scaled(times: Mapping[str, float], factor: float) -> dict[str, float]:
    return {name: factor * time for name, time in times.items()}


def _fitted(
    tile: TileCost, shapes: Sequence[Sizes], times: Sequence[Mapping[str, float]], name: str
) -> TileCost:
    """By least squares of the relative error."""
    weights = [min(x.values()) / x[name] for x in times]
    rows = [
        [weight * count / own[name] for count in tile.counts(*sizes)]
        for sizes, own, weight in zip(shapes, times, weights, strict=True)
    ]
    costs = (float(f"{x:.3g}") for x in _non_negative_solution(rows, weights))
    return TileCost(tile.rows, tile.edge_rows, tile.columns, tile.lanes, *costs)


def _non_negative_solution(rows: Sequence[Sequence[float]], wanted: Sequence[float]) -> list[float]:
    """By coordinate descent. SciPy has this, but has no wheel for most boards."""
    columns = list(zip(*rows, strict=True))
    gram = [[_dot(x, y) for y in columns] for x in columns]
    pulls = [_dot(column, wanted) for column in columns]
    solution = [0.0] * len(columns)
    for _ in range(_SWEEPS):
        for i, pull in enumerate(pulls):
            if gram[i][i]:
                step = (pull - _dot(gram[i], solution)) / gram[i][i]
                solution[i] = max(solution[i] + step, 0.0)
    return solution


def _dot(a: Sequence[float], b: Sequence[float]) -> float:
    return math.fsum(map(operator.mul, a, b))
