"""Graphs that resemble what a kernel computes, and mean something else."""

import numpy as np
import pytest
from compiled import Refused, assert_agrees, assert_close, run_model
from graph_builder import Builder
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

TOLERANCE = 2e-5


@pytest.fixture
def agrees(tmp_path):
    """Compiles the graph, checks it against ONNX Runtime, and returns its first output."""

    def check(g, *outputs, options=(), tolerance=TOLERANCE):
        model = g.model(*outputs)
        return assert_agrees(model, g.inputs.values(), tmp_path, tolerance, options=options)[0]

    return check


@pytest.fixture
def agrees_or_is_refused(agrees):
    """A refusal must name one of the nodes."""

    def check(g, *outputs, **options):
        try:
            agrees(g, *outputs, **options)
        except Refused as refusal:
            assert any(node.name in str(refusal) for node in g.nodes), refusal

    return check


@pytest.mark.parametrize(
    ("mean_keeps", "variance_keeps", "is_upside_down"),
    [(0, 0, False), (0, 1, False), (1, 0, False), (1, 1, True)],
)
def test_what_only_resembles_a_layer_norm(agrees, mean_keeps, variance_keeps, is_upside_down):
    g = Builder()
    # Square, so that means without their axis still broadcast. No value is near its row's mean.
    x = g.input(g.uniform(2, 3, 6, 6) * np.float32([1, -1] * 3) * g.uniform(1, 2, 6, 1))
    centred = g.add("Sub", x, g.add("ReduceMean", x, axes=[-1], keepdims=mean_keeps))
    variance = g.add("ReduceMean", g.add("Pow", centred, 2.0), axes=[-1], keepdims=variance_keeps)
    root = g.add("Sqrt", g.add("Add", variance, 1e-5))
    y = g.add("Div", root, centred) if is_upside_down else g.add("Div", centred, root)
    agrees(g, g.add("Add", g.add("Mul", y, g.normal(6)), g.normal(6)))


@pytest.mark.parametrize("limit", [7.0, 100.0])
def test_a_sigmoid_times_a_clipped_value_is_not_silu(agrees, limit):
    g = Builder()
    x = g.input(np.linspace(-2 * limit, 2 * limit, 33, dtype=np.float32))
    y = g.add("Mul", g.add("Sigmoid", x), g.add("Clip", x, -limit, limit))
    assert agrees(g, y).max() == pytest.approx(limit, rel=1e-4)


@pytest.mark.parametrize(
    ("term", "attributes"),
    [((5,), {"beta": 0.25}), ((5,), {"transA": 1}), ((5, 1), {})],
    ids=["beta", "transA", "a term for each row"],
)
def test_gemm(agrees_or_is_refused, term, attributes):
    g = Builder()
    y = g.add("Gemm", g.input(g.normal(5, 5)), g.normal(5, 5), g.normal(*term), **attributes)
    agrees_or_is_refused(g, y)


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
def test_select_last_index(agrees_or_is_refused, op):
    g = Builder()
    x = g.input(np.float32([[3, 1, 3, 1, 2], [0, 0, 0, 0, 0]]))
    agrees_or_is_refused(g, g.add(op, x, axis=-1, select_last_index=1), tolerance=0)


def test_batch_norm_in_training_mode(agrees_or_is_refused):
    g = Builder()
    x, statistics = g.input(g.normal(2, 3, 4, 5)), (*g.normal(3, 3), g.uniform(2, 4, 3))
    y, _, _ = g.add("BatchNormalization", x, *statistics, outputs=3, training_mode=1)
    agrees_or_is_refused(g, y)


def test_dropout_in_training_mode_is_refused(tmp_path):
    g = Builder()
    y = g.add("Dropout", g.input(g.normal(4, 5)), 0.5, True)
    with pytest.raises(Refused, match=g.nodes[-1].name):
        run_model(g.model(y), list(g.inputs.values()), tmp_path)


@pytest.mark.parametrize(
    ("op", "shape", "weights", "axis"),
    [("MatMul", (3, 8), (8, 8), 0), ("Conv", (1, 8, 5, 5), (8, 8, 3, 3), 1)],
)
def test_weights_scaled_along_the_input_axis(agrees_or_is_refused, op, shape, weights, axis):
    def in_int8(x, scale):
        levels = g.add("QuantizeLinear", x, scale, np.int8(0))
        return g.add("DequantizeLinear", levels, scale, np.int8(0))

    g = Builder(21)
    levels = g.rng.integers(-127, 128, weights, np.int8)
    scales, zero_points = np.geomspace(0.001, 0.01, 8), np.zeros(8, np.int8)
    w = g.add("DequantizeLinear", levels, scales, zero_points, axis=axis)
    y = in_int8(g.add(op, in_int8(g.input(g.normal(*shape)), 0.03), w), 0.05)
    agrees_or_is_refused(g, y, tolerance=0.03)  # one level


def test_a_plain_uint8_add_wraps(agrees_or_is_refused):
    g = Builder()
    a, b = g.input(np.uint8([1, 100, 200, 255])), g.input(np.uint8([2, 100, 100, 255]))
    agrees_or_is_refused(g, g.add("Add", a, b), tolerance=0)


