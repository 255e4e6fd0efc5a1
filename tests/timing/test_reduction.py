"""Reduced problems."""

import math

from hypothesis import given
from hypothesis import strategies as st

from rvvtune.tuning.timing.reduction import reduced_problems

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
