"""Problem descriptors and workloads."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.errors import UserError
from rvvtune.tuning.problems.benchdnn import parse_descriptor
from rvvtune.tuning.problems.workloads import parse_workload

SPECS = load_catalog().specs


@given(st.text('abdefghiklmnoprsuwx0123456789_:+-.,"= ', max_size=30))
def test_any_text_parses_or_is_refused(text):
    for kind in ("matmul", "pool", "conv"):
        with contextlib.suppress(UserError):
            assert all(isinstance(x, int) for x in parse_descriptor(kind, text).values())
    with contextlib.suppress(UserError):
        assert parse_workload(SPECS["f32_chain"], text).values["rows"] > 0


@given(*[st.integers(1, 9)] * 3, st.integers(0, 3), st.integers(0, 3))
def test_output_size_and_padding_imply_each_other(output, kernel, stride, dilation, padding):
    size = (output - 1) * stride + (kernel - 1) * (dilation + 1) + 1 - 2 * padding
    if size > 0:
        common = f"ic1_ih{size}kh{kernel}sh{stride}dh{dilation}"
        from_padding = parse_descriptor("pool", f"{common}ph{padding}")
        assert from_padding == parse_descriptor("pool", f"{common}oh{output}")
        assert (from_padding["ow"], from_padding["pw"], from_padding["od"]) == (output, padding, 1)


def test_descriptors_have_benchdnn_defaults():
    values = parse_descriptor("conv", 'IC3oc8_iw32ow16kw3sw2_n"one:dimension*3"')
    wanted = {"mb": 2, "g": 1, "dims": 1, "ih": 1, "kh": 1, "pw": 0, "dw": 0}
    assert wanted.items() <= values.items()
    assert parse_descriptor("pool", "ic1_id4kd2")["kw"] == 2
    assert parse_descriptor("matmul", "384x32:32x64") == {"m": 384, "k": 32, "n": 64}


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("matmul", "3x4:5x6", "agree in K"),
        ("matmul", "3x4", "MxK:KxN"),
        ("pool", "ic4_ih8", "kh is missing"),
        ("pool", "ic4_ih8kh3sh0", "sh is 0"),
        ("conv", "g3ic4oc3_ih8kh3", "ic is not a multiple of g"),
    ],
)
def test_a_bad_descriptor_names_its_cause(kind, text, message):
    with pytest.raises(UserError, match=message):
        parse_descriptor(kind, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [("n=99999999999", "the limit is"), ("m=4", "nearest is 'n'"), ("n=0", "limits")],
)
def test_a_bad_workload_names_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_workload(SPECS["f32_exp"], text)
