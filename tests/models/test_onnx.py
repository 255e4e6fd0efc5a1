"""Float ONNX models, as exporters write them."""

import math
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import (
    MICROSOFT,
    Net,
    assert_read_or_refused,
    computed,
    ints,
    listed,
    read,
    small_cnn,
)
from onnx import TensorProto, helper, numpy_helper

from rvvtune.generator.errors import UserError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("onnx")


def test_layers_that_are_alike_are_counted_and_the_rest_is_named(folder):
    assert listed(small_cnn().save(folder)) == [
        (
            "strided_copy",
            "size=4,outer=1,rows=64,columns=3,x_row=1,x_column=64,y_row=3,y_column=1",
            1,
        ),
        ("f32_conv", "mb1ic3ih8oc8oh8kh3ph1,nhwc=1,post=relu", 1),
        ("f32_conv", "mb1ic8ih8oc8oh8kh3ph1,nhwc=1,post=add:f32:per_tensor", 2),
        ("f32_pool", "mb1ic8_ih8oh1kh8,layout=1,mode=1", 1),
        ("f32_gemm", "1x8:8x10", 1),
        ("no Hardmax", "1x10", 1),
    ]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from("ab+")), max_size=3), st.booleans())
def test_a_products_calls_add_up_to_its_work(folder, batches, is_constant):
    a, b = ([n if who in (own, "+") else 1 for n, who in batches] for own in "ab")
    net = Net()
    other = net.ones(*b, 5, 7) if is_constant else net.input(*b, 5, 7, name="b")
    net.MatMul(net.input(*a, 3, 5), other)
    calls = [layer.calls[0] for layer in read(net.save(folder)).layers]
    work = {x.spec.name: x.runs * x.workload.work(x.spec) for x in calls}
    packing = {} if is_constant else {"f32_gemm_pack": math.prod(b) * 5 * 7}
    assert work == {"f32_gemm": math.prod(n for n, _ in batches) * 3 * 5 * 7} | packing


def erf_gelu(net, x):
    return net.Mul(net.Mul(x, net.Add(net.Erf(net.Div(x, 2**0.5)), 1)), 0.5)


def tanh_gelu(net, x):
    inner = net.Mul(net.Add(x, net.Mul(net.Pow(x, 3), 0.044715)), 0.7978846)
    return net.Mul(net.Mul(x, 0.5), net.Add(net.Tanh(inner), 1))


@pytest.mark.parametrize(
    ("after", "chain"),
    [
        (lambda net, x: net.Clip(x, 0, 6), "clip:0:6"),
        (lambda net, x: net.Clip(x, "", 6), "clip:-inf:6"),
        (lambda net, x: net.LeakyRelu(x, alpha=0.1), "relu:0.1"),
        (lambda net, x: net.Mul(net.Sigmoid(x), x), "silu"),
        (lambda net, x: net.Mul(x, net.HardSigmoid(x, alpha=1 / 6)), "hardswish:0.16666667:0.5"),
        (
            lambda net, x: net.Div(net.Mul(x, net.Clip(net.Add(x, 3), 0, 6)), 6),
            "hardswish:0.16666667:0.5",
        ),
        (erf_gelu, "gelu"),
        (tanh_gelu, "approxgelu"),
        (lambda net, x: net.BiasGelu(x, net.ones(6), **MICROSOFT), "gelu"),
        (lambda net, x: net.Relu(net.Add(net.ones(6), x)), "relu"),
        (lambda net, x: net.Mul(net.Relu(x), net.ones(6)), "relu+mul:f32:per_oc"),
        (lambda net, x: net.Sub(net.input(2, 6, name="y"), x), "linear:-1:-0+add:f32:per_tensor"),
    ],
)
@pytest.mark.parametrize("kind", ["f32", "f16"])
def test_what_follows_a_product_becomes_its_post_ops(folder, after, chain, kind):
    net = Net(type=TensorProto.FLOAT if kind == "f32" else TensorProto.FLOAT16)
    after(net, net.MatMul(net.input(2, 4), net.ones(4, 6)))
    assert listed(net.save(folder)) == [(f"{kind}_gemm", f"2x4:4x6,post={chain}", 1)]


def test_an_output_that_is_needed_twice_takes_no_post_op(folder):
    net = Net()
    y = net.MatMul(net.input(2, 4), net.ones(4, 6))
    path = net.save(folder, y, net.Relu(y))
    assert listed(path) == [("f32_gemm", "2x4:4x6", 1), ("f32_relu", "n=12", 1)]


