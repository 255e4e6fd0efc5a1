"""Turns the winners of several workloads into a few comparisons of sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

Sample = tuple[Mapping[str, int], str]  # a workload's features, and its winner


@dataclass(frozen=True)
class Branch:
    feature: str
    limit: int
    then: "Choice"
    otherwise: "Choice"

    @property
    def condition(self) -> str:
        return f"{self.feature} <= {self.limit}"


Choice = str | Branch


def decide(samples: Sequence[Sample], features: Mapping[str, str]) -> Choice:
    """`features` gives the C expression of each."""
    usable = [name for name in features if all(name in values for values, _ in samples)]
    splits = []
    for name in usable:
        sizes = sorted({values[name] for values, _ in samples})
        for low, high in pairwise(sizes):
            small = [sample for sample in samples if sample[0][name] <= low]
            large = [sample for sample in samples if sample[0][name] > low]
            # What wins on a small size seldom holds far beyond it, unlike the reverse.
            splits.append((name, min(2 * low, (low + high) // 2), small, large))
    if not splits or _winners(samples) == 1:
        return samples[0][1]
    name, limit, small, large = min(splits, key=lambda x: _winners(x[2]) + _winners(x[3]))
    then, otherwise = decide(small, features), decide(large, features)
    return then if then == otherwise else Branch(features[name], limit, then, otherwise)


def follow(choice: Choice, values: Mapping[str, int]) -> str:
    """The winner that the C comes to, given the value of each feature's expression."""
    while isinstance(choice, Branch):
        choice = choice.then if values[choice.feature] <= choice.limit else choice.otherwise
    return choice


def _winners(samples: Sequence[Sample]) -> int:
    return len({winner for _, winner in samples})
