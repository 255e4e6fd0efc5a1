"""Templates declare their functions, and one that does not stays in one piece."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.errors import UserError
from rvvtune.generator.render import Renderer
from rvvtune.generator.uncommenting import code_of
from rvvtune.generator.variants import Variant, conform

BUILT_IN = Renderer(load_catalog())
ENTRY = "{% function signature %}\nreturn;\n{% endfunction %}\n"
HELPER = '{% function "RVVK_INLINE int", name ~ "_one", "int k" %}\nreturn 1;\n{% endfunction %}\n'
STATEMENTS = st.sampled_from(["x = 1;", "// }", 'f("}//");', "c = '{';", "#if A\n}\n#endif"])


def rendered(folder, template):
    (folder / "spec.toml").write_text('format = 1\n[own]\nlike = "f32_abs"\ntemplate = "own.j2"\n')
    (folder / "own.j2").write_text(template)
    renderer = Renderer(load_catalog([folder]))
    spec, variant = renderer.catalog.specs["own"], Variant(())
    return renderer.functions(spec, variant), code_of(renderer.variant(spec, variant))


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(STATEMENTS, min_size=1, max_size=6).map("\n".join))
def test_a_function_ends_where_it_is_declared_to_whatever_it_holds(tmp_path_factory, body):
    template = "// Why.\n" + HELPER.replace("return 1;", body) + ENTRY
    (helper, entry), _ = rendered(tmp_path_factory.mktemp("own"), template)
    assert (helper.role, helper.comment, helper.body) == ("_one", "// Why.\n", body + "\n")
    assert (entry.role, helper.is_inline, entry.is_inline) == ("", True, False)


@pytest.mark.parametrize(
    "template",
    [
        "{{ signature }} { return; }",
        HELPER + "{{ signature }} { return; }",
        "#define A 1\n" + ENTRY,
        HELPER.replace('name ~ "_one"', '"one"') + ENTRY,
    ],
)
def test_a_template_with_anything_undeclared_stays_in_one_piece(tmp_path, template):
    functions, code = rendered(tmp_path, template)
    assert functions == []
    assert code.endswith("float *y) { return; }")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (ENTRY.replace("return;", HELPER), r"own.j2:\d: a function is declared inside another"),
        ('{% function "void", name %}{% endfunction %}', "own.j2:1: function takes `signature`"),
    ],
)
def test_a_wrong_declaration_is_blamed(tmp_path, template, message):
    with pytest.raises(UserError, match=message):
        rendered(tmp_path, template)


def test_a_constant_is_declared_once_under_a_name_that_is_free(tmp_path):
    third, tenth = (f'{{{{ t.literal(named("k", {x})) }}}}' for x in ("1 / 3", "0.1"))
    body = f"return {third} * k + {tenth} * {third};"
    _, code = rendered(tmp_path, HELPER.replace("return 1;", body) + f"#define A {third}")
    assert code.endswith(
        "(int k) { const float k_2 = 0x1.555556p-2f; const float k_3 = 0x1.99999ap-4f; "
        "return k_2 * k + k_3 * k_2; } #define A 0x1.555556p-2f"
    )


def test_the_built_in_templates_declare_all_their_functions():
    chance, declared = random.Random(0), {}
    for spec in BUILT_IN.catalog.specs.values():
        blocks = tuple((block, 64) for block in spec.blocks)
        points = (tuple((x, chance.choice(y)) for x, y in spec.axes.items()) for _ in range(2000))
        variant = next(filter(None, (conform(spec, Variant(x + blocks)) for x in points)))
        declared[spec.name, variant.name] = BUILT_IN.functions(spec, variant)
    assert [key for key, functions in declared.items() if not functions] == []
