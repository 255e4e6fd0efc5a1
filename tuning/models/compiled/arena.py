"""Gives each tensor between the layers its place in one block of memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rvvtune.tuning.models.lowering.steps import Step, bytes_of
from rvvtune.tuning.models.lowering.views import Buffer


@dataclass
class _Block:
    """A buffer, and those that take its place one after the other."""

    buffers: list[Buffer]
    size: int
    first: int  # the steps in which it is live
    last: int


@dataclass(frozen=True)
class Arena:
    offsets: dict[Buffer, int]
    size: int
    live_size: int  # of the largest live set, below which no plan can go


# No order of placing is best on every graph.
_ORDERS: Sequence[Callable[[_Block], tuple[int, ...]]] = (
    lambda x: (-x.size, x.first),
    lambda x: (-x.size * (x.last - x.first + 1),),
    lambda x: (x.first - x.last, -x.size),
    lambda x: (x.first, -x.size),
    lambda x: (-x.last, -x.size),
)


def plan_arena(steps: Sequence[Step]) -> Arena:
    blocks = _blocks(steps)
    live = np.zeros(len(steps) + 1, object)
    for block in blocks:
        live[block.first : block.last + 1] += block.size
    plans = []
    for order in _ORDERS:
        plans.append(_placed(sorted(blocks, key=order), live.max()))
        if plans[-1].size == plans[-1].live_size:
            break
    return min(plans, key=lambda plan: plan.size)


def _blocks(steps: Sequence[Step]) -> list[_Block]:
    uses = [[x for x in step.buffers() if x.region == "arena"] for step in steps]
    last_uses = {buffer: place for place, each in enumerate(uses) for buffer in each}
    homes: dict[Buffer, _Block] = {}
    blocks = []
    for place, (step, used) in enumerate(zip(steps, uses, strict=True)):
        for buffer in (x for x in used if x not in homes):
            source = _overwritten(step, buffer)
            if source and used.count(source) == 1 and last_uses[source] == place:
                homes[buffer] = homes[source]
            else:
                homes[buffer] = _Block([], buffer.room, place, place)
                blocks.append(homes[buffer])
            homes[buffer].buffers.append(buffer)
            homes[buffer].last = last_uses[buffer]
    return blocks


def _overwritten(step: Step, buffer: Buffer) -> Buffer | None:
    """The input's buffer, if the output could be written over it element by element."""
    if not step.in_place or step.in_place[1].buffer is not buffer:
        return None
    x, y = step.in_place
    is_whole = x.buffer.bytes == y.buffer.bytes == bytes_of(y.type, y.shape) > 0
    return x.buffer if is_whole and x.offset == 0 and x.is_dense(y.order) else None


def _placed(blocks: Sequence[_Block], live_size: int) -> Arena:
    """Each in the lowest gap among the earlier ones that are live when it is."""
    firsts, lasts = np.array([x.first for x in blocks]), np.array([x.last for x in blocks])
    spans: list[tuple[int, int]] = []
    for count, block in enumerate(blocks):
        others = np.flatnonzero((firsts[:count] <= block.last) & (lasts[:count] >= block.first))
        offset = 0
        for start, end in sorted(spans[x] for x in others):
            if start - offset >= block.size:
                break
            offset = max(offset, end)
        spans.append((offset, offset + block.size))
    offsets = {x: span[0] for block, span in zip(blocks, spans, strict=True) for x in block.buffers}
    return Arena(offsets, max((end for _, end in spans), default=0), live_size)
