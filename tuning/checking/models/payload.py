"""What runtime/model/check.c compares, and the file that carries that."""

import shutil
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rvvtune.tuning.models.compiled.arena import Arena
from rvvtune.tuning.models.graph.nodes import I8, U8, Array
from rvvtune.tuning.models.lowering.program import Program
from rvvtune.tuning.models.lowering.views import CACHE_LINE


@dataclass(frozen=True)
class Comparison:
    name: str
    steps: int  # that run before it
    output: int  # from 1, or 0 for the arena
    offset: int
    wanted: Array  # as it lies in memory

    @property
    def unit(self) -> float:
        """An error is a share of the largest value, or of the span of 8-bit levels."""
        if self.wanted.dtype.kind != "f":
            return 255 if self.wanted.dtype in (I8, U8) else 1
        return float(np.abs(self.wanted[np.isfinite(self.wanted)]).max(initial=0)) or 1


def of_outputs(program: Program, values: Mapping[str, Array]) -> list[Comparison]:
    names = enumerate(program.graph.output_names, 1)
    return [Comparison(x, len(program.steps), place, 0, values[x]) for place, x in names]


def of_layers(program: Program, arena: Arena, values: Mapping[str, Array]) -> Iterator[Comparison]:
    for count, step in enumerate(program.steps, 1):
        for tensor, view in step.results:
            wanted, buffer = values.get(tensor.name), view.buffer
            if wanted is not None and (wanted.dtype, view.type) == (U8, I8):
                wanted = (wanted ^ 128).view(I8)
            if wanted is None or (wanted.dtype, wanted.shape) != (view.type, view.shape):
                continue
            if view.is_dense(view.order):
                name, output = f"{step.name} ({step.operators})", buffer.region == "outputs"
                offset = arena.offsets.get(buffer, 0) + view.offset * view.type.itemsize
                ordered = wanted.transpose(view.order)
                yield Comparison(name, count, buffer.index + 1 if output else 0, offset, ordered)


def write_with_payload(
    path: Path, program: Path, weights: Path, inputs: Iterable[Array], wanted: Sequence[Comparison]
) -> int:
    """Returns where the payload starts."""

    def put(piece: bytes) -> None:
        file.writelines([piece, bytes(-len(piece) % CACHE_LINE)])

    shutil.copy(program, path)
    with path.open("ab") as file, weights.open("rb") as source:
        shutil.copyfileobj(source, file)
        for values in inputs:
            put(values.tobytes())
        for x in wanted:
            type = x.wanted.dtype
            fields = x.steps, x.output, x.offset, x.wanted.size, ord(type.kind), type.itemsize
            put(struct.pack("<6Qd", *fields, x.unit))
            put(x.wanted.tobytes())
    return program.stat().st_size
