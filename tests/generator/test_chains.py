"""Chains of post-ops as text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.chains import POSTOPS, Step, parse_chain
from rvvtune.generator.errors import UserError

FLOATS = st.floats(width=32, allow_nan=False)
POLICIES = {"common": "scalar", "per_oc": "per_channel", "per_tensor": "per_element"}


@st.composite
def steps(draw):
    op = draw(st.sampled_from(list(POSTOPS.values())))
    if op.kind in ("binary", "select"):
        policy = draw(st.sampled_from(list(POLICIES)))
        return f"{op.name}:f32:{policy}", Step(op, broadcast=POLICIES[policy])
    numbers = sorted(draw(FLOATS) for _ in op.parameters)
    return ":".join([op.name, *map(repr, numbers)]), Step(op, *numbers)


@given(st.lists(steps(), min_size=1, max_size=32), st.booleans())
def test_a_chain_reads_back(chain, shout):
    text = "+".join(text for text, _ in chain)
    assert parse_chain(text.upper() if shout else text) == tuple(step for _, step in chain)


def test_chains_have_benchdnn_defaults_and_names():
    linear, total, add, logistic = parse_chain("linear+sum+add:f32+logistic")
    assert (linear.alpha, linear.beta, total.alpha) == (0, 0, 1)
    assert (add.broadcast, logistic.op.name) == ("scalar", "sigmoid")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rleu", "the nearest is 'relu'"),
        ("add", "must read add:f32"),
        ("add:f32:per_0c", "the nearest is 'per_oc'"),
        ("relu:nan", "not a float"),
        ("clip:2:1", "low end"),
        ("relu++abs", "unknown post-op ''"),
        ("+".join(["abs"] * 33), "the limit is 32"),
    ],
)
def test_a_bad_chain_names_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_chain(text)
