"""A graph as the steps that run it, which are also the layers that are listed and tuned."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from rvvtune.generator.chains import POSTOPS
from rvvtune.tuning.models.graph.building import VIEWS
from rvvtune.tuning.models.graph.nodes import Graph, Node, shape_text
from rvvtune.tuning.models.lowering import attention, elementwise, moves, products, rows, windows
from rvvtune.tuning.models.lowering.placing import Placing
from rvvtune.tuning.models.lowering.steps import PackedPointer, Step
from rvvtune.tuning.models.lowering.views import in_order
from rvvtune.tuning.records.models import Layer

_LOWERINGS: dict[str, Callable[[Placing, Node], None]] = {
    **dict.fromkeys(VIEWS, moves.lower_view),
    "concat": moves.lower_concat,
    "pad": moves.lower_pad,
    "gather": moves.lower_gather,
    **dict.fromkeys(POSTOPS, elementwise.lower_arithmetic),
    "cast": elementwise.lower_cast,
    "integers": elementwise.lower_integers,
    **dict.fromkeys(("to_int8", "from_int8"), elementwise.lower_conversion),
    "qs8_add": elementwise.lower_int8_add,
    "qd8_quantise": elementwise.lower_dynamic_quantising,
    **dict.fromkeys(("softmax", "norm"), rows.lower_rows),
    "argmax": rows.lower_argmax,
    "reduce": rows.lower_reduce,
    **dict.fromkeys(("matmul", "qs8_matmul", "qc8w_matmul", "qd8_matmul"), products.lower_matmul),
    "attention": attention.lower_attention,
    **dict.fromkeys(("conv", "qs8_conv"), windows.lower_conv),
    **dict.fromkeys(("pool", "qs8_pool"), windows.lower_pool),
    "resize": windows.lower_resize,
}


@dataclass(frozen=True)
class Program:
    graph: Graph
    packing: Sequence[Step]  # of the weights, once
    steps: Sequence[Step]
    uncovered: Sequence[Layer]  # if there are any, it can be listed but not run

    def layers(self) -> Iterator[Layer]:
        for step in (x for x in self.steps if x.workload):
            # Which calls take Winograd's method is decided where layers are mapped to kernels.
            kernel = step.call.function.replace("_winograd", "")
            layer = Layer(step.name, step.operators, kernel, step.workload, step.repeats)
            yield replace(layer, note=step.note, weights=_weights(step), split=_split(step))
        yield from self.uncovered


def lower(graph: Graph, is_winograd: Callable[[str], bool]) -> Program:
    nodes, uncovered = graph.nodes(), []
    at = Placing(graph, is_winograd)
    for node in nodes:
        if "refusal" in node.attributes:
            uncovered.append(_refused(node))
            for y in node.outputs:
                at.place(y, in_order(y.rank))
        elif node not in at.done:
            _LOWERINGS[node.op](at, node)
            if at.steps:
                at.steps[-1].results, at.placed = [*at.steps[-1].results, *at.placed], []
    for y, target in zip(graph.outputs, at.output_views, strict=True):
        if not y.lost:
            views = at.views(y)
            source = next((x for x in views if x.buffer is target.buffer), views[0])
            at.copy(y.producer, source, target, "output")
    return Program(graph, at.packing, at.steps, uncovered)


def _weights(step: Step) -> str | None:
    """Only where the kernel's parameters would mislead."""
    if step.call.function == "gather":
        return "x" if step.buffers()[0].region == "weights" else None
    return (
        ""
        if any(isinstance(x, PackedPointer) and x.packed.is_staged for x in step.parts())
        else None
    )


def _split(step: Step) -> str | None:
    if not step.is_shared:
        return ""
    shared = re.search(rf"(\w+)={step.rows}\b", step.workload)
    return shared[1] if shared and step.shares == "rows" else None


def _refused(node: Node) -> Layer:
    y, origin = node.output, node.origins[0]
    return Layer(
        origin.name, origin.op, workload="" if y.lost else shape_text(y.shape), note=node["refusal"]
    )
