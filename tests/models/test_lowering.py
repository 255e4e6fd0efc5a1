"""Which copies a model takes, what its attention becomes, and how its arena is shared."""

import itertools

import numpy as np
import onnx
import pytest
from compiled import assert_agrees
from graph_builder import Builder
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto
from random_graphs import random_graph

from rvvtune.tuning.models.compiled.arena import plan_arena
from rvvtune.tuning.models.graph.nodes import F32
from rvvtune.tuning.models.lowering.views import Buffer, dense_view
from rvvtune.tuning.models.reading import read_program

LOWEST = float(np.finfo(np.float32).min)


def program_of(model, folder):
    onnx.save(model, folder / "lowered.onnx")
    return read_program(folder / "lowered.onnx", (), lambda _: False)[1]


@pytest.fixture
def calls(tmp_path):
    """The kernels that a graph calls, once it is seen to agree with ONNX Runtime."""

    def check(g, *outputs, tolerance=2e-5):
        model = g.model(*outputs)
        assert_agrees(model, g.inputs.values(), tmp_path, tolerance, threads=2)
        return [x.call.function for x in program_of(model, tmp_path).steps]

    return check


def channels_last_input(g, channels=8):
    return g.add("Transpose", g.input(g.normal(1, 5, 6, channels)), perm=[0, 3, 1, 2])


def channels_last(g, x):
    return g.add("Transpose", x, perm=[0, 2, 3, 1])


def test_a_model_that_has_its_channels_last_needs_no_copy(calls):
    g = Builder()
    y = g.add("Conv", channels_last_input(g), g.normal(4, 8, 3, 3))
    assert calls(g, channels_last(g, g.add("Relu", y))) == ["f32_conv"]


def test_products_read_a_split_and_write_a_concat_in_place(calls):
    g = Builder()
    halves = g.add("Split", channels_last_input(g), [5, 3], axis=1, outputs=2)
    parts = [g.add("Conv", x, g.normal(4, n, 1, 1)) for x, n in zip(halves, (5, 3), strict=True)]
    assert calls(g, channels_last(g, g.add("Concat", *parts, axis=1))) == ["f32_gemm"] * 2


def test_a_channel_shuffle_is_one_copy(calls):
    g = Builder()
    x = g.add(
        "Transpose", g.add("Reshape", channels_last_input(g), [1, 2, 4, 5, 6]), perm=[0, 2, 1, 3, 4]
    )
    y = g.add("Conv", g.add("Reshape", x, [1, 8, 5, 6]), g.normal(4, 8, 3, 3))
    assert calls(g, channels_last(g, y)) == ["strided_copy", "f32_conv"]


def test_a_reshape_does_not_come_between_a_product_and_its_post_ops(calls):
    g = Builder()
    y = g.add("Gemm", g.input(g.normal(6, 4)), g.normal(4, 5), g.normal(5))
    assert calls(g, g.add("Tanh", g.add("Reshape", y, [2, 3, 5]))) == ["f32_gemm"]


def test_any_broadcast_is_one_step(calls):
    g = Builder()
    x = g.input(g.normal(3, 40, 50))
    assert calls(g, g.add("Mul", x, g.input(g.normal(3, 1, 50)))) == ["f32_chain"]


def padded(g, scores, fill):
    """The second sequence is all padding."""
    keep = g.input(np.array([[1, 1, 1, 0, 0], [0] * 5], bool).reshape(2, 1, 1, 5))
    return g.add("Where", keep, scores, fill)


def added(g, scores, fill):
    return g.add("Add", scores, padded(g, 0.0, fill))


def causal(g, scores, fill):
    return g.add("Where", np.tri(5, dtype=bool), scores, fill)


@pytest.mark.parametrize(
    ("mask", "fill", "is_fused"),
    [
        (padded, LOWEST, True),
        (added, LOWEST, True),
        (added, -100.0, True),
        (causal, LOWEST, True),
        (added, -np.inf, True),
        (padded, -100.0, False),
    ],
)
def test_attention_as_exporters_write_it(calls, mask, fill, is_fused):
    g = Builder()
    qkv = g.add("MatMul", g.input(g.normal(2, 5, 16)), g.normal(16, 36, deviation=0.3))
    q, k, v = g.add("Split", g.add("Reshape", qkv, [2, 5, 9, 4]), [3, 3, 3], axis=2, outputs=3)
    q, v = (g.add("Transpose", x, perm=[0, 2, 1, 3]) for x in (q, v))
    scores = g.add("MatMul", g.add("Mul", q, 0.7), g.add("Transpose", k, perm=[0, 2, 3, 1]))
    weights = g.add("Softmax", mask(g, g.add("Div", scores, 2.0), fill))
    if np.isinf(fill):
        weights = g.add("Where", g.add("IsNaN", weights), 0.0, weights)
    y = g.add(
        "Reshape", g.add("Transpose", g.add("MatMul", weights, v), perm=[0, 2, 1, 3]), [2, 5, 12]
    )
    found = calls(g, y)
    assert ("f32_attention" in found) == is_fused
    assert not is_fused or found[-3:] == [
        "f32_kv_cache_init",
        "f32_kv_cache_append",
        "f32_attention",
    ]


