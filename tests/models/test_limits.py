"""A small file cannot ask for much time or memory. Without its limit, each of these would."""

import struct

import numpy as np
import onnx
import pytest
from compiled import compile_file
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import Net, ints, listed, llama_tensors, read, write_gguf
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import Origin
from rvvtune.tuning.models.onnx import walking
from rvvtune.tuning.models.onnx.inference import infer
from rvvtune.tuning.problems.batches import read_batch

OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
RELU = helper.make_node("Relu", ["x"], ["y"])


def call(level, x="x", y="y", **attributes):
    return helper.make_node(f"f{level}", [x], [y], domain="local", **attributes)


def twice(level):
    return [call(level + 1, y="t"), call(level + 1, x="t")]


def with_functions(folder, bodies, name="x", **attributes):
    functions = [
        helper.make_function("local", f"f{level}", ["x"], ["y"], body, OPSETS, [*attributes])
        for level, body in enumerate(bodies)
    ]
    net = Net()
    net.f0(net.input(4, name=name), domain="local", **attributes)
    model = helper.make_model(net.graph(), opset_imports=OPSETS, functions=functions)
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def test_functions_that_double_are_read_up_to_a_limit(tmp_path):
    softmax = helper.make_node("Softmax", ["x"], ["y"])
    few = with_functions(tmp_path, [*map(twice, range(5)), [softmax]])
    assert listed(few) == [("f32_softmax", "rows=1,n=4", 32)]
    with pytest.raises(UserError, match="limit of 20,000 nodes"):
        read(with_functions(tmp_path, [*map(twice, range(24)), [RELU]]))


def test_what_functions_copy_counts_too(tmp_path):
    value = numpy_helper.from_array(np.zeros(1 << 16, np.float32))
    heavy = helper.make_node("Constant", [], ["c"], value=value)
    with pytest.raises(UserError, match=r"limit of .* bytes"):
        read(with_functions(tmp_path, [*map(twice, range(11)), [heavy, RELU]]))
    with pytest.raises(UserError, match=r"limit of .* bytes"):
        read(with_functions(tmp_path, [*map(twice, range(11)), [RELU]], name="x" * 100_000))
    wide = helper.make_node("Sum", ["x"] * 1000, ["y"])
    with pytest.raises(UserError, match=r"limit of .* inputs"):
        read(with_functions(tmp_path, [*map(twice, range(11)), [wide]]))


def test_a_branch_that_is_passed_on_twice_counts(tmp_path):
    choice = helper.make_node("If", ["x"], ["y"])
    for name in ("then_branch", "else_branch"):
        choice.attribute.add(name=name, ref_attr_name="body", type=AttributeProto.GRAPH)
    doubled, leaf = (helper.make_graph([x], "", [], []) for x in (choice, RELU))
    bodies = [[call(level + 1, body=doubled)] for level in range(20)]
    with pytest.raises(UserError, match="limit"):
        read(with_functions(tmp_path, [*bodies, [choice]], body=leaf))


def test_a_function_may_not_call_itself(tmp_path):
    with pytest.raises(UserError, match="calls itself"):
        read(with_functions(tmp_path, [[call(1)], [call(0)]]))


@pytest.mark.parametrize("depth", [31, 200])
def test_branches_nest_up_to_a_limit(tmp_path, depth):
    net = Net()
    model = net.model(net.Relu(net.input(4)))
    graph = model.graph
    for _ in range(depth):
        graph = graph.node.add(op_type="If").attribute.add(type=AttributeProto.GRAPH).g
        graph.name = "branch"
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(UserError, match="limit of 30"):
        read(tmp_path / "model.onnx")


ONE, HUGE = np.ones((1, 1), np.float32), 1 << 40


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("AveragePool", [ONE[None, None]], {"kernel_shape": [1 << 20] * 2, "pads": [1 << 19] * 4}),
        ("MaxPool", [ONE[None]], {"kernel_shape": [1 << 30], "pads": [1 << 29] * 2}),
        ("Pad", [ONE, ints(1 << 28, 0, -(1 << 28), 0)], {}),
        ("Tile", [ONE, ints(1 << 28, 0)], {}),
        ("Expand", [ONE, ints(HUGE, 1)], {}),
        ("ConstantOfShape", [ints(HUGE)], {}),
        ("Range", [np.int32(x) for x in (1 - 2**31, 2**31 - 1, 1)], {}),
        ("DequantizeLinear", [ONE.astype(np.int8), ONE], {"block_size": 1 << 28}),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_costly_constant_is_not_worked_out(op, inputs, attributes):
    node = helper.make_node(op, [f"x{i}" for i in range(len(inputs))], ["y"], **attributes)
    [output] = infer(node, [*map(constant, inputs)], 21, Origin(0, "", op))
    assert output.value is None


