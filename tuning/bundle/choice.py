"""Turns the winners of several workloads into the rule by which a call finds its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rvvtune.generator.variants import Variant
from rvvtune.tuning.records.results import Outcome
from rvvtune.tuning.records.tile_costs import TileCost, cheapest
from rvvtune.tuning.records.winners import WinnerSet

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


@dataclass(frozen=True)
class Exact:
    """For one shape that was tuned for."""

    sizes: tuple[tuple[str, int], ...]
    then: str
    otherwise: "Choice"

    @property
    def condition(self) -> str:
        return " && ".join(f"{feature} == {size}" for feature, size in self.sizes)


@dataclass(frozen=True)
class Cheapest:
    """By the estimate of a product, whose m, n and k are the `features`."""

    features: tuple[str, ...]
    tiles: tuple[tuple[str, TileCost], ...]


Choice = str | Branch | Exact | Cheapest


def choose(
    won: Sequence[tuple[Outcome, str]], costs: Mapping[str, TileCost], features: Mapping[str, str]
) -> Choice:
    """Each outcome comes with the name of its winner, and `costs` go by those names. `features`
    gives the C expression of each."""
    tiles = {name: cost for name, cost in costs.items() if any(name == x for _, x in won)}
    if not tiles:
        return decide([(x.features, name) for x, name in won], features)
    choice: Choice = Cheapest((*features.values(),), (*tiles.items(),))
    choice = choice if len(tiles) > 1 else next(iter(tiles))
    for outcome, name in reversed(won):
        sizes = {features[x]: outcome.features[x] for x in features if x in outcome.features}
        is_served = name in tiles and (
            outcome.by_estimate
            or (len(sizes) == len(features) and cheapest(tiles, [*sizes.values()]) == name)
        )
        if sizes and not is_served:
            choice = Exact((*sizes.items(),), name, choice)
    return choice


def called(
    winner_set: WinnerSet, won: Sequence[tuple[Outcome, Variant]], features: Mapping[str, int]
) -> Variant:
    """The one of `won` that a bundle calls for a problem with these features."""
    costs = {x.name: cost for x, cost in winner_set.tiles.items()}
    choice = choose([(x, y.name) for x, y in won], costs, {x: x for x in features})
    return Variant.parse(follow(choice, features))


def decide(samples: Sequence[Sample], features: Mapping[str, str]) -> Choice:
    """A few comparisons of sizes."""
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
    match choice:
        case Branch(feature, limit, then, otherwise):
            return follow(then if values[feature] <= limit else otherwise, values)
        case Exact(sizes, then, otherwise):
            return then if all(values[x] == y for x, y in sizes) else follow(otherwise, values)
        case Cheapest(features, tiles):
            return cheapest(dict(tiles), [values[x] for x in features])
    return choice


def _winners(samples: Sequence[Sample]) -> int:
    return len({winner for _, winner in samples})
