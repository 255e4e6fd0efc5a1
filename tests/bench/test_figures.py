"""What the benchmarks print, and what they write into the manual."""

import re
import sys
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, run

from rvvtune.bench.figures.contents import TABLES
from rvvtune.bench.figures.recorded import records
from rvvtune.bench.figures.tables import Table, with_table
from rvvtune.bench.rounding import modestly
from rvvtune.tuning.config import Config
from rvvtune.tuning.problems.workloads import parse_workload
from rvvtune.tuning.project import Project

CELLS = st.lists(st.text("ab1.`\\", max_size=4), min_size=2, max_size=2)
TABLE = st.builds(Table, st.just(["name", ">figure"]), st.lists(CELLS, max_size=3))


@given(st.decimals("0", "1000", places=5))
def test_no_figure_is_rounded_in_our_favour(value):
    gain, cost = (Decimal(modestly(float(value), 2, is_cost)) for is_cost in (False, True))
    assert value - Decimal("0.01") < gain <= value <= cost < value + Decimal("0.01")


@given(TABLE, TABLE)
def test_an_update_replaces_only_the_marked_table(old, new):
    page = "<!-- figures: a-b -->\n\n| kept |\n\n<!-- figures: a -->\n{}\ntext\n\n| kept |\n"
    filled = with_table(page.format(""), "a", old)
    assert with_table(filled, "a", new) == page.format("\n" + new.markdown())


def test_the_manual_holds_each_table_once():
    pages = ("README.md", "docs/performance.md", "docs/llama-cpp.md")
    text = "".join((ROOT / page).read_text() for page in pages)
    assert sorted(re.findall(r"<!-- figures: (\S+) -->\n\n\|", text)) == sorted([*TABLES, "shapes"])


def test_peers_figures_are_of_valid_workloads_and_none_is_recorded_twice():
    specs = Project(Config(), print).catalog.specs
    recorded = [x for x in records("spacemit-k1") if x.kernel in specs]
    calls = {
        (x.peer, x.kernel, parse_workload(specs[x.kernel], x.workload).problem) for x in recorded
    }
    assert len(calls) == len(recorded) > 100


@pytest.mark.slow
def test_the_headline_sets_a_new_winner_beside_xnnpack(tmp_path):
    text = run(sys.executable, "-m", "rvvtune.bench.headline", "elu", cwd=tmp_path).stdout
    theirs, ours, gain = map(float, re.search(r"f32_elu +(\S+) +(\S+) +(\S+)x", text).groups())
    assert gain == pytest.approx(theirs / ours, abs=0.02)
    assert "estimated" in text
    assert [path.name for path in tmp_path.iterdir()] == ["build"]


@pytest.mark.slow
def test_a_table_is_printed_and_written_into_a_page_from_any_folder(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- figures: gemm -->\n\n| stale |\n")
    command = ("-m", "rvvtune.bench.figures", "gemm", "--update", "page.md")
    text = run(sys.executable, *command, cwd=tmp_path).stdout
    ours, theirs, gain = re.search(r"1x384:384x64 +(\S+) +(\S+) +(\S+)x", text).groups()
    assert float(gain) == pytest.approx(float(ours) / float(theirs), abs=0.02)
    assert f"| 1x384:384x64 | {ours} | {theirs} | {gain}x |" in page.read_text()
    assert "stale" not in page.read_text()