@settings(max_examples=25)
@given(st.lists(st.sampled_from([1, 2, 1 << 12, 1 << 31, 1 << 62]), min_size=4, max_size=4))
def test_a_pool_of_any_sizes_is_listed_or_refused(tmp_path_factory, sizes):
    size, window, stride, padding = sizes
    net = Net()
    x = net.input(1, 1, size, size)
    net.AveragePool(x, kernel_shape=[window] * 2, strides=[stride] * 2, pads=[padding] * 4)
    try:
        layers = read(net.save(tmp_path_factory.getbasetemp())).layers
    except UserError as error:
        assert "limit" in str(error)
    else:
        assert all(x.calls or x.layer.note for x in layers)


def test_a_rank_cannot_keep_doubling(tmp_path):
    net = Net()
    x = net.input(1, 1, type=TensorProto.INT64)
    for _ in range(40):
        x = net.Gather(x, x)
    with pytest.raises(UserError, match="32 dimensions"):
        read(net.save(tmp_path))


def test_a_chain_of_squares_is_not_searched_by_every_path(tmp_path):
    net = Net()
    x = net.input(4)
    for _ in range(128):
        x = net.Mul(x, x)
    assert listed(net.save(tmp_path)) == [
        ("f32_chain", "rows=1,channels=4,post=" + "+".join(["square"] * 32), 4)
    ]


def test_small_constants_add_up(tmp_path, monkeypatch):
    monkeypatch.setattr(walking, "_MAX_VALUE_BYTES", 1 << 20)
    net = Net()
    for _ in range(100):
        net.ConstantOfShape(ints(4096))
    with pytest.raises(UserError, match="limit of 1 MiB"):
        read(net.save(tmp_path))


@pytest.mark.parametrize(("count", "size"), [(1, 1 << 15), (9, 1 << 13)])
def test_computed_weights_are_limited_when_compiling(tmp_path, count, size):
    net = Net()
    x = net.input(1, size)
    for _ in range(count):
        x = net.MatMul(x, net.ConstantOfShape(ints(size, size)))
    with pytest.raises(UserError, match="limit of 2 GiB"):
        compile_file(net.save(tmp_path))


def test_no_more_external_data_is_read_than_a_tensor_has(tmp_path):
    net = Net()
    net.Softmax(net.Reshape(net.input(6), ints(2, 3)))
    (tmp_path / "data").write_bytes(net.stored[0].raw_data + bytes(1000))
    net.stored[0].ClearField("raw_data")
    net.stored[0].data_location = TensorProto.EXTERNAL
    net.stored[0].external_data.add(key="location", value="data")
    assert listed(net.save(tmp_path)) == [("f32_softmax", "rows=2,n=3", 1)]


def test_huge_counts_of_blocks_and_experts_are_only_numbers(tmp_path):
    tensors = {"blk.999999999.ffn_down_exps.weight": ("Q8_0", (1 << 30, 1, 32))}
    keys = {"block_count": 2**32 - 1, "expert_used_count": 1 << 30}
    [path] = write_gguf(tmp_path / "model.gguf", tensors, keys)
    assert listed(path, "prompt=1,generate=0")[0] == ("f32_q8_0_gemm", "1x32:32x1", 1 << 30)
    with pytest.raises(UserError, match=r"runs .* times; the limit"):
        read(path, "generate=1000000")


def test_the_values_in_a_gguf_header_are_limited(tmp_path):
    [path] = write_gguf(tmp_path / "model.gguf", llama_tensors(), tokens=2)
    content, key = path.read_bytes(), b"tokenizer.ggml.tokens"
    place = content.index(key) + len(key) + 8
    path.write_bytes(content[:place] + struct.pack("<Q", 3 << 20) + content[place + 8 :])
    with pytest.raises(UserError, match="limit of 2,097,152 values"):
        read(path)


def saved(folder, layers, more=""):
    (folder / "m.toml").write_text(f'format = 1\nname = "m"\nlayers = [{layers}]\n{more}')
    return folder / "m.toml"


def test_saved_layers_are_limited(tmp_path):
    with pytest.raises(UserError, match="10,001 different layers"):
        read(saved(tmp_path, '{name="a"},' * 10_001))
    layer = f'{{name="a", kernel="f32_gemm", workload="m={HUGE},n={HUGE},k={HUGE}"}}'
    [huge] = read(saved(tmp_path, layer)).layers
    assert not huge.calls
    assert "limit" in huge.layer.note


@pytest.mark.parametrize("form", ["{}a = 1", "[{}a]", "b = {{ {}a = 1 }}"])
@pytest.mark.parametrize("part", ["a.", '"a" . ', "'a'."])
def test_a_key_of_many_parts_is_refused(tmp_path, form, part):
    with pytest.raises(UserError, match="32 deep"):
        read(saved(tmp_path, "", form.format(part * 100_000)))


def test_batch_files_are_read_once_each_and_nest_up_to_a_limit(tmp_path):
    for level in range(40):
        following = f"--batch=level{level + 1} " * 2
        (tmp_path / f"level{level}").write_text(f"n={level} {following}")
    (tmp_path / "level40").write_text("--batch=level40 " * 5000)
    assert read_batch(tmp_path / "level10") == [f"n={x}" for x in range(10, 40)]
    with pytest.raises(UserError, match="limit of 32"):
        read_batch(tmp_path / "level0")
