"""Chains, problem descriptors, workloads and the files that people write."""

import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.chains import POSTOPS, Step, parse_chain
from rvvtune.generator.errors import UserError
from rvvtune.tuning.config import load_config
from rvvtune.tuning.descriptors import parse_descriptor
from rvvtune.tuning.targets import Target, read_target, target_files, target_text, validated
from rvvtune.tuning.workloads import parse_workload, read_batch

SPECS = load_catalog().specs
FLOATS = st.floats(width=32, allow_nan=False)
POLICIES = {"common": "scalar", "per_oc": "per_channel", "per_tensor": "per_element"}


@st.composite
def steps(draw):
    op = draw(st.sampled_from(list(POSTOPS.values())))
    if op.kind in ("binary", "select"):
        policy = draw(st.sampled_from(list(POLICIES)))
        return f"{op.name}:f32:{policy}", Step(op, broadcast=POLICIES[policy])
    numbers = sorted(draw(FLOATS) for _ in op.parameters)
    return ":".join([op.name, *map(repr, numbers)]), Step(op, *numbers)


@given(st.lists(steps(), min_size=1, max_size=32), st.booleans())
def test_a_chain_reads_back(chain, shout):
    text = "+".join(text for text, _ in chain)
    assert parse_chain(text.upper() if shout else text) == tuple(step for _, step in chain)


def test_chains_have_benchdnn_defaults_and_names():
    linear, total, add, logistic = parse_chain("linear+sum+add:f32+logistic")
    assert (linear.alpha, linear.beta, total.alpha) == (0, 0, 1)
    assert (add.broadcast, logistic.op.name) == ("scalar", "sigmoid")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rleu", "the nearest is 'relu'"),
        ("add", "must read add:f32"),
        ("add:f32:per_0c", "the nearest is 'per_oc'"),
        ("relu:nan", "not a float"),
        ("clip:2:1", "low end"),
        ("relu++abs", "unknown post-op ''"),
        ("+".join(["abs"] * 33), "the limit is 32"),
    ],
)
def test_a_bad_chain_names_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_chain(text)


@given(st.text('abdefghiklmnoprsuwx0123456789_:+-.,"= ', max_size=30))
def test_any_text_parses_or_is_refused(text):
    for kind in ("matmul", "pool", "conv"):
        with contextlib.suppress(UserError):
            assert all(isinstance(x, int) for x in parse_descriptor(kind, text).values())
    with contextlib.suppress(UserError):
        assert parse_workload(SPECS["f32_chain"], text).values["rows"] > 0


@given(*[st.integers(1, 9)] * 3, st.integers(0, 3), st.integers(0, 3))
def test_output_size_and_padding_imply_each_other(output, kernel, stride, dilation, padding):
    size = (output - 1) * stride + (kernel - 1) * (dilation + 1) + 1 - 2 * padding
    if size > 0:
        common = f"ic1_ih{size}kh{kernel}sh{stride}dh{dilation}"
        from_padding = parse_descriptor("pool", f"{common}ph{padding}")
        assert from_padding == parse_descriptor("pool", f"{common}oh{output}")
        assert (from_padding["ow"], from_padding["pw"], from_padding["od"]) == (output, padding, 1)


def test_descriptors_have_benchdnn_defaults():
    values = parse_descriptor("conv", 'IC3oc8_iw32ow16kw3sw2_n"one:dimension*3"')
    wanted = {"mb": 2, "g": 1, "dims": 1, "ih": 1, "kh": 1, "pw": 0, "dw": 0}
    assert wanted.items() <= values.items()
    assert parse_descriptor("pool", "ic1_id4kd2")["kw"] == 2
    assert parse_descriptor("matmul", "384x32:32x64") == {"m": 384, "k": 32, "n": 64}


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("matmul", "3x4:5x6", "agree in K"),
        ("matmul", "3x4", "MxK:KxN"),
        ("pool", "ic4_ih8", "kh is missing"),
        ("pool", "ic4_ih8kh3sh0", "sh is 0"),
        ("conv", "g3ic4oc3_ih8kh3", "ic is not a multiple of g"),
    ],
)
def test_a_bad_descriptor_names_its_cause(kind, text, message):
    with pytest.raises(UserError, match=message):
        parse_descriptor(kind, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [("n=99999999999", "the limit is"), ("m=4", "nearest is 'n'"), ("n=0", "limits")],
)
def test_a_bad_workload_names_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_workload(SPECS["f32_exp"], text)


def as_saved_on_windows(text):
    return b"\xef\xbb\xbf\r\n" + text.replace("\n", "\r\n\r\n").encode()


def test_files_as_people_save_them(tmp_path):
    config, target, batch = (tmp_path / name for name in ("rvvtune.toml", "k1.toml", "shapes"))
    config.write_bytes(as_saved_on_windows('Compile-On = "TARGET"\n[Bundle]\nKERNELS = "x"\n'))
    loaded = load_config(config, {})
    assert (loaded.compile_on, loaded.bundle.kernels) == ("target", ("x",))
    clean = target_files()["spacemit-k1"]
    target.write_bytes(as_saved_on_windows(clean.read_text().upper().replace("X60 CORES", "X60")))
    assert read_target(target).ids == read_target(clean).ids
    assert (read_target(target).name, read_target(target).model) == ("spacemit-k1", "spacemit-x60")
    batch.write_bytes(as_saved_on_windows('# note\nic1iw4kw2n"a #b" # more\n  ic2iw4kw2\n'))
    assert read_batch(batch) == ['ic1iw4kw2n"a #b"', "ic2iw4kw2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"kernals = []", "unknown key 'kernals'; the nearest is 'kernel'"),
        (b"[bundle]\nprefx = 'a'", "bundle: unknown key 'prefx'; the nearest is 'prefix'"),
        (b"timeout = 'long'", "timeout is 'long'; it must be a number"),
        (b"budget = -1", "budget is -1"),
        (b"cc = 'a'\nCC = 'b'", "cc is given twice"),
        (b"exec = 'taskset'", "must hold {elf}"),
        (b"[fused.x]\nbase = 'f32_chain'", "fused.x.chain is missing"),
        (b"format = '1'", "it must be a whole number"),
        ("cc =\u00a0'a'".encode(), "cc =\\xa0"),
        (b"bundle = 3", "bundle must be a table"),
        (b"cc = \n", "line 1"),
        ("cc = 'é'".encode("utf-16"), "save it as UTF-8"),
        (b"#" * (2 << 20), "larger than the limit of 1 MiB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_config_names_its_file_and_cause(tmp_path, content, message):
    (tmp_path / "rvvtune.toml").write_bytes(content)
    with pytest.raises(UserError, match=rf"rvvtune\.toml: .*{re.escape(message)}"):
        load_config(tmp_path / "rvvtune.toml", {})


def test_flags_override_the_file_whose_paths_are_relative_to_it(tmp_path):
    (tmp_path / "a.toml").write_text('cflags = "-O3"\ncc = "gcc"\nout = "bundle"')
    config = load_config(tmp_path / "a.toml", {"cc": "clang", "cflags": None})
    assert (config.cc, config.cflags, Path(config.out)) == ("clang", "-O3", tmp_path / "bundle")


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
