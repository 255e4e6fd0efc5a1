"""Spells RVV intrinsics, so that templates show neither element type nor LMUL.

Each method returns a C expression. An operand that is a number or a `Scalar` picks the
vector-scalar form of the instruction; any other string is a vector.
"""

from dataclasses import dataclass, field, replace
from fractions import Fraction

from rvvtune.generator.constants import Named
from rvvtune.generator.elements import ELEMENTS, Element


class Scalar(str):
    """A C expression that lives in a scalar register."""


Operand = str | float
# GCC waits on a load for each float that it splats, so more than these go by their bits.
_FEW_CONSTANTS = 5
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


def is_scalar(operand: Operand) -> bool:
    return isinstance(operand, Scalar | int | float)


@dataclass
class Vector:
    element: Element
    lmul: Fraction
    vl: str = "vl"
    constants: int = 0  # how many constants may stay in registers
    held: dict[float, str] = field(default_factory=dict)  # their names, as `mul_add` meets them

    # Types and views

    @property
    def group(self) -> str:
        return f"m{self.lmul}" if self.lmul >= 1 else f"mf{1 / self.lmul}"

    @property
    def suffix(self) -> str:
        return self.element.name + self.group

    @property
    def type(self) -> str:
        kind = {"f": "float", "i": "int", "u": "uint"}[self.element.name[0]]
        return f"v{kind}{self.element.bits}{self.group}_t"

    @property
    def mask(self) -> str:
        return f"vbool{self._ratio}_t"

    # Unless V is in -march, clang 19 has no vsetvl for 64 bits, nor for 32 bits at LMUL 1/2.

    @property
    def vlmax(self) -> str:
        if self.element.bits == 64:
            return self.of("u32").vlmax if self.lmul > 1 else f"({vector('u32', 1).vlmax} / 2)"
        return f"__riscv_vsetvlmax_e{self.element.bits}{self.group}()"

    def setvl(self, count: str) -> str:
        if self.element.bits == 64 and self.lmul > 1:
            return self.of("u32").setvl(count)
        return f"__riscv_vsetvl_e{self.element.bits}{self.group}({count})"

    def at(self, vl: str) -> "Vector":
        return replace(self, vl=vl)

    def of(self, name: str) -> "Vector":
        """As many lanes, of another element type."""
        element = ELEMENTS[name]
        return Vector(element, self.lmul * element.bits / self.element.bits, self.vl)

    @property
    def signed(self) -> "Vector":
        return self.of(f"i{self.element.bits}")

    @property
    def unsigned(self) -> "Vector":
        return self.of(f"u{self.element.bits}")

    def cast(self, x: str, source: "Vector") -> str:
        """The bits of `x`, a vector of type `source`, as this type."""
        return f"__riscv_vreinterpret_v_{source.suffix}_{self.suffix}({x})"

    # Any instruction

    def op(self, name: str, *operands: Operand, policy: str = "") -> str:
        """`op("vfrec7_v", x)`; a policy such as "tu" or "m" ends the name."""
        return self._call(f"{name}_{self.suffix}" + (f"_{policy}" if policy else ""), *operands)

    def mask_op(self, name: str, *operands: str) -> str:
        return self._call(f"{name}_b{self._ratio}", *operands)

    # Memory

    def load(self, address: str, stride: str = "") -> str:
        """A stride is in bytes."""
        pointer = self._pointer(address, "const ")
        if stride:
            return self.op(f"vlse{self.element.bits}_v", pointer, stride)
        return self.op(f"vle{self.element.bits}_v", pointer)

    def store(self, address: str, x: str, stride: str = "") -> str:
        pointer = self._pointer(address, "")
        if stride:
            return self.op(f"vsse{self.element.bits}_v", pointer, stride, x)
        return self.op(f"vse{self.element.bits}_v", pointer, x)

    def scalar(self, stored: str) -> Scalar:
        """An element in memory, such as `a[i]`, as a scalar operand."""
        return Scalar(f"rvvk_half({stored})" if self.element.is_half else stored)

    def narrowed(self, value: str) -> Scalar:
        """A float, such as the parameter `alpha`, as a scalar operand."""
        return Scalar(f"(_Float16){value}" if self.element.is_half else value)

    def splat(self, value: Operand) -> str:
        return self.op("vfmv_v_f" if self.element.is_float else "vmv_v_x", value)

    # Arithmetic

    def add(self, a: str, b: Operand) -> str:
        return self._binary("add", a, b)

    def sub(self, a: Operand, b: Operand) -> str:
        return self._binary("rsub", b, a) if is_scalar(a) else self._binary("sub", a, b)

    def mul(self, a: str, b: Operand) -> str:
        return self._binary("mul", a, b)

    def div(self, a: Operand, b: Operand) -> str:
        return self._binary("rdiv", b, a) if is_scalar(a) else self._binary("div", a, b)

    def min(self, a: str, b: Operand) -> str:
        return self._binary("minu" if self.element.is_unsigned else "min", a, b)

    def max(self, a: str, b: Operand) -> str:
        return self._binary("maxu" if self.element.is_unsigned else "max", a, b)

    def fma(self, a: str, b: Operand, c: str) -> str:
        """a b + c, rounded once."""
        # GCC copies the operand that the instruction overwrites if it is needed again.
        if c == b or c in self.held.values():
            return self.op(self._form("madd", b), a, b, c)
        return self.op(self._form("macc", b), c, b, a)

    def fnma(self, a: str, b: Operand, c: str) -> str:
        """c - a b, rounded once."""
        return self.op(self._form("nmsac", b), c, b, a)

    def mul_add(self, a: str, b: Operand, c: float, fused: bool = False) -> str:
        """a b + c for a constant c. No FMA takes a scalar addend, so c is kept in a register
        while there is room; after that, it costs a second rounding, or a splat if `fused`."""
        if c in self.held or self.spare:
            name = f"v_{c.name}" if isinstance(c, Named) else ""
            if not name or name in self.held.values():
                name = f"c{len(self.held)}"
            return self.fma(a, b, self.held.setdefault(c, name))
        return self.fma(a, b, self.splat(c)) if fused else self.add(self.mul(a, b), c)

    @property
    def spare(self) -> int:
        return self.constants - len(self.held)

    def declare_constants(self) -> str:
        """Defines what `mul_add` has held so far; this goes before the loop."""

        def splat(value: float) -> str:
            if len(self.held) <= _FEW_CONSTANTS:
                return self.splat(value)
            return self.cast(self.unsigned.splat(self.element.bits_of(value)), self.unsigned)

        return "\n".join(f"const {self.type} {x} = {splat(c)};" for c, x in self.held.items())

    # Masks

    def compare(self, a: str, relation: str, b: Operand) -> str:
        name = _COMPARISONS[relation]
        if self.element.is_float:
            name = f"vmf{name}_v{'f' if is_scalar(b) else 'v'}"
        else:
            unsigned = self.element.is_unsigned and relation not in ("==", "!=")
            name = self._form(f"ms{name}{'u' if unsigned else ''}", b)
        return self._call(f"{name}_{self.suffix}_b{self._ratio}", a, b)

    def select(self, mask: str, chosen: Operand, otherwise: str) -> str:
        scalar = "vfmerge_vfm" if self.element.is_float else "vmerge_vxm"
        return self.op(scalar if is_scalar(chosen) else "vmerge_vvm", otherwise, chosen, mask)

    def any(self, mask: str) -> str:
        return f"{self.mask_op('vfirst_m', mask)} >= 0"

    def first(self, x: str) -> str:
        """Lane 0, as a scalar."""
        name = "vfmv_f_s" if self.element.is_float else "vmv_x_s"
        return Scalar(f"__riscv_{name}_{self.suffix}_{self.element.name}({x})")

    @property
    def _ratio(self) -> int:
        return int(self.element.bits / self.lmul)

    def _form(self, name: str, operand: Operand) -> str:
        if self.element.is_float:
            return f"vf{name}_v{'f' if is_scalar(operand) else 'v'}"
        return f"v{name}_v{'x' if is_scalar(operand) else 'v'}"

    def _binary(self, name: str, a: Operand, b: Operand) -> str:
        return self.op(self._form(name, b), a, b)

    def _pointer(self, address: str, qualifier: str) -> str:
        if not self.element.is_half:
            return address
        return f"({qualifier}_Float16 *)" + (address if address.isidentifier() else f"({address})")

    def _call(self, name: str, *operands: Operand) -> str:
        spelt = (x if isinstance(x, str) else self.element.literal(x) for x in operands)
        return f"__riscv_{name}({', '.join([*spelt, self.vl])})"


def vector(element: str, lmul: float, vl: str = "vl", constants: int = 0) -> Vector:
    return Vector(ELEMENTS[element], Fraction(lmul), vl, constants)
