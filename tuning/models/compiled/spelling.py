"""The C text of a step's arguments."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field

import numpy as np

from rvvtune.tuning.models.graph.attributes import Axis
from rvvtune.tuning.models.graph.nodes import BOOL, F16, F32, F64, Type
from rvvtune.tuning.models.lowering.steps import (
    WORK,
    Argument,
    Call,
    Descriptor,
    Loop,
    Packed,
    PackedPointer,
    Pointer,
    Postop,
    Postops,
    Struct,
    enumerator,
)
from rvvtune.tuning.models.lowering.views import Buffer

_C_TYPES = {F16: "rvvk_f16", F32: "float", F64: "double", BOOL: "int8_t"}


def c_type(type: Type) -> str:
    return _C_TYPES.get(type, f"{type.name}_t")


def c_string(text: str) -> str:
    plain = re.sub(rb"[^\w /.:,+=()\[\]-]", lambda x: b"\\%03o" % x[0][0], text.encode())
    return f'"{plain.decode()}"'


def c_float(value: float) -> str:
    with np.errstate(over="ignore"):
        rounded = np.float32(value)
    return {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}.get(str(rounded), f"{rounded!s}f")


@dataclass
class Spelling:
    offsets: Mapping[Buffer, int]  # in the arena, or in the weights
    packed: Mapping[Packed, int]
    descriptors: dict[Descriptor, str] = field(default_factory=dict)  # those defined so far
    work: str = "&at->work"

    def __call__(self, argument: Argument) -> str:
        match argument:
            case None:
                return "NULL"
            case str():
                return self.work if argument == WORK else argument
            case float():
                return c_float(argument)
            case tuple() | Axis():
                return self._braces(astuple(argument) if isinstance(argument, Axis) else argument)
            case Struct(type, fields, is_addressed):
                return f"{'&' * is_addressed}({type}){self._braces(fields)}"
            case Descriptor():
                return (
                    f"&{self.descriptors[argument]}{'.' * bool(argument.member)}{argument.member}"
                )
            case Postops(steps):
                return f"&(rvvk_postops){{{len(steps)}, post}}"
            case Call(function, arguments):
                return f"rvvk_{function}({', '.join(map(self, arguments))})"
            case Pointer():
                return self._pointer(argument)
            case PackedPointer(packed, loop):
                start = "at->staging" if packed.is_staged else f"at->packed[{self.packed[packed]}]"
                place = _loop_terms(loop)
                return f"{start} + ({place[3:]}) * {self(packed.size)}" if place else start
        return str(argument)

    def define(self, descriptor: Descriptor, number: int) -> str:
        self.descriptors[descriptor] = name = f"{descriptor.type.removeprefix('rvvk_')}_{number}"
        return f"{descriptor.type} {name} = {self._designated(descriptor.fields)}"

    def postop(self, postop: Postop) -> str:
        step = postop.step
        fields: dict[str, Argument] = {"op": enumerator(f"op_{step.op.name}")}
        fields |= zip(step.op.parameters, map(float, (step.alpha, step.beta)), strict=False)
        if postop.operand:
            fields |= {"operand": postop.operand, "broadcast": enumerator(step.broadcast)}
        return self._designated(
            fields | ({"condition": postop.condition} if postop.condition else {})
        )

    def _braces(self, values: Iterable[Argument]) -> str:
        return f"{{{', '.join(map(self, values))}}}"

    def _designated(self, fields: Mapping[str, Argument]) -> str:
        return self._braces(f".{name} = {self(value)}" for name, value in fields.items())

    def _pointer(self, pointer: Pointer) -> str:
        view, buffer = pointer.view, pointer.view.buffer
        qualifier = "const " * (buffer.region in ("inputs", "weights"))
        start = f"at->{buffer.region}[{buffer.index}]"
        if buffer in self.offsets:
            start = f"(at->{buffer.region} + {self.offsets[buffer]})"
        terms = _term(str(view.offset), 1) * bool(view.offset) + _term("first", pointer.row_stride)
        cast = f"({qualifier}{pointer.as_type or c_type(view.type)} *)"
        return cast + start + terms + _loop_terms(pointer.loop)


def _term(variable: str, stride: int) -> str:
    factor = f" * {abs(stride)}" * (abs(stride) != 1)
    return f" {'-' if stride < 0 else '+'} {variable}{factor}" * bool(stride)


def _loop_terms(loop: Loop) -> str:
    """What the loop's counter `i` adds."""
    axes: list[tuple[int, int]] = []
    for size, stride in (x for x in loop if x[0] > 1):
        is_continued = axes and axes[-1][1] == size * stride
        axes.append((size * axes.pop()[0] if is_continued else size, stride))
    terms = []
    for place, (size, stride) in enumerate(axes):
        inner = math.prod(size for size, _ in axes[place + 1 :])
        terms.append(_term("i" + f" / {inner}" * (inner > 1) + f" % {size}" * bool(place), stride))
    return "".join(terms)
