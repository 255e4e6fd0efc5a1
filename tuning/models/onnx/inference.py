"""The shapes of a standard operator's outputs, and how to fold those that are constant.

onnx's inference for a whole graph gives up where a shape is computed, as PyTorch's exports do it,
and at Microsoft's operators. So it is asked about one node at a time, with the values so far.
"""

import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.graph.constants import SMALL, constant
from rvvtune.tuning.models.graph.nodes import ABSENT, UNKNOWN, Array, Node, Origin, Tensor, Type
from rvvtune.tuning.models.onnx.loading import NEWEST
from rvvtune.tuning.records.models import printable

# Each takes time and memory in proportion to its inputs and outputs, which a pool does not: its
# attributes can ask for any amount. Any other node on constants runs with the model.
_FOLDED = re.compile(
    """Constant | ConstantOfShape | Range | Expand | Tile | Cast | CastLike | Pad | Resize
    | Reshape | Flatten | Squeeze | Unsqueeze | Concat | Split | Slice | Trilu | OneHot
    | Gather(Elements|ND)? | Scatter(Elements|ND) | NonZero | Compress | Where | EyeLike
    | Add | Sub | Mul | Div | Mod | Pow | Neg | Abs | Sign | Sqrt | Reciprocal | Exp | Log
    | Sin | Cos | Floor | Ceil | Round | Clip | Relu | Sigmoid | Tanh | Erf | CumSum | MatMul
    | Min | Max | Sum | Mean | Reduce(Min|Max|Sum|Prod|Mean|L2) | Arg(Min|Max)
    | Equal | (Less|Greater)(OrEqual)? | Not | And | Or | Xor | IsNaN | IsInf""",
    re.VERBOSE,
)
# Their outputs are no larger than their inputs allow, though onnx cannot tell how large.
SELECTING = ("NonZero", "Compress")
# Before opset 22, onnx counted a last window that starts in the padding, which runtimes drop.
_POOLS = ("AveragePool", "MaxPool", "LpPool")
_MOST_COPIES = 1 << 24


def numpy_type(number: int) -> Type:
    known = number in helper.get_all_tensor_dtypes()
    return helper.tensor_dtype_to_np_dtype(number) if known else UNKNOWN


def described(kind: onnx.TypeProto, sizes: Mapping[str, int], otherwise: str) -> Tensor:
    """A tensor of that type, which is lost unless every size is known."""
    tensor = kind.tensor_type
    shape = [
        x.dim_value if x.HasField("dim_value") else sizes.get(x.dim_param, -1)
        for x in tensor.shape.dim
    ]
    if tensor.HasField("shape") and min(shape, default=0) >= 0:
        return Tensor(numpy_type(tensor.elem_type), tuple(shape))
    return Tensor(numpy_type(tensor.elem_type), lost=otherwise)


def depends_on_data(place: str) -> str:
    return f"the shape that {place} gives depends on the data"


def infer(
    node: onnx.NodeProto, inputs: Sequence[Tensor], opset: int, origin: Origin
) -> list[Tensor]:
    """`node` names its inputs and outputs in any way. Outputs that are not constant are blanks."""
    place = f"{origin.op} {origin.name}".strip()
    lost = next((x.lost for x in inputs if x.lost), "")
    if node.op_type in ("Shape", "Size") and inputs and not lost:
        return [_measured(node, inputs[0])]
    named = {name: x for name, x in zip(node.input, inputs, strict=True) if x is not ABSENT}
    try:
        types = {} if lost else _output_types(node, named, opset)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        types, lost = {}, f"{place} does not take its inputs: {str(error).strip()[:120]}"
    lost = lost or depends_on_data(place)
    outputs = [described(types.get(name, onnx.TypeProto()), {}, lost) for name in node.output]
    if not (types and _can_fold(node, inputs)):
        return outputs
    fold: Callable[..., list[Array]] = partial(_evaluate, node, [*named], opset, place)
    if _is_cheap(node, [*named.values()], outputs):
        with suppress(UserError):
            return [*map(constant, fold(*(x.value for x in named.values())))]
    if not any(x.lost for x in outputs):
        for tensor in outputs:
            tensor.is_constant = True
        Node("folded", [*named.values()], outputs, (origin,), fold=fold)
    return outputs


