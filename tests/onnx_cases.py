"""ONNX's own operator cases, compiled and run on the host."""

import copy
import warnings
from functools import cache

import numpy as np
import onnx
from compiled import Refused, run_model
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases


@cache
def cases():
    with warnings.catch_warnings(action="ignore"):
        return {case.name: case for case in collect_testcases(None)}


def is_right(case, folder, is_stored=False):
    """False if it is refused. It must not differ.

    With `is_stored`, every input but the first is in the file, as a model's weights and sizes are.
    """
    [(inputs, wanted)] = case.data_sets
    model = copy.deepcopy(case.model)
    if is_stored and all(x.type.HasField("tensor_type") for x in model.graph.input):
        for kind, values in [*zip(model.graph.input, _arrays(inputs), strict=True)][1:]:
            model.graph.initializer.append(numpy_helper.from_array(values, kind.name))
        del model.graph.input[1:]
        inputs = inputs[:1]
    try:
        outputs = run_model(model, _arrays(inputs), folder)
    except Refused:
        return False
    for found, expected in zip(outputs, _arrays(wanted), strict=True):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        # ONNX states its tolerances for f32, and they are finer than an f16's last bit.
        rtol, atol = (4e-3, 1e-3) if found.dtype == np.float16 else (case.rtol, case.atol)
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol)
    return True


def _arrays(values):
    for x in values:
        yield numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)
