"""Chains of post-ops as text."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.chains import POSTOPS, Step, chain_text, parse_chain
from rvvtune.generator.errors import UserError

FLOATS = st.floats(width=32, allow_nan=False)
POLICIES = {"common": "scalar", "per_oc": "per_channel", "per_tensor": "per_element"}
POLICIES["per_row"] = "per_row"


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
    assert parse_chain(chain_text(parse_chain(text))) == parse_chain(text)


@given(st.lists(st.sampled_from([*POSTOPS, *":::++.-19ex", "f32", "swish", "per_oc"]), max_size=8))
def test_any_text_is_a_chain_or_is_refused(pieces):
    with contextlib.suppress(UserError):
        text = chain_text(parse_chain("".join(pieces)))
        assert chain_text(parse_chain(text)) == text


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("swish:1+eltwise_swish:1.0:0", "silu+silu"),
        ("silu:0:0", "silu"),
        ("clip_v2:0:6+eltwise_clip_v2_use_dst_for_bwd:-1:1e+1", "clip:0:6+clip:-1:10"),
        ("eltwise_relu:0x1p-3+logistic_dst+eltwise_gelu_erf", "relu:0.125+sigmoid+gelu"),
        ("sum:1:0:f32+sum:0:0+hardswish:.1667:0.50", "sum+sum:0+hardswish:0.1667:0.5"),
        ("binary_add:f16:2:abx+mul:f32:0", "add:f32:per_oc+mul:f32"),
        ("select:f32.per_oc.abx:per_tensor", "select:f32:per_oc"),
    ],
)
def test_benchdnns_spellings(text, canonical):
    assert chain_text(parse_chain(text)) == canonical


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
        ("swish:2", "only swish:1"),
        ("swish", "an alpha of 0"),
        ("mish", "no counterpart"),
        ("sum:1:3", "zero point"),
        ("add:f32:per_dim_0", "common, per_oc, per_row or per_tensor"),
        ("relu++abs", "unknown post-op ''"),
        ("+".join(["abs"] * 33), "the limit is 32"),
    ],
)
def test_a_bad_chain_names_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_chain(text)
