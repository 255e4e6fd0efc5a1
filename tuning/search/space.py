"""Which variants to try next: a few of each group, and then the neighbours of the best."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, register_counter

# Up to this many are built together, which is quicker than several rounds of building.
BATCH_SIZE = 16
_LONG_AXIS = 8
_REAL_GAIN = 1.005
_CLEAR_LOSS = 1.15

Point = tuple[int, ...]  # the place of each axis's value
Scores = Mapping[Variant, float]  # in the order of trial; infinite for one that has failed


class Space:
    """The variants as points. A group is those that agree on the spec's `group_axes`, such as LMUL.

    On a numeric axis, values that are side by side in the spec are neighbours. On a categorical
    axis, any two values are.
    """

    def __init__(self, spec: Spec, variants: Sequence[Variant]) -> None:
        self.spec, self.variants = spec, variants
        self._values = list(spec.axes.values())
        self._group_axes = [i for i, axis in enumerate(spec.axes) if axis in spec.group_axes]
        categorical = (i for i, values in enumerate(self._values) if isinstance(values[0], str))
        self._categorical = [axis for axis in categorical if axis not in self._group_axes]
        self._registers = register_counter(spec)

    def where(self, condition: Callable[[Variant], bool]) -> "Space":
        return Space(self.spec, [x for x in self.variants if condition(x)])

    def allows(self, variant: Variant) -> bool:
        """With any cache blocks."""
        return self._point(variant) in self._at

    def seeds(self) -> list[Variant]:
        """In each group, the variants that take the fewest registers and the most. They have the
        first value of each categorical axis, and the middle value of each numeric one. One more
        has the last value of the longest categorical axis."""
        if len(self.variants) <= BATCH_SIZE:
            return list(self.variants)
        plain = tuple(
            0 if i in self._categorical else len(x) // 2 for i, x in enumerate(self._values)
        )
        longest = sorted(self._categorical, key=lambda axis: -len(self._values[axis]))[:1]
        other = [_with(plain, axis, len(self._values[axis]) - 1) for axis in longest]
        return self._variants_at(
            self._seed(points, like, sign)
            for points in self._groups.values()
            for like, sign in ((plain, 1), (plain, -1), *((x, -1) for x in other))
        )

    def refinements(self, scores: Scores, groups: int, within: float) -> list[Variant]:
        """Untried variants that may beat the best: the first kind of which there are any. So many
        other `groups` are refined too, if they are `within` that factor of the best."""
        tried = {self._point(variant): score for variant, score in scores.items()}
        for points in self._kinds_of_move(tried, groups, within):
            if untried := [x for x in points if x not in tried]:
                return self._variants_at(untried)
        return []

    def best_of_each_group(self, scores: Scores) -> list[Variant]:
        """The best first."""
        return self._variants_at(self._bests({self._point(x): y for x, y in scores.items()}))

    def untried(self, scores: Scores) -> list[Variant]:
        """Those nearest to the best first."""
        rest = [x for x in self.variants if x not in scores]
        best = [self._point(x) for x in self.best_of_each_group(scores)[:1]]
        return sorted(rest, key=lambda x: sum(self._distance(self._point(x), y) for y in best))

    def _kinds_of_move(
        self, tried: Mapping[Point, float], groups: int, within: float
    ) -> Iterator[list[Point]]:
        if not (bests := self._bests(tried)):
            return
        best, *others = bests
        yield self._joined(best, tried)
        yield self._neighbours(best, tried, range(len(best)))
        yield self._leaps(best)
        # What has won in one group may be what another has lacked.
        yield [
            self._nearest(_taking(x, best, self._categorical), self._categorical) for x in others
        ]
        inside = [axis for axis in range(len(best)) if axis not in self._group_axes]
        for other in (x for x in others[:groups] if tried[x] <= within * tried[best]):
            yield self._joined(other, tried)
            yield self._neighbours(other, tried, inside)
            yield self._leaps(other)

    def _bests(self, tried: Mapping[Point, float]) -> list[Point]:
        """A later one must be really better, or the search would wander along an idle axis."""
        bests: dict[Point, Point] = {}
        for point, score in tried.items():
            held = bests.get(self._group(point))
            if score * _REAL_GAIN < (math.inf if held is None else tried[held]):
                bests[self._group(point)] = point
        return sorted(bests.values(), key=tried.__getitem__)

    def _neighbours(
        self, centre: Point, tried: Mapping[Point, float], axes: Iterable[int]
    ) -> list[Point]:
        neighbours: list[Point] = []
        for axis in axes:
            points = self._at if axis in self._group_axes else self._groups[self._group(centre)]
            places = sorted({point[axis] for point in points})
            here = places.index(centre[axis])
            if axis in self._categorical:
                places = [x for x in places if not self._has_lost(tried, axis, x, centre[axis])]
            else:
                places = places[max(here - 1, 0) : here + 2]
            moved = [self._nearest(_with(centre, axis, place), [axis]) for place in places]
            if axis in self._group_axes:
                moved += [self._as_full_as(centre, point) for point in moved]
            neighbours += moved
        return neighbours

    def _leaps(self, centre: Point) -> list[Point]:
        """Along a long axis, where the numbers that divide the problem make ripples."""
        axes = (axis for axis, values in enumerate(self._values) if len(values) >= _LONG_AXIS)
        leaps = (_with(centre, axis, centre[axis] + by) for axis in axes for by in (-2, 2, 4))
        return [point for point in leaps if point in self._at]

    def _joined(self, best: Point, tried: Mapping[Point, float]) -> list[Point]:
        """The best, combined with every other move that gained from the same starting point."""
        origin = next((x for x in tried if len(_differences(x, best)) == 1), best)
        joined = best
        for point in sorted(tried, key=tried.__getitem__, reverse=True):
            axes = _differences(point, origin)
            if len(axes) == 1 and tried[point] * _REAL_GAIN < tried[origin]:
                joined = _taking(joined, point, axes)
        return [joined] if joined in self._at and self._group(joined) == self._group(best) else []

    def _has_lost(self, tried: Mapping[Point, float], axis: int, word: int, rival: int) -> bool:
        """Clearly, each time that the two have met, and more than once."""
        meetings = ((x, _with(x, axis, word)) for x in tried if x[axis] == rival)
        losses = [tried[y] > _CLEAR_LOSS * tried[x] for x, y in meetings if y in tried]
        return len(losses) > 1 and all(losses)

    def _nearest(self, wanted: Point, axes: Sequence[int]) -> Point:
        """A variant of that group, with those axes' values if it can. Of two, the fuller."""
        if wanted in self._at:
            return wanted
        return min(
            self._groups.get(self._group(wanted)) or self._at,
            key=lambda x: (
                sum(x[axis] != wanted[axis] for axis in axes),
                self._distance(x, wanted),
                -self._registers(self._at[x]),
            ),
        )

    def _as_full_as(self, model: Point, point: Point) -> Point:
        """With one number changed, so as to take as many registers as the model."""
        wanted = self._registers(self._at[model])
        return min(
            (
                x
                for x in self._groups[self._group(point)]
                if len(axes := _differences(x, point)) < 2 and not {*axes} & {*self._categorical}
            ),
            key=lambda x: (abs(self._registers(self._at[x]) - wanted), self._distance(x, point)),
        )

    def _seed(self, points: Sequence[Point], like: Point, sign: int) -> Point:
        return min(
            points,
            key=lambda x: (
                sum(abs(x[axis] - like[axis]) for axis in self._categorical),
                sign * self._registers(self._at[x]),
                self._distance(x, like),
            ),
        )

    def _distance(self, a: Point, b: Point) -> int:
        """Two values of a categorical axis count as far apart."""
        return sum(3 if x in self._categorical else abs(a[x] - b[x]) for x in _differences(a, b))

    def _group(self, point: Point) -> Point:
        return tuple(point[axis] for axis in self._group_axes)

    def _point(self, variant: Variant) -> Point:
        return tuple(x.index(y) for x, (_, y) in zip(self._values, variant.values, strict=False))

    def _variants_at(self, points: Iterable[Point]) -> list[Variant]:
        return [self._at[point] for point in dict.fromkeys(points)]

    @cached_property
    def _at(self) -> dict[Point, Variant]:
        return {self._point(variant): variant for variant in self.variants}

    @cached_property
    def _groups(self) -> dict[Point, list[Point]]:
        groups: dict[Point, list[Point]] = {}
        for point in self._at:
            groups.setdefault(self._group(point), []).append(point)
        return groups


def _with(point: Point, axis: int, place: int) -> Point:
    return (*point[:axis], place, *point[axis + 1 :])


def _taking(point: Point, source: Point, axes: Sequence[int]) -> Point:
    return tuple(source[axis] if axis in axes else place for axis, place in enumerate(point))


def _differences(a: Point, b: Point) -> list[int]:
    return [axis for axis in range(len(a)) if a[axis] != b[axis]]
