"""The file of a compiled model's weights. Only one tensor of it is in memory at a time.

It starts with MAGIC, the format and the model's identity, in a cache line of its own. Each tensor
follows in whole lines, unpacked and little-endian.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rvvtune.tuning.models.lowering.steps import Step
from rvvtune.tuning.models.lowering.views import CACHE_LINE, Buffer

MAGIC, FORMAT = b"rvvtune weights\0", 1
_PIECE = 1 << 22


class Weights:
    def __init__(self, steps: Sequence[Step], packing: Sequence[Step]) -> None:
        self.offsets: dict[Buffer, int] = {}
        self.size = CACHE_LINE
        self._append(steps)
        self.kept_size = self.size  # that a run reads
        self._append(packing)
        self.identity = self.checksum = 0

    def _append(self, steps: Iterable[Step]) -> None:
        for buffer in (x for step in steps for x in step.buffers()):
            if buffer.region == "weights" and buffer not in self.offsets:
                self.offsets[buffer] = self.size
                self.size += buffer.room

    def seal(self, code: str) -> None:
        """Reads every weight. The identity covers those, and the code that they are for."""
        digest, place = hashlib.sha256(code.encode()), CACHE_LINE // 4
        for piece in self._body():
            digest.update(piece)
            words = np.frombuffer(piece, "<u4")
            odd = np.arange(2 * place + 1, 2 * (place + words.size), 2, dtype=np.uint64)
            self.checksum = (self.checksum + int(odd.dot(words))) % 2**64
            place += words.size
        self.identity = int.from_bytes(digest.digest()[:8])

    def pieces(self) -> Iterator[bytes]:
        yield (MAGIC + struct.pack("<2Q", FORMAT, self.identity)).ljust(CACHE_LINE, b"\0")
        yield from self._body()

    def _body(self) -> Iterator[bytes]:
        for buffer in self.offsets:
            assert buffer.load
            values = buffer.load()
            flat = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).ravel().view("u1")
            for start in range(0, flat.size, _PIECE):
                piece = flat[start : start + _PIECE].tobytes()
                yield piece + bytes(-len(piece) % CACHE_LINE)
