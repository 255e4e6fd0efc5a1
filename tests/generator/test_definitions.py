"""Reading rendered C, and naming its constants."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.constants import Named, declare_named
from rvvtune.generator.definitions import code_of, split_functions
from rvvtune.generator.elements import ELEMENTS

STATEMENTS = st.sampled_from(["x = 1;", "// }\n", "/* { # */", 'f("}//");', "c = '{';", "{ }"])


@given(st.lists(st.lists(STATEMENTS, max_size=4).map(" ".join), min_size=1, max_size=4))
def test_functions_part_where_they_end_whatever_comments_and_strings_hold(bodies):
    functions = [(f"\n// a {{\nvoid f{i}(int x) {{", f"{x}}}") for i, x in enumerate(bodies)]
    assert split_functions("".join(head + body for head, body in functions)) == functions


@pytest.mark.parametrize(
    "other", ["#define A 1\n", "int x;", "int x[] = {1};", "struct s {int x;};"]
)
def test_anything_but_functions_is_left_in_one_piece(other):
    assert split_functions(other + "void f(void) {}") is None
    assert split_functions("void f(void) {}" + other) is None


def test_a_function_may_have_its_own_macros_but_no_conditionals():
    head = "void f(int x1) {"
    body = "\n  #define A(i) \\\n  { x##i++; }\n  A(1);\n  #undef A\n}"
    assert split_functions(head + body) == [(head, body)]
    assert split_functions(head + "\n#if A\n}\n#else\n}\n#endif") is None


def test_only_comments_and_layout_leave_the_code_the_same():
    assert code_of('a = "//"; // why\n  b;') == code_of('a =\n"//"; /* how */ b;')
    assert code_of('a = "//x";') != code_of('a = "//y";')


def test_a_constant_is_declared_once_under_a_name_that_is_free():
    third, tenth = (ELEMENTS["f32"].literal(Named("k", x)) for x in (1 / 3, 0.1))
    text = f"float f(float k) {{\nreturn {third} * k + {tenth} * {third};\n}}"
    assert code_of(declare_named(text)) == (
        "float f(float k) { const float k_2 = 0x1.555556p-2f; const float k_3 = 0x1.99999ap-4f; "
        "return k_2 * k + k_3 * k_2; }"
    )
    assert declare_named(f"#define A {third}") == "#define A 0x1.555556p-2f"
