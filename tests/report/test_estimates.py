"""What the report makes of the cycle model's figures, in results that are made up here."""

import json
import re
from pathlib import Path

import pytest

from rvvtune.generator.errors import UserError
from rvvtune.tuning import project
from rvvtune.tuning.commands.report import report_command
from rvvtune.tuning.console import warn
from rvvtune.tuning.records import cores

MODEL = "the cycle model of toy"


def outcome(name, time, work=1000.0, **estimate):
    found = {"name": name, "work": work, "winner": "rows=6", "time": time}
    return found | ({"estimate": {"cycles": round(time)} | estimate} if estimate else {})


def write(folder, target, outcomes, variants=None, facts=None, **timing):
    timing = {"evidence": "estimated", "method": MODEL, "clock": "cycles", "flags": "-O2"} | timing
    winners = {"rows=6": {"source": "0", "vlens": [128], "cases": 1}}
    kernel = timing | {"compiler": "cc", "unit": "MAC", "workloads": outcomes, "winners": winners}
    documents = {
        "": {
            "target": {"name": target, "vlen": 256} | (facts or {}),
            "kernels": {"f32_gemm": kernel},
        },
        "trials": {"kernels": {"f32_gemm": {"variants": variants or {}}}},
    }
    for place, document in documents.items():
        (folder / place).mkdir(parents=True, exist_ok=True)
        (folder / place / f"{target}.json").write_text(json.dumps({"format": 2} | document))


@pytest.fixture
def results(tmp_path):
    return tmp_path / "tuning/results"


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Runs in this process and without the built-in results, which take long to read."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(project, "BUILT_IN", tmp_path / "none")

    def run(*options):
        warn.cache_clear()
        report_command(options, standalone_mode=False)
        return capsys.readouterr()

    return run


def forms(report, target):
    """The text, the JSON and the page."""
    options = ((), ("--json",), ("--html", "page.html"))
    text, document, _ = (report("--target", target, *x).out for x in options)
    return text, json.loads(document), Path("page.html").read_text()


def write_toy_core(folder):
    """L2 moves 8 bytes a cycle, and DRAM 2."""
    core = cores.read_core(cores.BUILT_IN / "spacemit-x60.toml")
    figures = {
        f"memory.{level}_{way}": cores.Figure(lines * cycles, "guessed")
        for level, cycles in (("l2", 8), ("dram", 32))
        for way, lines in (("read", 1), ("write", 1), ("copy", 2))
    }
    (folder / cores.LOCAL).mkdir(parents=True)
    text = cores.core_text(cores.CoreFile("toy", {**core.figures, **figures}))
    (folder / cores.LOCAL / "toy.toml").write_text(text)


def test_memory_gives_a_range_and_a_place_under_the_roofs(tmp_path, report, results):
    write_toy_core(tmp_path)
    outcomes = [
        outcome("streams", 2000.0, range=[1600, 4000], l2_bytes=500, dram_bytes=4000),
        outcome("blocked", 125.0, l2_bytes=100),
        outcome("<small>", 250.0, l2_bytes=0),
    ]
    write(results, "toy", outcomes, facts={"macs_per_cycle": 8})
    text, document, page = forms(report, "toy")
    assert re.search(r"streams +0\.50 MACs/cycle +0\.25 to 0\.62", text)
    assert "0.25 to 0.62" in page
    streams, blocked, _ = document["rows"]
    assert (streams["cycles"], streams["range"], streams["dram_bytes"]) == (
        2000,
        [1600, 4000],
        4000,
    )
    assert blocked["range"] is None

    assert "L2 reads 8 bytes a cycle" in page
    assert "without caches" not in page and "no caches" not in page
    pattern = r'<circle cx="(\S+)" cy="(\S+)"[^>]*>\s*<title>f32_gemm, (\S+):'
    dots = {name: (float(x), float(y)) for x, y, name in re.findall(pattern, page)}
    assert dots["streams"][0] < dots["blocked"][0] < dots["&lt;small&gt;"][0]
    [peak] = re.findall(r' (\S+)H\d+" class="roof peak"', page)
    assert dots["blocked"][1] == float(peak)
    # 4,000 bytes in 2,000 cycles are all that DRAM gives.
    roofs = re.findall(r'M(\S+) (\S+)L(\S+) (\S+)" class="roof"', page)
    (x, y), (x0, y0, x1, y1) = dots["streams"], map(float, roofs[1])
    assert y == pytest.approx(y0 + (x - x0) * (y1 - y0) / (x1 - x0), abs=0.5)


