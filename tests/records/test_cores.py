from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.cores import BUILT_IN, KEYS, Basis, Figure, core_text, read_core

X60 = BUILT_IN / "spacemit-x60.toml"


@pytest.mark.parametrize("path", sorted(BUILT_IN.iterdir()), ids=lambda path: path.stem)
def test_a_built_in_core_prices_every_class(path):
    wanted = {f"{x}.{y}" for x, names in KEYS.items() for y in names if not y[-1].isdigit()}
    optional = {"vector.fma", "pipeline.integers_overlap", "pipeline.overwrites_wait"}
    assert wanted - optional <= read_core(path).figures.keys()


@settings(max_examples=25)
@given(
    description=st.text('a "\\\n\t\x7fé😀#'),
    row=st.tuples(*[st.integers(1, 999).map(float)] * 5),
    basis=st.sampled_from(get_args(Basis)),
)
def test_a_core_reads_back_as_it_was_written(tmp_path_factory, description, row, basis):
    core = read_core(X60)
    figures = {**core.figures, "vector.gather_e8": Figure(row, basis, {"or": row[::-1]})}
    core = replace(core, description=description, figures=figures)
    path = tmp_path_factory.getbasetemp() / X60.name
    path.write_text(core_text(core))
    assert read_core(path) == core


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("issue_width = { measured = 2 }", "issue_width = 2", "measured, fitted or guessed"),
        ("issue_width = { measured = 2 }", "", "pipeline.issue_width is missing"),
        ("{ measured = 2 }", "{ measured = 0 }", "issue_width: 0 must be a number from 1"),
        ("{ measured = 2 }", "{ measured = nan }", "issue_width: nan must be a number"),
        ("{ measured = 2 }", "{ measured = 2, guessed = 3 }", "say once"),
        ("{ measured = 2 }", "{ measured = 2, slw = 3 }", "slow"),
        ("[1, 1, 2, 4, 8]", "[1, 2, 4, 8]", "vector.add: .* five numbers"),
        ("[1, 1, 2, 4, 8]", "[1, 0, 2, 4, 8]", "vector.add: 0 must be a number from 0.01"),
        ("gather =", "gahter =", "gather"),
        ("[memory]", "[memroy]", "memory"),
        ("or = true", "or = 1", "true or false"),
        ("format = 1", "format = 2", "upgrade rvvtune"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    path = tmp_path / "mine.toml"
    path.write_text(X60.read_text().replace(old, new, 1))
    with pytest.raises(UserError, match=f"mine.toml: .*{message}"):
        read_core(path)
