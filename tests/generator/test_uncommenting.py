"""Telling code from comments."""

from rvvtune.generator.uncommenting import code_of


def test_only_comments_and_layout_leave_the_code_the_same():
    assert code_of('a = "//"; // why\n  b;') == code_of('a =\n"//"; /* how */ b;')
    assert code_of('a = "//x";') != code_of('a = "//y";')
