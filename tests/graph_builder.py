"""Writes ONNX graphs for tests, and quantises them with ONNX Runtime."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization


class Builder:
    """A tensor is its name. A node's operand may also be an array or a list: a constant."""

    def __init__(self, opset=17, seed=0, dtype=np.float32):
        self.opset, self.dtype, self.rng = opset, dtype, np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs = [], [], {}

    def normal(self, *shape, deviation=1.0):
        return np.asarray(self.rng.standard_normal(shape) * deviation, self.dtype)

    def uniform(self, low, high, *shape):
        return np.asarray(self.rng.uniform(low, high, shape), self.dtype)

    def input(self, values, name=None):
        name = name or f"input{len(self.inputs)}"
        self.inputs[name] = np.asarray(values)
        return name

    def constant(self, values):
        """Python's floats take the graph's type, and its integers are int64."""
        array = np.asarray(values)
        if array.dtype == np.float64:
            array = array.astype(self.dtype)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, op, *operands, outputs=1, **attributes):
        """The new node's output, or a list if it has several. An operand of "" is left out."""
        name = f"{op}{len(self.nodes)}"
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        made = [f"{name}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, made, name, **attributes))
        return made if outputs > 1 else made[0]

    def model(self, *outputs):
        """The outputs have the types and shapes that ONNX infers."""
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        untyped = map(helper.make_empty_tensor_value_info, outputs)
        graph = helper.make_graph(self.nodes, "test", inputs, untyped, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        version = max(7, helper.find_min_ir_version_for(opsets))
        model = helper.make_model(graph, opset_imports=opsets, ir_version=version)
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        del model.graph.value_info[:]
        return model


def quantised(model, samples=None, form="QDQ", activations="QInt8", **options):
    """Calibrated on the samples, each a dictionary of inputs. Without any, it is dynamic."""
    with tempfile.TemporaryDirectory() as folder:
        plain, result = Path(folder, "plain.onnx"), Path(folder, "quantised.onnx")
        onnx.save(model, plain)
        if samples is None:
            quantization.quantize_dynamic(plain, result, **options)
        else:
            remaining = iter(samples)
            quantization.quantize_static(
                plain,
                result,
                SimpleNamespace(get_next=lambda: next(remaining, None)),
                quant_format=quantization.QuantFormat[form],
                activation_type=quantization.QuantType[activations],
                **options,
            )
        return onnx.load(result)
