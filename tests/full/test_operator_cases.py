"""ONNX's own operator cases, compiled and run on the host. Each is right or refused."""

import copy
import re
import textwrap
import warnings

import numpy as np
import onnx
import pytest
from compiled import Refused, run_model
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from support import ROOT


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        return sorted(collect_testcases(None), key=lambda case: case.name)


def arrays(values):
    for x in values:
        yield numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)


def is_right(case, folder, is_stored):
    """False if it is refused. With `is_stored`, all inputs but the first are in the file."""
    [(inputs, wanted)] = case.data_sets
    model = copy.deepcopy(case.model)
    if is_stored and all(x.type.HasField("tensor_type") for x in model.graph.input):
        for kind, values in [*zip(model.graph.input, arrays(inputs), strict=True)][1:]:
            model.graph.initializer.append(numpy_helper.from_array(values, kind.name))
        del model.graph.input[1:]
        inputs = inputs[:1]
    try:
        outputs = run_model(model, arrays(inputs), folder)
    except Refused as refusal:
        assert "malformed" not in str(refusal), case.name
        return False
    for found, expected in zip(outputs, arrays(wanted), strict=True):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape), case.name
        # ONNX states its tolerances for f32, and they are finer than an f16's last bit.
        rtol, atol = (4e-3, 1e-3) if found.dtype == np.float16 else (case.rtol, case.atol)
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol, err_msg=case.name)
    return True


def operators_that_run(cases, folder):
    """Those of the cases that have a single node."""
    right = [x for x in cases for is_stored in (False, True) if is_right(x, folder, is_stored)]
    print(f"{len({x.name for x in right})} of {len(cases)} cases run")
    return {x.model.graph.node[0].op_type for x in right if len(x.model.graph.node) == 1}


def in_the_manual():
    page = (ROOT / "docs/onnx.md").read_text()
    return {*re.findall(r"\w+", page.split("<!-- operators -->")[1].split("<!-- end")[0])}


def test_a_sample_is_right_or_refused(cases, tmp_path):
    found = operators_that_run(cases[::9], tmp_path)
    assert len(found) > 40
    assert found <= in_the_manual()


@pytest.mark.release
def test_all_are_right_or_refused_and_the_manual_lists_the_operators(cases, tmp_path):
    found = operators_that_run(cases, tmp_path)
    assert found == in_the_manual(), textwrap.fill(", ".join(sorted(found)), 140)
