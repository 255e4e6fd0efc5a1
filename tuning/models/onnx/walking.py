"""Goes through an ONNX file's nodes in order, and builds the graph of what is left to run."""

import itertools
import math
from collections import ChainMap
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.external_data_helper import uses_external_data

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.nodes import ABSENT, Array, Graph, Node, Origin, Tensor
from rvvtune.tuning.models.onnx.inference import depends_on_data, described, numpy_type
from rvvtune.tuning.models.onnx.inputs import is_switch, read_inputs
from rvvtune.tuning.models.onnx.limits import require_sound_shape
from rvvtune.tuning.models.onnx.loading import STANDARD_DOMAINS, load
from rvvtune.tuning.models.onnx.operators import microsoft
from rvvtune.tuning.models.onnx.spelling import Speller, attributes_of, text
from rvvtune.tuning.records.models import printable

Scope = MutableMapping[str, Tensor]
# Enough for any shape, and for a zero point in each channel.
_LARGEST_VALUE = 1 << 16
_MAX_VALUE_BYTES = 256 << 20  # beyond the file's own
_UNREADABLE = (OSError, ValueError, TypeError, LookupError, onnx.checker.ValidationError)


def read_graph(path: Path, dimensions: Dimensions) -> tuple[Graph, dict[str, int]]:
    """With the free dimensions' sizes."""
    model, opset = load(path)
    inputs, sizes = read_inputs(model.graph, dimensions)
    walk = _Walk(path, opset, sizes)
    outputs = walk.through(model.graph, {"": ABSENT, **inputs})
    names = (text(x.name) for x in model.graph.output)
    graph = Graph([*inputs.values()], [*zip(names, outputs, strict=True)])
    graph.stored_bytes = walk.stored_bytes
    return graph, sizes


class _Walk:
    def __init__(self, path: Path, opset: int, sizes: dict[str, int]) -> None:
        self._folder, self._opset, self._sizes = path.parent, opset, sizes
        self._room = path.stat().st_size + _MAX_VALUE_BYTES
        self._places = itertools.count()
        self.stored_bytes = 0

    def through(self, graph: onnx.GraphProto, scope: Scope) -> list[Tensor]:
        scope.update({x.name: self._stored(x) for x in graph.initializer})
        scope.update({x.values.name: self._sparse(x) for x in graph.sparse_initializer})
        declared = {x.name: x.type for x in (*graph.value_info, *graph.output)}
        for node in graph.node:
            outputs = self._outputs(node, _find(node.input, scope), scope)
            for name, tensor in zip(node.output, outputs, strict=False):
                if tensor.lost and name in declared:
                    said = described(declared[name], self._sizes, tensor.lost)
                    tensor.type, tensor.shape, tensor.lost = said.type, said.shape, said.lost
                if name:
                    scope[name] = self._named(tensor, text(name))
        return _find([x.name for x in graph.output], scope)

    def _outputs(self, node: onnx.NodeProto, inputs: list[Tensor], scope: Scope) -> list[Tensor]:
        try:
            attributes = attributes_of(node.attribute)
        except ValueError:
            raise UserError(
                "the file is damaged: an attribute has no value; export it again"
            ) from None
        op = text(node.op_type)
        if op == "Constant" and isinstance(attributes.get("value"), onnx.TensorProto):
            return [self._stored(attributes["value"])]
        if op == "If" and inputs and inputs[0].scalar is not None:
            branch = attributes.get("then_branch" if inputs[0].scalar else "else_branch")
            if isinstance(branch, onnx.GraphProto):
                return self.through(branch, ChainMap({}, scope))
        is_known = node.domain in (*STANDARD_DOMAINS, microsoft.DOMAIN)
        name = text(node.name or next(iter(node.output), ""))
        origin = Origin(next(self._places), name, op if is_known else f"{text(node.domain)}.{op}")
        if bodies := [x for x in attributes.values() if isinstance(x, onnx.GraphProto)]:
            outputs = [Tensor(lost=depends_on_data(f"{op} {name}")) for _ in node.output]
            read = [scope[x] for body in bodies for x in _names_in(body) if x in scope]
            why = _why_undecided(op, inputs, bodies)
            Builder((origin,)).uncovered([*inputs, *read], outputs, why)
            return outputs
        return Speller(origin, self._opset).outputs(node, inputs) if node.output else []

    def _stored(self, stored: onnx.TensorProto) -> Tensor:
        def read() -> Array:
            return numpy_helper.to_array(_bounded(stored), str(self._folder))

        tensor = self._constant(text(stored.name), stored.data_type, stored.dims, read, "stored")
        self.stored_bytes += tensor.size * tensor.type.itemsize
        return tensor

    def _sparse(self, sparse: onnx.SparseTensorProto) -> Tensor:
        def read() -> Array:
            values, places = map(numpy_helper.to_array, (sparse.values, sparse.indices))
            dense = np.zeros(sparse.dims, values.dtype)
            dense[np.unravel_index(places, sparse.dims) if places.ndim == 1 else (*places.T,)] = (
                values
            )
            return dense

        return self._constant(
            text(sparse.values.name), sparse.values.data_type, sparse.dims, read, "sparse"
        )

    def _constant(
        self, name: str, type: int, shape: Sequence[int], read: Callable[[], Array], op: str
    ) -> Tensor:
        def fold() -> list[Array]:
            try:
                return [read()]
            except _UNREADABLE as error:
                raise UserError(printable(f"the weights {name} cannot be read: {error}")) from None

        tensor = Tensor(numpy_type(type), (*shape,), is_constant=True)
        require_sound_shape(name, tensor)
        Node(op, [], [tensor], (Origin(0, name, op),), fold=fold)
        if tensor.size <= _LARGEST_VALUE:
            # Listing needs only shapes, so external data need not be there.
            with suppress(UserError):
                [tensor.value] = fold()
        return self._named(tensor, name)

    def _named(self, tensor: Tensor, name: str) -> Tensor:
        require_sound_shape(name, tensor)
        if not tensor.name and tensor.value is not None:
            self._room -= tensor.value.nbytes
        if self._room < 0:
            raise UserError(
                f"its small constants come to more than the limit of {_MAX_VALUE_BYTES >> 20} MiB "
                "beyond the file; export it with its constants folded, and stored inline"
            )
        kept_as = tensor.made_by("unsigned")
        for each in (tensor, *(kept_as.inputs if kept_as else ())):
            each.name = each.name or name
        return tensor


