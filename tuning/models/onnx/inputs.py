"""A graph's inputs, with the sizes and the switches that --dim fixes."""

from collections.abc import Iterator

import numpy as np
import onnx

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.graph.nodes import Tensor
from rvvtune.tuning.models.onnx.inference import numpy_type
from rvvtune.tuning.models.onnx.limits import require_sound_shape
from rvvtune.tuning.models.onnx.spelling import text
from rvvtune.tuning.records.models import printable


def read_inputs(
    graph: onnx.GraphProto, dimensions: Dimensions
) -> tuple[dict[str, Tensor], dict[str, int]]:
    """With what was fixed."""
    # Before IR version 4, the weights were listed as inputs too.
    weights = {x.name for x in graph.initializer}
    kinds = {x.name: x.type.tensor_type for x in graph.input if x.name not in weights}
    shapes = {name: [*_terms(name, kind)] for name, kind in kinds.items()}
    free: dict[str, str] = {}
    for name, shape in shapes.items():
        for axis, terms in enumerate(shape):
            for term in (x for x in terms if isinstance(x, str)):
                free.setdefault(term, f"axis {axis} of {text(name)}")
    # An input that chooses a branch, as in a merged decoder, is as good as a size.
    switches = (x.input[0] for x in graph.node if x.op_type == "If" and x.input)
    free |= {text(name): "the condition of an If" for name in switches if name in kinds}
    sizes, inputs = dimensions.require(free), {}
    for name, kind in kinds.items():
        fixed = (
            sum(sizes[x] if isinstance(x, str) else x for x in terms) for terms in shapes[name]
        )
        lost = (
            "" if kind.HasField("shape") else f"the input {text(name)} is no tensor of known shape"
        )
        inputs[name] = tensor = Tensor(numpy_type(kind.elem_type), (*fixed,), lost, name=text(name))
        require_sound_shape(tensor.name, tensor)
        if is_switch(tensor) and (value := dimensions.get(tensor.name)) is not None:
            _fix(tensor, value)
            sizes[tensor.name] = value
    return inputs, sizes


def is_switch(tensor: Tensor) -> bool:
    """Whether --dim can give an input its value."""
    return tensor.size == 1 and tensor.type.kind in "biu"


def _fix(tensor: Tensor, value: int) -> None:
    if tensor.type.kind != "b" and value > np.iinfo(tensor.type).max:
        raise UserError(
            f"--dim {printable(tensor.name)}={value} is beyond that input's {tensor.type}"
        )
    tensor.is_constant, tensor.lost = True, ""
    tensor.value = np.full(tensor.shape, value, tensor.type)


def _terms(name: str, kind: onnx.TypeProto.Tensor) -> Iterator[list[str | int]]:
    """What each size is the sum of: exporters write `past_length + 1`."""
    for axis, size in enumerate(kind.shape.dim):
        terms = [x.strip() for x in text(size.dim_param).split("+")]
        if size.HasField("dim_value") and size.dim_value >= 0:
            yield [size.dim_value]
        elif all(x and x != "?" for x in terms):
            yield [int(x) if x.isascii() and x.isdigit() and len(x) < 9 else x for x in terms]
        else:
            yield [f"{text(name)}.{axis}"]
