"""The shapes of a standard operator's outputs, and the values of those that are small constants.

onnx's inference for a whole graph gives up where a shape is computed, as PyTorch's exports do it,
and at Microsoft's operators. So it is asked about one node at a time, with the values so far.
"""

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from rvvtune.tuning.models.onnx.graph import ABSENT, Tensor

# Enough for any shape, and for a zero point in each channel.
LARGEST_VALUE = 1 << 16
_LARGEST_COMPUTED = 1 << 12
# What shapes and scales are computed with. Each takes time and memory in proportion to its inputs
# and outputs, which a pool or a Pad does not: its attributes can ask for any amount.
_COMPUTED = re.compile(
    """Constant | ConstantOfShape | Range | Expand | Tile | Cast | CastLike | (Deq|Q)uantizeLinear
    | Reshape | Flatten | Squeeze | Unsqueeze | Transpose | Concat | Split | Slice | Trilu
    | Gather(Elements|ND)? | Scatter(Elements|ND) | NonZero | Compress | Where | EyeLike
    | Add | Sub | Mul | Div | Mod | Pow | Neg | Abs | Sign | Sqrt | Reciprocal | Exp | Log
    | Sin | Cos | Floor | Ceil | Round | Clip | Relu | Sigmoid | Tanh | Erf | CumSum
    | Min | Max | Sum | Mean | Reduce(Min|Max|Sum|Prod|Mean) | Arg(Min|Max)
    | Equal | (Less|Greater)(OrEqual)? | Not | And | Or | Xor | IsNaN | IsInf""",
    re.VERBOSE,
)
# Their outputs are no larger than their inputs allow, though onnx cannot tell how large.
_SELECTING = ("NonZero", "Compress")
_RANDOM = ("Random", "Bernoulli", "Multinomial")


def constant(value: Any) -> Tensor:
    array = np.asarray(value)
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    return Tensor(kind, array.shape, is_constant=True, value=array)


def described(kind: onnx.TypeProto, sizes: Mapping[str, int], otherwise: str) -> Tensor:
    """A tensor of that type, which is lost unless every size is known."""
    tensor = kind.tensor_type
    shape = [
        x.dim_value if x.HasField("dim_value") else sizes.get(x.dim_param, -1)
        for x in tensor.shape.dim
    ]
    if tensor.HasField("shape") and min(shape, default=0) >= 0:
        return Tensor(tensor.elem_type, tuple(shape))
    return Tensor(tensor.elem_type, lost=otherwise)


def infer(node: onnx.NodeProto, inputs: Sequence[Tensor], opset: int) -> list[Tensor]:
    """`node` names its inputs and outputs in any way."""
    place = f"{node.op_type} {node.name}".strip()
    lost = next((x.lost for x in inputs if x.lost), "")
    if node.op_type in ("Shape", "Size") and inputs and not lost:
        return [_measured(node, inputs[0])]
    named = {name: x for name, x in zip(node.input, inputs, strict=True) if x is not ABSENT}
    try:
        types = {} if lost else _output_types(node, named, opset)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        types, lost = {}, f"{place} does not take its inputs: {str(error).strip()[:120]}"
    lost = lost or f"the shape that {place} gives is not known until it runs"
    outputs = [described(types.get(name, onnx.TypeProto()), {}, lost) for name in node.output]
    if all(x.is_constant for x in inputs) and not node.op_type.startswith(_RANDOM):
        if types and _is_cheap(node, [*named.values()], outputs):
            outputs = _evaluated(node, named, opset) or outputs
        for tensor in outputs:
            tensor.is_constant = True
    return outputs


def _is_cheap(node: onnx.NodeProto, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> bool:
    op = node.op_type
    if not _COMPUTED.fullmatch(op) or any(x.value is None for x in inputs):
        return False
    if op not in _SELECTING and any(x.lost for x in outputs):
        return False
    if _copies(node, inputs) > _LARGEST_COMPUTED:
        return False
    # An empty tensor may be made by way of one that is not, so a size of 0 counts as 1.
    return all(
        x.type != onnx.TensorProto.STRING and math.prod(filter(None, x.shape)) <= _LARGEST_COMPUTED
        for x in (*inputs, *outputs)
    )


def _copies(node: onnx.NodeProto, inputs: Sequence[Tensor]) -> float:
    """How many of something it asks for. An inferred shape may hide that, or have overflowed."""
    if node.op_type == "Range":
        start, limit, step = (x.scalar or 0 for x in inputs)
        return (limit - start) / step if step else math.inf
    if node.op_type == "Tile" and (repeats := inputs[-1].value) is not None:
        return math.prod(float(x) for x in repeats.flat if x)
    return max((x.i for x in node.attribute if x.name in ("block_size", "num_outputs")), default=1)


def _measured(node: onnx.NodeProto, tensor: Tensor) -> Tensor:
    if node.op_type == "Size":
        return constant(np.int64(tensor.size))
    ends = {x.name: x.i for x in node.attribute}
    return constant(np.array(tensor.shape[ends.get("start") : ends.get("end")], np.int64))


def _output_types(
    node: onnx.NodeProto, inputs: Mapping[str, Tensor], opset: int
) -> dict[str, onnx.TypeProto]:
    types = {name: helper.make_tensor_type_proto(x.type, x.shape) for name, x in inputs.items()}
    values = {
        name: numpy_helper.from_array(x.value)
        for name, x in inputs.items()
        if x.value is not None and x.size <= _LARGEST_COMPUTED and x.type != onnx.TensorProto.STRING
    }
    # ONNX Runtime writes some operators into opsets that came before them, and the first versions
    # of others have no inference.
    op = node.op_type
    if not (
        onnx.defs.has(op, opset)
        and onnx.defs.get_schema(op, opset).has_type_and_shape_inference_function
    ):
        opset = onnx.defs.onnx_opset_version()
    schema, opsets = onnx.defs.get_schema(op, opset), [helper.make_opsetid("", opset)]
    return onnx.shape_inference.infer_node_outputs(schema, node, types, values, None, opsets)


def _evaluated(node: onnx.NodeProto, inputs: Mapping[str, Tensor], opset: int) -> list[Tensor]:
    given, wanted = ([*map(helper.make_empty_tensor_value_info, x)] for x in (inputs, node.output))
    graph = helper.make_graph([node], "", given, wanted)
    # The reference implementation raises whatever numpy does. The value is then just not known.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        values = {name: x.value for name, x in inputs.items()}
        return [*map(constant, ReferenceEvaluator(graph, {"": opset}).run(None, values))]
    return []
