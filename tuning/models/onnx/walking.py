"""Goes through an ONNX file's nodes in order, and keeps those that are left to do at run time."""

import math
from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.external_data_helper import uses_external_data

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.onnx.graph import ABSENT, Graph, Node, Tensor
from rvvtune.tuning.models.onnx.inference import LARGEST_VALUE, described, infer
from rvvtune.tuning.models.onnx.loading import load
from rvvtune.tuning.models.onnx.lowering import Lowering
from rvvtune.tuning.problems.workloads import MAX_LAYER_ELEMENTS
from rvvtune.tuning.records.models import printable

Scope = MutableMapping[str, Tensor]
_MAX_RANK = 32
_MAX_VALUE_BYTES = 256 << 20  # beyond the file's own


def read_graph(path: Path, dimensions: Dimensions) -> tuple[Graph, dict[str, int]]:
    """With the free dimensions' sizes."""
    model, opset = load(path)
    walk = _Walk(path, opset, dimensions)
    scope: Scope = {"": ABSENT}
    walk.add_inputs(model.graph, scope)
    outputs = walk.through(model.graph, scope)
    return Graph(walk.nodes, outputs, opset), walk.sizes


class _Walk:
    def __init__(self, path: Path, opset: int, dimensions: Dimensions) -> None:
        self._folder, self._opset, self._dimensions = path.parent, opset, dimensions
        self._room = path.stat().st_size + _MAX_VALUE_BYTES
        self.nodes: list[Node] = []
        self.sizes: dict[str, int] = {}

    def add_inputs(self, graph: onnx.GraphProto, scope: Scope) -> None:
        # Before IR version 4, the weights were listed as inputs too.
        weights = {x.name for x in graph.initializer}
        inputs = {x.name: x.type.tensor_type for x in graph.input if x.name not in weights}
        shapes = {name: [*_terms(name, kind)] for name, kind in inputs.items()}
        free = [x for shape in shapes.values() for terms in shape for x in terms]
        # An input that chooses a branch, as in a merged decoder, is as good as a size.
        switches = [x.input[0] for x in graph.node if x.op_type == "If" and x.input]
        switches = [name for name in switches if name in inputs]
        free += map(_text, switches)
        self.sizes = self._dimensions.require(x for x in free if isinstance(x, str))
        for name, kind in inputs.items():
            shape = tuple(
                sum(self.sizes[x] if isinstance(x, str) else x for x in terms)
                for terms in shapes[name]
            )
            lost = "" if kind.HasField("shape") else f"the input {_text(name)} has no shape"
            scope[name] = self._admitted(name, Tensor(kind.elem_type, shape, lost))
        for name in switches:
            scope[name].value = np.array(bool(self.sizes[_text(name)]))

    def through(self, graph: onnx.GraphProto, scope: Scope) -> list[Tensor]:
        scope.update({x.name: self._stored(x) for x in graph.initializer})
        for sparse in graph.sparse_initializer:
            tensor = Tensor(sparse.values.data_type, tuple(sparse.dims), is_constant=True)
            scope[sparse.values.name] = self._admitted(sparse.values.name, tensor)
        declared = {x.name: x.type for x in (*graph.value_info, *graph.output)}
        for node in graph.node:
            outputs = self._outputs(node, _find(node.input, scope), scope)
            for name, tensor in zip(node.output, outputs, strict=False):
                if tensor.lost and name in declared:
                    said = described(declared[name], self.sizes, tensor.lost)
                    tensor.type, tensor.shape, tensor.lost = said.type, said.shape, said.lost
                    self._admitted(name, tensor)
                if name:
                    scope[name] = tensor
        return _find([x.name for x in graph.output], scope)

    def _stored(self, stored: onnx.TensorProto) -> Tensor:
        tensor = Tensor(stored.data_type, tuple(stored.dims), is_constant=True)
        if self._admitted(stored.name, tensor).size <= LARGEST_VALUE:
            # Shapes are all that is needed, so the external data need not be there.
            with suppress(OSError, ValueError, TypeError, KeyError, onnx.checker.ValidationError):
                tensor.value = numpy_helper.to_array(_bounded(stored), str(self._folder))
        return self._admitted(stored.name, tensor)

    def _admitted(self, name: str, tensor: Tensor) -> Tensor:
        """Every new tensor comes through here, so that none can feed a still larger one."""
        shape = tensor.shape
        self._room -= 0 if tensor.value is None else tensor.value.nbytes
        if min(shape, default=0) < 0:
            raise UserError("the file is damaged: a tensor has a negative size; export it again")
        if len(shape) > _MAX_RANK or math.prod(filter(None, shape)) > MAX_LAYER_ELEMENTS:
            raise UserError(
                f"{printable(_text(name))}: a tensor is beyond the limits of {_MAX_RANK} "
                f"dimensions and {MAX_LAYER_ELEMENTS:,} elements; check its sizes, and --dim"
            )
        if self._room < 0:
            raise UserError(
                f"its small constants come to more than the limit of {_MAX_VALUE_BYTES >> 20} MiB "
                "beyond the file; export it with its constants folded, and stored inline"
            )
        return tensor

    def _outputs(self, node: onnx.NodeProto, inputs: list[Tensor], scope: Scope) -> list[Tensor]:
        op, attributes = _text(node.op_type), _attributes(node)
        name = _text(node.name or next(iter(node.output), ""))
        is_standard = node.domain in ("", "ai.onnx") and onnx.defs.has(op)
        if op == "Constant" and isinstance(attributes.get("value"), onnx.TensorProto):
            return [self._stored(attributes["value"])]
        if op in ("Identity", "Dropout") and inputs:
            return [inputs[0], Tensor(onnx.TensorProto.BOOL, inputs[0].shape, is_constant=True)]
        if op == "If" and inputs and inputs[0].scalar is not None:
            branch = attributes.get("then_branch" if inputs[0].scalar else "else_branch")
            if isinstance(branch, onnx.GraphProto):
                return self.through(branch, ChainMap({}, scope))

        def add(op: str, inputs: Sequence[Tensor], output: Tensor | None, **given: Any) -> Tensor:
            """A node that does part of this one's work, which onnx infers unless told."""
            if output is None:
                names = [f"x{i}" * (x is not ABSENT) for i, x in enumerate(inputs)]
                part = helper.make_node(op, names, ["y"], name, **given)
                [output] = infer(part, inputs, onnx.defs.onnx_opset_version())
            output.is_constant = all(x.is_constant for x in inputs)
            self._keep(Node(name, op, [*inputs], [output], given, _text(node.op_type)))
            return output

        whole = Node(name, op, inputs, [], attributes, op)
        unknown = f"onnx does not know the shape that {op} {name} gives"
        if bodies := [x for x in attributes.values() if isinstance(x, onnx.GraphProto)]:
            inside = sum(len(body.node) for body in bodies)
            whole.note = f"which of its {inside} nodes run, and how often, depends on the data"
            whole.inputs += [scope[x] for body in bodies for x in _names_in(body) if x in scope]
        elif outputs := Lowering(whole, add).outputs(_text(node.domain)):
            return [*outputs, *(Tensor(lost=unknown) for _ in node.output)]
        elif is_standard:
            whole.outputs = infer(_renamed(node, name), inputs, self._opset)
        else:
            whole.op = whole.label = f"{_text(node.domain)}.{op}".lstrip(".")
        whole.outputs = whole.outputs or [Tensor(lost=unknown) for _ in node.output]
        self._keep(whole)
        return whole.outputs

    def _keep(self, node: Node) -> None:
        for tensor in node.outputs:
            self._admitted(node.name, tensor).producer = node
        if not all(x.is_constant for x in node.outputs):
            self.nodes.append(node)


