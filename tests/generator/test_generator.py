import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.catalog import Fusion, load_catalog
from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError
from rvvtune.generator.interleave import interleave
from rvvtune.generator.layout import WIDTH, tidy
from rvvtune.generator.render import Renderer
from rvvtune.generator.variants import Variant, conform, enumerate_variants
from rvvtune.generator.vector import Scalar, vector
from rvvtune.tuning.records.targets import find_target

CATALOG = load_catalog()
K1 = find_target("spacemit-k1").machine


def test_the_operand_chooses_the_form_of_the_instruction():
    v = vector("f32", 4)
    assert v.add("a", "b") == "__riscv_vfadd_vv_f32m4(a, b, vl)"
    assert v.sub(1, "a") == "__riscv_vfrsub_vf_f32m4(a, 1.0f, vl)"
    assert v.fma("a", Scalar("s"), "c") == "__riscv_vfmacc_vf_f32m4(c, s, a, vl)"
    assert v.of("i8").load("p") == "__riscv_vle8_v_i8m1(p, vl)"
    assert v.unsigned.compare("a", ">", 3) == "__riscv_vmsgtu_vx_u32m4_b8(a, 3, vl)"


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_a_literal_is_exactly_the_float(value):
    text = ELEMENTS["f32"].literal(value).removesuffix("f")
    parsed = float.fromhex(text) if "x" in text else float(text)
    assert struct.pack("f", parsed) == struct.pack("f", value)


def test_unrolling_interleaves_and_renames_only_locals():
    block = "// a stays\nT a = load(x + @ * vl, p->a);\nstore(y + @ * vl, a);\n"
    assert interleave(block, 3).splitlines() == [
        "// a stays",
        "T a_0 = load(x, p->a);",
        "T a_1 = load(x + vl, p->a);",
        "T a_2 = load(x + 2 * vl, p->a);",
        "store(y, a_0);",
        "store(y + vl, a_1);",
        "store(y + 2 * vl, a_2);",
    ]


@pytest.mark.parametrize(
    ("test", "union"),
    [
        ("{}", "__riscv_vmor_mm_b16(a_0, a_1, vl)"),
        ("__riscv_vmsgtu_vx_u32m2_b16({}, 9, vl)", "__riscv_vmaxu_vv_u32m2(a_0, a_1, vl)"),
        ("__riscv_vmfgt_vf_f32m2_b16({}, 9.0f, vl)", "__riscv_vfmax_vv_f32m2(a_0, a_1, vl)"),
    ],
)
def test_unrolled_strips_share_one_test_for_rare_lanes(test, union):
    branch = f"if (RVVK_UNLIKELY(__riscv_vfirst_m_b16({test}, vl) >= 0)) {{{{".format
    lines = interleave(f"T a = load();\n{branch('a')}\nmend(a);\n}}\n", 2).splitlines()
    assert lines[2:] == [branch(union), "{", "mend(a_0);", "}", "{", "mend(a_1);", "}", "}"]


NAMES = st.from_regex(r"[a-z]{1,20}", fullmatch=True)
CALLS = st.recursive(
    NAMES,
    lambda inner: st.builds("{}({})".format, NAMES, st.lists(inner, max_size=4).map(", ".join)),
)


@given(CALLS)
def test_wrapping_changes_only_white_space_and_is_stable(call):
    text = f"void f(void) {{\nint x = {call};\n}}"
    tidied = tidy(text)
    assert "".join(tidied.split()) == "".join(text.split())
    assert tidy(tidied) == tidied


def test_a_string_that_is_wider_than_a_line_stays_whole():
    literal = '"' + "add t0, t0, t1; " * 10 + '"'
    assert literal in tidy(f"f(x, {literal}, y);")


def test_a_macro_is_indented_by_its_own_braces():
    lines = ["#define A(i) \\", "  if (i) { \\", "    f(i, \\", "        1); \\", "  }", "int x;"]
    assert tidy("\n".join(map(str.strip, lines))).splitlines() == lines


@pytest.mark.parametrize("name", ["f32_exp", "f32_sin", "f16_log", "f32_gelu_precise"])
def test_emitted_lines_fit(name):
    spec = CATALOG.specs[name]
    variant = enumerate_variants(spec, K1)[0][-1]
    text = tidy(Renderer(CATALOG).variant(spec, variant))
    assert max(map(len, text.splitlines())) <= WIDTH


