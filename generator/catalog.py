"""Every kernel there is: the built-in families, the user's, and fused chains.

A user's names come first. What is built in keeps its own meaning of every name, so a built-in
kernel whose name is taken still serves those that call it, under another.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rvvtune.generator.chains import POSTOPS, parse_chain
from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.retired import drop_retired_keys, present_file, with_present_names
from rvvtune.generator.spec import (
    BUILT_IN,
    DISPLACED,
    IDENTIFIER,
    Spec,
    Table,
    build_spec,
    map_strings,
    matching,
    read_family,
)

# Before the name of a user's family, if a built-in one has it too.
_OWN = "own:"


@dataclass(frozen=True)
class Fusion:
    base: str
    chain: str


@dataclass(frozen=True)
class Catalog:
    folders: Mapping[str, Path]
    specs: Mapping[str, Spec]
    built_in: Mapping[str, Spec]  # by their given names

    @property
    def displaced(self) -> dict[str, str]:
        """The names that the user has taken, and what those built-in kernels are called now."""
        return {name: spec.name for name, spec in self.built_in.items() if spec.name != name}

    def select(self, patterns: Sequence[str]) -> list[Spec]:
        """The kernels that match any of the globs, or all of them given none."""
        chosen: set[str] = set()
        for pattern in patterns or ["*"]:
            matches = set(matching(pattern, self.specs))
            if not matches:
                raise unknown("kernel", pattern, self.specs)
            chosen |= matches
        return [spec for name, spec in self.specs.items() if name in chosen]

    def with_needs(self, specs: Iterable[Spec], postops: Iterable[str] = POSTOPS) -> list[Spec]:
        """The kernels and all that they call, each after what it calls."""
        ordered: dict[str, Spec] = {}

        def visit(spec: Spec, callers: tuple[str, ...]) -> None:
            if spec.name in ordered or spec.name in callers:
                return
            ops = [POSTOPS[name] for name in postops_run([spec], spec.type, postops)]
            callees = [self._needed(spec, name) for name in spec.needs]
            callees += (self.built_in[kernel] for op in ops for kernel in op.kernels(spec.type))
            for callee in callees:
                visit(callee, (*callers, spec.name))
            ordered[spec.name] = spec

        for spec in specs:
            visit(spec, ())
        return list(ordered.values())

    def file(self, name: str) -> Path:
        """Where `family/file` is."""
        family, _, file = name.partition("/")
        if family not in self.folders:
            raise unknown("family", family, self.folders)
        folder = self.folders[family]
        return BUILT_IN / present_file(name) if folder.parent == BUILT_IN else folder / file

    def is_built_in(self, name: str) -> bool:
        return self.file(name).is_relative_to(BUILT_IN)

    def as_meant_in(self, name: str, parent: str) -> str:
        """The file that one file means by `family/file`."""
        return name if self.is_built_in(parent) else _own_first(self.folders, name)

    def _needed(self, spec: Spec, name: str) -> Spec:
        if not (found := self.specs.get(name) or self.built_in.get(name.removesuffix(DISPLACED))):
            with blaming(f"{spec.path}: [{spec.name}]"):
                raise unknown("kernel in needs", name, self.specs)
        return found


def load_catalog(
    user_folders: Sequence[Path] = (), fused: Mapping[str, Fusion] | None = None
) -> Catalog:
    fused = fused or {}
    ours = {folder.name: folder for folder in sorted(BUILT_IN.iterdir())}
    theirs = _user_families(user_folders, ours)
    tables = _read_tables({name: x for name, x in ours.items() if (x / "spec.toml").exists()})
    own_tables = map_strings(_read_tables(theirs), partial(_own_first, theirs))
    taken = {*_kernel_names(own_tables), *fused}
    for table in own_tables.values():
        drop_retired_keys(table, "spec")
        for key in table.keys() & {"like", "needs"}:
            table[key] = with_present_names(table[key], lambda: taken)
    for table in tables.values():
        # Whoever inherits these calls built-in kernels, by names that may not be expanded yet.
        if "needs" in table:
            table["needs"] = [name + DISPLACED for name in table["needs"]]

    def build(name: str, *scopes: Mapping[str, Table]) -> Spec:
        spec = build_spec(name, scopes)
        needs = (x if (y := x.removesuffix(DISPLACED)) in taken else y for x in spec.needs)
        return replace(spec, needs=tuple(filter(None, needs)))

    built_in = {name: build(name, tables) for name in _kernel_names(tables)}
    built_in = {name: replace(x, file=_built_in_file(x, taken)) for name, x in built_in.items()}
    for table in tables.values():
        table.pop("file", None)  # A user's kernel does not join the one that it is like.
    built_in |= {x: replace(built_in[x], name=x + DISPLACED) for x in taken & built_in.keys()}
    own = {name: build(name, own_tables, tables) for name in _kernel_names(own_tables)}
    for name, fusion in fused.items():
        with blaming(f"fused.{name}"):
            base = with_present_names(fusion.base, lambda: taken)
            own[name] = _fuse(name, replace(fusion, base=base), own, built_in)
    specs = {name: spec for name, spec in built_in.items() if name not in taken}
    return Catalog(ours | theirs, specs | own, built_in)


def _built_in_file(spec: Spec, taken: Collection[str]) -> str:
    """A kernel that packs operands stands beside the one that takes them."""
    file = spec.file.removesuffix("_pack")
    return file + DISPLACED * (file in taken)


def _user_families(places: Sequence[Path], ours: Mapping[str, Path]) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    for folder in (family.resolve() for path in places for family in _families(path)):
        name = _OWN * (folder.name in ours) + folder.name
        if ours.get(folder.name) != folder and folders.setdefault(name, folder) != folder:
            raise UserError(f"{folder}: there is another family of that name; rename the folder")
    return folders


def _own_first(folders: Mapping[str, Path], name: str) -> str:
    """Marks a `family/file` that the user has, in a family with the name of a built-in one."""
    family, _, file = name.partition("/")
    folder = folders.get(_OWN + family)
    return _OWN + name if folder and (folder / file).is_file() else name


def _read_tables(folders: Mapping[str, Path]) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    for family in (read_family(name, folder) for name, folder in folders.items()):
        for name in sorted(family.keys() & tables.keys()):
            raise UserError(f"{family[name]['path']}: {name} is also in {tables[name]['path']}")
        tables |= family
    return tables


def _kernel_names(tables: Iterable[str]) -> list[str]:
    return [name for name in tables if not name.startswith("_")]


def postops_run(specs: Iterable[Spec], element: str, allowed: Iterable[str]) -> list[str]:
    """The post-ops that the run-time chain of one element type must hold for these kernels."""
    names: set[str] = set()
    for spec in specs:
        if spec.takes_postops and spec.type == element:
            # A fused kernel's portable C still runs its own chain the run-time way.
            names |= {step.op.name for step in parse_chain(spec.chain)} or set(allowed)
    return [name for name in POSTOPS if name in names]


def _families(path: Path) -> list[Path]:
    """A folder is a family, or holds some."""
    specs = [*path.glob("spec.toml")] or sorted(path.glob("*/spec.toml"))
    if not specs:
        raise UserError(f"{path}: no spec.toml in this template folder or those inside it")
    return [spec.parent for spec in specs]


def _fuse(name: str, fusion: Fusion, own: Mapping[str, Spec], built_in: Mapping[str, Spec]) -> Spec:
    if not IDENTIFIER.fullmatch(name) or name in own:
        raise UserError("the name must be a new C name, of letters, digits and underscores")
    bases = {k: x for k, x in {**built_in, **own}.items() if x.takes_postops and not x.chain}
    base = bases.get(fusion.base.lower())
    if base is None:
        raise unknown("kernel that takes post-ops", fusion.base, bases)
    steps = parse_chain(fusion.chain)
    if not steps:
        raise UserError("chain is empty")
    if any(step.broadcast == "per_row" for step in steps):
        raise UserError(f"a per_row operand cannot be fused; give that chain to rvvk_{base.name}")
    sources = dict(base.sources)
    for step in steps:
        sources |= built_in[f"{base.type}_{step.op.name}"].sources
    chain = "".join(fusion.chain.lower().split())
    summary = f"As rvvk_{base.name}, with {chain} in registers. `post` must hold just that chain."
    return replace(
        base, name=name, file=name, summary=summary, optional=False, chain=chain, sources=sources
    )
