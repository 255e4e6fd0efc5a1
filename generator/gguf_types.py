"""The tables in templates/gguf/types/, which say where a GGUF block keeps its bits.

docs/gguf.md explains each key. In general a weight is d factor code - dmin minimum.
Without minimums, dmin is added as it is.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rvvtune.generator.documents import blaming, read_toml, structure
from rvvtune.generator.errors import UserError

FOLDER = Path(__file__).resolve().parent / "templates/gguf/types"
_HALF_BITS = 16


@dataclass(frozen=True)
class Field:
    """The same few bits of each of a block's codes, factors or minimums.

    A run of them lies in consecutive bytes from `at`. The next run takes the next bits of those
    bytes, until they are full. A field that is less regular lists its `bytes` and `shifts`.
    """

    bits: int
    at: int = 0
    run: int = 1
    shift: int = 0
    bytes: tuple[int, ...] = ()
    shifts: tuple[int, ...] = ()

    def places(self, count: int) -> list[int]:
        """For each value, the number in the block of the field's lowest bit."""
        if self.bytes:
            return [8 * byte + shift for byte, shift in zip(self.bytes, self.shifts, strict=True)]
        places = []
        for i in range(count):
            filled, turn = divmod(i // self.run, self._runs_per_byte)
            byte = self.at + filled * self.run + i % self.run
            places.append(8 * byte + self.shift + turn * self.bits)
        return places

    def byte_in_c(self, count: int) -> str:
        """Of value `i`, in a regular field."""
        run, span = self.run, self.run * self._runs_per_byte
        if count <= run or span == run:
            terms = ["i"]
        elif run == 1:
            terms = [f"i / {span}"]
        else:
            terms = [f"i / {span} * {run}"] * (count > span) + [f"i % {run}"]
        return " + ".join([str(self.at)] * bool(self.at) + terms)

    def shift_in_c(self, count: int) -> str:
        run, span = self.run, self.run * self._runs_per_byte
        if count <= run or span == run:
            return str(self.shift)
        turn = "i" + f" / {run}" * (run > 1) + f" % {self._runs_per_byte}" * (count > span)
        return f"{self.shift} + " * bool(self.shift) + turn + f" * {self.bits}" * (self.bits > 1)

    @property
    def _runs_per_byte(self) -> int:
        return 8 // self.bits


@dataclass(frozen=True)
class Values:
    """A block's codes, its factors or its minimums."""

    count: int
    fields: tuple[Field, ...]  # from the low bits up
    zero: int = 0  # what is taken off
    signed: bool = False  # in two's complement
    table: tuple[int, ...] = ()  # what each pattern of bits stands for

    @property
    def bits(self) -> int:
        return sum(field.bits for field in self.fields)

    @property
    def levels(self) -> list[int]:
        """The number that each pattern of bits stands for."""
        sign = self.signed << (self.bits - 1)
        return [*self.table] or [(x ^ sign) - sign - self.zero for x in range(1 << self.bits)]


@dataclass(frozen=True)
class BlockType:
    name: str
    gguf_type: int  # its number in a file
    kind: int  # its number in the header of packed weights
    bytes: int
    d: int  # the offsets of the f16 scales
    code: Values
    dmin: int | None = None
    factor: Values | None = None
    minimum: Values | None = None

    @property
    def scales(self) -> list[int]:
        return [at for at in (self.d, self.dmin) if at is not None]

    @property
    def values(self) -> dict[str, Values]:
        """Those that it has, in the order in which they are packed."""
        every = {"factor": self.factor, "minimum": self.minimum, "code": self.code}
        return {role: values for role, values in every.items() if values}


@cache
def block_types(folder: Path = FOLDER) -> dict[str, BlockType]:
    types: dict[str, BlockType] = {}
    for path in sorted(folder.glob("*.toml")):
        document = read_toml(path)
        with blaming(path):
            new = structure(document | {"name": path.stem}, BlockType)
            for role, values in new.values.items():
                with blaming(role):
                    _validate_values(values, new.code.count)
            _require_each_bit_once(new)
            for old in types.values():
                if old.kind == new.kind or old.gguf_type == new.gguf_type:
                    raise UserError(f"{old.name} has the same kind or gguf_type; take a free one")
        types[new.name] = new
    return types


def _validate_values(values: Values, weights: int) -> None:
    if values.count < 1 or weights % values.count:
        raise UserError(f"count is {values.count}; it must divide the weights of a block")
    if not 1 <= values.bits <= 8 or any(min(x.bits, x.run) < 1 for x in values.fields):
        raise UserError("the fields must have 1 to 8 bits in all, and runs of at least 1")
    if bool(values.zero) + values.signed + bool(values.table) > 1:
        raise UserError("give only one of zero, signed and table")
    if len(values.levels) != 1 << values.bits or not all(-128 <= x < 128 for x in values.levels):
        raise UserError(f"its bits must stand for {1 << values.bits} numbers from -128 to 127")
    for field in values.fields:
        if {len(field.bytes), len(field.shifts)} not in ({0}, {values.count}):
            raise UserError(f"bytes and shifts must each list {values.count} numbers")
        if any(place % 8 + field.bits > 8 for place in field.places(values.count)):
            raise UserError("a field crosses from one byte to the next; split it in two")


def _require_each_bit_once(block: BlockType) -> None:
    spans = [(8 * at, _HALF_BITS) for at in block.scales]
    for values in block.values.values():
        spans += ((at, field.bits) for field in values.fields for at in field.places(values.count))
    uses = Counter(bit for first, bits in spans for bit in range(first, first + bits))
    inside = range(8 * block.bytes)
    for bit in sorted({*uses, *inside}):
        if bit not in inside:
            raise UserError(f"byte {bit // 8} is used, but a block has {block.bytes} bytes")
        if uses[bit] != 1:
            raise UserError(
                f"bit {bit % 8} of byte {bit // 8} has {uses[bit]} uses; it must have 1"
            )
