"""Constants. A large one is worked out only when it is asked for, and is not kept."""

from contextlib import suppress
from typing import Any

import numpy as np

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.graph.nodes import Array, Node, Tensor, Type
from rvvtune.tuning.records.models import printable

# Enough for any shape, and for a scale in each channel of most layers.
SMALL = 1 << 12
_MOST_TO_LOOK_AT = 1 << 24
_MOST_COMPUTED = 1 << 29


def constant(value: Any, type: Type | None = None) -> Tensor:
    with np.errstate(all="ignore"):
        array = np.asarray(value, type)
    return Tensor(array.dtype, array.shape, is_constant=True, value=array)


def fold_if_small(node: Node) -> None:
    tensors = (*node.inputs, *node.outputs)
    if all(x.value is not None for x in node.inputs) and all(x.size <= SMALL for x in tensors):
        for tensor, value in zip(node.outputs, _folded(node, {}), strict=True):
            tensor.value = value


def known(tensor: Tensor) -> Array | None:
    """For a pass that wants a look. Listing a model must work without its external weights."""
    if tensor.is_constant:
        nodes = _pending(tensor)
        if sum(x.size for node in nodes for x in node.outputs) <= _MOST_TO_LOOK_AT:
            with suppress(UserError):
                return _evaluated(tensor, nodes)
    return None


def value_of(tensor: Tensor) -> Array:
    nodes = _pending(tensor)
    stored = sum(x.size for node in nodes if node.op == "stored" for x in node.outputs)
    if sum(x.size for node in nodes for x in node.outputs) > _MOST_COMPUTED + 16 * stored:
        raise UserError(
            f"{printable(tensor.name or nodes[-1].origins[0].name)}: folding this constant takes "
            f"more than the limit of {_MOST_COMPUTED:,} elements; export the model with it stored"
        )
    return _evaluated(tensor, nodes)


def _pending(tensor: Tensor) -> list[Node]:
    """The nodes that must run to give its value, in order."""
    nodes, stack = set(), [tensor]
    while stack:
        each = stack.pop()
        if each.value is None and each.producer and each.producer not in nodes:
            nodes.add(each.producer)
            stack += each.producer.inputs
    return sorted(nodes, key=lambda node: node.serial)


def _evaluated(tensor: Tensor, nodes: list[Node]) -> Array:
    values: dict[Tensor, Array] = {}
    for node in nodes:
        values |= zip(node.outputs, _folded(node, values), strict=True)
    return values[tensor] if tensor.value is None else tensor.value


def _folded(node: Node, values: dict[Tensor, Array]) -> list[Array]:
    assert node.fold
    with np.errstate(all="ignore"):
        results = node.fold(*(values.get(x, x.value) for x in node.inputs))
        pairs = zip(results, node.outputs, strict=True)
        return [np.asarray(value, x.type).reshape(x.shape) for value, x in pairs]
