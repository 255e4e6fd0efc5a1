"""A small set of things that leaves each user one that it accepts."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

User = TypeVar("User", bound=Hashable)
Thing = TypeVar("Thing", bound=Hashable)


def cover(accepted: Mapping[User, Sequence[Thing]]) -> dict[User, Thing]:
    """Each user lists what it has now, and then what else it accepts, best first.

    Things are dropped one by one, from the least accepted, while every user is left another. So a
    user changes only if what it has now goes altogether, and nothing that is left could go too.
    """
    acceptances = Counter(thing for things in accepted.values() for thing in things)
    holders = Counter(things[0] for things in accepted.values())
    kept = set(holders)
    for thing in sorted(holders, key=lambda x: (acceptances[x], holders[x])):
        others = kept - {thing}
        if all(others.intersection(things) for things in accepted.values()):
            kept = others
    return {user: next(x for x in things if x in kept) for user, things in accepted.items()}
