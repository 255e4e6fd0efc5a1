"""Gathers the elementwise nodes that follow a result into a chain of post-ops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rvvtune.generator.chains import MAX_STEPS, POSTOPS, chain_text
from rvvtune.generator.chains import Step as ChainStep
from rvvtune.generator.elements import ELEMENTS
from rvvtune.tuning.models.graph.constants import SMALL
from rvvtune.tuning.models.graph.nodes import FLOATS, Node, Origin, Shape, Tensor, aligned
from rvvtune.tuning.models.lowering.frames import Frame
from rvvtune.tuning.models.lowering.moves import is_ready, make_ready
from rvvtune.tuning.models.lowering.placing import Placing
from rvvtune.tuning.models.lowering.steps import Pointer, Postop, Postops

# What gives the same with its operands exchanged. A sub does after its x is negated.
_MIRRORED = {x: x for x in ("add", "mul", "max", "min", "eq", "ne")}
_MIRRORED |= {"ge": "le", "gt": "lt", "le": "ge", "lt": "gt", "sub": "add"}


@dataclass(frozen=True)
class Link:
    """A node, and the input through which the chain runs."""

    node: Node
    place: int

    @property
    def operand(self) -> Tensor | None:
        return self.node.inputs[1 - self.place] if self.node.inputs[1:] else None

    @property
    def is_negated(self) -> bool:
        return bool(self.place) and self.node.op == "sub"


@dataclass(frozen=True)
class Chain:
    output: Tensor
    origins: tuple[Origin, ...]  # with those of the node that it follows
    steps: Sequence[Postop]

    @property
    def argument(self) -> Postops | None:
        return Postops(self.steps) if self.steps else None

    @property
    def text(self) -> str:
        """As a workload ends."""
        return f",post={chain_text((*(x.step for x in self.steps),))}" if self.steps else ""


def following(at: Placing, node: Node, frame: Frame) -> Chain:
    """For a kernel that takes post-ops."""
    return take(at, node, links_after(at, node.output, frame), frame)


def can_carry(node: Node, place: int) -> bool:
    is_whole = node.inputs[place].size == node.output.size
    return is_whole and (place == 0 or (place == 1 and node.op in _MIRRORED))


def links_after(at: Placing, y: Tensor, frame: Frame, *first: Link) -> list[Link]:
    links = [*first]
    while y.type in FLOATS and (node := y.only_used_by(*POSTOPS)):
        link = Link(node, node.inputs.index(y))
        length = sum(1 + x.is_negated for x in (*links, link))
        if node.output.shape != y.shape or length > MAX_STEPS:
            break
        if not (
            can_carry(node, link.place) and all(is_ready(at, x) for x in node.inputs if x is not y)
        ):
            break
        if repetition(link, frame) > max(y.size // 8, SMALL):
            break
        links.append(link)
        y = node.output
    return links


def repetition(link: Link, frame: Frame) -> int:
    """The size of the copy that its operand needs, if that has no broadcast of the kernels'."""
    if not link.operand:
        return 0
    size = math.prod(_spread(link.operand, frame)[1])
    return size if size > link.operand.size else 0


def _spread(operand: Tensor, frame: Frame) -> tuple[str, Shape]:
    """The broadcast for it, and the shape in which that reads it."""
    own = aligned(operand.shape, len(frame.shape))
    varying = {axis for axis, size in enumerate(own) if size > 1} - {*frame.loop_axes}
    ways = {"scalar": (), "per_channel": frame.column_axes, "per_row": frame.row_axes}
    if frame.order[len(own) - len(frame.column_axes) :] != frame.column_axes:
        del ways["per_row"]
    fitting = (
        (name, axes)
        for name, axes in ways.items()
        if varying <= {*axes} and (not varying or frame.extent(axes) < frame.rows * frame.columns)
    )
    name, axes = next(fitting, ("per_element", (*frame.row_axes, *frame.column_axes)))
    return name, (*(frame.shape[axis] if axis in axes else size for axis, size in enumerate(own)),)


def take(
    at: Placing, first: Node, links: Sequence[Link], frame: Frame, shared_row: int = 0
) -> Chain:
    """`shared_row` is the length of the rows that threads share, if they do."""
    nodes = [first, *(link.node for link in links)]
    at.done.update(nodes)
    steps = [step for link in links for step in _postops(at, link, frame, shared_row)]
    origins = (*dict.fromkeys(origin for node in nodes for origin in node.origins),)
    return Chain(nodes[-1].output, origins, steps)


def _postops(at: Placing, link: Link, frame: Frame, shared_row: int) -> list[Postop]:
    node = link.node
    if not link.operand:
        alpha, beta = (ELEMENTS["f32"].round(node[name]) for name in ("alpha", "beta"))
        return [Postop(ChainStep(POSTOPS[node.op], alpha, beta))]

    def pointer(x: Tensor, broadcast: str, shape: Shape) -> Pointer:
        make_ready(at, x)
        inner = [axis for axis in frame.order if axis not in frame.loop_axes]
        view = at.arranged(node, x, frame.order, lambda view: view.is_dense(inner), shape)
        strides = {"per_element": shared_row, "per_row": min(shared_row, 1)}
        return frame.pointer(view, strides.get(broadcast, 0))

    broadcast, shape = _spread(link.operand, frame)
    step = ChainStep(POSTOPS[_MIRRORED[node.op] if link.place else node.op], broadcast=broadcast)
    condition = pointer(node.inputs[2], "per_element", frame.shape) if node.inputs[2:] else None
    postop = Postop(step, pointer(link.operand, broadcast, shape), condition)
    return [Postop(ChainStep(POSTOPS["linear"], -1, -0.0))] * link.is_negated + [postop]
