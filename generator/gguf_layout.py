"""What follows from a GGUF type's table: its packed form, and how the tiles sum its products.

A packed block is lines of f16 scales, then of factors, of minimums and of codes. A line of bytes
has one for each column of a panel, so a line of scales counts as two.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.gguf_chunks import CHUNKS, LOOKED_UP, Chunk
from rvvtune.generator.gguf_types import BlockType, Values, block_types

_INT8_MAX, _INT16_MAX = 127, 32767


@dataclass(frozen=True)
class Layout:
    type: BlockType

    # The block

    @property
    def block_steps(self) -> int:
        return self.type.code.count

    @property
    def bits(self) -> int:
        return self.type.code.bits

    @property
    def factors(self) -> int:
        return self.type.factor.count if self.type.factor else 0

    @property
    def has_minimums(self) -> bool:
        return self.type.minimum is not None

    @property
    def has_addend(self) -> bool:
        """Whether dmin is added to each weight as it is."""
        return self.type.dmin is not None and not self.has_minimums

    @property
    def can_widen(self) -> bool:
        """Whether via_f16.j2 takes it. That splits off one scale for each 32 steps."""
        return not self.has_addend and (not self.has_minimums or self.group_steps == 32)

    @property
    def activations(self) -> str:
        """The C type of a block of int8 activations. Minimums need a total for each group."""
        is_fine = self.has_minimums and self.group_steps < 32
        return f"rvvk_{self.type.name if is_fine else self.block_steps}_bytes"

    @property
    def group_steps(self) -> int:
        """The steps that share a factor."""
        return self.block_steps // (self.factors or 1)

    # Its lines

    @property
    def scale_lines(self) -> int:
        """The factors start after these."""
        return 2 * len(self.type.scales)

    @property
    def has_nibbles(self) -> bool:
        """Whether each minimum is the high half of its factor's byte."""
        factor, minimum = self.type.factor, self.type.minimum
        return all(x and 0 <= min(x.levels) <= max(x.levels) < 16 for x in (factor, minimum))

    @property
    def first_minimum(self) -> int:
        return self.scale_lines + self.factors * (not self.has_nibbles)

    @property
    def head_lines(self) -> int:
        """The codes start after these."""
        return self.first_minimum + self.factors * self.has_minimums

    @property
    def block_bytes(self) -> int:
        return self.head_lines + self.block_steps * self.bits // 8

    # Its codes

    @property
    def chunk(self) -> Chunk:
        return LOOKED_UP if self.table else CHUNKS[self.bits]

    @property
    def flipped(self) -> int:
        """The bit that the packer flips, to put a code in two's complement."""
        is_flipped = self.chunk.is_signed and not self.type.code.signed
        return is_flipped << (self.bits - 1)

    @property
    def offset(self) -> int:
        """What must still be taken off an unpacked code. Negative if the flip took too much."""
        return self.type.code.zero - self.flipped

    @property
    def table(self) -> str:
        """The C array in which unpacked codes are looked up, if they are."""
        return f"RVVK_{self.type.name.upper()}_LEVELS" if self.type.code.table else ""

    def level_in_c(self, step: int) -> str:
        """The number that a chunk's code stands for, from the integers b0, b1..."""
        code, zero = self.chunk.code_in_c(step), self.type.code.zero
        if self.table:
            return f"{self.table}[{code}]"
        if self.chunk.is_signed:
            sign = 1 << (self.bits - 1)
            code, zero = f"({code} ^ {sign})", sign + self.offset
        return f"({code} - {zero})" if zero else code

    @property
    def run(self) -> int:
        """How many products with int8 activations a 16-bit sum holds."""
        # With only d, the offset comes off in 16 bits, so the sum may wrap until then.
        offset = self.offset if self.factors or self.has_addend else 0
        largest = max(abs(level + offset) for level in self.type.code.levels)
        return max(x for x in (2, 4, 8, 16, 32) if x * _INT8_MAX * largest <= _INT16_MAX)

    def pass_steps(self, chains: int) -> int:
        """Those that so many 16-bit sums take in turn, before they are added in 32 bits."""
        return min(self.run * chains, self.group_steps)

    @property
    def is_short(self) -> bool:
        """Whether a 16-bit sum holds a whole block."""
        return self.run == self.block_steps

    @property
    def _scaled_codes(self) -> list[int]:
        factors = self.type.factor.levels if self.type.factor else [1]
        ends = min(factors), max(factors)
        return [x * factor for x in self.type.code.levels for factor in ends]

    @property
    def is_negated(self) -> bool:
        """Whether IME negates the factors and d, as a code times its factor then fits a byte."""
        scaled = self._scaled_codes
        return (max(scaled), self.has_minimums) == (128, False) and min(scaled) > -128

    @property
    def planes(self) -> int:
        """The bytes that a code times its factor takes there."""
        return 1 if self.is_negated or all(-128 <= x < 128 for x in self._scaled_codes) else 2

    @property
    def limitation(self) -> str:
        """What the type has that no tile multiplies, if anything."""
        code, minimum = self.type.code, self.type.minimum
        if self.bits not in CHUNKS:
            return f"codes of {self.bits} bits, which have no chunk in gguf_chunks.py"
        if (code.table and self.bits != 4) or (code.signed and not self.chunk.is_signed):
            return f"codes of {self.bits} bits that are {'signed' if code.signed else 'looked up'}"
        if any(x.table or (x.signed and x.bits < 8) for x in (self.type.factor, minimum) if x):
            return "factors or minimums that are looked up, or signed in less than a byte"
        if minimum and min(minimum.levels) < 0:
            return "negative minimums"
        if (self.block_steps, self.factors) not in ((32, 0), (256, 8), (256, 16)):
            return f"blocks of {self.block_steps} weights with {self.factors} factors"
        if minimum and (self.type.dmin is None or minimum.count != self.factors):
            return "minimums without dmin, or that are not one for each factor"
        if self.has_addend and (self.factors or self.is_short or code.zero):
            return "a dmin without minimums, beside factors, a zero or codes of under 4 bits"
        if self.offset and not (
            self.group_steps == 32 if self.factors else self.is_short or self.has_addend
        ):
            return f"codes of {self.bits} bits with a zero of {code.zero} in such blocks"
        return ""


