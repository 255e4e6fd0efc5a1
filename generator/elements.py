"""Facts about element types, for templates that serve more than one."""

import math
import struct
from dataclasses import dataclass

from rvvtune.generator.constants import Named
from rvvtune.generator.extensions import attribute, extensions_for


@dataclass(frozen=True)
class Element:
    name: str
    bits: int
    mantissa: int = 0  # stored fraction bits; 0 for integers

    @property
    def is_float(self) -> bool:
        return self.mantissa > 0

    @property
    def is_unsigned(self) -> bool:
        return self.name[0] == "u"

    @property
    def is_half(self) -> bool:
        return self.name == "f16"

    @property
    def c(self) -> str:
        """The type in memory and in public signatures."""
        return "rvvk_f16" if self.is_half else self.register

    @property
    def register(self) -> str:
        """The type that intrinsics take."""
        if self.is_float:
            return {16: "_Float16", 32: "float", 64: "double"}[self.bits]
        return f"{'u' if self.is_unsigned else ''}int{self.bits}_t"

    @property
    def attribute(self) -> str:
        """What stands before a function that computes with vectors of it."""
        return attribute(extensions_for(self.name))

    @property
    def bias(self) -> int:
        return (1 << (self.bits - self.mantissa - 2)) - 1

    @property
    def largest(self) -> float:
        return (2 - 2.0**-self.mantissa) * 2.0**self.bias

    @property
    def smallest(self) -> float:
        """Of the positive numbers, and so subnormal."""
        return 2.0 ** (1 - self.bias - self.mantissa)

    @property
    def rounder(self) -> float:
        """Adding this rounds a small number to an integer, left in the low bits."""
        return 1.5 * 2.0**self.mantissa

    def encode(self, value: float) -> int:
        return int.from_bytes(struct.pack(self._packing, value), "little")

    def bits_of(self, value: float) -> float:
        """As `encode`, but a named number's bits are named too."""
        bits = self.encode(value)
        return Named(f"{value.name}_bits", bits, value) if isinstance(value, Named) else bits

    def round(self, value: float) -> float:
        try:
            return float(struct.unpack(self._packing, struct.pack(self._packing, value))[0])
        except OverflowError:
            return math.copysign(math.inf, value)

    def literal(self, value: float) -> str:
        """A named number keeps its name unless it is plain to read."""
        text = self._spelt(value)
        if isinstance(value, Named) and "0x" in text:
            return value.mark(self.register, text)
        return text

    def _spelt(self, value: float) -> str:
        if not self.is_float:
            return str(int(value)) if abs(value) < 1024 else hex(int(value))
        rounded, suffix = self.round(value), "" if self.bits == 64 else "f"
        if math.isinf(rounded):
            text = "INFINITY" if rounded > 0 else "-INFINITY"
        elif abs(rounded) < 1024 and (rounded * 16).is_integer():
            text = f"{rounded}{suffix}"
        else:
            digits, exponent = rounded.hex().split("p")
            text = f"{digits.rstrip('0').rstrip('.')}p{exponent}{suffix}"
        return f"(_Float16){text}" if self.is_half else text

    def read(self, stored: str) -> str:
        """Portable C that gives a stored element as a float."""
        return f"rvvk_half_to_float({stored})" if self.is_half else stored

    def write(self, value: str) -> str:
        """Portable C that gives a float as a stored element."""
        return f"rvvk_float_to_half({value})" if self.is_half else value

    @property
    def _packing(self) -> str:
        return {16: "<e", 32: "<f", 64: "<d"}[self.bits]


ELEMENTS = {
    "f64": Element("f64", 64, 52),
    "f32": Element("f32", 32, 23),
    "f16": Element("f16", 16, 10),
    **{f"{x}{bits}": Element(f"{x}{bits}", bits) for x in "iu" for bits in (8, 16, 32, 64)},
}
