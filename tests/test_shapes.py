"""Reduced problems, and the choice of a winner by shape."""

import math

from hypothesis import given
from hypothesis import strategies as st

from rvvtune.tuning.choice import decide
from rvvtune.tuning.estimate import reduced_problems

SIZES = st.integers(1, 5000)


@given(SIZES, SIZES, st.integers(1, 14), st.integers(1, 64))
def test_reduced_problems_are_small_and_add_up_to_the_whole(m, n, rows, columns):
    def cycles(m, n):
        """Tiles cost the same however few lanes they use; edges and the call cost extra."""
        panels = math.ceil(n / columns)
        return 50 + 9 * panels + 100 * panels * (m // rows) + 17 * panels * (m % rows)

    problems = reduced_problems({"m": m, "n": n}, {"m": [rows], "n": [columns]})
    assert sum(weight * cycles(**sizes) for sizes, weight in problems) == cycles(m, n)
    assert all(x["m"] < 3 * rows and x["n"] < 3 * columns for x, _ in problems)


def follow(choice, sizes):
    while not isinstance(choice, str):
        name, limit = choice.condition.split(" <= ")
        choice = choice.then if sizes[name] <= int(limit) else choice.otherwise
    return choice


@given(st.dictionaries(st.tuples(SIZES, SIZES), st.sampled_from("abc"), min_size=1, max_size=8))
def test_each_tuned_shape_reaches_its_own_winner(winners):
    samples = [({"m": m, "n": n}, winner) for (m, n), winner in winners.items()]
    choice = decide(samples, {"m": "m", "n": "n"})
    assert [follow(choice, sizes) for sizes, _ in samples] == list(winners.values())


def test_a_winner_at_one_row_does_not_serve_many():
    choice = decide([({"m": 384}, "tall"), ({"m": 1}, "flat")], {"m": "m"})
    assert [follow(choice, {"m": m}) for m in (1, 2, 7, 10**6)] == ["flat", "flat", "tall", "tall"]