@pytest.mark.parametrize("mask", [(2, 1, 1, 5), (1, 3, 4, 5), (4, 1)])
def test_attention_whose_products_have_a_flat_batch(calls, mask):
    g = Builder()
    q, k, v = (g.input(g.normal(6, *shape)) for shape in ((4, 8), (8, 5), (5, 8)))
    scores = g.add("Reshape", g.add("MatMul", q, k), [2, 3, 4, 5])
    weights = g.add("Softmax", g.add("Add", scores, g.input(g.normal(*mask))))
    assert "f32_attention" in calls(g, g.add("MatMul", g.add("Reshape", weights, [6, 4, 5]), v))


@pytest.mark.parametrize(("scale", "kernel"), [(1e-2, "qs8_gemm"), (1e-12, "f32_qc8w_gemm")])
def test_a_float_bias_goes_into_an_int8_layer_only_if_it_fits(calls, scale, kernel):
    g, zero = Builder(), np.int8(0)
    x = g.add("DequantizeLinear", g.input(np.int8([[3, -5]])), 0.1, zero)
    weights = g.add("DequantizeLinear", np.int8([[1, 2], [3, 4]]), scale, zero)
    y = g.add("QuantizeLinear", g.add("Gemm", x, weights, [3.0, -4.0]), 0.1, zero)
    assert kernel in calls(g, y)


def test_shared_keys_are_not_repeated_and_halves_are_widened(calls):
    g = Builder(dtype=np.float16)

    def repeated(x):
        spread = g.add("Expand", g.add("Unsqueeze", x, [2]), [1, 2, 3, 7, 8])
        return g.add("Reshape", spread, [1, 6, 7, 8])

    q, k, v = (g.input(g.normal(1, *x, 8)) for x in ((6, 1), (2, 7), (2, 7)))
    scores = g.add("MatMul", q, g.add("Transpose", repeated(k), perm=[0, 1, 3, 2]))
    weights = g.add("Softmax", g.add("Cast", scores, to=TensorProto.FLOAT))
    y = g.add("MatMul", g.add("Cast", weights, to=TensorProto.FLOAT16), repeated(v))
    found = calls(g, y, tolerance=1e-2)
    assert found.count("f32_attention") == 1
    assert found.count("strided_copy") == 2


SHAPES = st.lists(st.integers(1, 4), min_size=1, max_size=4)


@settings(max_examples=200)
@given(SHAPES, st.data())
def test_a_view_is_reshaped_as_numpy_does_it(shape, data):
    order = data.draw(st.permutations(range(len(shape))))
    wanted = tuple(data.draw(st.permutations([*shape[2:], np.prod(shape[:2]).item(), 1])))
    flat = np.arange(np.prod(shape))
    array = flat.reshape(shape).transpose(order).reshape(wanted)
    view = dense_view(Buffer("arena", 0), F32, tuple(shape), range(len(shape)))
    if found := view.transposed(order).reshaped(wanted):
        assert all(array[x] == np.dot(x, found.strides) for x in np.ndindex(wanted))
    else:
        assert not np.shares_memory(array, flat)


@pytest.mark.parametrize("seed", range(200, 206))
def test_tensors_that_are_live_together_do_not_overlap(seed, tmp_path):
    steps = program_of(random_graph(seed)[0], tmp_path).steps
    arena = plan_arena(steps)
    lives = {x: [n for n, step in enumerate(steps) if x in step.buffers()] for x in arena.offsets}
    for a, b in itertools.permutations(lives, 2):
        if arena.offsets[a] <= arena.offsets[b] < arena.offsets[a] + a.bytes:
            first, last = max(lives[a][0], lives[b][0]), min(lives[a][-1], lives[b][-1])
            assert first > last or (first == last and steps[first].in_place)
    assert arena.live_size <= arena.size <= 1.25 * arena.live_size