def test_a_board_tune_tests_the_model(report, results):
    variants = {
        "rows=6": {"times": {"a": 500}, "estimates": {"a": 1100}},
        "rows=7": {"times": {"a": 1000}, "estimates": {"a": 1400}},
        "rows=1": {"times": {"a": 9000}},
    }
    outcomes = [outcome("a", 500.0, cycles=1100, range=[1100, 3000])]
    board = {"evidence": "measured", "clock": "ns", "method": "the monotonic clock"}
    write(results, "board", outcomes, variants, {"ghz": 2.0}, **board)
    text, document, page = forms(report, "board")
    line = "2 measured times, taken at 2 GHz: mean error 20.0%, worst -30% (f32_gemm, a)"
    assert line in text and line in page
    assert "1,400 estimated, 2,000 measured" in page
    assert "range" not in text
    assert document["rows"][0]["estimate"] == 1100
    assert document["model_error"]["board"] == pytest.approx(
        {"mean": 0.2, "worst": 0.3, "times": 2}
    )

    write(results, "board", outcomes, variants, **board)
    text, document, page = forms(report, "board")
    assert "its ghz" in text and "its ghz" in page and not document["model_error"]

    write(results, "board", outcomes, variants, {"ghz": 2.0}, **board | {"evidence": "emulated"})
    assert "mean error" not in report().out


def test_a_simulated_time_is_not_called_measured(tmp_path, report, results):
    write_toy_core(tmp_path)
    outcomes = [outcome("a", 1000.0, cycles=1100, range=[1100, 3000], l2_bytes=500)]
    write(results, "toy", outcomes, evidence="simulated", method="mcycle")
    text, _, page = forms(report, "toy")
    line = "against 1 simulated time: mean error 10.0%"
    assert line in text and line in page
    assert "1,100 estimated, 1,000 simulated" in page
    assert "Roofline" in page and "slow and fast boards" not in page
    assert "measured" not in text + page


def test_the_loss_of_a_shared_winner_is_what_tuning_is_worth(report, results):
    shared = [
        outcome("a", 150.0, by_target={"big": 100, "little": 800, "other": 1, "old": 1}),
        outcome("b", 150.0, by_target={"big": 110, "little": 200, "absent": 1}),
    ]
    write(results, "any", shared, facts={"serves": ["big", "little", "other", "old", "absent"]})
    write(results, "big", [outcome("a", 100.0, l2_bytes=0)])
    write(results, "little", [outcome(name, 100.0, l2_bytes=0) for name in "ab"])
    write(results, "other", [outcome("a", 100.0, l2_bytes=0)], flags="-O0")
    write(results, "old", [outcome("a", 100.0)], method="llvm-mca 22")
    text, document, page = forms(report, "any")
    assert "What tuning is worth on each core" in text
    assert re.search(r"geometric mean +1\.00x +4\.00x *\n +worst +1\.00x +8\.00x", text)
    assert [x["tuning_worth"] for x in document["rows"]] == [{"big": 1, "little": 8}, {"little": 2}]
    summary = document["tuning_worth"]["any"]
    assert summary["little"] == pytest.approx({"mean": 4, "worst": 8, "rows": 2})
    assert re.search(r"(?s)<td>little</td>.*?4\.00x.*?8\.00x</td><td[^>]*>f32_gemm, a<", page)


def test_another_model_is_no_regression_and_is_not_passed_over_in_silence(
    tmp_path, report, results
):
    write(results, "toy", [outcome("a", 200.0)], method=f"{MODEL}; near ties go by llvm-mca 22")
    write(tmp_path / "mca", "toy", [outcome("a", 100.0)], method="llvm-mca 22, spacemit-x60 model")
    write(tmp_path / "same", "toy", [outcome("a", 100.0)])
    limited = ("--max-slowdown", "5", "--against")
    for form in ((), ("--markdown",)):
        done = report(*limited, "mca", *form)
        assert "not comparable" in done.out
        assert not re.search("slower|0.50x", done.out)
        assert "could not judge 1 of 1 times: toy was estimated by llvm-mca 22" in done.err
    [row] = json.loads(report(*limited, "mca", "--json").out)["rows"]
    assert row["comparable"] is False and "over_earlier" not in row
    with pytest.raises(UserError, match=r"more than 5% slower: f32_gemm \(a\)"):
        report(*limited, "same")


def test_an_impossible_estimate_is_refused(report, results):
    write(results, "toy", [outcome("a", 200.0, range=[0, 300])])
    with pytest.raises(UserError, match=r"f32_gemm: .* is 0; tune it again"):
        report()
