"""A kernel's spec, and the spec.toml of a family folder. docs/specs.md explains each key."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from rvvtune.generator.documents import blaming, check_format, read_toml, structure
from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.expressions import expand
from rvvtune.generator.gguf_layout import block_vars

FORMAT = 1
MAX_BLOCKS = 8  # as in bench/job.h
TILE_KEYS = ("rows", "edge_rows", "columns")
BUILT_IN = Path(__file__).resolve().parent / "templates"
# Ends the name of a built-in kernel whose own a user has taken.
DISPLACED = "_built_in"
Value = int | str
Table = dict[str, Any]
# Not what the runtime has taken after the prefix, as a function, a type or a file.
_TAKEN = "select|selected|selection|target|targets|status|f16|work|op|postop|postops|layout|half"
IDENTIFIER = re.compile(rf"(?!(?:{_TAKEN})$)[a-z][a-z0-9_]{{0,62}}")
_DEFAULT_FILES = {"template": "kernel.c.j2", "portable": "portable.c.j2", "check": "check.c"}
_COMMA_BETWEEN_PARAMETERS = re.compile(r",(?![^(]*\))")


@dataclass(frozen=True, eq=False)
class Spec:
    name: str
    path: str  # of the spec.toml
    # The C function
    summary: str
    parameters: str
    template: str
    portable: str
    check: str
    workloads: tuple[str, ...]
    returns: str = "void"
    type: Literal["f32", "f16"] = "f32"
    accuracy: str = ""
    optional: bool = False
    conventions: bool = False  # whether the harness holds it to those of the built-in kernels
    stack_kib: int = 8  # the most that a call takes when it is given no scratch
    file: str = ""  # rvvk_FILE.c holds it, with any other kernels that name the same
    # What comes with it
    declarations: tuple[str, ...] = ()
    sources: dict[str, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    takes_postops: bool = False
    chain: str = ""
    vars: dict[str, Any] = field(default_factory=dict)
    block_type: str = ""  # a table in gguf/types/, whose facts join the vars
    defines: dict[str, int | float | str] = field(default_factory=dict)
    # The search
    axes: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    schedule: tuple[str, ...] = ()
    families: tuple[str, ...] | None = None  # None for `lmul`, if that is an axis
    constraints: tuple[str, ...] = ()
    registers: str = "0"
    requires: tuple[str, ...] | None = None  # None for what the type requires
    blocks: dict[str, str] = field(default_factory=dict)
    screens: tuple[str, ...] = ()
    leaders: int = 4
    # Workloads
    descriptor: Literal["", "matmul", "pool", "conv"] = ""
    accepts: tuple[str, ...] = ()
    work: str = "n"
    unit: str = "element"
    choose_by: dict[str, str] = field(default_factory=dict)
    tile: dict[str, str] = field(default_factory=dict)  # TILE_KEYS, to choose by an estimate

    @property
    def is_built_in(self) -> bool:
        return Path(self.path).is_relative_to(BUILT_IN)

    @property
    def given_name(self) -> str:
        """As in its spec.toml."""
        return self.name.removesuffix(DISPLACED) if self.is_built_in else self.name

    @property
    def names(self) -> Table:
        """What the spec's expressions and templates can refer to, besides the axes."""
        return {"type": self.type, "t": ELEMENTS[self.type], **self.vars}

    @property
    def sees_halves(self) -> bool:
        """Whether its C is compiled under rvvk_half.h, as any of a user's is."""
        return ELEMENTS[self.type].is_half or not self.is_built_in

    @property
    def group_axes(self) -> tuple[str, ...]:
        """Each combination of their values is tried, however little it promises."""
        return tuple({"lmul"} & self.axes.keys()) if self.families is None else self.families

    @property
    def arguments(self) -> str:
        """The parameters' names, to pass a call on."""
        if self.parameters == "void":
            return ""
        bare = re.sub(r"\[.*?\]|(?<=\))\s*\(.*?\)", "", self.parameters)
        parts = _COMMA_BETWEEN_PARAMETERS.split(bare)
        return ", ".join(re.findall(r"\w+", part)[-1] for part in parts)


def read_value(text: str) -> Value:
    """Of an axis. A variant's name cannot tell digits from a number, so nothing else may."""
    return int(text) if text.isdecimal() else text


