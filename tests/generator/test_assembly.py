"""Registers, operands and clobbers of inline assembly."""

import re

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.assembly import MAX_OPERANDS, Assembly
from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.errors import UserError
from rvvtune.generator.layout import tidy, without_nothing
from rvvtune.generator.registers import DoesNotFit, size_of
from rvvtune.generator.templating import Environment
from rvvtune.generator.variants import enumerate_variants
from rvvtune.generator.vector import vector
from rvvtune.tuning.records.targets import find_target

LMULS = st.sampled_from([0.5, 1, 2, 4, 8])
MACHINE = find_target("spacemit-k1").machine


def f32(lmul):
    return vector("f32", lmul)


def rendered(body, argument='vector("f32", 2)'):
    text = f"{{% call(asm) assembly({argument}) %}}\n{body}\n{{% endcall %}}"
    return without_nothing(Environment(jinja2.DictLoader({})).from_string(text).render())


def lists_of(statement):
    """The outputs, inputs and clobbers."""
    return re.findall(r"^:(.*)", statement, re.MULTILINE)


def clobbers_of(statement):
    return re.findall(r'"(\w+)"', lists_of(statement)[2])


def test_a_statement_has_just_the_operands_and_clobbers_that_it_uses():
    text = rendered("""
      {% set w, x, sum = asm.vector(), asm.float(), asm.variable("c0") %}
      {% do asm.updates("w", "idle"), asm.inputs(stride="4 * n", unused="m") %}
      {% do asm.temporaries("next", "spare"), asm.float_inputs("alpha") %}
      {{ asm.load(w, "%[w]", advance="%[stride]") }}
      addi %[next], %[a], 64
      {{ asm.load(x, "%[next]", 4) }}
      {{ asm.fma(sum, x, w) }}; {{ asm.fma(sum, "%[alpha]", w) }}
    """)
    assert tidy(text) == tidy(r"""
      __asm__ volatile(
      "vsetvli zero, %[vl], e32, m2, ta, ma\n"
      "vle32.v v0, (%[w]); add %[w], %[w], %[stride]\n"
      "addi t0, %[a], 64\n"
      "flw ft0, 4(t0)\n"
      "vfmacc.vf %[c0], ft0, v0; vfmacc.vf %[c0], %[alpha], v0\n"
      : [w] "+&r"(w), [c0] "+&vr"(c0)
      : [vl] "r"(vl), [stride] "r"(4 * n), [a] "r"(a), [alpha] "f"(alpha)
      : "memory", "vl", "vtype", "t0", "ft0", "v0", "v1");
    """)


@pytest.mark.parametrize(
    ("total", "x", "scalar", "mnemonic"),
    [
        ("f32", "f32", True, "vfmacc.vf"),
        ("f32", "f16", True, "vfwmacc.vf"),
        ("f16", "f16", False, "vfmacc.vv"),
        ("i32", "i32", True, "vmacc.vx"),
        ("i16", "i8", False, "vwmacc.vv"),
        ("u16", "u8", True, "vwmaccu.vx"),
        ("u8", "u8", True, "vmacc.vx"),
    ],
)
def test_a_multiply_add_follows_its_types(total, x, scalar, mnemonic):
    asm = Assembly(vector(total, 2).of(x))
    factor = "%[factor]" if scalar else asm.vector()
    assert asm.fma(asm.vector(vector(total, 2)), factor, asm.vector()).split()[0] == mnemonic


@given(st.lists(st.tuples(LMULS, st.booleans()), max_size=20), st.booleans())
def test_groups_are_aligned_and_apart_and_fit_just_when_they_add_up(wanted, masked):
    asm = Assembly()
    taken = [*asm.mask().numbers] if masked else []
    assert taken == [0] * masked
    for i, (lmul, is_variable) in enumerate(wanted):
        v, size = f32(lmul), max(lmul, 1)
        try:
            group = asm.variable(f"c{i}", v) if is_variable else asm.vector(v)
        except DoesNotFit:
            assert len(taken) + size > 32
            continue
        assert (len(group.numbers), group.number % size) == (size, 0)
        taken += group.numbers
    assert len(taken) == len({*taken} & {*range(32)}) == asm.vector_registers


