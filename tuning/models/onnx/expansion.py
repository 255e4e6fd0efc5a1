"""How large a model would be with its functions inlined, worked out without inlining them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import onnx

from rvvtune.generator.errors import UserError

# Protobuf itself stops a little deeper.
MAX_DEPTH = 30
TOO_DEEP = (
    f"its functions, branches and loops nest deeper than the limit of {MAX_DEPTH}, or a function "
    "calls itself; export it with fewer levels"
)
_PARTS = "inputs, outputs and attributes"
_MOST_ADDED = {"nodes": 20_000, _PARTS: 200_000, "bytes": 64 << 20}
_BEYOND_ANY_LIMIT = 1 << 62


@dataclass
class _Size:
    counts: Counter[str] = field(default_factory=Counter)
    # How often each attribute of the function around it is copied in.
    references: Counter[str] = field(default_factory=Counter)
    depth: int = 0

    def add(self, other: "_Size", times: int = 1, levels: int = 0) -> None:
        for ours, theirs in ((self.counts, other.counts), (self.references, other.references)):
            for key, count in theirs.items():
                ours[key] = min(ours[key] + count * times, _BEYOND_ANY_LIMIT)
        self.depth = max(self.depth, other.depth + levels)


def require_small_expansion(model: onnx.ModelProto) -> None:
    stored, functions = _Measure([]), _Measure(model.functions)
    before = stored.of_nodes(model.graph.node, 0)
    if not model.functions:
        return
    for function in model.functions:
        before.add(stored.of_nodes(function.node, 0))
    after = functions.of_nodes(model.graph.node, 0)
    added = after.counts - before.counts
    # An argument's name takes the place of a parameter's, wherever that is used.
    added["bytes"] += added[_PARTS] * functions.longest_argument
    for what, limit in _MOST_ADDED.items():
        if added[what] > limit:
            raise UserError(
                f"inlining its functions would add more than the limit of {limit:,} {what}; "
                "export it without functions"
            )


class _Measure:
    def __init__(self, functions: Iterable[onnx.FunctionProto]) -> None:
        self._functions = {_key(x.domain, x.name, x.overload): x for x in functions}
        self._bodies: dict[object, _Size] = {}
        self.longest_argument = 0

    def of_nodes(self, nodes: Iterable[onnx.NodeProto], depth: int) -> _Size:
        if depth > MAX_DEPTH:
            raise UserError(TOO_DEEP)
        size = _Size()
        for node in nodes:
            self._add_node(size, node, depth)
        if depth + size.depth > MAX_DEPTH:
            raise UserError(TOO_DEEP)
        return size

    def _add_node(self, size: _Size, node: onnx.NodeProto, depth: int) -> None:
        names = (*node.input, *node.output)
        texts = (*names, node.name, node.op_type, node.domain, node.doc_string)
        extras = sum(x.ByteSize() for x in node.metadata_props)
        parts = len(names) + len(node.attribute)
        size.counts.update({"nodes": 1, _PARTS: parts, "bytes": sum(map(len, texts)) + extras})
        given = [(x.name, self._of_attribute(x, depth)) for x in node.attribute]
        for _, attribute in given:
            size.add(attribute)
        if (key := _key(node.domain, node.op_type, node.overload)) not in self._functions:
            return
        self.longest_argument = max(self.longest_argument, 0, *map(len, names))
        body = self._body(key, depth + 1)
        size.add(_Size(body.counts, depth=body.depth), levels=1)
        for name, attribute in given:
            if times := body.references[name]:
                size.add(attribute, times, levels=body.depth if attribute.depth else 0)

    def _body(self, key: tuple[str, str, str], depth: int) -> _Size:
        if key not in self._bodies:
            function = self._functions[key]
            body = self.of_nodes(function.node, depth)
            body.counts["bytes"] += sum(x.ByteSize() for x in function.value_info)
            # A default counts even where a call gives another value, which errs on the safe side.
            for default in function.attribute_proto:
                body.add(self._of_attribute(default, depth), body.references[default.name])
            self._bodies[key] = body
        return self._bodies[key]

    def _of_attribute(self, attribute: onnx.AttributeProto, depth: int) -> _Size:
        size = _Size(Counter(bytes=attribute.ByteSize()))
        if attribute.ref_attr_name:
            size.references[attribute.ref_attr_name] = 1
        for graph in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            size.add(self.of_nodes(graph.node, depth + 1), levels=1)
            size.counts[_PARTS] += len(graph.initializer) + len(graph.output)
        return size


def _key(domain: str, name: str, overload: str) -> tuple[str, str, str]:
    return "" if domain == "ai.onnx" else domain, name, overload