def layer_norm(net, x):
    centred = net.Sub(x, net.ReduceMean(x, axes=[-1]))
    deviation = net.Sqrt(net.Add(net.ReduceMean(net.Pow(centred, 2), axes=[-1]), 1e-5))
    return net.Add(net.Mul(net.Div(centred, deviation), net.ones(6)), net.ones(6))


def rms_norm(net, x):
    root = net.Sqrt(net.Add(net.ReduceMean(net.Pow(x, 2), axes=[-1]), 1e-5))
    return net.Mul(net.ones(6), net.Mul(x, net.Div(1, root)))


WINDOW = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}


@pytest.mark.parametrize(
    ("build", "wanted"),
    [
        (layer_norm, ("f32_layernorm", "rows=48,n=6", 1)),
        (rms_norm, ("f32_rmsnorm", "rows=48,n=6", 1)),
        (lambda net, x: net.Softmax(x), ("f32_softmax", "rows=48,n=6", 1)),
        (lambda net, x: net.Softmax(x, axis=2), ("f32_softmax", "rows=48,n=6", 1)),
        (lambda net, x: net.ArgMax(x, axis=-1), ("f32_argmax", "n=6", 48)),
        (lambda net, x: net.Cast(x, to=TensorProto.FLOAT16), ("f16_from_f32", "n=288", 1)),
        (lambda net, x: net.Mul(x, 3), ("f32_mul_scalar", "n=288", 1)),
        (
            lambda net, x: net.Mul(x, net.ones(2, 4, 1, 1)),
            ("f32_chain", "rows=8,channels=36,post=mul:f32:per_row", 1),
        ),
        (
            lambda net, x: net.Add(net.ones(6, 6), x),
            ("f32_chain", "rows=8,channels=36,post=add:f32:per_oc", 1),
        ),
        (
            lambda net, x: net.BatchNormalization(x, *[net.ones(4)] * 4),
            ("f32_chain", "rows=4,channels=36,post=mul:f32:per_row+add:f32:per_row", 2),
        ),
        (
            lambda net, x: net.Conv(x, net.ones(4, 1, 3, 3), group=4),
            ("f32_conv_depthwise", "g4mb2ic4ih6oc4oh4kh3,nhwc=1", 1),
        ),
        (
            lambda net, x: net.Conv(x, net.ones(8, 1, 3, 3), group=4),
            ("f32_conv", "g4mb2ic4ih6oc8oh4kh3,nhwc=1", 1),
        ),
        (
            lambda net, x: net.Conv(net.Unsqueeze(x, ints(2)), net.ones(8, 4, 1, 3, 3)),
            ("no Conv", "2x8x1x4x4", 1),
        ),
        (
            lambda net, x: net.FusedConv(x, net.ones(8, 4, 1, 1), activation="Relu", **MICROSOFT),
            ("f32_conv", "mb2ic4ih6oc8oh6kh1,nhwc=1,post=relu", 1),
        ),
        (
            lambda net, x: net.ConvTranspose(x, net.ones(4, 8, 2, 2)),
            ("f32_conv", "mb2ic4ih6oc8oh7kh2ph1,nhwc=1", 1),
        ),
        (
            lambda net, x: net.MaxPool(x, **WINDOW),
            ("f32_pool", "mb2ic4_ih6oh3kh3sh2ph1,layout=0,mode=0", 1),
        ),
        (
            lambda net, x: net.AveragePool(x, ceil_mode=1, count_include_pad=1, **WINDOW),
            ("f32_pool", "mb2ic4_ih6oh4kh3sh2ph1,layout=0,mode=3", 1),
        ),
        (
            lambda net, x: net.ReduceMean(x, axes=[-1, -2], keepdims=0),
            ("f32_pool", "mb2ic4_ih6oh1kh6,layout=0,mode=1", 1),
        ),
        (
            lambda net, x: net.Resize(x, "", np.float32([1, 1, 2, 2]), mode="linear"),
            ("f32_resize_bilinear", "ih=12,iw=6,c=4,percent=200,layout=0,coordinates=0", 1),
        ),
        (
            lambda net, x: net.Gemm(net.Flatten(x), net.ones(5, 2), transA=1, transB=1),
            ("f32_gemm", "144x2:2x5", 1),
        ),
    ],
)
def test_each_operator_gets_its_kernel(folder, build, wanted):
    net = Net()
    build(net, net.input(2, 4, 6, 6))
    assert computed(net.save(folder)) == [wanted]


