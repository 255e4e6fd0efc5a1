"""Target files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.targets import Target, read_target, target_text, validated


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vlen = 200", "vlen is 200; it must be a power of two from 128"),
        ('vlen = 128\nname = "a\\"; b"', "letters, digits"),
        ('vlen = 128\nmarchid = "x"', "64-bit number"),
        ('vlen = 128\nextensions = ["zfh"]', "one of v, zvfh"),
        ("vlen = 128\nformat = 2", "upgrade rvvtune"),
        ("", "vlen is missing"),
    ],
)
def test_a_bad_target_names_its_cause(tmp_path, line, message):
    (tmp_path / "k1.toml").write_text(line)
    with pytest.raises(UserError, match=rf"k1\.toml: .*{message}"):
        read_target(tmp_path / "k1.toml")


@given(st.integers(0, 2**64 - 1), st.text(st.characters(categories=("L", "P", "Zs")), max_size=20))
def test_a_written_target_reads_back(tmp_path_factory, identifier, description):
    target = validated(Target("new", 512, description, marchid=identifier))
    path = tmp_path_factory.getbasetemp() / "written.toml"
    path.write_text(target_text(target))
    assert read_target(path) == target
