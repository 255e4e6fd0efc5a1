"""The choice of a winner by shape."""

from hypothesis import given
from hypothesis import strategies as st

from rvvtune.tuning.bundle.choice import decide, follow

SIZES = st.integers(1, 5000)


@given(st.dictionaries(st.tuples(SIZES, SIZES), st.sampled_from("abc"), min_size=1, max_size=8))
def test_each_tuned_shape_reaches_its_own_winner(winners):
    samples = [({"m": m, "n": n}, winner) for (m, n), winner in winners.items()]
    choice = decide(samples, {"m": "m", "n": "n"})
    assert [follow(choice, sizes) for sizes, _ in samples] == list(winners.values())


def test_a_winner_at_one_row_does_not_serve_many():
    choice = decide([({"m": 384}, "tall"), ({"m": 1}, "flat")], {"m": "m"})
    assert [follow(choice, {"m": m}) for m in (1, 2, 7, 10**6)] == ["flat", "flat", "tall", "tall"]