@given(st.lists(st.tuples(LMULS, st.sampled_from(["keep", "release", "variable"])), max_size=30))
def test_released_registers_are_reused_but_never_by_a_variable(actions):
    asm, held, ever = Assembly(), set(), set()
    for i, (lmul, action) in enumerate(actions):
        is_variable = action == "variable"
        barred, size = ever if is_variable else held, size_of(f32(lmul))
        try:
            group = asm.variable(f"c{i}", f32(lmul)) if is_variable else asm.vector(f32(lmul))
        except DoesNotFit:
            assert all(barred & {*range(x, x + size)} for x in range(0, 32, size))
            continue
        assert barred.isdisjoint(group.numbers)
        ever |= {*group.numbers}
        if action == "release":
            asm.release(group)
        else:
            held |= {*group.numbers}


@given(st.sampled_from([1, 2, 4, 8]), st.integers(0, 14), st.booleans(), st.data())
def test_any_number_of_variables_stays_within_gccs_operands(lmul, inputs, pinned, data):
    count = data.draw(st.integers(1, 32 // lmul))
    asm = Assembly(f32(lmul))
    own = asm.vectors(data.draw(st.integers(0, 32 // lmul - count)))
    sums = asm.variables("c", count, pinned=pinned)
    lines = [f"use {x}" for x in (*sums, *own)] + [f"use %[a{i}]" for i in range(inputs)]
    text = asm.statement("\n".join(lines))
    outputs, given_inputs, _ = lists_of(text)
    assert 2 * outputs.count('"+') + given_inputs.count('"r"') <= MAX_OPERANDS

    # Each variable is in the registers that the text names, and comes back from those.
    places = re.findall(r'"use (\S+)\\n"', text)
    for i, place in enumerate(places[:count]):
        if place != f"%[c{i}]":
            first, index = re.search(rf"\bc{i} = .*?in_v(\d+)(?:, (\d+))?", text).groups("0")
            assert place == f"v{int(first) + int(index) * lmul}"
            assert re.search(rf"in_v{first}(, {index},| __asm__\S+ =) c{i}\b", text)
    # Each of the statement's own registers is a clobber or in an operand, and never both.
    pins = re.findall(r'register vfloat32m(\d)_t \w+ __asm__\("v(\d+)"\)', text)
    in_operands = {f"v{int(first) + i}" for size, first in pins for i in range(int(size))}
    clobbered = set(clobbers_of(text))
    assert not clobbered & in_operands
    assert {f"v{number}" for x in own for number in x.numbers} <= clobbered | in_operands


def test_pinned_variables_are_placed_once_around_a_loop():
    text = rendered("""
      {% set sum = asm.variable("c0", pinned=true) %}
      {% call(statement) asm.within() %}
        while (more()) { {{ statement }} }
      {% endcall %}
      vmv.v.v {{ sum.part(vector("f32", 1), 0) }}, {{ sum.part(vector("f32", 1), 1) }}
    """)
    order = ['in_v30 __asm__("v30") = c0;', "while", "vmv.v.v v30, v31", "); }", "c0 = in_v30;"]
    assert sorted(order, key=text.index) == order


def test_a_filled_group_is_an_operand_that_does_not_come_back():
    text = rendered("""
      {% set fields = asm.vector() %}
      {% do asm.fill(fields.part(vector("f32", 1), 1), "make()") %}
      use {{ fields }}
    """)
    assert 'register vfloat32m1_t in_v1 __asm__("v1") = make();' in text
    assert "= in_v1" not in text
    assert clobbers_of(text) == ["memory", "vl", "vtype", "v0"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{% do asm.vectors(17) %}", "no group of 2 is free beside 32"),
        ("{% do asm.vector(vector('f32', 16)) %}", "no group has an LMUL of 16"),
        ("{% do asm.floats(33) %}", "over 32 float registers"),
        ("{% do asm.floats(32), asm.float_inputs('x') %} use %[x]", "over 32 float registers"),
        ("{% do asm.integers(25) %}", "over 25 integer registers"),
        (
            "{% for i in range(15) %}{% do asm.updates('a%d' % i) %} use %[a{{ i }}]{% endfor %}",
            "30 operands",
        ),
        ("{% do asm.vector(), asm.mask() %}", "ask for the mask before"),
        ("{% set x = asm.vector() %}{% do asm.release(x, x) %}", "v0 is released twice"),
        ("{% do asm.release(asm.variable('c', pinned=true)) %}", "c is a value from C"),
        ("{{ asm.variable('c').part(vector('f32', 1)) }}", "pinned=true"),
        ("{{ asm.vector().part(vector('f32', 1), 2) }}", "m2 has no part 2 at m1"),
        ("addi %[p], %[p], 4", r'add asm.updates\("p"\)'),
        ("{% call(x) asm.within() %}{% endcall %}", "must hold its statement once"),
    ],
)
def test_a_mistake_is_named(body, message):
    with pytest.raises(UserError, match=message):
        rendered(body)


def test_a_vector_needs_a_type():
    with pytest.raises(UserError, match="has no type"):
        rendered("{{ asm.vector() }}", "")


def variants_of_family(folder, template, registers="", file="mine/sums.j2"):
    registers = registers or f"allocated('{file}', n=n, lmul=lmul)"
    family = (folder / file).parent
    family.mkdir()
    (folder / file).write_text(template)
    (family / "spec.toml").write_text(f"""format = 1
      [mine]
      summary = "Sums."
      parameters = "size_t n"
      workloads = ["n=1"]
      axes = {{ n = [3, 7, 15, 24, 26], lmul = [1, 2, 8] }}
      registers = "{registers}"
    """)
    return enumerate_variants(load_catalog([family]).specs["mine"], MACHINE)[0]


@pytest.mark.parametrize("file", ["mine/sums.j2", "matrix/steps_asm.j2"])  # hides a built-in one
def test_the_allocation_prunes_a_users_variants(tmp_path, file):
    template = """
      {% macro trial(o) %}
        {% call(asm) assembly(vector("f32", o.lmul)) %}
          {% do asm.variables("c", o.n), asm.vector(), asm.integers(o.n) %}
        {% endcall %}
      {% endmacro %}
    """
    variants = variants_of_family(tmp_path, template, file=file)
    fitting = {(x.params["n"], x.params["lmul"]) for x in variants}
    # 26 sums would fit in the vector registers, but their integers do not.
    assert fitting == {(3, 1), (7, 1), (15, 1), (24, 1), (3, 2), (7, 2), (15, 2), (3, 8)}


@pytest.mark.parametrize(
    ("registers", "message"),
    [
        ("allocated('mine/sums.j2')", r"mine/sums.j2 needs a macro trial\(o\)"),
        ("allocated('sums.j2')", "there is no template sums.j2; name it as family/file"),
    ],
)
def test_a_spec_that_asks_wrongly_is_told(tmp_path, registers, message):
    with pytest.raises(UserError, match=rf"spec.toml: \[mine\].*{message}"):
        variants_of_family(tmp_path, "", registers)


def test_float_tiles_in_assembly_may_take_every_register():
    variants = enumerate_variants(load_catalog().specs["f32_gemm"], MACHINE)[0]
    in_assembly = (x.params for x in variants if x.params["loads"] == "asm")
    assert {(x["rows"], x["lmul"], x["vectors"]) for x in in_assembly} == {
        (rows, lmul, vectors)
        for rows in range(1, 17)
        for lmul in (1, 2, 4, 8)
        for vectors in range(1, 5)
        if lmul * vectors * (rows + 1) <= 32 and rows * vectors <= 14
    }


def test_integers_go_through_a_table_so_that_fourteen_vectors_stay_operands():
    text = rendered("""
      {% set sums = asm.variables("c", 14) %}
      {% do asm.updates("w"), asm.inputs(stride="4 * n"), asm.allow_table() %}
      use {{ sums | join(", ") }}; add %[w], %[w], %[stride]
    """)
    outputs, inputs, _ = lists_of(text)
    assert outputs.count('"+&vr"') == 14 and inputs.strip() == '[table] "r"(table)'
    assert "{(uintptr_t)(vl), (uintptr_t)(w), (uintptr_t)(4 * n)}" in text
    order = ["ld t1, 8(%[table])", "add t1, t1, t2", "sd t1, 8(%[table])", "(w))table[1];"]
    assert sorted(order, key=text.index) == order


@pytest.mark.parametrize(
    ("element", "lmul", "vtype"),
    [
        ("f32", 4, "0xd0 | (7 & (2 - (vl <= all / 2) - (vl <= all / 4)))"),
        ("f16", 1, "0xc8 | (7 & (0 - (vl <= all / 2)))"),
    ],
)
def test_a_short_vector_gets_a_lower_lmul(element, lmul, vtype):
    asm = Assembly()
    assert f'[vtype] "r"({vtype})' in asm.statement(
        asm.set_least_type(vector(element, lmul), "all")
    )