def _can_fold(node: onnx.NodeProto, inputs: Sequence[Tensor]) -> bool:
    if not (_FOLDED.fullmatch(node.op_type) and all(x.is_constant for x in inputs)):
        return False
    return _copies(node, inputs) <= _MOST_COPIES and all(x.type.kind != "O" for x in inputs)


def _is_cheap(node: onnx.NodeProto, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> bool:
    if any(x.value is None for x in inputs) or _copies(node, inputs) > SMALL:
        return False
    if node.op_type not in SELECTING and any(x.lost for x in outputs):
        return False
    # An empty tensor may be made by way of one that is not, so a size of 0 counts as 1.
    return all(math.prod(filter(None, x.shape)) <= SMALL for x in (*inputs, *outputs))


def _copies(node: onnx.NodeProto, inputs: Sequence[Tensor]) -> float:
    """How many of something it asks for. An inferred shape may hide that, or have overflowed."""
    if node.op_type == "Range":
        start, limit, step = (x.scalar or 0 for x in inputs)
        return (limit - start) / step if step else math.inf
    if node.op_type == "Tile" and (repeats := inputs[-1].value) is not None:
        return math.prod(float(x) for x in repeats.flat if x)
    if node.op_type == "Pad":
        # onnx's reference takes no negative width.
        pads = inputs[1].value if inputs[1:] else None
        return 1 if pads is not None and (pads >= 0).all() else math.inf
    if node.op_type == "MatMul":
        return math.prod(inputs[0].shape) * inputs[-1].size / 2**10
    return max((x.i for x in node.attribute if x.name == "num_outputs"), default=1)


def _measured(node: onnx.NodeProto, tensor: Tensor) -> Tensor:
    if node.op_type == "Size":
        return constant(np.int64(tensor.size))
    ends = {x.name: x.i for x in node.attribute}
    return constant(np.array(tensor.shape[ends.get("start") : ends.get("end")], np.int64))


def _output_types(
    node: onnx.NodeProto, inputs: Mapping[str, Tensor], opset: int
) -> dict[str, onnx.TypeProto]:
    types = {
        name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(x.type), x.shape)
        for name, x in inputs.items()
    }
    values = {
        name: numpy_helper.from_array(x.value)
        for name, x in inputs.items()
        if x.value is not None and x.size <= SMALL and x.type.kind != "O"
    }
    # ONNX Runtime writes some operators into opsets that came before them, and the first versions
    # of others have no inference.
    op = node.op_type
    if op in _POOLS or not (
        onnx.defs.has(op, opset)
        and onnx.defs.get_schema(op, opset).has_type_and_shape_inference_function
    ):
        opset = NEWEST
    schema, opsets = onnx.defs.get_schema(op, opset), [helper.make_opsetid("", opset)]
    return onnx.shape_inference.infer_node_outputs(schema, node, types, values, None, opsets)


def _evaluate(
    node: onnx.NodeProto, names: Sequence[str], opset: int, place: str, *values: Array
) -> list[Array]:
    given, wanted = ([*map(helper.make_empty_tensor_value_info, x)] for x in (names, node.output))
    graph = helper.make_graph([node], "", given, wanted)
    try:
        with warnings.catch_warnings(action="ignore"):
            inputs = dict(zip(names, values, strict=True))
            return [*map(np.asarray, ReferenceEvaluator(graph, {"": opset}).run(None, inputs))]
    except Exception as error:  # the reference raises whatever numpy does
        cause = printable(f"{place} fails on its constant inputs: {str(error)[:120]}")
        raise UserError(cause) from None
