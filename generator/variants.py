"""The points of a kernel's search space."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError
from rvvtune.generator.expressions import evaluate, expand
from rvvtune.generator.extensions import Extensions, extensions_for, find_extensions
from rvvtune.generator.fitting import allocated
from rvvtune.generator.registers import VECTOR_REGISTERS
from rvvtune.generator.spec import TILE_KEYS, Spec, Value, read_value

MAX_VARIANTS = 30_000


@dataclass(frozen=True)
class Variant:
    values: tuple[tuple[str, Value], ...]

    @staticmethod
    def parse(name: str) -> "Variant":
        pairs = (part.partition("=") for part in name.split(",") if "=" in part)
        return Variant(tuple((axis, read_value(x)) for axis, _, x in pairs))

    @property
    def name(self) -> str:
        """Stable across runs and releases, and enough to render the variant again."""
        return ",".join(f"{axis}={value}" for axis, value in self.values) or "only"

    @property
    def params(self) -> dict[str, Value]:
        return dict(self.values)

    def changed(self, values: Mapping[str, Value]) -> "Variant":
        return Variant(tuple((self.params | dict(values)).items()))


@cache
def requirements(spec: Spec, variant: Variant) -> Extensions:
    if spec.requires is None:
        return extensions_for(spec.type)
    with blaming(f"{spec.path}: [{spec.name}]: requires"):
        texts = (expand(text, spec.names | variant.params) for text in spec.requires)
        return find_extensions(name for text in texts for name in text.split())


def algorithm(spec: Spec, variant: Variant) -> tuple[object, ...]:
    """Variants with the same algorithm may each serve some sizes of one function."""
    return tuple(x for x in variant.values if x[0] not in (*spec.schedule, *spec.blocks))


def enumerate_variants(spec: Spec, machine: Mapping[str, int]) -> tuple[list[Variant], int]:
    """The variants that fit in the registers, with cache blocks derived from `machine`, and
    the number that do not fit."""
    with blaming(f"{spec.path}: [{spec.name}]"):
        count = math.prod(map(len, spec.axes.values()))
        if count > MAX_VARIANTS:
            raise UserError(f"the axes make {count:,} variants; the limit is {MAX_VARIANTS:,}")
        points = itertools.product(*spec.axes.values())
        everything = (Variant(tuple(zip(spec.axes, point, strict=True))) for point in points)
        allowed = [variant for variant in everything if _meets_constraints(spec, variant)]
        fitting = [with_blocks(spec, x, machine) for x in allowed if _fits(spec, x)]
        return fitting, len(allowed) - len(fitting)


def most_like(
    spec: Spec, model: Variant | None, wanted: Mapping[str, Value], machine: Mapping[str, int]
) -> list[Variant]:
    """The variants that have the wanted values, by how many axes differ from the model's."""
    axes = {axis: value for axis, value in wanted.items() if axis in spec.axes}
    matching = [x for x in enumerate_variants(spec, machine)[0] if axes.items() <= x.params.items()]
    if not matching:
        cause = Variant(tuple(axes.items())).name if axes else "its constraints"
        raise UserError(f"{spec.name} has no variant that meets {cause} and fits in the registers")
    if model:
        held = model.params

        def differences(variant: Variant) -> int:
            return sum(variant.params[axis] != held[axis] for axis in spec.axes)

        # The model's cache blocks suit only its own tile.
        matching = [x if differences(x) else model for x in sorted(matching, key=differences)]
    return [x.changed(wanted) for x in matching]


def block_neighbours(spec: Spec, variant: Variant) -> list[Variant]:
    """The variant with one cache block halved, doubled or doubled twice."""
    sizes = {block: int(variant.params[block]) for block in spec.blocks}
    changes = [{block: x} for block, n in sizes.items() for x in (-(-n // 2), 2 * n, 4 * n)]
    return [variant.changed(change) for change in changes]


@cache
def conform(spec: Spec, variant: Variant) -> Variant | None:
    """A stored variant in terms of today's spec, or None where its parameters are gone.

    An axis that the spec has gained since takes its first value.
    """
    stored = variant.params
    if not spec.blocks.keys() <= stored.keys() <= {*spec.axes, *spec.blocks}:
        return None
    if not all(isinstance(stored[block], int) and stored[block] for block in spec.blocks):
        return None
    values = {axis: stored.get(axis, choices[0]) for axis, choices in spec.axes.items()}
    current = Variant(tuple(values.items()))
    if any(values[axis] not in spec.axes[axis] for axis in values):
        return None
    if not (_meets_constraints(spec, current) and _fits(spec, current)):
        return None
    return current.changed({block: stored[block] for block in spec.blocks})


def _meets_constraints(spec: Spec, variant: Variant) -> bool:
    return all(_formula(spec, constraint)(variant) for constraint in spec.constraints)


def _fits(spec: Spec, variant: Variant) -> bool:
    return register_counter(spec)(variant) <= VECTOR_REGISTERS


def register_counter(spec: Spec) -> Callable[[Variant], float]:
    return _formula(spec, spec.registers)


def tile_shape(spec: Spec, variant: Variant, vlen: int) -> tuple[int, int, int, int]:
    """The spec's `tile`, and the floats in one register."""
    formulas = (_formula(spec, spec.tile[key], (("vlen", vlen),)) for key in TILE_KEYS)
    rows, edge_rows, columns = (max(1, int(formula(variant))) for formula in formulas)
    return rows, edge_rows, columns, vlen // 32


def with_blocks(spec: Spec, variant: Variant, machine: Mapping[str, int]) -> Variant:
    for block, size in spec.blocks.items():
        value = _formula(spec, size, tuple(machine.items()))(variant)
        variant = variant.changed({block: max(1, int(value))})
    return variant


@cache
def _formula(
    spec: Spec, expression: str, machine: tuple[tuple[str, int], ...] = ()
) -> Callable[[Variant], float]:
    """Evaluates it only once for all the variants that agree on the axes that it names."""
    names = {"allocated": partial(allocated, Path(spec.path).parent.parent)} | spec.names

    @cache
    def value(named: tuple[tuple[str, Value], ...]) -> float:
        return evaluate(expression, names | dict(named) | dict(machine))

    return lambda variant: value(named_in(expression, variant.values))


def named_in(expression: str, values: Iterable[tuple[str, Value]]) -> tuple[tuple[str, Value], ...]:
    words = _words(expression)
    return tuple(x for x in values if x[0] in words)


@cache
def _words(expression: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", expression))
