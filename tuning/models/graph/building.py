"""Adds nodes to a graph. A node that would do nothing is left out, and one on constants folds.

The operations that take floats have the names of post-ops. Their operands broadcast as in numpy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvvtune.tuning.models.graph.constants import constant, fold_if_small
from rvvtune.tuning.models.graph.nodes import (
    BOOL,
    F16,
    F32,
    FLOATS,
    I8,
    I64,
    TYPES,
    U8,
    Array,
    Node,
    Origin,
    Shape,
    Tensor,
    Type,
    UncoveredError,
    aligned,
)

Fold = Callable[..., Array]
Operand = Tensor | float
VIEWS = ("reshape", "transpose", "slice", "expand")  # the moves that strides can do
COMPARISONS = ("ge", "gt", "le", "lt", "eq", "ne")
_OF_NOTHING = {"sum": 0, "mean": np.nan, "max": -np.inf, "min": np.inf}

_UNARY_FOLDS: dict[str, Fold] = {
    "abs": lambda x, *_: np.abs(x),
    "sqrt": lambda x, *_: np.sqrt(x),
    "square": lambda x, *_: np.square(x),
    "linear": lambda x, alpha, beta: alpha * x + beta,
    "clip": np.clip,
}
_BINARY_FOLDS: dict[str, Fold] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
    "eq": np.equal,
    "ne": np.not_equal,
}


def require_floats(x: Tensor) -> Tensor:
    if x.type not in FLOATS:
        raise UncoveredError(f"it works on {x.type}")
    return x


@dataclass(frozen=True)
class Builder:
    origins: tuple[Origin, ...]

    @staticmethod
    def at(*nodes: Node) -> "Builder":
        """For what takes the place of these."""
        origins = {origin for node in nodes for origin in node.origins}
        return Builder((*sorted(origins, key=lambda x: x.place),))

    def node(
        self,
        op: str,
        inputs: Sequence[Tensor],
        shape: Sequence[int] | None = None,
        type: Type | None = None,
        fold: Fold | None = None,
        **attributes: Any,
    ) -> Tensor:
        """The output is like the first input, unless told otherwise."""
        shape = inputs[0].shape if shape is None else (*map(int, shape),)
        y = Tensor(inputs[0].type if type is None else type, shape)
        if not y.size:
            return constant(np.empty(shape, y.type))
        y.is_constant = bool(fold) and all(x.is_constant for x in inputs)
        node = Node(op, [*inputs], [y], self.origins, attributes)
        if fold:
            node.fold = lambda *values: [fold(*values)]
        if y.is_constant:
            fold_if_small(node)
        return y

    def again(self, node: Node, inputs: Sequence[Tensor]) -> Tensor:
        """A move of other tensors, which may have another type."""
        fold = node.fold
        assert fold
        return self.node(
            node.op, inputs, node.output.shape, None, lambda *x: fold(*x)[0], **node.attributes
        )

    def uncovered(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], why: str) -> None:
        """A node that can be listed, but not run."""
        Node("uncovered", [*inputs], [*outputs], self.origins, {"refusal": why})

    # Moves

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        if (before := x.made_by("reshape")) and not x.is_constant:
            x = before.inputs[0]
        if x.shape == tuple(shape):
            return x
        return self._move("reshape", [x], shape, lambda value: value.reshape(shape))

    def with_rank(self, x: Tensor, rank: int) -> Tensor:
        return self.reshape(x, aligned(x.shape, rank))

    def along(self, x: Tensor, axis: int, rank: int) -> Tensor:
        """A vector, so that it broadcasts along the other axes."""
        return self.reshape(x, [x.size if each == axis % rank else 1 for each in range(rank)])

    def transpose(self, x: Tensor, order: Sequence[int]) -> Tensor:
        if before := x.made_by("transpose"):
            x, order = before.inputs[0], [before["order"][axis] for axis in order]
        if [*order] == sorted(order):
            return x
        shape = [x.shape[axis] for axis in order]
        return self._move("transpose", [x], shape, lambda v: v.transpose(order), order=order)

    def swapped(self, x: Tensor) -> Tensor:
        """Each matrix transposed."""
        return self.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])

    def slice(self, x: Tensor, axis: int, kept: range) -> Tensor:
        axis %= x.rank
        if kept == range(x.shape[axis]):
            return x
        shape = (*x.shape[:axis], len(kept), *x.shape[axis + 1 :])
        return self._move("slice", [x], shape, lambda v: v.take(kept, axis), axis=axis, kept=kept)

    def expand(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        x = self.with_rank(x, len(shape))
        if x.shape == tuple(shape):
            return x
        return self._move("expand", [x], shape, lambda value: np.broadcast_to(value, shape))

    def repeat(self, x: Tensor, axis: int, times: int) -> Tensor:
        """Each element so many times in a row."""
        before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        spread = self.expand(
            self.reshape(x, (*before, size, 1, *after)), (*before, size, times, *after)
        )
        return self.reshape(spread, (*before, size * times, *after))

    def gather(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        axis %= x.rank
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        if (given := indices.value) is not None and given.size:
            length = x.shape[axis]
            if given.min() < -length or given.max() >= length:
                raise UncoveredError("an index is out of range")
            first, step = int(given.flat[0]) % length, np.diff(given.ravel() % length)
            if given.size == 1 or (step[0] and (step == step[0]).all()):
                stride = int(step[0]) if step.size else 1
                kept = range(first, first + stride * given.size, stride)
                return self.reshape(self.slice(x, axis, kept), shape)
        inputs = [x, self.cast(indices, I64)]
        return self._move("gather", inputs, shape, lambda v, i: v.take(i, axis), axis=axis)

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        first, *others = parts = [x for x in parts if x.size] or parts[:1]
        if not others:
            return first
        axis %= first.rank
        shape = (*first.shape[:axis], sum(x.shape[axis] for x in parts), *first.shape[axis + 1 :])
        return self._move("concat", parts, shape, lambda *v: np.concatenate(v, axis), axis=axis)

    def pad(self, x: Tensor, widths: Sequence[tuple[int, int]], value: Operand = 0) -> Tensor:
        if not any(map(any, widths)):
            return x
        shape = [size + sum(width) for size, width in zip(x.shape, widths, strict=True)]
        filler = self.reshape(_tensor(value, x.type), ())
        return self.node("pad", [x, filler], shape, widths=widths)

    def _move(
        self, op: str, inputs: Sequence[Tensor], shape: Sequence[int], fold: Fold, **given: Any
    ) -> Tensor:
        """It moves uint8 levels as the int8 that they are kept in."""
        moved, rest = (inputs, ()) if op == "concat" else (inputs[:1], inputs[1:])
        if all(x.made_by("unsigned") for x in moved):
            signed = [*map(self.signed, moved), *rest]
            return self.unsigned(self._move(op, signed, shape, fold, **given))
        return self.node(op, inputs, shape, None, fold, **given)

    # Types

    def cast(self, x: Tensor, type: Type) -> Tensor:
        if x.type == type:
            return x
        if x.is_constant:
            return self.node("cast", [x], None, type, lambda value: value.astype(type))
        before = x.made_by("cast")
        if before and before.attributes.get("is_exact") and before.inputs[0].type == type:
            return before.inputs[0]
        if F16 in (x.type, type) and F32 not in (x.type, type):
            return self.cast(self.cast(x, F32), type)
        for each in {x.type, type} - {*TYPES}:
            raise UncoveredError(f"it works on {each}")
        return self.node("cast", [x], None, type)

    def exact_cast(self, x: Tensor, type: Type) -> Tensor:
        """Of values that the type holds, so that a cast back can be left out."""
        y = self.cast(x, type)
        if node := y.made_by("cast"):
            node.attributes["is_exact"] = y is not x
        return y

    def signed(self, x: Tensor) -> Tensor:
        """uint8 levels less 128, for the int8 kernels."""
        if x.type != U8:
            return x
        if before := x.made_by("unsigned"):
            return before.inputs[0]
        if (lookup := x.made_by("gather")) and lookup.inputs[0].is_constant:
            table, indices = lookup.inputs
            return replace(self, origins=lookup.origins).again(
                lookup, [self.signed(table), indices]
            )
        return self.node("signed", [x], None, I8, lambda value: (value ^ 128).view(I8))

    def unsigned(self, x: Tensor) -> Tensor:
        return self.node("unsigned", [x], None, U8, lambda value: value.view(U8) ^ 128)

    # Arithmetic

    def unary(self, op: str, x: Tensor, alpha: float = 0, beta: float = 0) -> Tensor:
        if not x.is_constant or op not in _UNARY_FOLDS:
            require_floats(x)
        fold = (lambda value: _UNARY_FOLDS[op](value, alpha, beta)) if op in _UNARY_FOLDS else None
        return self.node(op, [x], None, None, fold, alpha=alpha, beta=beta)

    def binary(self, op: str, left: Operand, right: Operand) -> Tensor:
        """A comparison gives 0 or 1, in the operands' type."""
        type = next(x.type for x in (left, right) if isinstance(x, Tensor))
        a, b = _tensor(left, type), _tensor(right, type)
        if type.kind != "f":
            return (
                self.exact_cast(self._integers(op, a, b), type)
                if op in COMPARISONS
                else self.cast(self._integers(op, a, b), type)
            )
        if not (a.is_constant and b.is_constant):
            require_floats(a)
        shape = np.broadcast_shapes(a.shape, b.shape)
        if op == "mul" and a is b:
            return self.unary("square", a)
        if op in ("mul", "div") and b.scalar == 1 and a.shape == shape:
            return a
        return self.node(op, [a, b], shape, None, _BINARY_FOLDS[op])

    def compare(self, op: str, a: Operand, b: Operand) -> Tensor:
        return self.exact_cast(self.binary(op, a, b), BOOL)

    def select(self, condition: Tensor, left: Operand, right: Operand) -> Tensor:
        type = next(x.type for x in (left, right) if isinstance(x, Tensor))
        a, b = _tensor(left, type), _tensor(right, type)
        if type.kind != "f":
            a, b = self.cast(a, I64), self.cast(b, I64)
            change = self.binary("mul", self.cast(condition, I64), self.binary("sub", a, b))
            return self.cast(self.binary("add", b, change), type)
        shape = np.broadcast_shapes(condition.shape, a.shape, b.shape)
        inputs = [require_floats(a), b, condition]
        return self.node("select", inputs, shape, None, _selected)

    def rounded(self, x: Tensor) -> Tensor:
        """To the nearest integer, with ties to even, if x is f32 and within 2^22."""
        rounder = 1.5 * 2**23
        return self.unary("linear", self.unary("linear", x, 1, rounder), 1, -rounder)

    def _integers(self, op: str, a: Tensor, b: Tensor) -> Tensor:
        if op in ("gt", "le"):
            a, b = b, a
        if opposite := {"ge": "lt", "le": "lt", "ne": "eq"}.get(op):
            return self._integers("eq", self._integers(opposite, a, b), constant(0, I64))
        op = "lt" if op == "gt" else op
        inputs, shape = [self.cast(x, I64) for x in (a, b)], np.broadcast_shapes(a.shape, b.shape)
        fold = None if op == "div" else _BINARY_FOLDS[op]
        return self.node("integers", inputs, shape, None, fold, function=op)

    # Along axes

    def reduce(self, kind: str, x: Tensor, axes: Sequence[int]) -> Tensor:
        """`kind` is sum, mean, max or min. The axes stay, with a size of 1."""
        axes = sorted({axis % x.rank for axis in axes})
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        if x.shape == tuple(shape):
            return x
        # Floats hold every value of the smallest types.
        if kind in ("sum", "mean") or x.type.itemsize > 2 or not x.size:
            require_floats(x)
        if not x.size:
            return self.expand(constant(_OF_NOTHING[kind], x.type), shape)
        y = self.node("reduce", [self.cast(x, F32)], shape, kind=kind, axes=axes)
        return self.cast(y, x.type)

    def norm(self, kind: str, x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
        """`kind` is layernorm or rmsnorm. A pass gives it the factors and terms that follow."""
        return self.node("norm", [require_floats(x)], kind=kind, axes=[*axes], epsilon=epsilon)

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        """Of matrices, or of batches of them that broadcast."""
        shape: Shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
        if not a.size:
            return self.expand(constant(0, a.type), shape)
        return self.node("matmul", [require_floats(a), b], shape)


def _selected(a: Array, b: Array, condition: Array) -> Array:
    return np.where(condition, a, b)


def _tensor(operand: Operand, type: Type) -> Tensor:
    return operand if isinstance(operand, Tensor) else constant(operand, type)
