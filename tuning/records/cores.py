"""Core files: what each instruction and each level of memory costs. docs/cores.md has the keys."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from rvvtune.generator.documents import (
    blaming,
    check_format,
    fold_keys,
    read_toml,
    structure,
    toml_value,
)
from rvvtune.generator.errors import UserError, unknown
from rvvtune.tuning.records import targets
from rvvtune.tuning.records.targets import Target

FORMAT = 1
BUILT_IN, LOCAL = targets.BUILT_IN / "cores", targets.LOCAL / "cores"
LMULS = (0.5, 1, 2, 4, 8)
WIDTHS = (8, 16, 32, 64)
LINE_BYTES = 64  # the unit of the figures for memory, as in the cycle model's memory.h

Basis = Literal["measured", "fitted", "guessed"]
# Of figures that the evidence leaves open: the other answer, and slow and fast boards of the kind.
Reading = Literal["or", "slow", "fast"]
Value = bool | float | tuple[float, ...]

_PIPELINE = "issue_width window vector_queue taken_branch missed_branch turnaround"
_SWITCHES = """vectors_in_order loads_overlap loads_overlap_fmas stores_overlap_loads
    divides_overlap integers_overlap overwrites_wait short_vl_is_faster"""
_SCALAR = "integer multiply divide load store float float_divide branch vset csr fence"
_LEVELS = " ".join(f"{x}_{y}" for x in ("l2", "dram") for y in ("latency", "read", "write", "copy"))
_BY_ELEMENT = "strided_load strided_store indexed_load indexed_store"
_BY_LMUL = """add logic move copy shift compare mask multiply divide widen widen_multiply narrow
    float fma float_move float_widen float_mixed float_divide square_root estimate convert
    convert_width slide_up slide_down gather compress reduce float_reduce ordered_reduce to_scalar
    from_scalar load store segment_load segment_store"""
KEYS = {
    "pipeline": f"{_PIPELINE} {_SWITCHES}".split(),
    "scalar": _SCALAR.split(),
    "scalar_latency": ["integer", "multiply", "load", "float", "vset"],
    "vector": [x + y for x in _BY_LMUL.split() for y in ("", "_e8", "_e16", "_e64")],
    "vector_elements": _BY_ELEMENT.split(),
    "vector_latency": ["add", "float", "load", "to_scalar"],
    "memory": f"l1d_ways l2_ways streams lines_ahead misses_at_once {_LEVELS}".split(),
}
# A class that is left out has no price, which is an error only for code that uses it.
_PRICES = ("scalar", "vector", "vector_elements")
_FALSE_IF_LEFT_OUT = ("integers_overlap", "overwrites_wait")
_RANGES = {
    "issue_width": (1, 64),
    "window": (0, 1000),
    "vector_queue": (1, 1000),
    "l1d_ways": (1, 64),
    "l2_ways": (1, 64),
    "streams": (0, 64),
    "misses_at_once": (1, 1000),
}


@dataclass(frozen=True)
class Figure:
    value: Value
    basis: Basis
    readings: Mapping[Reading, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class CoreFile:
    name: str
    figures: Mapping[str, Figure]  # by "section.key"
    description: str = ""

    def values(self, reading: Reading | None = None) -> dict[str, Value]:
        return {
            key: x.readings.get(reading, x.value) if reading else x.value
            for key, x in self.figures.items()
        }

    def has(self, reading: Reading) -> bool:
        return any(reading in figure.readings for figure in self.figures.values())


@dataclass(frozen=True)
class _Heading:
    description: str = ""


def core_files() -> dict[str, Path]:
    """By name: the built-in ones, and over them those that `calibrate` has written here."""
    return {
        x.stem.lower(): x for folder in (BUILT_IN, LOCAL) for x in sorted(folder.glob("*.toml"))
    }


def find_core(target: Target) -> CoreFile | None:
    """The one with the target's own name, or else that which its `model` names."""
    files = core_files()
    if target.name in files:
        return read_core(files[target.name])
    return read_core(files[target.model]) if target.model in files else None


def read_core(path: Path) -> CoreFile:
    document = read_toml(path)
    with blaming(path):
        document = fold_keys(document)
        check_format(document, FORMAT)
        del document["format"]
        document.pop("llvm", None)  # Release 2 named a CPU there, to break ties by.
        for key in document.keys() - {*KEYS, *vars(_Heading())}:
            raise unknown("key", key, [*KEYS, *vars(_Heading())])
        figures = {}
        for section, names in KEYS.items():
            table = document.pop(section, {})
            if not isinstance(table, dict):
                raise UserError(f"{section} must be a table, as in [{section}]")
            for name, entry in table.items():
                if name not in names:
                    raise unknown(f"figure of [{section}]", name, names)
                with blaming(f"{section}.{name}"):
                    figures[f"{section}.{name}"] = _figure(section, name, entry)
            missing = [x for x in names if x not in (*table, *_FALSE_IF_LEFT_OUT)]
            if section not in _PRICES and missing:
                raise UserError(f"{section}.{missing[0]} is missing")
        return CoreFile(path.stem.lower(), figures, structure(document, _Heading).description)


def _figure(section: str, name: str, entry: Any) -> Figure:
    bases = [x for x in get_args(Basis) if isinstance(entry, dict) and x in entry]
    if len(bases) != 1:
        raise UserError("say once whether it is measured, fitted or guessed, as in { guessed = 2 }")
    for key in entry.keys() - {*bases, *get_args(Reading)}:
        raise unknown("key", key, (*get_args(Basis), *get_args(Reading)))
    values = {key: _value(section, name, value) for key, value in entry.items()}
    return Figure(values.pop(bases[0]), bases[0], values)


def _value(section: str, name: str, value: Any) -> Value:
    if name in _SWITCHES.split():
        if not isinstance(value, bool):
            raise UserError(f"{value!r} must be true or false")
        return value
    low, high = bounds(section, name)
    if section in ("vector", "vector_latency"):
        if not isinstance(value, list) or len(value) != len(LMULS):
            raise UserError(f"{value!r} must list five numbers, for LMUL 1/2, 1, 2, 4 and 8")
        return tuple(_number(x, low, high) for x in value)
    return _number(value, low, high)


def bounds(section: str, name: str) -> tuple[float, float]:
    """Of each number of a figure."""
    return _RANGES.get(name, (0.01 if section in _PRICES else 0, 1e6))


def _number(value: Any, low: float, high: float) -> float:
    if type(value) not in (int, float) or not (math.isfinite(value) and low <= value <= high):
        raise UserError(f"{value!r} must be a number from {low:g} to {high:,.0f}")
    return float(value)


def core_text(core: CoreFile, comments: Sequence[str] = ()) -> str:
    lines = [*(f"# {line}" for line in comments), f"format = {FORMAT}"]
    if core.description:
        lines.append(f"description = {toml_value(core.description)}")
    for section, names in KEYS.items():
        lines += ["", f"[{section}]"]
        for name in names:
            if figure := core.figures.get(f"{section}.{name}"):
                values = [(figure.basis, figure.value), *figure.readings.items()]
                lines.append(f"{name} = {{ {', '.join(f'{k} = {_text(v)}' for k, v in values)} }}")
    return "\n".join(lines) + "\n"


def _text(value: Value) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_text, value))}]"
    return toml_value(value) if isinstance(value, bool) else f"{float(f'{value:.3g}'):g}"