def _terms(name: str, kind: onnx.TypeProto.Tensor) -> Iterator[list[str | int]]:
    """What each size is the sum of: exporters write `past_length + 1`."""
    for axis, size in enumerate(kind.shape.dim):
        terms = [x.strip() for x in _text(size.dim_param).split("+")]
        if size.dim_value > 0:
            yield [size.dim_value]
        elif all(x and x != "?" for x in terms):
            yield [int(x) if x.isascii() and x.isdigit() and len(x) < 9 else x for x in terms]
        else:
            yield [f"{_text(name)}.{axis}"]


def _bounded(stored: onnx.TensorProto) -> onnx.TensorProto:
    """onnx reads as much external data as the file says, and by default all that there is."""
    if uses_external_data(stored):
        needed = math.prod(stored.dims) * helper.tensor_dtype_to_np_dtype(stored.data_type).itemsize
        lengths = [x for x in stored.external_data if x.key == "length"]
        for length in lengths or [stored.external_data.add(key="length", value=str(needed))]:
            length.value = str(min(int(length.value) or needed, needed))
    return stored


def _find(names: Sequence[str], scope: Scope) -> list[Tensor]:
    for name in names:
        if name not in scope:
            raise UserError(
                f"the file is damaged: {printable(_text(name))} is used before a node makes it; "
                "export it again"
            )
    return [scope[name] for name in names]


def _names_in(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (x.name for x in graph.output)
    for node in graph.node:
        yield from node.input
        yield from (name for x in node.attribute if x.HasField("g") for name in _names_in(x.g))


def _renamed(node: onnx.NodeProto, name: str) -> onnx.NodeProto:
    """With names that are sure to be text, and apart."""
    inputs = [f"x{place}" * bool(x) for place, x in enumerate(node.input)]
    plain = helper.make_node(node.op_type, inputs, [f"y{x}" for x in range(len(node.output))], name)
    plain.attribute.extend(node.attribute)
    return plain


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    try:
        values = {_text(x.name): helper.get_attribute_value(x) for x in node.attribute}
    except ValueError:
        raise UserError("the file is damaged: an attribute has no value; export it again") from None
    return {name: _text(x) if isinstance(x, bytes) else x for name, x in values.items()}


def _text(name: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return name.decode(errors="replace") if isinstance(name, bytes) else name
