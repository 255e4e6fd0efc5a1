"""The tables of GGUF types and what follows from them, against PyPI's gguf."""

import shutil

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, SHARED_WORK, rvvtune

from rvvtune.generator.errors import UserError
from rvvtune.generator.gguf_chunks import CHUNKS, LOOKED_UP, LookUp, Ready
from rvvtune.generator.gguf_layout import Layout
from rvvtune.generator.gguf_types import FOLDER, Field, block_types


def dequantised(block, data):
    bits = int.from_bytes(data, "little")

    def numbers(values):
        patterns, low = np.zeros(values.count, int), 0
        for field in values.fields:
            mask = (1 << field.bits) - 1
            patterns += [(bits >> at & mask) << low for at in field.places(values.count)]
            low += field.bits
        return np.float32(values.levels)[patterns].repeat(block.code.count // values.count)

    d, *dmin = (np.float32(np.frombuffer(data, "<f2", 1, at)) for at in block.scales)
    weights = d * (numbers(block.factor) if block.factor else 1) * numbers(block.code)
    if block.minimum:
        return weights - dmin[0] * numbers(block.minimum)
    return weights + dmin[0] if dmin else weights


@pytest.mark.parametrize("name", block_types())
def test_a_table_gives_the_gguf_packages_weights(name):
    block = block_types()[name]
    kind, random = gguf.GGMLQuantizationType(block.gguf_type), np.random.default_rng(0)
    assert kind.name == name.upper()
    for data in random.integers(0, 256, (8, block.bytes), np.uint8):
        data[[at + 1 for at in block.scales]] &= 0xBF  # finite
        assert dequantised(block, data.tobytes()).tobytes() == gguf.dequantize(data, kind).tobytes()


@pytest.mark.parametrize(
    ("name", "old", "new", "limitation"),
    [
        ("q4_0", "zero = 8", "signed = true", "codes of 4 bits that are signed"),
        ("q5_0", "zero = 16", f"table = {[*range(32)]}", "codes of 5 bits that are looked up"),
        ("q3_k", "zero = 4", "zero = 3", "codes of 3 bits with a zero of 3"),
        ("q4_1", "count = 32", "count = 32\nzero = 8", "a dmin without minimums"),
    ],
)
def test_what_the_tiles_cannot_multiply_is_named(tmp_path, name, old, new, limitation):
    (tmp_path / "new.toml").write_text((FOLDER / f"{name}.toml").read_text().replace(old, new))
    assert limitation in Layout(block_types(tmp_path)["new"]).limitation


def test_stored_kinds_stay_and_new_ones_are_free():
    kinds = {name: x.kind for name, x in block_types().items()}
    stored = {"q4_0": 6, "q5_0": 7, "q8_0": 8, "q4_k": 9, "q6_k": 10, "q5_k": 15}
    stored |= {"q4_1": 16, "q5_1": 17, "q2_k": 18, "q3_k": 19, "iq4_nl": 20, "iq4_xs": 21}
    assert stored.items() <= kinds.items()
    assert all(kind >= 22 for name, kind in kinds.items() if name not in stored)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("at = 16", "at = 15", "bit 0 of byte 15 has 2 uses"),
        ("at = 16", "at = 17", "bit 0 of byte 16 has 0 uses"),
        ("bytes = 144", "bytes = 143", "byte 143 is used, but a block has 143 bytes"),
        ("run = 32", "run = 32, shift = 1", "code: a field crosses from one byte to the next"),
        ("run = 32", "run = 0", "code: the fields must have 1 to 8 bits in all, and runs of"),
        ("count = 8", "count = 7", "factor: count is 7; it must divide"),
        ("[4, 5, 6, 7, 12,", "[5, 6, 7, 12,", "factor: bytes and shifts must each list 8"),
        ("count = 256", "count = 256\ntable = [1, 2]", "code: its bits must stand for 16 numbers"),
        ("count = 256", "count = 256\nzero = 8\nsigned = true", "code: give only one of"),
        ("dmin = 2", "dmn = 2", "dmin"),
        ("gguf_type = 12", "gguf_type = 2", "q4_0 has the same kind or gguf_type"),
    ],
)
def test_a_mistake_in_a_table_is_named(tmp_path, old, new, message):
    shutil.copy(FOLDER / "q4_0.toml", tmp_path)
    (tmp_path / "q4_k.toml").write_text((FOLDER / "q4_k.toml").read_text().replace(old, new))
    with pytest.raises(UserError, match=rf"q4_k\.toml: .*{message}"):
        block_types(tmp_path)


