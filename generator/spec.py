"""A kernel's spec, and the spec.toml of a family folder. docs/specs.md explains each key."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from rvvtune.generator.documents import blaming, check_format, read_toml, structure
from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.expressions import expand

FORMAT = 1
MAX_BLOCKS = 8  # as in bench/job.h
BUILT_IN = Path(__file__).resolve().parent / "templates"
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
    xnnpack: str = ""
    xnnpack_name: str = ""
    conventions: bool = False  # whether the harness holds it to those of the built-in kernels
    stack_kib: int = 8  # the most that a call takes when it is given no scratch
    # What comes with it
    declarations: tuple[str, ...] = ()
    sources: dict[str, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    takes_postops: bool = False
    chain: str = ""
    vars: dict[str, Any] = field(default_factory=dict)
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
    # Release 1 read these. Specs that have them still load.
    reduce: dict[str, int | str] = field(default_factory=dict)
    reduce_portable: dict[str, int | str] = field(default_factory=dict)
    reduce_baseline: dict[str, int | str] = field(default_factory=dict)

    @property
    def names(self) -> Table:
        """What the spec's expressions and templates can refer to, besides the axes."""
        return {"type": self.type, "t": ELEMENTS[self.type], **self.vars}

    @property
    def sees_halves(self) -> bool:
        """Whether its C is compiled under rvvk_half.h, as any of a user's is."""
        return ELEMENTS[self.type].is_half or not Path(self.path).is_relative_to(BUILT_IN)

    @property
    def family_axes(self) -> tuple[str, ...]:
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


def read_family(folder: Path) -> dict[str, Table]:
    """The tables of a family's spec.toml, with its own files named as `family/file`."""
    path = folder / "spec.toml"
    document = read_toml(path)
    with blaming(path):
        check_format(document, FORMAT)
        del document["format"]
        for name, table in document.items():
            if not isinstance(table, dict) or not IDENTIFIER.fullmatch(re.sub("^_", "x", name)):
                raise UserError(f"{name!r} must be a table with a free lower-case C name")

    def locate(value: Any) -> Any:
        if isinstance(value, list):
            return [locate(item) for item in value]
        if isinstance(value, dict):
            return {key: locate(item) for key, item in value.items()}
        return (
            f"{folder.name}/{value}"
            if value and isinstance(value, str) and "/" not in value
            else value
        )

    for table in document.values():
        for key in table.keys() & {*_DEFAULT_FILES, "xnnpack", "declarations", "sources"}:
            table[key] = locate(table[key])
        table["path"] = str(path)
    return document


def build_spec(name: str, tables: dict[str, Table]) -> Spec:
    folder = Path(tables[name]["path"]).parent
    with blaming(f"{tables[name]['path']}: [{name}]"):
        files = {key: f"{folder.name}/{file}" for key, file in _DEFAULT_FILES.items()}
        defaults = files | {"conventions": folder.parent == BUILT_IN}
        spec = structure(defaults | _inherit(name, tables, ()) | {"name": name}, Spec)
        _validate(spec)

        def text(value: str) -> str:
            return " ".join(expand(value, spec.names).split())

        return replace(
            spec,
            summary=expand(spec.summary, spec.names).strip(),
            parameters=text(spec.parameters),
            accuracy=text(spec.accuracy),
            needs=tuple(filter(None, map(text, spec.needs))),
            sources={text(file): template for file, template in spec.sources.items()},
            defines={key: text(str(value)) for key, value in spec.defines.items()},
        )


def _inherit(name: str, tables: dict[str, Table], heirs: tuple[str, ...]) -> Table:
    if name in heirs:
        raise UserError(f"{name} is like itself")
    if name not in tables:
        raise unknown("kernel to be like", name, tables)
    own = dict(tables[name])
    like = own.pop("like", [])
    parents = map(str, like if isinstance(like, list) else [like])
    merged: Table = {}
    for table in (*(_inherit(parent, tables, (*heirs, name)) for parent in parents), own):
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
    for axis in spec.schedule:
        if axis not in spec.axes:
            raise unknown("axis in schedule", axis, spec.axes)
    for axis in spec.family_axes:
        if axis not in spec.axes:
            raise unknown("axis in families", axis, spec.axes)