def _why_undecided(op: str, inputs: Sequence[Tensor], bodies: Sequence[onnx.GraphProto]) -> str:
    count = sum(len(x.node) for x in bodies)
    why = f"which of its {count} nodes run, and how often, depends on the data"
    seen, stack = set(), [*inputs[: op == "If"]]
    while stack:
        tensor = stack.pop()
        stack += tensor.producer.variables if tensor.producer and tensor not in seen else ()
        seen.add(tensor)
    roots = sorted((x for x in seen if not x.producer), key=lambda x: x.name)
    if roots and all(map(is_switch, roots)):
        return f"{why}; give {' '.join(f'--dim {x.name}=N' for x in roots)}"
    return why


def _bounded(stored: onnx.TensorProto) -> onnx.TensorProto:
    """onnx reads as much external data as the file says, and then keeps it in the tensor."""
    if not uses_external_data(stored):
        return stored
    copy = onnx.TensorProto()
    copy.CopyFrom(stored)
    needed = math.prod(copy.dims) * helper.tensor_dtype_to_np_dtype(copy.data_type).itemsize
    lengths = [x for x in copy.external_data if x.key == "length"]
    for length in lengths or [copy.external_data.add(key="length", value=str(needed))]:
        length.value = str(min(int(length.value) or needed, needed))
    return copy


def _find(names: Sequence[str], scope: Scope) -> list[Tensor]:
    for name in names:
        if name not in scope:
            raise UserError(
                f"the file is damaged: {printable(text(name))} is used before a node makes it; "
                "export it again"
            )
    return [scope[name] for name in names]


def _names_in(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (x.name for x in graph.output)
    for node in graph.node:
        yield from node.input
        yield from (name for x in node.attribute if x.HasField("g") for name in _names_in(x.g))
