"""ONNX Runtime's answers for examples/resnet, as JSON: resnet_reference.py DATA [TRACE]."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx.utils import Extractor
from onnxruntime import InferenceSession, SessionOptions

data = Path(sys.argv[1])


def run(model, x):
    """Images are channels last outside ONNX Runtime."""
    options = SessionOptions()
    # Without VNNI, x86's int8 kernels otherwise saturate in 16 bits.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = InferenceSession(model.SerializeToString(), options)
    [given] = session.get_inputs()
    _, channels, height, width = given.shape
    [y] = session.run(
        None, {given.name: x.reshape(1, height, width, channels).transpose(0, 3, 1, 2)}
    )
    return np.moveaxis(y, 1, -1).ravel()


def convolutions(model, order, trace):
    """Runs each by itself, from int8 to int8, on the input that the C had."""
    model = onnx.shape_inference.infer_shapes(model)
    makers = {node.output[0]: node for node in model.graph.node}
    users = {node.input[0]: node for node in model.graph.node}
    by_name = {node.name: node for node in model.graph.node}
    extractor = Extractor(model)
    for node in map(by_name.get, order):
        ends = [makers[node.input[0]].input[0]], [users[node.output[0]].output[0]]
        alone = extractor.extract_model(*ends)
        size = np.prod([x.dim_value for x in alone.graph.input[0].type.tensor_type.shape.dim])
        wanted = run(alone, np.frombuffer(trace.read(size), np.int8))
        errors = np.abs(np.frombuffer(trace.read(wanted.size), np.int8).astype(int) - wanted)
        found = {"worst": errors.max(), "differing": np.count_nonzero(errors), "all": wanted.size}
        yield node.name, {k: int(v) for k, v in (found | {"levels": len(set(wanted))}).items()}
    assert not trace.read()


f32, int8 = (onnx.load(data / f"{name}.onnx") for name in ("resnet18", "resnet18-int8"))
if sys.argv[2:]:
    with Path(sys.argv[2]).open("rb") as file:
        names = [node.name for node in f32.graph.node if node.op_type == "Conv"]
        print(json.dumps(dict(convolutions(int8, names, file))))
else:
    photo = np.fromfile(data / "photo.bin", np.float32)
    print(json.dumps({"f32": run(f32, photo).tolist(), "int8": run(int8, photo).tolist()}))
