"""Turns float nodes between DequantizeLinear and QuantizeLinear into nodes on int8."""

from onnx import TensorProto

from rvvtune.tuning.models.onnx.graph import ABSENT, BYTES, VIEWS, Graph, Node, Tensor, rewrite

CLAMPS = ("Relu", "Clip")
POOLS = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")
_PRODUCTS = ("Conv", "Gemm", "MatMul")
_MOVES = (*VIEWS, "Transpose", "Slice", "Gather", "Pad")
_MOST_MOVES = 12  # between weights and their product
_ASYMMETRIC = "its weights have a zero point; quantise them again, symmetrically, for this kernel"


def join_quantised(graph: Graph) -> None:
    for node in graph.with_op(*_PRODUCTS):
        _join_product(node)
    for node in graph.with_op("Add", "Concat", *POOLS, *CLAMPS, *_MOVES):
        count = len(node.inputs) if node.op in ("Add", "Concat") else 1
        if node.op != "Add" or node.input(0).shape == node.input(1).shape:
            _join(node, count)
    for node in graph.with_op("MatMulInteger"):
        _join_scaling(node)
    graph.prune()


def _levels(tensor: Tensor) -> Tensor | None:
    """The int8 tensor, with one scale, of which this is the float form."""
    node = tensor.made_by("DequantizeLinear")
    is_int8 = node and node.input(0).type in BYTES and node.input(1).size == 1
    return node.input(0) if node and is_int8 else None


def _join(node: Node, count: int) -> bool:
    """If the first `count` inputs come from int8, and the output only goes there."""
    inputs = [*filter(None, map(_levels, node.inputs[:count]))]
    if len(inputs) < count:
        return False
    output, labels = node.output, [node.label]
    while clamp := output.only_used_by(*CLAMPS):
        output = clamp.output
        labels.append(clamp.label)
    end = output.only_used_by("QuantizeLinear")
    if not end or end.output.type not in BYTES:
        return False
    if any(x.consumers for x in node.outputs[1:]):
        return False
    rewrite(node, node.op, [*inputs, *node.inputs[count:]], end.output)
    node.label = " + ".join(labels)
    return True


def _join_product(node: Node) -> None:
    weights = node.input(1)
    stored = weights
    for _ in range(_MOST_MOVES):
        if move := stored.made_by(*VIEWS, "Transpose"):
            stored = move.input(0)
    source = stored.made_by("DequantizeLinear")
    if not (source and weights.is_constant and source.input(0).type in BYTES):
        return
    if source.attributes.get("block_size"):
        return
    if not _join(node, 1):
        if node.op == "Conv":
            return
        # A product may also give floats, from either kind of activation.
        node.inputs[0] = _levels(node.input(0)) or node.input(0)
    node.inputs[1] = Tensor(TensorProto.INT8, weights.shape, weights.lost, is_constant=True)
    node.note = _asymmetry(source.input(0), source.input(2))


def _asymmetry(weights: Tensor, zero: Tensor) -> str:
    middle = 128 if weights.type == TensorProto.UINT8 else 0
    if zero is ABSENT:
        return _ASYMMETRIC * bool(middle)
    return _ASYMMETRIC * bool(zero.value is not None and (zero.value != middle).any())


def _join_scaling(node: Node) -> None:
    """Dynamic quantisation casts the sums and scales them, which the product does itself."""
    output = node.output
    cast = output.only_used_by("Cast")
    if scaling := cast and cast.output.only_used_by("Mul"):
        output = scaling.output
    if output.type == TensorProto.FLOAT:
        node.note = _asymmetry(node.input(1), node.input(3))
        rewrite(node, "MatMul", node.inputs[:2], output)
