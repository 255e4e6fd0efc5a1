"""Goes through a space from coarse to fine, as far as the options ask."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rvvtune.generator.variants import Variant
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.search.space import FEW, Scores, Space

# Besides the best, so many families are refined, if they are within this of it.
_OTHER_FAMILIES, _PROMISING = 2, 1.1

# Tries those that are new to it, in this order, and scores them all.
Judge = Callable[[Sequence[Variant]], Scores]


@dataclass(frozen=True)
class Thoroughness:
    tries_all: bool = False
    spare: Budget | None = None  # to go on with, once the usual search has ended

    @property
    def has_time(self) -> bool:
        return self.spare is not None and self.spare.left > 0


def explore(
    space: Space,
    judge: Judge,
    thoroughness: Thoroughness,
    known: Sequence[Variant] = (),
    guide: Judge | None = None,
) -> list[Variant]:
    """All that the judge has tried. `known` have done well elsewhere, and are tried first.

    A `guide` is a model beside a board. It adds its best of each family to the seeds, however
    poor it thinks them, and orders the trials. It drops none.
    """
    if thoroughness.tries_all or len(space.variants) <= FEW:
        return [*judge(space.variants)]
    start = [*dict.fromkeys([*known, *space.seeds()])]
    if guide:
        start = [
            *dict.fromkeys([*space.best_of_each_family(_refined(space, guide, start)), *start])
        ]
        judge = _in_order_of(guide, judge)
    scores = _refined(space, judge, start)
    while thoroughness.has_time and (
        more := space.refinements(scores, len(scores), math.inf) or space.untried(scores)
    ):
        scores = judge([*scores, *more[:FEW]])
    return [*scores]


def _refined(space: Space, judge: Judge, start: Sequence[Variant]) -> Scores:
    scores = judge(start)
    while more := space.refinements(scores, _OTHER_FAMILIES, _PROMISING):
        scores = judge([*scores, *more])
    # That all of a few have failed says little of the rest.
    return scores if space.best_of_each_family(scores) else judge(space.variants)


def _in_order_of(guide: Judge, judge: Judge) -> Judge:
    def ordered(variants: Sequence[Variant]) -> Scores:
        scores = judge(sorted(variants, key=guide(variants).__getitem__))
        return {variant: scores[variant] for variant in variants}

    return ordered
