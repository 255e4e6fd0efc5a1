"""Comments are wrapped as paragraphs."""

import pytest

from rvvtune.generator.layout import tidy

FULL = "// " + "word " * 18 + "last"


def test_what_overflows_runs_on_into_the_next_line():
    text = tidy(f"{FULL} and any\n// block type.\nint x;")
    assert text == f"{FULL}\n// and any block type.\nint x;\n"
    assert tidy(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "// y = x^2\n// y may be x.",
        f"{FULL}\n// Bound: 1 ULP.",
        f"{FULL}\n// - one\n// - two",
        f"{FULL}\n// 1. one\n// 2. two",
        f"{FULL}\n//   f(x)\n//   g(x)",
        f"{FULL}\n// a   1\n// bb  2",
        f"{FULL}\n// y = a + b\n// f(y);",
        f"{FULL}\n//\n// Another paragraph.",
        f"{FULL}\n// NOLINTNEXTLINE(x)",
    ],
)
def test_lists_tables_and_code_keep_their_lines(text):
    assert tidy(text) == text + "\n"


def test_a_long_item_hangs():
    assert tidy(FULL.replace("//", "// -") + " more").endswith("word\n//   word last more\n")


def test_no_word_is_left_alone():
    assert tidy(f"{FULL} say.").endswith("word\n// word last say.\n")
