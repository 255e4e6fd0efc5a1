"""A GGUF file's metadata and list of tensors. The vocabulary and the weights are passed over.

The `gguf` package needs numpy, and makes an array of every token.
"""

import math
import re
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError
from rvvtune.generator.gguf_types import block_types

MAGIC = b"GGUF"
_VERSIONS = (2, 3)
_MAX_DIMENSIONS, _MAX_DEPTH = 8, 8
# For all the parts of a model together. An array of numbers that is passed over is one value.
_LIMITS = {"tensors": 1 << 17, "keys": 1 << 17, "values": 1 << 21, "bytes of text": 1 << 27}
# Longer arrays and strings are the tokenizer's.
_KEPT_ITEMS, _KEPT_BYTES = 1024, 1 << 16
_PASSED_OVER = object()
_STRING, _ARRAY = 8, 9
_NUMBERS = {**dict(enumerate("BbHhIif?")), 10: "Q", 11: "q", 12: "d"}
_PART = re.compile(r"(.*)-\d{5}-of-(\d{5})(\.gguf)", re.IGNORECASE | re.DOTALL)
# By its number in a file: a type's name, and the weights and the bytes in one of its blocks.
# The types that have a table need no line here.
TYPES = {
    0: ("F32", 1, 4),
    1: ("F16", 1, 2),
    9: ("Q8_1", 32, 36),
    15: ("Q8_K", 256, 292),
    16: ("IQ2_XXS", 256, 66),
    17: ("IQ2_XS", 256, 74),
    18: ("IQ3_XXS", 256, 98),
    19: ("IQ1_S", 256, 50),
    21: ("IQ3_S", 256, 110),
    22: ("IQ2_S", 256, 82),
    24: ("I8", 1, 1),
    25: ("I16", 1, 2),
    26: ("I32", 1, 4),
    27: ("I64", 1, 8),
    28: ("F64", 1, 8),
    29: ("IQ1_M", 256, 56),
    30: ("BF16", 1, 2),
    34: ("TQ1_0", 256, 54),
    35: ("TQ2_0", 256, 66),
    39: ("MXFP4", 32, 17),
    40: ("NVFP4", 64, 36),
    41: ("Q1_0", 128, 18),
    42: ("Q2_0", 64, 18),
    43: ("F8_E4M3", 1, 1),
} | {x.gguf_type: (x.name.upper(), x.code.count, x.bytes) for x in block_types().values()}


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]  # innermost first, so a matrix is k by n
    type: str


@dataclass(frozen=True)
class Header:
    metadata: dict[str, object]
    tensors: list[Tensor]


def read_header(path: Path) -> Header:
    """Of a model in several files, any one stands for all."""
    used: Counter[str] = Counter()
    header = _read_part(path, used)
    count = header.metadata.get("split.count", 1)
    if not isinstance(count, int) or count <= 1:
        return header
    named = _PART.fullmatch(path.name)
    if not named or int(named[2]) != count:
        raise UserError(f"it is one of {count} parts; name them NAME-00001-of-{count:05}.gguf on")
    parts = []
    for number in range(1, count + 1):
        part = path.with_name(f"{named[1]}-{number:05}-of-{count:05}{named[3]}")
        with blaming(f"its part {part.name}"):
            if not part.is_file():
                raise UserError(f"no such file; put all {count} in one folder")
            parts.append(header if part == path else _read_part(part, used))
    return Header(parts[0].metadata, [tensor for part in parts for tensor in part.tensors])


def _read_part(path: Path, used: Counter[str]) -> Header:
    with path.open("rb") as file:
        if not MAGIC.startswith(file.read(len(MAGIC))):
            raise UserError("not a GGUF file, for it does not start with GGUF; download it again")
        reader = _Reader(file, path.stat().st_size, used)
        _check_version(reader.number("I"))
        tensor_count, key_count = reader.count("tensors"), reader.count("keys")
        metadata = {reader.text(): reader.value(reader.number("I")) for _ in range(key_count)}
        placed = [_tensor(reader) for _ in range(tensor_count)]
        alignment = metadata.get("general.alignment", 32)
        if not isinstance(alignment, int) or alignment < 1:
            raise _damaged("its alignment is not a positive number")
        if placed:
            reader.skip(-file.tell() % alignment + max(end for _, end in placed))
    return Header(metadata, [tensor for tensor, _ in placed])


def _check_version(version: int) -> None:
    if int.from_bytes(version.to_bytes(4, "big"), "little") in _VERSIONS:
        raise UserError("this GGUF file is big-endian, and RISC-V is not; convert it")
    if version not in _VERSIONS:
        cure = "upgrade rvvtune" if version > _VERSIONS[-1] else "convert the model again"
        raise UserError(f"GGUF version {version} is unknown, for this reads 2 and 3; {cure}")


def _tensor(reader: "_Reader") -> tuple[Tensor, int]:
    """With the end of its data. Of a type that we do not know, only the start can be told."""
    name, rank = reader.text(), reader.number("I")
    if rank > _MAX_DIMENSIONS:
        raise _damaged(f"a tensor has {rank:,} dimensions, where the limit is {_MAX_DIMENSIONS}")
    shape = tuple(reader.number("Q") for _ in range(rank))
    number, offset = reader.number("I"), reader.number("Q")
    kind, weights, size = TYPES.get(number, (f"type {number}", 1, 0))
    return Tensor(name, shape, kind), offset + math.prod(shape) // weights * size


def _damaged(cause: str) -> UserError:
    return UserError(f"the GGUF header is damaged: {cause}; download it again")


class _Reader:
    def __init__(self, file: BinaryIO, size: int, used: Counter[str]) -> None:
        self._file, self._size, self._place, self._used = file, size, file.tell(), used

    def number(self, code: str) -> int:
        number: int = struct.unpack(f"<{code}", self._read(struct.calcsize(f"<{code}")))[0]
        return number

    def count(self, what: str) -> int:
        return self._use(what, self.number("Q"))

    def text(self) -> str:
        length = self.number("Q")
        if length > _KEPT_BYTES:
            self.skip(length)
            return ""
        return self._read(self._use("bytes of text", length)).decode(errors="replace")

    def value(self, kind: int, depth: int = 0) -> object:
        if kind in _NUMBERS:
            return self.number(_NUMBERS[kind])
        if kind == _STRING:
            return self.text()
        if kind != _ARRAY or depth == _MAX_DEPTH:
            raise _damaged(f"a value has the type {kind}")
        kind, count = self.number("I"), self.number("Q")
        if count > _KEPT_ITEMS and kind in _NUMBERS:
            self.skip(count * struct.calcsize(f"<{_NUMBERS[kind]}"))
            return _PASSED_OVER
        items = (self.value(kind, depth + 1) for _ in range(self._use("values", count)))
        if count <= _KEPT_ITEMS:
            return list(items)
        for _ in items:
            pass
        return _PASSED_OVER

    def skip(self, length: int) -> None:
        self._advance(length)
        self._file.seek(self._place)

    def _use(self, what: str, count: int) -> int:
        self._used[what] += count
        if self._used[what] > _LIMITS[what]:
            raise _damaged(f"it has more than the limit of {_LIMITS[what]:,} {what}")
        return count

    def _read(self, length: int) -> bytes:
        self._advance(length)
        return self._file.read(length)

    def _advance(self, length: int) -> None:
        self._place += length
        if self._place > self._size:
            raise UserError(
                f"the file is truncated: it has {self._size:,} bytes, and needs at least "
                f"{self._place:,}; download it again"
            )
