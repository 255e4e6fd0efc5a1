"""The one exception for a user's mistake, and the wording of unknown names."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A cause and its cure, which the command line prints without a traceback."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UserError:
    nearest = difflib.get_close_matches(name.lower(), sorted(choices), n=1, cutoff=0)
    cure = f"the nearest is {nearest[0]!r}" if nearest else "there are none"
    return UserError(f"unknown {kind} {name!r}; {cure}")