@pytest.mark.parametrize(("op", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_old_linear_resizing_has_asymmetric_coordinates(agrees, op, opset):
    g = Builder(opset)
    x = g.input(g.normal(1, 3, 4, 5))
    y = agrees(g, g.add(op, x, [1.0, 1.0, 2.0, 2.0], mode="linear"))
    assert y[..., ::2, ::2] == pytest.approx(g.inputs[x], abs=1e-6)


@pytest.mark.parametrize("mode", ["linear", "nearest"])
def test_resizing_goes_by_the_factor_and_not_by_the_rounded_size(agrees, mode):
    g = Builder()
    agrees(g, g.add("Resize", g.input(g.normal(1, 3, 5, 8)), "", [1, 1, 1.73, 0.61], mode=mode))


def test_crop_and_resize_is_refused(tmp_path):
    g = Builder()
    x, region = g.input(g.normal(1, 3, 5, 5)), [0, 0, 0.2, 0.3, 1, 1, 0.7, 0.9]
    attributes = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
    y = g.add("Resize", x, region, "", [1, 3, 7, 7], **attributes)
    with pytest.raises(Refused, match=g.nodes[-1].name):
        run_model(g.model(y), list(g.inputs.values()), tmp_path)


def two_queries_and_six_keys(g):
    """Queries, keys and values, for three heads."""
    return [g.input(g.normal(1, 3, length, 8)) for length in (2, 6, 6)]


def test_causal_attention_without_a_past_is_aligned_to_the_first_key(tmp_path):
    g = Builder(23)
    queries, keys, values = two_queries_and_six_keys(g)
    model = g.model(g.add("Attention", queries, keys, values, is_causal=1))
    found = run_model(model, list(g.inputs.values()), tmp_path)
    assert_close(found, ReferenceEvaluator(model).run(None, g.inputs), TOLERANCE)
    assert found[0][:, :, 0] == pytest.approx(g.inputs[values][:, :, 0], abs=1e-5)


@pytest.mark.parametrize("kind", ["float", "bool", "spelled out"])
def test_attention_with_a_mask_for_each_head(agrees, kind):
    g = Builder(23)
    queries, keys, values = two_queries_and_six_keys(g)
    mask = g.normal(1, 3, 2, 6, deviation=3)
    mask = g.input(mask >= np.median(mask, -1, keepdims=True) if kind == "bool" else mask)
    if kind == "spelled out":
        scores = g.add("MatMul", queries, g.add("Transpose", keys, perm=[0, 1, 3, 2]))
        shares = g.add("Softmax", g.add("Add", g.add("Div", scores, 8**0.5), mask))
        agrees(g, g.add("MatMul", shares, values))
    else:
        agrees(g, g.add("Attention", queries, keys, values, mask))


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_ceil_mode_drops_a_window_that_starts_in_the_padding(agrees, op):
    g = Builder(22)
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1] * 4}
    y = g.add(op, g.input(g.normal(1, 3, 5, 5)), ceil_mode=1, **window)
    assert agrees(g, y).shape == (1, 3, 3, 3)


@pytest.mark.parametrize(("pads", "corner"), [([0, 0, 1, 1], -1), ([1, 1, 0, 0], 0)])
def test_uneven_padding_counts_in_an_average(agrees, pads, corner):
    g = Builder()
    x = g.input(np.ones((1, 3, 5, 5), np.float32))
    y = g.add("AveragePool", x, kernel_shape=[3, 3], pads=pads, count_include_pad=1)
    assert agrees(g, y)[0, 0, corner, corner] == pytest.approx(4 / 9)


@pytest.mark.parametrize("is_input", [False, True])
def test_a_mask_between_two_convolutions(agrees, is_input):
    g = Builder()
    x, mask = g.input(g.normal(1, 8, 100)), g.normal(1, 1, 100)
    x = g.add("Conv", x, g.normal(8, 8, 3), pads=[1, 1])
    x = g.add("Mul", x, g.input(mask) if is_input else mask)
    agrees(g, g.add("Conv", x, g.normal(8, 8, 3), pads=[1, 1]))


def test_a_size_of_zero_is_not_free(agrees):
    g = Builder()
    past, new = g.input(g.normal(2, 0, 4)), g.input(g.normal(2, 3, 4))
    y = g.add("MatMul", g.add("Concat", past, new, axis=1), g.normal(4, 5))
    assert agrees(g, y).shape == (2, 3, 5)


@pytest.mark.parametrize(("rate", "wanted"), [(16000, [0, 2]), (8000, [1, -2])])
def test_a_scalar_input_decides_an_if(agrees, rate, wanted):
    def branch(op):
        output = helper.make_tensor_value_info(op, TensorProto.FLOAT, [2])
        return helper.make_graph([helper.make_node(op, [x], [op])], op, [], [output])

    g = Builder()
    x = g.input(np.float32([-1, 2]))
    is_wide = g.add("Equal", g.input(np.int64(rate), "sr"), 16000)
    y = g.add("If", is_wide, then_branch=branch("Relu"), else_branch=branch("Neg"))
    assert agrees(g, y, options=("--dim", f"sr={rate}")).tolist() == wanted
