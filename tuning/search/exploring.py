"""Goes through a space from coarse to fine, as far as the options ask."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rvvtune.generator.variants import Variant
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.search.space import BATCH_SIZE, Scores, Space

# Besides the best, so many groups are refined, if they are within this of it.
_OTHER_GROUPS, _PROMISING = 2, 1.1

# Tries those that are new to it, in this order, and scores them all.
Scorer = Callable[[Sequence[Variant]], Scores]


@dataclass(frozen=True)
class Thoroughness:
    tries_all: bool = False
    spare: Budget | None = None  # to go on with, once the usual search has ended

    @property
    def has_time(self) -> bool:
        return self.spare is not None and self.spare.left > 0


def explore(
    space: Space,
    scorer: Scorer,
    thoroughness: Thoroughness,
    known: Sequence[Variant] = (),
    guide: Scorer | None = None,
) -> list[Variant]:
    """All that were scored. `known` have done well elsewhere, and are tried first.

    A `guide` is a model beside a board. It adds its best of each group to the seeds, however
    poor it thinks them, and orders the trials. It drops none.
    """
    if thoroughness.tries_all or len(space.variants) <= BATCH_SIZE:
        return [*scorer(space.variants)]
    start = [*dict.fromkeys([*known, *space.seeds()])]
    if guide:
        start = [*dict.fromkeys([*space.best_of_each_group(_refined(space, guide, start)), *start])]
        scorer = _in_order_of(guide, scorer)
    scores = _refined(space, scorer, start)
    while thoroughness.has_time and (
        more := space.refinements(scores, len(scores), math.inf) or space.untried(scores)
    ):
        scores = scorer([*scores, *more[:BATCH_SIZE]])
    return [*scores]


def _refined(space: Space, scorer: Scorer, start: Sequence[Variant]) -> Scores:
    scores = scorer(start)
    while more := space.refinements(scores, _OTHER_GROUPS, _PROMISING):
        scores = scorer([*scores, *more])
    # That all of a few have failed says little of the rest.
    return scores if space.best_of_each_group(scores) else scorer(space.variants)


def _in_order_of(guide: Scorer, scorer: Scorer) -> Scorer:
    def ordered(variants: Sequence[Variant]) -> Scores:
        scores = scorer(sorted(variants, key=guide(variants).__getitem__))
        return {variant: scores[variant] for variant in variants}

    return ordered
