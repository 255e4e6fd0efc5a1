"""Writes `asm` statements, so that templates show neither register numbers nor lists of operands.

    {% call(asm) assembly(v) %}
      {% set sums, w, x = asm.variables("c", rows), asm.vector(), asm.float() %}
      {% do asm.updates("weights"), asm.inputs(stride="w_stride * sizeof *weights") %}
      {{ asm.load(w, "%[weights]", advance="%[stride]") }}
      {% for sum in sums %}
        {{ asm.load(x, "%[a]", 4 * loop.index0) }}
        {{ asm.fma(sum, x, w) }}
      {% endfor %}
    {% endcall %}

Any other line is plain assembly. A `%[name]` that is not declared is an integer input: the C
variable of that name. An operand that the text does not name is left out. docs/assembly.md has
the rest, and how a spec asks whether a statement fits.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError
from rvvtune.generator.layout import NOTHING
from rvvtune.generator.registers import (
    FLOAT_REGISTERS,
    INTEGER_REGISTERS,
    DoesNotFit,
    Group,
    Register,
    VectorFile,
    size_of,
)
from rvvtune.generator.vector import Vector, vector

MAX_OPERANDS = 30  # of GCC, which counts twice one that is both read and written
_OPERAND = re.compile(r"%\[(\w+)\]")
_WRITTEN = re.compile(r"\b(?:addi?|sub|mv|li|l[bhwd]u?|fl[hw]) +%\[(\w+)\]")
_STATEMENT = "<statement>"
_SCALAR_LOADS = {"f16": "flh", "f32": "flw", "i8": "lb", "u8": "lbu", "i16": "lh", "u16": "lhu"}
_SCALAR_LOADS |= {"i32": "lw", "u32": "lwu", "i64": "ld"}


@dataclass(frozen=True)
class _Operand:
    constraint: str
    value: str  # in C

    @property
    def is_output(self) -> bool:
        return self.constraint.startswith("+")


@dataclass(frozen=True)
class _Carried:
    """A vector that C gives to the statement, and takes back if it `returns`."""

    group: Group
    value: str
    returns: bool = True


class Assembly:
    """The books of one statement. A vector is of the type `v` of `assembly(v)` unless given one."""

    def __init__(self, v: Vector | None = None) -> None:
        self._v = v
        self._file = VectorFile()
        self._integers: list[str] = []
        self._floats: list[str] = []
        self._temporaries: set[str] = set()
        self._operands: dict[str, _Operand] = {}
        self._carried: list[_Carried] = []
        self._around = _STATEMENT
        self._may_use_table = False

    # Registers of the statement's own, which become its clobbers

    def vector(self, v: Vector | None = None) -> Group:
        return self._file.take(self._type(v))

    def vectors(self, count: int, v: Vector | None = None) -> list[Group]:
        return [self.vector(v) for _ in range(count)]

    def mask(self) -> Group:
        """v0, which `v0.t` reads. Ask for it before any other vector."""
        return self._file.take_mask(vector("u8", 1))

    def release(self, *groups: Group) -> None:
        """Lets later calls of `vector` have these registers again."""
        for group in groups:
            for x in self._carried:
                if x.returns and x.group == group:
                    raise UserError(f"{x.value} is a value from C, and cannot be released")
            self._file.release(group)

    def integer(self, element: str = "i64") -> Register:
        """`element` is what `load` loads to it."""
        return Register(_next(INTEGER_REGISTERS, self._integers, "integer"), ELEMENTS[element])

    def integers(self, count: int, element: str = "i64") -> list[Register]:
        return [self.integer(element) for _ in range(count)]

    def temporaries(self, *names: str) -> None:
        """Integer registers that the text calls `%[name]`. Only those that it uses are taken."""
        self._temporaries.update(names)

    def float(self, element: str = "f32") -> Register:
        return Register(_next(FLOAT_REGISTERS, self._floats, "float"), ELEMENTS[element])

    def floats(self, count: int, element: str = "f32") -> list[Register]:
        return [self.float(element) for _ in range(count)]

    # Values from C

    def inputs(self, **values: object) -> None:
        """Integers that the text only reads, each as `%[name]`, and their C expressions."""
        self._operands |= {name: _Operand("r", str(x)) for name, x in values.items()}

    def float_inputs(self, *names: str, **values: str) -> None:
        """The same for floats. A bare name is that of a C variable."""
        values = {name: name for name in names} | values
        self._operands |= {name: _Operand("f", x) for name, x in values.items()}

    def updates(self, *names: str) -> None:
        """Integer or pointer variables of C that the text changes, each as `%[name]`."""
        self._operands |= {name: _Operand("+&r", name) for name in names}

    def variable(self, name: str, v: Vector | None = None, pinned: bool = False) -> Group:
        """A vector variable of C that the text reads and changes. The compiler chooses its
        registers unless it is `pinned`, which its `part` and `number` need."""
        return self._variables([name], v, pinned)[0]

    def variables(
        self, stem: str, count: int, v: Vector | None = None, pinned: bool = False
    ) -> list[Group]:
        """Those named stem0, stem1..."""
        return self._variables([f"{stem}{i}" for i in range(count)], v, pinned)

    def allow_table(self) -> None:
        """If the operands are too many, the integers go through memory, which is one operand. That
        takes a store and a load for each, but GCC would copy and spill gathered vectors."""
        self._may_use_table = True

    def fill(self, group: Group, value: str) -> None:
        """Starts a group of the statement's own, or a part of one, with a vector from C."""
        self._carried.append(_Carried(group, value, returns=False))

    # Instructions

    def set_type(self, v: Vector, policy: str = "ta, ma") -> str:
        """A `vsetvli` to the type and the length of `v`."""
        name = re.sub(r"\W+", "_", v.vl)
        self._operands.setdefault(name, _Operand("r", v.vl))
        return f"vsetvli zero, %[{name}], e{v.element.bits}, {v.group}, {policy}"

    def set_least_type(self, v: Vector, lanes: str) -> str:
        """As `set_type`, but at the lowest LMUL that holds the vector, so that a short one costs
        less. `lanes` is the VLMAX of `v`, in C. No type goes below that of floats at LMUL 1."""
        halvings = range(1, int(v.of("f32").lmul).bit_length())
        if not halvings:
            return self.set_type(v)
        lower = "".join(f" - ({v.vl} <= {lanes} / {2**x})" for x in halvings)
        agnostic_width = 0xC0 | (v.element.bits // 8).bit_length() - 1 << 3
        self.inputs(vl=v.vl, vtype=f"{agnostic_width:#x} | (7 & ({math.log2(v.lmul):.0f}{lower}))")
        return "vsetvl zero, %[vl], %[vtype]"

    def load(
        self, target: Group | Register, address: object, offset: object = 0, advance: object = ""
    ) -> str:
        """Of a vector, or of a scalar at an `offset` in bytes. `address` is a register or an
        operand, and so is `advance`, which is then added to it."""
        if isinstance(target, Register):
            text = f"{_SCALAR_LOADS[target.element.name]} {target}, {offset or ''}({address})"
        else:
            text = f"vle{target.element.bits}.v {target}, {offset or ''}({address})"
        return f"{text}; add {address}, {address}, {advance}" if advance else text

    def store(self, source: Group, address: object) -> str:
        return f"vse{source.element.bits}.v {source}, ({address})"

    def fma(self, total: Group, factor: Group | Register | str, x: Group) -> str:
        """total += factor x, widening if `total` is wider. A string is a scalar operand."""
        is_float, widens = x.element.is_float, total.element.bits > x.element.bits
        form = "v" if isinstance(factor, Group) else "f" if is_float else "x"
        sign = "u" if widens and x.element.is_unsigned else ""
        return f"v{'f' * is_float}{'w' * widens}macc{sign}.v{form} {total}, {factor}, {x}"

    # The statement

    def within(self, caller: Callable[[str], str]) -> str:
        """For Jinja's `call`: the caller's C, such as a loop, goes around the statement that it is
        given. That C must not use the vector variables, which stay in their registers meanwhile."""
        self._around = caller(_STATEMENT)
        if self._around.count(_STATEMENT) != 1:
            raise UserError("the C of asm.within must hold its statement once")
        return ""

    @property
    def vector_registers(self) -> int:
        return len(self._file.used)

    def statement(self, text: str) -> str:
        """The C that runs `text`. It may use memory, and change vl and vtype."""
        temporaries = (x for x in _names_in(text) if x in self._temporaries)
        text = _with_registers(text, {name: self.integer().name for name in temporaries})
        names = _names_in(text)
        vectors = {x.group.operand: _Operand("+&vr", x.value) for x in self._carried}
        scalars = {x: self._operands.get(x, _Operand("r", x)) for x in names if x not in vectors}
        self._check_scalars(text, scalars)
        room = MAX_OPERANDS - sum(1 + x.is_output for x in scalars.values())
        gathers = 2 * len(self._carried) > room
        if gathers and self._may_use_table:
            return self._with_table(text, scalars)
        if not gathers and all(x.group.operand for x in self._carried):
            held = [x.group for x in self._carried]
            core = _asm(text, scalars | vectors, [], self._clobbers(held))
            return self._around.replace(_STATEMENT, core).rstrip() + "\n"

        text = _with_registers(text, {x.group.operand: f"v{x.group.number}" for x in self._carried})
        pins = _gathered(self._carried) if gathers else [_Pin(x.group, (x,)) for x in self._carried]
        if 2 * len(pins) > room:
            raise DoesNotFit(f"the statement has more than GCC's {MAX_OPERANDS} operands")
        clobbers = self._clobbers(x.group for x in pins)
        before = [line for pin in pins for line in pin.before()]
        after = [line for pin in pins for line in pin.after()]
        core = _asm(text, scalars, [x.name for x in pins], clobbers)
        whole = self._around.replace(_STATEMENT, core).rstrip()
        return "\n".join(["{", *before, whole, *after, "}\n"])

    def _with_table(self, text: str, scalars: dict[str, _Operand]) -> str:
        self._may_use_table = False
        tabled = {name: x for name, x in scalars.items() if x.constraint != "f"}
        registers = {name: self.integer().name for name in tabled}
        places = {name: f"{registers[name]}, {8 * i}(%[table])" for i, name in enumerate(tabled)}
        updated = [name for name, x in tabled.items() if x.is_output]
        loads, stores = (f"ld {x}" for x in places.values()), (f"sd {places[x]}" for x in updated)
        values = ", ".join(f"(uintptr_t)({x.value})" for x in tabled.values())
        after = (f"{x} = (__typeof__({x}))table[{[*tabled].index(x)}];" for x in updated)
        block = ["{", f"uintptr_t table[] = {{{values}}};", _STATEMENT, *after, "}"]
        self._around = self._around.replace(_STATEMENT, "\n".join(block))
        return self.statement("\n".join([*loads, _with_registers(text, registers), *stores]))

    def _variables(self, names: list[str], v: Vector | None, pinned: bool) -> list[Group]:
        v = self._type(v)
        numbers = sorted(self._file.take_throughout(v).number for _ in names)
        groups = [Group(v, x, "" if pinned else y) for x, y in zip(numbers, names, strict=True)]
        self._carried += map(_Carried, groups, names)
        return groups

    def _check_scalars(self, text: str, operands: dict[str, _Operand]) -> None:
        for name in _WRITTEN.findall(text):
            if name in operands and not operands[name].is_output:
                raise UserError(f'the assembly changes %[{name}]; add asm.updates("{name}")')
        floats = _floats_in(operands)
        if len(self._integers) + len(operands) - floats > len(INTEGER_REGISTERS):
            raise DoesNotFit(f"the statement needs over {len(INTEGER_REGISTERS)} integer registers")
        if len(self._floats) + floats > len(FLOAT_REGISTERS):
            raise DoesNotFit(f"the statement needs over {len(FLOAT_REGISTERS)} float registers")

    def _clobbers(self, operands: Iterable[Group]) -> list[str]:
        numbers = sorted(self._file.used.difference(*(x.numbers for x in operands)))
        vectors = (f"v{number}" for number in numbers)
        return ["memory", "vl", "vtype", *self._integers, *self._floats, *vectors]

    def _type(self, v: Vector | None) -> Vector:
        if not (v := v or self._v):
            raise UserError("the vector has no type; give it one, or call assembly(v)")
        return v


@dataclass(frozen=True)
class _Pin:
    """A variable of C in fixed registers. It is one vector, or has several as its parts."""

    group: Group
    members: tuple[_Carried, ...]

    @property
    def name(self) -> str:
        return f"in_v{self.group.number}"

    def before(self) -> list[str]:
        v, first = self.group.v, self.members[0]
        declared = f'register {v.type} {self.name} __asm__("v{self.group.number}")'
        if first.group == self.group:
            return [f"{declared} = {first.value};"]
        put = f"__riscv_vset_v_{first.group.v.suffix}_{v.suffix}"
        sets = (f"{put}({self.name}, {self._index(x)}, {x.value})" for x in self.members)
        return [f"{declared} = __riscv_vundefined_{v.suffix}();"] + [
            f"{self.name} = {value};" for value in sets
        ]

    def after(self) -> list[str]:
        def value(x: _Carried) -> str:
            get = f"__riscv_vget_v_{self.group.v.suffix}_{x.group.v.suffix}"
            return self.name if x.group == self.group else f"{get}({self.name}, {self._index(x)})"

        return [f"{x.value} = {value(x)};" for x in self.members if x.returns]

    def _index(self, member: _Carried) -> int:
        return (member.group.number - self.group.number) // size_of(member.group.v)


def _gathered(carried: Sequence[_Carried]) -> list[_Pin]:
    """Vectors of one type in the same eight registers become one operand, at LMUL 8."""
    pins = []
    for first in sorted({x.group.number // 8 * 8 for x in carried}):
        members = tuple(x for x in carried if first <= x.group.number < first + 8)
        v = members[0].group.v
        if len(members) > 1 and v.lmul >= 1 and all(x.group.v.type == v.type for x in members):
            pins.append(_Pin(Group(Vector(v.element, Fraction(8)), first), members))
        else:
            pins += (_Pin(x.group, (x,)) for x in members)
    return pins


def _asm(text: str, operands: dict[str, _Operand], pins: list[str], clobbers: list[str]) -> str:
    lines = (line.strip(f" {NOTHING}") for line in text.split("\n"))
    escaped = (re.sub(r'[\\"]', r"\\\g<0>", line) for line in lines if line)
    spelt = {f'[{name}] "{x.constraint}"({x.value})': x.is_output for name, x in operands.items()}
    outputs = [*(x for x in spelt if spelt[x]), *(f'"+&vr"({name})' for name in pins)]
    lists = (outputs, [x for x in spelt if not spelt[x]], [f'"{x}"' for x in clobbers])
    body = [*(f'"{line}\\n"' for line in escaped), *(f": {', '.join(x)}".strip() for x in lists)]
    return "\n".join(["__asm__ volatile(", *body]) + ");"


def _floats_in(operands: dict[str, _Operand]) -> int:
    return sum(x.constraint == "f" for x in operands.values())


def _names_in(text: str) -> list[str]:
    return list(dict.fromkeys(_OPERAND.findall(text)))


def _with_registers(text: str, registers: dict[str, str]) -> str:
    return _OPERAND.sub(lambda match: registers.get(match[1], match[0]), text)


def _next(names: Sequence[str], taken: list[str], kind: str) -> str:
    if len(taken) == len(names):
        raise DoesNotFit(f"the statement needs over {len(names)} {kind} registers")
    taken.append(names[len(taken)])
    return taken[-1]


def assembly(v: Vector | None = None, *, caller: Callable[[Assembly], str]) -> str:
    """For Jinja's `call`. Given `v`, the statement starts by setting that type and length."""
    return written(v, caller)[1]


def written(v: Vector | None, caller: Callable[[Assembly], str]) -> tuple[Assembly, str]:
    asm = Assembly(v)
    start = f"{asm.set_type(v)}\n" if v else ""
    return asm, asm.statement(start + caller(asm))
