"""Small ONNX and GGUF files, written by those formats' own packages, and what is read of them."""

from functools import cache

import gguf
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.calls import mapped
from rvvtune.tuning.models.reading import read_models

MICROSOFT = {"domain": "com.microsoft"}
catalog = cache(load_catalog)


def read(path, *dims, winograd=False):
    [model] = read_models([path], dims)
    return mapped(model, catalog(), winograd)


def listed(path, *dims):
    """Each layer's kernel, shape and count. One without a kernel has its operators instead."""
    layers = (x.layer for x in read(path, *dims).layers)
    return [(x.kernel or f"no {x.op}", x.workload, x.count) for x in layers]


def computed(path, *dims):
    """The same, without the copies."""
    return [layer for layer in listed(path, *dims) if layer[0] != "strided_copy"]


def assert_read_or_refused(path, content, changes, *dims):
    """A file with that content, but for the bytes that `changes` has by their places."""
    path.write_bytes(bytes(changes.get(i, x) for i, x in enumerate(content)))
    try:
        layers = [x.layer for x in read(path, *dims).layers]
    except UserError as error:
        assert str(error).isprintable()
    else:
        assert all(f"{x.name}{x.op}{x.note}".isprintable() and x.count > 0 for x in layers)


def ints(*values):
    return np.array(values, np.int64)


class Net:
    """`net.Relu(x)` adds a node and gives its output. An array or a number becomes a weight."""

    def __init__(self, opset=17, type=TensorProto.FLOAT, prefix="t"):
        self.opset, self.type, self.prefix = opset, type, prefix
        self.nodes, self.inputs, self.stored = [], [], []

    def input(self, *shape, name="x", type=None):
        self.inputs.append(helper.make_tensor_value_info(name, type or self.type, shape))
        return name

    def ones(self, *shape):
        return np.ones(shape, helper.tensor_dtype_to_np_dtype(self.type))

    def __getattr__(self, op):
        def add(*inputs, outputs=1, name=None, **attributes):
            names = [f"{self.prefix}{len(self.nodes)}_{i}" for i in range(outputs)]
            self.nodes.append(
                helper.make_node(op, map(self._name, inputs), names, name, **attributes)
            )
            return names if outputs > 1 else names[0]

        return add

    def _name(self, value):
        if isinstance(value, str):
            return value
        array = self.ones() * value if type(value) in (int, float) else value
        name = f"{self.prefix}_w{len(self.stored)}"
        self.stored.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def graph(self, *outputs):
        ends = map(helper.make_empty_tensor_value_info, outputs or self.nodes[-1].output[:1])
        return helper.make_graph(self.nodes, "net", self.inputs, list(ends), self.stored)

    def model(self, *outputs):
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(self.graph(*outputs), opset_imports=opsets)

    def save(self, folder, *outputs, **options):
        onnx.save(self.model(*outputs), folder / "model.onnx", **options)
        return folder / "model.onnx"


def small_cnn(batch=1):
    net = Net()
    x = net.Relu(net.Conv(net.input(batch, 3, 8, 8), net.ones(8, 3, 3, 3), pads=[1] * 4))
    for _ in range(2):
        x = net.Add(net.Conv(x, net.ones(8, 8, 3, 3), pads=[1] * 4), x)
    net.Hardmax(net.Gemm(net.Flatten(net.GlobalAveragePool(x)), net.ones(10, 8), transB=1))
    return net


def llama_tensors(blocks=2, width=64, kv_width=32, hidden=256, vocabulary=100, type="Q4_0"):
    """By name: the type, and the shape with the rows first."""
    matrices = {
        "attn_q": (width, width),
        "attn_k": (kv_width, width),
        "attn_v": (kv_width, width),
        "attn_output": (width, width),
        "ffn_gate": (hidden, width),
        "ffn_up": (hidden, width),
        "ffn_down": (width, hidden),
    }
    tensors = {"token_embd.weight": ("Q8_0", (vocabulary, width))}
    for block in range(blocks):
        tensors |= {f"blk.{block}.{x}_norm.weight": ("F32", (width,)) for x in ("attn", "ffn")}
        tensors |= {f"blk.{block}.{x}.weight": (type, shape) for x, shape in matrices.items()}
    return tensors | {"output_norm.weight": ("F32", (width,))}


def write_gguf(path, tensors, sizes=None, tokens=0, architecture="llama", split=0):
    """The weights are a hole in the file, which takes no room. Returns the files.

    The keys of `sizes` are the architecture's own, unless they start with a slash.
    """
    writer = gguf.GGUFWriter(path, architecture, split_max_tensors=split)
    usual = {"embedding_length": 64, "attention.head_count": 4, "attention.head_count_kv": 2}
    for key, value in (usual | (sizes or {})).items():
        add = {int: writer.add_uint32, bool: writer.add_bool, float: writer.add_float32}
        add[str] = writer.add_string
        name = key[1:] if key.startswith("/") else f"{architecture}.{key}"
        add.get(type(value), writer.add_array)(name, value)
    if tokens:
        writer.add_token_list([f"Ġtoken{i}" for i in range(tokens)])
        writer.add_token_merges([f"Ġto ken{i}" for i in range(tokens)])
        writer.add_token_types([1] * tokens)
    for name, (kind, shape) in tensors.items():
        raw = gguf.GGMLQuantizationType[kind]
        in_bytes = gguf.quant_shape_to_byte_shape(shape, raw)
        writer.add_tensor_info(name, in_bytes, np.dtype(np.uint8), int(np.prod(in_bytes)), raw)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for file, part in zip(writer.fout, writer.tensors, strict=True):
        *others, last = (x.nbytes for x in part.values())
        padded = sum(writer.ggml_pad(x, 32) for x in (file.tell(), *others))
        file.truncate(padded + last)
    writer.close()
    return writer.format_shard_names(path)