def test_opset_9_has_its_own_meanings(folder):
    net = Net(opset=9)
    x = net.Conv(net.input(1, 3, 8), net.ones(4, 3, 3))
    net.Softmax(net.Clip(net.BatchNormalization(x, *[net.ones(4)] * 4), min=0.0, max=6.0))
    net.input(4, 3, 3, name=net.stored[0].name)
    assert computed(net.save(folder)) == [
        ("f32_conv", "mb1ic3iw8oc4ow6kw3,nhwc=1,post=clip:0:6", 1),
        ("f32_softmax", "rows=1,n=24", 1),
    ]


def test_operators_that_their_opset_cannot_infer_still_have_shapes(folder):
    net = Net(opset=12)
    x = net.LayerNormalization(net.input(2, 4), net.ones(4), stash_type=1)
    net.Relu(net.Where(net.GreaterOrEqual(x, 0), x, 1))
    assert listed(net.save(folder)) == [
        ("f32_layernorm", "rows=2,n=4", 1),
        ("f32_ge_scalar", "n=8", 1),
        ("cast", "n=8,source=0,result=2", 1),
        ("f32_chain", "rows=2,channels=4,post=select:f32+relu", 1),
    ]


def test_attention_is_one_kernel(folder):
    net = Net(opset=23)
    k, v = (net.input(1, 2, 5, 16, name=name) for name in "kv")
    net.Attention(net.input(1, 4, 5, 16), k, v, is_causal=1)
    assert computed(net.save(folder)) == [
        ("f32_kv_cache_append", "tokens=5,kv_heads=2,head_size=16", 1),
        ("f32_attention", "queries=5,tokens=5,heads=4,kv_heads=2,head_size=16,causal=1", 1),
    ]


@pytest.mark.parametrize(
    "weights",
    [
        lambda net: net.Constant(value=numpy_helper.from_array(net.ones(4, 6))),
        lambda net: net.ConstantOfShape(net.Constant(value_ints=[4, 6])),
        lambda net: net.Transpose(net.Identity(net.ones(6, 4))),
        lambda net: net.Cast(np.ones((4, 6), np.float16), to=TensorProto.FLOAT),
        lambda net: net.Mul(net.Reshape(net.ones(24), ints(4, -1)), 2),
    ],
)
def test_computed_weights_are_weights(folder, weights):
    net = Net()
    net.MatMul(net.input(2, 4), weights(net))
    assert listed(net.save(folder)) == [("f32_gemm", "2x4:4x6", 1)]


def test_external_weights_need_not_be_there(tmp_path):
    wanted = listed(small_cnn().save(tmp_path))
    path = small_cnn().save(tmp_path, save_as_external_data=True, location="w", size_threshold=0)
    assert listed(path) == wanted
    (tmp_path / "w").unlink()
    assert listed(path) == wanted


def test_a_computed_shape_follows_the_free_dimensions(folder):
    net = Net()
    x = net.input("batch", "past + new", None)
    rows = net.Div(net.Size(x), np.int64(4))
    x = net.Reshape(x, net.Concat(net.Unsqueeze(rows, ints(0)), ints(4), axis=0))
    net.MatMul(x, net.ones(4, 6))
    path = net.save(folder)
    assert listed(path, "Batch=2, past=0", "new = 3", "x.2=8") == [("f32_gemm", "12x4:4x6", 1)]
    free = r"leaves past \(axis 1 of x\), x\.2 \(axis 2 of x\) free"
    with pytest.raises(UserError, match=rf"{free}; give --dim past=N --dim x\.2=N$"):
        read(path, "batch=1,new=1")
    with pytest.raises(UserError, match="unknown free dimension 'nwe'; the nearest is 'new'"):
        read(path, "batch=2,past=0,new=3,x.2=8,nwe=1")


def branches(net, condition):
    graphs = {}
    for name, columns in (("then_branch", 6), ("else_branch", 8)):
        inner = Net(prefix="inner")
        inner.MatMul("x", inner.ones(4, columns))
        graphs[name] = inner.graph()
    net.input(2, 4)
    net.Relu(net.If(condition, **graphs))