def matching(pattern: str, kernels: Iterable[str]) -> list[str]:
    glob = pattern.strip().lower().removeprefix("rvvk_")
    return [name for name in kernels if fnmatchcase(name, glob)]


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) else value


def read_family(family: str, folder: Path) -> dict[str, Table]:
    """The tables of a family's spec.toml, with its own files named as `family/file`."""
    path = folder / "spec.toml"
    document = read_toml(path)
    with blaming(path):
        check_format(document, FORMAT)
        del document["format"]
        for name, table in document.items():
            if not isinstance(table, dict) or not IDENTIFIER.fullmatch(re.sub("^_", "x", name)):
                raise UserError(f"{name!r} must be a table with a free lower-case C name")

    def locate(file: str) -> str:
        return f"{family}/{file}" if file and "/" not in file else file

    for table in document.values():
        for key in table.keys() & {*_DEFAULT_FILES, "declarations", "sources"}:
            table[key] = map_strings(table[key], locate)
        table |= {"path": str(path), "family": family}
    return document


def build_spec(name: str, scopes: Sequence[Mapping[str, Table]]) -> Spec:
    """Of a table in the first scope. It may be like those there, and in the scopes after it."""
    path = scopes[0][name]["path"]
    with blaming(f"{path}: [{name}]"):
        table = _inherit(name, scopes, ())
        family = table.pop("family")
        files = {key: f"{family}/{file}" for key, file in _DEFAULT_FILES.items()}
        defaults = files | {"conventions": Path(path).parents[1] == BUILT_IN}
        spec = structure(defaults | table | {"name": name}, Spec)
        _validate(spec)
        if spec.block_type:
            spec = replace(spec, vars=block_vars(spec.block_type) | spec.vars)

        def text(value: str) -> str:
            return " ".join(expand(value, spec.names).split())

        file = text(spec.file) or name
        if not IDENTIFIER.fullmatch(file):
            raise UserError(f"file is {file!r}; it must be a free lower-case C name, without .c")
        return replace(
            spec,
            file=file,
            summary=expand(spec.summary, spec.names).strip(),
            parameters=text(spec.parameters),
            accuracy=text(spec.accuracy),
            needs=tuple(filter(None, map(text, spec.needs))),
            axes={axis: tuple(read_value(str(x)) for x in xs) for axis, xs in spec.axes.items()},
            accepts=tuple(map(text, spec.accepts)),
            sources={text(file): template for file, template in spec.sources.items()},
            defines={key: text(str(value)) for key, value in spec.defines.items()},
        )


def _inherit(name: str, scopes: Sequence[Mapping[str, Table]], heirs: tuple[str, ...]) -> Table:
    if not any(name in scope for scope in scopes):
        raise unknown("kernel to be like", name, [x for scope in scopes for x in scope])
    # A table that is like its own name is like the one that it hides.
    while name not in scopes[0] or name in heirs:
        scopes, heirs = scopes[1:], ()
        if not scopes:
            raise UserError(f"{name} is like itself")
    own = dict(scopes[0][name])
    like = own.pop("like", [])
    parents = map(str, like if isinstance(like, list) else [like])
    merged: Table = {}
    for table in (*(_inherit(parent, scopes, (*heirs, name)) for parent in parents), own):
        for key, value in table.items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both_tables else value
    return merged


def _validate(spec: Spec) -> None:
    if not spec.workloads:
        raise UserError("workloads is empty; name at least one, such as 'n=1024'")
    if not all(re.search(r"\w", part) for part in spec.parameters.split(",")):
        raise UserError("parameters must be a C parameter list, such as 'size_t n, float *x'")
    for axis, values in spec.axes.items():
        if not values or not all(re.fullmatch(r"\w+", str(x), re.ASCII) for x in (axis, *values)):
            raise UserError(f"axes.{axis} must list whole numbers or plain words")
    if len(spec.blocks) > MAX_BLOCKS:
        raise UserError(f"blocks has {len(spec.blocks)} entries; the limit is {MAX_BLOCKS}")
    if spec.tile and ({*spec.tile} != {*TILE_KEYS} or len(spec.choose_by) != 3):
        raise UserError(f"tile must give {', '.join(TILE_KEYS)}, and choose_by m, n and k")
    for key, axes in (("schedule", spec.schedule), ("families", spec.group_axes)):
        for axis in axes:
            if axis not in spec.axes:
                raise unknown(f"axis in {key}", axis, spec.axes)
