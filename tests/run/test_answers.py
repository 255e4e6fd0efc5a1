"""The harness's lines, as they arrive among other output."""

import pytest
from harness_lines import sealed
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.tuning.run.answers import Answer, parse_answer

ANSWERS = st.sampled_from(
    [
        Answer(0, "pass", "12 0.5 1.2 ULP at 3"),
        Answer(17, "pass", "1 1e-05"),
        Answer(3, "time", "64 251000 250900 0 1600000"),
        Answer(1, "traced", ""),
        Answer(2, "wrong", "the sum of 1 is off by #12"),
        Answer(4, "crash", "timeout"),
    ]
)
NOISE = st.binary(min_size=1, max_size=20) | st.from_regex(rb"[0-9 ]{1,3}", fullmatch=True)
CORE = "mvendorid=1 marchid=2 mimpid=3 reachable=1 vlen=256 hwprobe=1 l1d_kib=32 l2_kib=0 khz=16"


@given(ANSWERS, NOISE, NOISE)
def test_noise_around_a_line_is_ignored(answer, before, after):
    assert parse_answer(before + sealed(answer) + after) == answer


@given(ANSWERS, NOISE, st.data())
def test_noise_in_a_line_never_gives_another_answer(answer, noise, data):
    line = sealed(answer)
    place = data.draw(st.integers(0, len(line)))
    for spoilt in (line[:place] + noise + line[place:], line[:place] + noise):
        assert parse_answer(spoilt) in (None, answer)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("time", "1 2 3"),
        ("time", "0 1 1 1 1"),
        ("pass", "many 0"),
        ("pass", "9" * 5000 + " 0"),
        ("pass", "1 nan"),
        ("other", ""),
    ],
    ids=lambda text: text[:12],
)
def test_a_whole_line_must_still_be_well_formed(kind, text):
    assert parse_answer(sealed(Answer(0, kind, text))) is None


def test_the_probes_lines():
    line = f"rvvtune1 7 core {CORE}"
    for noise in ("", "\r", "[ 12.5] eth0: up", " \x1b[0m"):
        assert parse_answer((line + noise).encode()) == Answer(7, "core", CORE)
    assert parse_answer(b"rvvtune1 0 kernel Linux 6.6\r") == Answer(0, "kernel", "Linux 6.6")
    for spoilt in (line[:-20], line.replace("256", "2eth056"), line + "0" * 5000):
        assert parse_answer(spoilt.encode()) is None
