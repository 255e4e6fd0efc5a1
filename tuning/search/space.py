"""Which variants to try next: one or two of each family, and then steps from the best."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, register_counter

# So few are tried at once, which takes less time than several rounds of building.
FEW = 16
# A family is refined only if its best is within this of the best of all.
PROMISING = 1.25
_CLEAR_LOSS = 1.15

Point = tuple[int, ...]  # the place of each axis's value
Scores = Mapping[Variant, float]  # of those tried; infinite for one that has failed


class Space:
    """Numbers that are side by side in the spec are neighbours, and so are any two words."""

    def __init__(self, spec: Spec, variants: Sequence[Variant]) -> None:
        self.spec, self.variants = spec, variants
        self._values = list(spec.axes.values())
        self._families = [i for i, axis in enumerate(spec.axes) if axis in spec.family_axes]
        self._words = [i for i, x in enumerate(self._values) if isinstance(x[0], str)]
        self._registers = register_counter(spec)
        self._steps: dict[tuple[Point, int, int], Point | None] = {}

    def where(self, condition: Callable[[Variant], bool]) -> "Space":
        return Space(self.spec, [x for x in self.variants if condition(x)])

    def family(self, variant: Variant) -> Point:
        return self._family(self._point(variant))

    def shape(self, variant: Variant) -> object:
        """The same for variants that differ in no way that takes registers."""
        return self.family(variant), self._registers(variant)

    def seeds(self) -> list[Variant]:
        """In each family, the variant that takes the fewest registers, and for each of the words
        in turn the one that takes the most. Their other values are in the middle."""
        if len(self.variants) <= FEW:
            return list(self.variants)
        families: dict[Point, list[Point]] = {}
        for point in self._at:
            families.setdefault(self._family(point), []).append(point)
        turns = max((len(self._values[axis]) for axis in self._words), default=1)
        seeds = []
        for points in families.values():
            seeds.append(min(points, key=lambda x: self._as_seed(x, 0, fullest=False)))
            seeds += (min(points, key=lambda x: self._as_seed(x, n)) for n in range(turns))
        return self._variants_at(seeds)

    def refinements(
        self, scores: Scores, families: int, within: float = PROMISING
    ) -> list[Variant]:
        """The untried steps from the best of each of so many families."""
        tried = {self._point(variant): score for variant, score in scores.items()}
        bests = [self._point(variant) for variant in self.best_of_each_family(scores)]
        steps: list[Point] = []
        for best in (x for x in bests[:families] if tried[x] <= within * tried[bests[0]]):
            steps += self._steps_from(best, tried, changes_family=best == bests[0])
        return self._variants_at(x for x in steps if x not in tried)

    def best_of_each_family(self, scores: Scores) -> list[Variant]:
        """The best first."""
        bests: dict[Point, Variant] = {}
        for variant in sorted(scores, key=lambda x: (scores[x], self._point(x))):
            if math.isfinite(scores[variant]):
                bests.setdefault(self.family(variant), variant)
        return list(bests.values())

    def untried(self, scores: Scores) -> list[Variant]:
        """Those nearest to the best first."""
        rest = [x for x in self.variants if x not in scores]
        best = [self._point(x) for x in self.best_of_each_family(scores)[:1]]
        return sorted(rest, key=lambda x: sum(self._distance(self._point(x), y) for y in best))

    def _steps_from(
        self, centre: Point, tried: Mapping[Point, float], changes_family: bool
    ) -> list[Point]:
        steps = []
        for axis, values in enumerate(self._values):
            if axis in self._families and not changes_family:
                continue
            places = {point[axis] for point in self._at}
            if axis not in self._words:
                below, above = ([x for x in places if y * x > y * centre[axis]] for y in (-1, 1))
                places = {*sorted(below)[-1:], *sorted(above)[:1]}
            for place in (x for x in range(len(values)) if x in places and x != centre[axis]):
                step = self._step(centre, axis, place)
                if step and not (axis in self._words and self._has_lost(centre, step, axis, tried)):
                    steps.append(step)
        return steps

    def _step(self, centre: Point, axis: int, place: int) -> Point | None:
        """With that value, and as little else changed as makes a variant."""
        if (key := (centre, axis, place)) not in self._steps:
            fixed = [x for x in self._families if x != axis]
            able = (
                x for x in self._at if x[axis] == place and all(x[i] == centre[i] for i in fixed)
            )
            self._steps[key] = min(
                able, key=lambda x: (self._distance(x, centre), -self._fullness(x)), default=None
            )
        return self._steps[key]

    def _has_lost(
        self, centre: Point, step: Point, axis: int, tried: Mapping[Point, float]
    ) -> bool:
        """Whether this word has clearly lost in the family, each time and at least twice."""
        losses = [
            tried[other] > _CLEAR_LOSS * score
            for point, score in tried.items()
            if point[axis] == centre[axis]
            and (other := (*point[:axis], step[axis], *point[axis + 1 :])) in tried
        ]
        return len(losses) > 1 and all(losses)

    def _as_seed(self, point: Point, turn: int, fullest: bool = True) -> tuple[float, ...]:
        other_words = sum(point[x] != min(turn, len(self._values[x]) - 1) for x in self._words)
        from_middle = sum(abs(x - len(y) // 2) for x, y in zip(point, self._values, strict=True))
        return other_words, self._fullness(point) * (-1 if fullest else 1), from_middle

    def _fullness(self, point: Point) -> float:
        return self._registers(self._at[point])

    def _distance(self, a: Point, b: Point) -> int:
        """Another word is a long way."""
        return sum(
            3 * (x != y) if axis in self._words else abs(x - y)
            for axis, (x, y) in enumerate(zip(a, b, strict=True))
        )

    def _family(self, point: Point) -> Point:
        return tuple(point[axis] for axis in self._families)

    def _point(self, variant: Variant) -> Point:
        return tuple(x.index(y) for x, (_, y) in zip(self._values, variant.values, strict=False))

    def _variants_at(self, points: Iterable[Point]) -> list[Variant]:
        return [self._at[point] for point in dict.fromkeys(points)]

    @cached_property
    def _at(self) -> dict[Point, Variant]:
        return {self._point(variant): variant for variant in self.variants}