def test_a_branch_is_followed_where_that_is_known(folder):
    net = Net()
    branches(net, net.input(1, name="use_cache", type=TensorProto.BOOL))
    assert listed(net.save(folder), "use_cache=1") == [("f32_gemm", "2x4:4x6,post=relu", 1)]
    assert listed(net.save(folder), "use_cache=0") == [("f32_gemm", "2x4:4x8,post=relu", 1)]
    net = Net()
    branches(net, net.Greater(net.input(name="level"), 0))
    notes = {x.layer.op: x.layer.note for x in read(net.save(folder)).layers if not x.calls}
    assert notes.keys() == {"If", "Relu"}
    assert "depends on the data" in notes["If"]


def test_a_function_is_looked_into(folder):
    net = Net()
    net.Dense(net.input(2, 4), net.ones(4, 6), domain="own")
    model, body = net.model(), [helper.make_node("MatMul", ["a", "b"], ["c"])]
    model.opset_import.append(helper.make_opsetid("own", 1))
    opsets = model.opset_import[:1]
    model.functions.append(helper.make_function("own", "Dense", ["a", "b"], ["c"], body, opsets))
    onnx.save(model, folder / "function.onnx")
    assert listed(folder / "function.onnx") == [("f32_gemm", "2x4:4x6", 1)]


def test_after_an_unknown_operator_only_the_file_can_give_a_shape(folder):
    net = Net()
    odd = net.Odd(net.input("n", 4), name="first", domain="own")
    net.MatMul(odd, net.ones(4, 6))
    [_, product] = read(net.save(folder), "n=2").layers
    assert product.layer.note == "onnx does not know the shape that Odd first gives"
    model = net.model()
    model.graph.value_info.append(helper.make_tensor_value_info(odd, net.type, ["n", 4]))
    onnx.save(model, folder / "told.onnx")
    wanted = [("f32_gemm", "2x4:4x6", 1), ("no own.Odd", "2x4", 1)]
    assert listed(folder / "told.onnx", "n=2") == wanted


def test_winograd_takes_only_the_windows_that_it_can(folder):
    net = Net()
    x = net.Relu(net.Conv(net.input(1, 4, 8, 8), net.ones(4, 4, 3, 3)))
    net.Conv(x, net.ones(4, 4, 3, 3), strides=[2, 2])
    _, dense, strided, _ = read(net.save(folder), winograd=True).layers
    assert (dense.layer.kernel, strided.layer.kernel) == ("f32_conv_winograd", "f32_conv")
    assert [x.workload.problem for x in dense.calls] == [
        "mb1ic4ih8oc4oh6kh3",
        *(f"mb1ic4ih8oc4oh6kh3,nhwc=1,tile={tile},post=relu" for tile in (2, 4)),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: setattr(model, "ir_version", 99), "IR version 99 is unknown"),
        (lambda model: setattr(model.opset_import[0], "version", 99), "opset 99 is unknown"),
        (lambda model: setattr(model.opset_import[0], "version", 8), "opset 8 is too old"),
        (lambda model: model.graph.node.pop(0), "used before a node makes it"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused(folder, change, message):
    model = small_cnn().model()
    change(model)
    onnx.save(model, folder / "changed.onnx")
    with pytest.raises(UserError, match=message):
        read(folder / "changed.onnx")


def whole_file():
    model = small_cnn().model()
    del model.opset_import[1:]
    return model.SerializeToString()


@given(st.integers(1, len(whole_file()) - 1), st.just(whole_file()))
def test_a_file_that_is_cut_anywhere_is_called_truncated(folder, lost, content):
    (folder / "cut.onnx").write_bytes(content[:-lost])
    with pytest.raises(UserError, match="truncated"):
        read(folder / "cut.onnx")


@given(st.dictionaries(st.integers(0, 500), st.integers(0, 255), max_size=3), st.just(whole_file()))
def test_a_damaged_file_is_read_or_refused(folder, changes, content):
    assert_read_or_refused(folder / "damaged.onnx", content, changes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "macs"), [("resnet50", 4.09e9), ("vgg19", 19.63e9), ("densenet121", 2.83e9)]
)
def test_the_model_zoos_networks_have_their_known_work(name, macs):
    path = Path(onnx.__file__).parent / f"backend/test/data/light/light_{name}.onnx"
    calls = [x for layer in read(path).layers for x in layer.calls if x.spec.unit == "MAC"]
    assert sum(x.runs * x.workload.work(x.spec) for x in calls) == pytest.approx(macs, rel=0.005)
