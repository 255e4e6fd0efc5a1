"""What the benchmarks print, in a folder with no yardstick beside it."""

import re
import sys
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run

from rvvtune.bench.rounding import modestly


@given(st.decimals("0", "1000", places=5))
def test_no_figure_is_rounded_in_our_favour(value):
    gain, cost = (Decimal(modestly(float(value), 2, is_cost)) for is_cost in (False, True))
    assert value - Decimal("0.01") < gain <= value <= cost < value + Decimal("0.01")


@pytest.mark.slow
def test_the_headline_sets_a_new_winner_beside_xnnpack(tmp_path):
    text = run(sys.executable, "-m", "rvvtune.bench.headline", "elu", cwd=tmp_path).stdout
    theirs, ours, gain = map(float, re.search(r"f32_elu +(\S+) +(\S+) +(\S+)x", text).groups())
    assert gain == pytest.approx(theirs / ours, abs=0.02)
    assert "estimated" in text
    assert [path.name for path in tmp_path.iterdir()] == ["build"]


@pytest.mark.slow
def test_figures_need_no_yardstick(tmp_path):
    text = run(sys.executable, "-m", "rvvtune.bench.figures", "rows", cwd=tmp_path).stdout
    assert re.search(r"^figure +model +unit *$", text, re.MULTILINE)
    assert re.search(r"over SKL +\d\.\d{3} +x", text)
