"""Names a function for what it is: whose it is, and the axes that tell it from the others."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from rvvtune.generator.spec import Spec, Value
from rvvtune.generator.variants import Variant

# The variants that have one function, each with its kernel.
Uses = Sequence[tuple[Spec, Variant]]


def distinct_names(functions: Sequence[Uses]) -> list[str]:
    """For functions of one role, which the caller appends."""
    places: dict[str, list[int]] = {}
    for place, uses in enumerate(functions):
        places.setdefault(_stem(uses), []).append(place)
    names = dict(x for stem, alike in places.items() for x in _told_apart(stem, alike, functions))
    return [names[place] for place in range(len(functions))]


def common_values(uses: Uses) -> dict[str, Value]:
    first, *others = (variant.params for _, variant in uses)
    return {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}


def _stem(uses: Uses) -> str:
    """What f32_gemm and f32_conv share belongs to neither, so its name starts with f32 alone."""
    columns = zip(*(spec.name.split("_") for spec, _ in uses), strict=False)
    owner = "_".join(words[0] for words in takewhile(lambda x: len({*x}) == 1, columns))
    blocks = uses[0][0].blocks
    numbers = [
        x for x in common_values(uses).items() if isinstance(x[1], int) and x[0] not in blocks
    ]
    return (owner or "shared") + ("".join(_label(*x) for x in numbers[:2]) or "_vector")


def _label(axis: str, value: Value | None) -> str:
    return "" if value is None else f"_{axis}{value}" if isinstance(value, int) else f"_{value}"


def _told_apart(stem: str, places: list[int], every: Sequence[Uses]) -> Iterable[tuple[int, str]]:
    if len(places) == 1:
        return [(places[0], stem)]
    parts = (
        _split_by_axis(stem, {x: common_values(every[x]) for x in places})
        or _split_by_axis(stem, {x: every[x][0][1].params for x in places})
        or {f"{stem}_{number}": [x] for number, x in enumerate(places, 1)}
    )
    return [pair for name, part in parts.items() for pair in _told_apart(name, part, every)]


def _split_by_axis(stem: str, values: dict[int, dict[str, Value]]) -> dict[str, list[int]]:
    """The places, by a longer name that holds the first axis on which they differ."""
    for axis in dict.fromkeys(axis for each in values.values() for axis in each):
        if len({each.get(axis) for each in values.values()}) > 1:
            parts: dict[str, list[int]] = {}
            for place, each in values.items():
                parts.setdefault(stem + _label(axis, each.get(axis)), []).append(place)
            return parts
    return {}
