"""Turns one node of the file into nodes of the graph, or into one that says why it cannot run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper

from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import (
    ABSENT,
    TYPES,
    Origin,
    Tensor,
    UncoveredError,
    type_text,
)
from rvvtune.tuning.models.onnx.inference import SELECTING, infer
from rvvtune.tuning.models.onnx.limits import require_sound_shape
from rvvtune.tuning.models.onnx.loading import NEWEST, STANDARD_DOMAINS
from rvvtune.tuning.models.onnx.operators import (
    arithmetic,
    microsoft,
    moves,
    products,
    quantised,
    reductions,
    resizing,
    windows,
)
from rvvtune.tuning.models.onnx.operators.source import Source, Spelling

STANDARD: dict[str, Spelling] = {
    name: spelling
    for module in (arithmetic, moves, products, quantised, reductions, resizing, windows)
    for name, spelling in module.SPELLINGS.items()
}
# ONNX Runtime writes this one without its domain.
_STRAY = "SimplifiedLayerNormalization"


def text(name: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return name.decode(errors="replace") if isinstance(name, bytes) else name


def attributes_of(given: Sequence[onnx.AttributeProto]) -> dict[str, Any]:
    values = {text(x.name): helper.get_attribute_value(x) for x in given}
    return {name: text(x) if isinstance(x, bytes) else x for name, x in values.items()}


@dataclass(frozen=True)
class Speller:
    origin: Origin
    opset: int

    def outputs(self, node: onnx.NodeProto, inputs: Sequence[Tensor]) -> list[Tensor]:
        """One for each that the node names."""
        op, domain = text(node.op_type), text(node.domain)
        usual: Mapping[str, Any] = {}
        if domain in STANDARD_DOMAINS and onnx.defs.has(op):
            blanks = infer(_renamed(node), inputs, self.opset, self.origin)
            if all(x.is_constant for x in blanks):
                return blanks
            spelling, usual = STANDARD.get(op), _defaults(op)
            lost = blanks[0].lost
        else:
            unknown = f"onnx does not know the shape that {op} {self.origin.name} gives"
            blanks = [Tensor(lost=unknown) for _ in node.output]
            is_microsofts = domain == microsoft.DOMAIN or op == _STRAY
            spelling, lost = microsoft.SPELLINGS.get(op) if is_microsofts else None, ""
        for blank in blanks:
            require_sound_shape(self.origin.name, blank)
        source = Source(
            op,
            self.opset,
            inputs,
            blanks,
            attributes_of(node.attribute),
            Builder((self.origin,)),
            self._standard,
        )
        try:
            spelt, why = _spelt(spelling, source, lost, usual), "only its first output is covered"
        except UncoveredError as cause:
            spelt, why = [], str(cause)
        spelt += [ABSENT] * (len(blanks) - len(spelt))
        pairs = [*zip(spelt, blanks, strict=False)]
        if rest := [blank for made, blank in pairs if made is ABSENT]:
            source.build.uncovered(inputs, rest, why)
        return [blank if made is ABSENT else made for made, blank in pairs]

    def _standard(self, op: str, *inputs: Tensor, **attributes: Any) -> Tensor:
        names = [f"x{place}" * (x is not ABSENT) for place, x in enumerate(inputs)]
        node = helper.make_node(op, names, ["y"], **attributes)
        [y] = replace(self, opset=NEWEST).outputs(node, inputs)
        if refused := y.made_by("uncovered"):
            raise UncoveredError(refused["refusal"])
        return y


def _spelt(
    spelling: Spelling | None, node: Source, lost: str, usual: Mapping[str, Any]
) -> list[Tensor]:
    if not spelling:
        raise UncoveredError(lost if node.op in SELECTING else "no kernel does this operator")
    if lost := next((x.lost for x in node.inputs if x.lost), lost):
        raise UncoveredError(lost)
    if not all(x.is_constant for x in node.inputs):
        for tensor in (x for x in (*node.inputs, *node.outputs) if x is not ABSENT and not x.lost):
            if tensor.type not in TYPES:
                raise UncoveredError(f"it works on {type_text(tensor.type)}")
    if not any(x.size for x in node.outputs):
        return [constant(np.empty(x.shape, x.type)) for x in node.outputs]
    made = spelling(node)
    outputs = [made] if isinstance(made, Tensor) else [*made]
    for name, value in node.attributes.items():
        if name not in node.honoured and value != usual.get(name):
            raise UncoveredError(f"its attribute {name} is not covered")
    for tensor, blank in zip(outputs, node.outputs, strict=False):
        if not blank.lost and (tensor.type, tensor.shape) != (blank.type, blank.shape):
            raise UncoveredError("its inputs and attributes do not fit together")
    return outputs


def _defaults(op: str) -> dict[str, Any]:
    given = (x.default_value for x in onnx.defs.get_schema(op).attributes.values())
    return attributes_of([x for x in given if x.name])


def _renamed(node: onnx.NodeProto) -> onnx.NodeProto:
    """With names that are sure to be text, and apart."""
    inputs = [f"x{place}" * bool(x) for place, x in enumerate(node.input)]
    plain = helper.make_node(node.op_type, inputs, [f"y{x}" for x in range(len(node.output))])
    plain.attribute.extend(node.attribute)
    return plain
