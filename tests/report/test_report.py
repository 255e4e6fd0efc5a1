"""Reports, of results that are fixtures: the built-in ones change as boards are measured."""

import json
import re
from pathlib import Path

import pytest
from support import refusal, report_rows, rvvtune

FIXTURE = Path(__file__).with_name("results")
OURS = ("--results", FIXTURE, "--target", "sample")
EXP = (*OURS, "--kernel", "f32_exp")


@pytest.fixture
def changed(tmp_path):
    """Writes results in which f32_exp differs from the fixture's."""

    def write(folder, factor=1, workload=None, **facts):
        document = json.loads((FIXTURE / "sample.json").read_text())
        result = document["kernels"]["f32_exp"] | facts
        result["workloads"][0]["time"] *= factor
        result["workloads"][0]["name"] = workload or result["workloads"][0]["name"]
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "k1.json").write_text(
            json.dumps(document | {"kernels": {"f32_exp": result}})
        )

    return write


def rows(folder, *options):
    return report_rows(folder, *EXP, *options)


def test_every_form_calls_an_estimate_an_estimate(tmp_path):
    assert all(row["evidence"] == "estimated" and "measured" not in row for row in rows(tmp_path))
    assert (
        "sample: estimated by llvm-mca 22, spacemit-x60 model, a stand-in"
        in rvvtune("report", *EXP, cwd=tmp_path).stdout
    )
    table = rvvtune("report", "--markdown", *EXP, cwd=tmp_path).stdout
    assert "sample before (ns) | sample after (ns) | speed-up" in table
    assert "marks an estimate" in table
    assert len({line.count("|") for line in table.splitlines() if line.startswith("|")}) == 1


def test_later_results_win_but_not_over_a_measurement(tmp_path, changed):
    changed("board", 2, evidence="measured")
    changed("model", 3)
    first = rows(tmp_path)[0]["cycles"]
    assert rows(tmp_path, "--results", "model")[0]["cycles"] == 3 * first
    assert rows(tmp_path, "--results", "board", "--results", "model")[0]["cycles"] == 2 * first


def test_against_shows_changes_and_can_fail_on_a_regression(tmp_path, changed):
    changed("old", 0.9)
    output = rvvtune("report", *OURS, "--against", "old", cwd=tmp_path).stdout
    assert re.search(r"f32_exp +n=3840 .* 0\.90x +slower", output)
    assert "f32_exp (n=3840)" in refusal(
        "report", *OURS, "--against", "old", "--max-slowdown", "10", cwd=tmp_path
    )
    rvvtune("report", *OURS, "--against", "old", "--max-slowdown", "12", cwd=tmp_path)


def test_the_page_stands_alone_and_text_stays_text(tmp_path, changed):
    hostile = "<script>|*/\\"
    changed("odd", workload=hostile, rejected={"lmul=1": f"wrong: {hostile}"})
    rvvtune("report", "--html", "page.html", *OURS, "--results", "odd", cwd=tmp_path)
    page = (tmp_path / "page.html").read_text()
    for plot in (
        "LMUL and unrolling",
        "Tile shapes",
        "against error",
        "core's peak",
        "were rejected",
    ):
        assert plot in page
    assert all(mark in page for mark in ("<rect", "<circle", 'class="heat"', "&lt;script&gt;"))
    assert not re.search(r"<script|<link|src=|https?:", page)
    assert (
        "\\<script\\>\\|"
        in rvvtune("report", "--markdown", *OURS, "--results", "odd", cwd=tmp_path).stdout
    )
