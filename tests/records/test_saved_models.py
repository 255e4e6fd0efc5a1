"""The file of layers that `list --save` writes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import read

from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.models import Layer, Model, counted, saved_text

# As format 1 was first written. Every later release must read it.
FORMAT_1 = """# The layers of a model, for `rvvtune tune --model`.
format = 1
name = "net.onnx"
dims = ["batch=2"]
layers = [
  { name = "dense", op = "Gemm", kernel = "f32_gemm", workload = "2x4:4x6", count = 3 },
  { name = "odd", op = "Erf", workload = "2x6", stage = "prompt", note = "why" },
]
"""
MODEL = Model(
    "net.onnx",
    (
        Layer("dense", "Gemm", "f32_gemm", "2x4:4x6", 3),
        Layer("odd", "Erf", workload="2x6", stage="prompt", note="why"),
    ),
    ("batch=2",),
)
TEXT = st.lists(st.sampled_from("a\"'\\\0\n\r\x1b\x7f{}#,é層\u2028\udc80🙂")).map("".join)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "layers"


@pytest.mark.parametrize(
    "text", [FORMAT_1, "\ufeff" + FORMAT_1.replace("\n", "\r\n"), FORMAT_1.replace("name", "Name")]
)
def test_format_1_is_read_however_it_was_saved(path, text):
    path.write_bytes(text.encode())
    assert read(path).model == read(path, "batch=2").model == MODEL
    assert saved_text(MODEL) == FORMAT_1


@settings(max_examples=30)
@given(st.lists(st.builds(Layer, TEXT, TEXT, note=TEXT, count=st.integers(1, 99))))
def test_any_names_come_back(path, layers):
    model = Model("net", counted(layers))
    path.write_text(saved_text(model), encoding="utf-8")
    assert read(path).model == model
    assert sum(x.count for x in model.layers) == sum(x.count for x in layers)


def test_a_file_that_is_cut_anywhere_is_refused(path):
    for length in range(len(FORMAT_1) - 1):
        path.write_text(FORMAT_1[:length])
        with pytest.raises(UserError):
            read(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "upgrade rvvtune"),
        ("count = 3", "count = 0", "dense: count is 0"),
        ("kernel =", "kernal =", "the nearest is 'kernel'"),
        ("batch=2", "batch=4", r"it was saved with batch=4; save it again from net\.onnx"),
    ],
)
def test_a_mistake_is_named(path, old, new, message):
    path.write_text(FORMAT_1.replace(old, new))
    with pytest.raises(UserError, match=message):
        read(path, "batch=2")


def test_a_misspelt_kernel_is_refused(path):
    path.write_text(FORMAT_1.replace("f32_gemm", "f32_gem"))
    with pytest.raises(UserError, match=r"net\.onnx: layer .*'f32_gem'.*'f32_gemm'"):
        read(path)


def test_a_workload_that_its_kernel_cannot_take_is_named(path):
    path.write_text(FORMAT_1)
    assert not read(path).refusals
    path.write_text(FORMAT_1.replace("f32_gemm", "f32_pool"))
    assert "is left out, as f32_pool cannot take" in read(path).refusals
