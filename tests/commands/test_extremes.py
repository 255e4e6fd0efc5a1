"""Documents and expressions beyond what Python itself can take."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.documents import read_json, read_toml
from rvvtune.generator.errors import UserError
from rvvtune.generator.expressions import evaluate, expand


def short(value):
    return value[:16] if isinstance(value, str) else None


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_toml, "a = " + "[" * 5000 + "]" * 5000, "nested"),
        (read_toml, "a = " + "{a=" * 100 + "1" + "}" * 100, "nested"),
        (read_toml, "[" + "a." * 1500 + "a]", "nested"),
        (read_toml, "a = " + "9" * 5000, "64 bits"),
        (read_toml, "a = 0x" + "f" * 5000, "64 bits"),
        (read_toml, "a = -" + "9" * 400, "64 bits"),
        (read_toml, 'out = "a\\u0000"', "NUL"),
        (read_toml, '[fused."\\u0000"]', "NUL"),
        (read_toml, "# \0", "NUL"),
        (read_json, '{"a":' * 5000, "nested"),
        (read_json, '{"a":' + "[" * 100 + "]" * 100 + "}", "nested"),
        (read_json, '{"a":' + "9" * 5000 + "}", "64 bits"),
        (read_json, '{"files": ["\\u0000"]}', "NUL"),
        (read_json, "{", "not JSON: "),
        (read_json, "[]", "not a JSON object"),
    ],
    ids=short,
)
def test_a_document_is_refused_by_name(tmp_path, read, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(UserError, match=f"^{tmp_path}/file: .*{message}"):
        read(tmp_path / "file")


def test_a_cores_ids_fit(tmp_path):
    document = {"marchid": 0x8000000058000001, "times": [[1.5, None]]}
    (tmp_path / "file").write_text(json.dumps(document))
    assert read_json(tmp_path / "file", 100) == document


@pytest.mark.parametrize(
    "text",
    [
        "(" * 3000 + "1" + ")" * 3000,
        "1" + "+n" * 300,
        "9" * 5000,
        "1e999",
        "[].pop()",
        "n|d([])[1]",
    ],
    ids=short,
)
def test_an_extreme_expression_is_a_mistake(text):
    with pytest.raises(UserError) as error:
        evaluate(text, {"n": 1})
    assert len(str(error.value)) < 500


@given(st.text("n019()[]{}%+-/.,|'e ", max_size=12))
def test_any_expression_is_evaluated_or_refused(text):
    with contextlib.suppress(UserError):
        assert isinstance(evaluate(text, {"n": 1}), float)
    with contextlib.suppress(UserError):
        assert isinstance(expand(f"{{{{{text}}}}}", {"n": 1}), str)