@settings(derandomize=True)
@given(
    st.integers(1, 8),
    st.integers(0, 200),
    st.integers(1, 64),
    st.integers(0, 7),
    st.integers(1, 256),
)
def test_the_packers_c_finds_a_field_in_its_places(bits, at, run, shift, count):
    field = Field(bits, at, run, shift)
    place = f"8 * ({field.byte_in_c(count)}) + {field.shift_in_c(count)}".replace("/", "//")
    assert eval(f"[{place} for i in range({count})]") == field.places(count)


@settings(derandomize=True)
@given(
    st.sampled_from([*CHUNKS.values(), LOOKED_UP]),
    st.integers(1, 2),
    st.binary(min_size=10, max_size=10),
)
def test_a_chunks_multiplies_give_the_codes_that_its_pieces_hold(one, copies, data):
    chunk, bits = one.side_by_side(copies), 8 * one.lines // one.steps
    registers = dict(zip(chunk.line_registers, data, strict=False))
    sign = chunk.is_signed << (bits - 1)
    codes = [(eval(chunk.code_in_c(x), dict(registers)) ^ sign) - sign for x in range(chunk.steps)]
    found = {}
    for x, freed in chunk.operations_with_lines_freed():
        if isinstance(x, Ready):
            found[x.step] = (registers[x.target] ^ 128) - 128
        elif isinstance(x, LookUp):  # in a table of its own indices
            assert x.target != x.source
            registers[x.target] = range(16)[registers[x.source]]
        else:
            source = registers[x.source]
            product = x.factor * ((source ^ 128) - 128 if x.instruction == "vmulh" else source)
            if x.accumulates:
                product = registers[x.target] + (product if x.instruction == "vmacc" else -product)
            registers[x.target] = (product >> 8 if "mulh" in x.instruction else product) % 256
        for line in freed:
            del registers[line]
    assert found == dict(enumerate(codes))
    assert registers.keys() == {*chunk.temporaries}


@pytest.mark.slow
def test_a_type_that_is_added_by_the_manuals_recipe_passes_its_checks(tmp_path):
    name = "reversed"
    for package in ("generator", "runtime", "bench", "tuning"):
        ignored = shutil.ignore_patterns("results", "__pycache__")
        shutil.copytree(ROOT / package, tmp_path / "rvvtune" / package, ignore=ignored)
    family = tmp_path / "rvvtune/generator/templates/gguf"
    levels = f"table = {[*range(120, -121, -16)]}"
    table = (FOLDER / "q4_0.toml").read_text().replace("zero = 8", levels)
    table = table.replace("gguf_type = 2", "gguf_type = 99").replace("kind = 6", "kind = 99")
    (family / f"types/{name}.toml").write_text(table)
    with (family / "spec.toml").open("a") as spec:
        for suffix, like in (("gemm_pack", "_block_pack"), ("gemm", "_block_gemm")):
            spec.write(f'[f32_{name}_{suffix}]\nlike = "{like}"\nblock_type = "{name}"\n')
    product = ("--kernel", f"f32_{name}_gemm", "--shape", "2x256:256x8", "--variant")
    packer = ("--kernel", f"f32_{name}_gemm_pack", "--workload", "n=8,k=256", "--variant")
    for options, instruction in [
        ((*packer, "lmul=1"), "vlse8.v"),
        ((*product, "rows=1,lmul=4,via=int8,loop=asm"), "vrgather.vv"),
        ((*product, "rows=1,lmul=4,via=int8,loop=intrinsics"), "vrgather.vv"),
        ((*product, "rows=2,lmul=2,via=f16,strip=4,loop=asm"), "f16"),
    ]:
        env = {"PYTHONPATH": str(tmp_path)}
        assert (
            instruction in rvvtune("explain", *options, *SHARED_WORK, cwd=tmp_path, env=env).stdout
        )
