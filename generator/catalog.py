"""Every kernel there is: the built-in families, the user's, and fused chains."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from rvvtune.generator.chains import POSTOPS, parse_chain
from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.spec import BUILT_IN, IDENTIFIER, Spec, Table, build_spec, read_family

# Release 1 lacked these families, so a user's names come first. Nothing else builds on them.
_NEWER = ("attention", "gguf", "qs8", "winograd")


@dataclass(frozen=True)
class Fusion:
    base: str
    chain: str


@dataclass(frozen=True)
class Catalog:
    folders: Mapping[str, Path]
    specs: Mapping[str, Spec]
    displaced: Mapping[str, Sequence[str]]  # built-in families that gave way, with their kernels

    def select(self, patterns: Sequence[str]) -> list[Spec]:
        """The kernels that match any of the globs, or all of them given none."""
        chosen: set[str] = set()
        for pattern in patterns or ["*"]:
            glob = pattern.strip().lower().removeprefix("rvvk_")
            matches = {name for name in self.specs if fnmatchcase(name, glob)}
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
            for name in _needs(spec, postops):
                if name not in self.specs:
                    with blaming(f"{spec.path}: [{spec.name}]"):
                        raise unknown("kernel in needs", name, self.specs)
                visit(self.specs[name], (*callers, spec.name))
            ordered[spec.name] = spec

        for spec in specs:
            visit(spec, ())
        return list(ordered.values())

    def file(self, name: str) -> Path:
        """Where `family/file` is."""
        family, _, file = name.partition("/")
        if family not in self.folders:
            raise unknown("family", family, self.folders)
        return self.folders[family] / file


def load_catalog(
    user_folders: Sequence[Path] = (), fused: Mapping[str, Fusion] | None = None
) -> Catalog:
    ours = {folder.name: folder for folder in sorted(BUILT_IN.iterdir())}
    families = {x: read_family(ours[x]) for x in ours if (ours[x] / "spec.toml").exists()}
    theirs, own_tables = _read_users(user_folders, ours)
    taken = {*_kernel_names(own_tables), *(fused or {})}
    displaced = {
        x: _kernel_names(families[x]) for x in _NEWER if x in theirs or taken & {*families[x]}
    }
    tables = {k: x for name in families if name not in displaced for k, x in families[name].items()}
    for name in _kernel_names(own_tables.keys() & tables.keys()):
        raise UserError(f"{own_tables[name]['path']}: {name} is also in {tables[name]['path']}")
    specs = {name: build_spec(name, tables) for name in _kernel_names(tables)}
    specs |= {name: build_spec(name, tables | own_tables) for name in _kernel_names(own_tables)}
    for name, fusion in (fused or {}).items():
        with blaming(f"fused.{name}"):
            specs[name] = _fuse(name, fusion, specs)
    return Catalog(ours | theirs, specs, displaced)


def _read_users(
    places: Sequence[Path], ours: Mapping[str, Path]
) -> tuple[dict[str, Path], dict[str, Table]]:
    """Their folders by name, and their tables."""
    folders: dict[str, Path] = {}
    for folder in (family.resolve() for path in places for family in _families(path)):
        if ours.get(folder.name) == folder:
            continue
        is_reserved = folder.name in ours and folder.name not in _NEWER
        if is_reserved or folders.setdefault(folder.name, folder) != folder:
            raise UserError(f"{folder}: there is another family of that name; rename the folder")
    tables: dict[str, Table] = {}
    for family in map(read_family, folders.values()):
        for name in sorted(family.keys() & tables.keys()):
            raise UserError(f"{family[name]['path']}: {name} is also in {tables[name]['path']}")
        tables |= family
    return folders, tables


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


def _needs(spec: Spec, allowed: Iterable[str]) -> list[str]:
    ops = [POSTOPS[name] for name in postops_run([spec], spec.type, allowed)]
    return [*spec.needs, *(kernel for op in ops for kernel in op.kernels(spec.type))]


def _fuse(name: str, fusion: Fusion, specs: Mapping[str, Spec]) -> Spec:
    if not IDENTIFIER.fullmatch(name) or name in specs:
        raise UserError("the name must be a new C name, of letters, digits and underscores")
    bases = {key: spec for key, spec in specs.items() if spec.takes_postops and not spec.chain}
    base = bases.get(fusion.base.lower())
    if base is None:
        raise unknown("kernel that takes post-ops", fusion.base, bases)
    steps = parse_chain(fusion.chain)
    if not steps:
        raise UserError("chain is empty")
    sources = dict(base.sources)
    for step in steps:
        sources |= specs[f"{base.type}_{step.op.name}"].sources
    chain = "".join(fusion.chain.lower().split())
    summary = f"As rvvk_{base.name}, with {chain} in registers. `post` must hold just that chain."
    own = replace(base, name=name, summary=summary, optional=False, xnnpack="")
    return replace(own, chain=chain, sources=sources)