@cache
def block_layout(name: str) -> Layout:
    if name not in block_types():
        raise unknown("block type", name, block_types())
    layout = Layout(block_types()[name])
    if layout.limitation:
        raise UserError(f"{name} has {layout.limitation}; the templates cannot multiply those")
    return layout


def block_vars(name: str) -> dict[str, Any]:
    """For the spec and the templates of a kernel with this `block_type`."""
    layout = block_layout(name)
    return {
        "b": layout,
        "blocks": name,
        "block_steps": layout.block_steps,
        "format_name": name.upper(),
        "packing": f"RVVK_{name.upper()}_WEIGHTS",
        "type_for_checks": _type_in_c(layout.type),
    }


def _type_in_c(block: BlockType) -> str:
    """The initialiser of a `struct type` in gguf/checks/blocks.h."""

    def array(element: str, items: list[Any]) -> str:
        return f"(const {element}[]){{{', '.join(map(str, items))}}}"

    def values(x: Values) -> str:
        fields = [f"{{{y.bits}, {array('uint16_t', y.places(x.count))}}}" for y in x.fields]
        return (
            f"{{{x.count}, {x.bits}, {array('int8_t', x.levels)}, {array('struct field', fields)}}}"
        )

    members = {
        "kind": block.kind,
        "steps": block.code.count,
        "file_bytes": block.bytes,
        "scales": len(block.scales),
        "scales_at": array("size_t", block.scales),
    } | {f"{role}s": values(x) for role, x in block.values.items()}
    return "{" + ", ".join(f".{name} = {value}" for name, value in members.items()) + "}"