def test_variants_that_cannot_fit_are_pruned():
    variants, pruned = enumerate_variants(CATALOG.specs["f32_exp"], K1)
    shapes = {(x.params["lmul"], x.params["unroll"]) for x in variants}
    assert {(1, 1), (4, 2), (8, 1)} <= shapes
    assert not {(8, 2), (4, 3)} & shapes
    assert pruned > 0


@pytest.mark.parametrize("spec", CATALOG.specs.values(), ids=CATALOG.specs)
def test_a_name_gives_back_its_variant(spec):
    variants = enumerate_variants(spec, K1)[0]
    assert variants
    assert all(conform(spec, Variant.parse(x.name)) == x for x in variants[::7])


def test_stored_parameters_survive_a_new_axis_but_not_a_lost_value():
    spec = CATALOG.specs["f32_exp"]
    assert conform(spec, Variant.parse("lmul=4,unroll=2")).params["constants"] == 0
    assert conform(spec, Variant.parse("lmul=4,unroll=2,degree=77")) is None
    assert conform(spec, Variant.parse("lmul=4,unroll=2,gone=1")) is None
    gemm = CATALOG.specs["f32_gemm"]
    assert conform(gemm, enumerate_variants(gemm, K1)[0][0].changed({"block_rows": "1);"})) is None


SPEC = 'format = 1\n[mine]\nsummary = "s"\nparameters = "int n"\nworkloads = ["n=1"]\n'


def test_digits_in_quotes_are_a_number_so_that_their_winner_is_found_again(tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC + 'axes = { window = ["1", "3x3"] }')
    spec = load_catalog([tmp_path]).specs["mine"]
    variants = enumerate_variants(spec, K1)[0]
    assert [x.params["window"] for x in variants] == [1, "3x3"]
    assert [conform(spec, Variant.parse(x.name)) for x in variants] == variants


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPEC + "axis = {}", "unknown key 'axis'; the nearest is 'axes'"),
        (SPEC + 'like = "_unery"', "the nearest is '_unary'"),
        (SPEC + 'like = "mine"', "like itself"),
        (SPEC + "axes = { lmul = [] }", "axes.lmul must list"),
        (SPEC + 'axes = { a = ["*/"] }', "plain words"),
        (SPEC + 'families = ["rows"]', "unknown axis in families"),
        (SPEC + 'registers = "lmull * 2"', "'lmull' is undefined"),
        (SPEC + f"axes = {{ a = {[*range(101)]}, b = {[*range(300)]} }}", "the limit is 30,000"),
        (SPEC.replace("1\n", "2\n", 1), "upgrade rvvtune"),
        (SPEC.replace('summary = "s"', ""), "summary is missing"),
    ],
)
def test_a_mistake_in_a_spec_names_its_file_and_cause(tmp_path, text, message):
    (tmp_path / "spec.toml").write_text(text)
    with pytest.raises(UserError, match=rf"spec\.toml.*{re.escape(message)}"):
        enumerate_variants(load_catalog([tmp_path]).specs["mine"], K1)


@pytest.mark.parametrize("line", ["{{ vector('f32', 4).ad('a', 1) }}", "{% if %}", "{{ lmull }}"])
def test_a_mistake_in_a_template_names_its_line(tmp_path, line):
    (tmp_path / "spec.toml").write_text(SPEC)
    (tmp_path / "kernel.c.j2").write_text(f"{{{{ signature }}}} {{\n\n{line}\n}}")
    catalog = load_catalog([tmp_path])
    with pytest.raises(UserError, match=r"kernel\.c\.j2:3: "):
        Renderer(catalog).variant(catalog.specs["mine"], Variant(()))


def test_no_mark_of_ours_is_left_in_what_is_rendered(tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    (tmp_path / "empty.j2").write_text("| {{ '' }} |\n  {{ '' }}\nend")
    (tmp_path / "cut.j2").write_text("{{ named('half', 0.5).mark('float', '0.5f')[:-1] }}")
    renderer = Renderer(load_catalog([tmp_path]))
    assert renderer.render(f"{tmp_path.name}/empty.j2", {}) == "|  |\nend"
    with pytest.raises(UserError, match=r"cut\.j2: it renders a control character"):
        renderer.render(f"{tmp_path.name}/cut.j2", {})


def test_a_fused_kernel_needs_only_its_own_post_ops():
    catalog = load_catalog(fused={"mine": Fusion("f32_chain", "sin+add:f32")})
    needs = {spec.name for spec in catalog.with_needs([catalog.specs["mine"]])}
    assert needs == {"mine", "f32_sin", "f32_add", "f32_add_scalar"}
