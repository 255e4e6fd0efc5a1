"""Target files: what the tuner knows about one kind of core."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from rvvtune.generator.documents import (
    blaming,
    drop_optional_format,
    fold_keys,
    read_text,
    read_toml,
    structure,
    toml_value,
)
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.extensions import find_extensions

FORMAT = 1
BUILT_IN = Path(__file__).resolve().parents[1] / "configs"
LOCAL = Path("tuning/configs")
GENERIC = "generic"
DEFAULT_TARGET = "spacemit-k1"
ID_KEYS = ("mvendorid", "marchid", "mimpid")
# Names become C enumerators and file names.
_NAME = re.compile(r"[a-z0-9]+([-_.][a-z0-9]+)*")
_RESERVED = ("portable", "unset", "count", "fallback", "facts", "workloads")
_CACHES = ("l1d_kib", "l2_kib")
_MAY_BE_UNKNOWN = ("ghz", "macs_per_cycle", "cores", "cores_per_l2", "ime_cores", "dram_gb_per_s")


@dataclass(frozen=True)
class Target:
    name: str
    vlen: int
    description: str = ""
    extensions: tuple[str, ...] = ("v",)
    l1d_kib: int = 32
    l2_kib: int = 256
    ghz: float = 0.0
    macs_per_cycle: float = 0.0
    mvendorid: int | str = "0x0"
    marchid: int | str = "0x0"
    mimpid: int | str = "0x0"
    model: str = ""
    stand_in: bool = False
    serves: tuple[str, ...] = ()
    # The chip, for estimates with threads. 0 is unknown.
    cores: int = 0
    cores_per_l2: int = 0
    ime_cores: int = 0
    dram_gb_per_s: float = 0.0

    @property
    def ids(self) -> tuple[int, ...]:
        return tuple(int(str(getattr(self, key)), 0) for key in ID_KEYS)

    @property
    def has_ids(self) -> bool:
        return all(self.ids[:2])

    @property
    def machine(self) -> dict[str, int]:
        """What a spec's expressions know of the core; cache sizes in bytes."""
        return {"vlen": self.vlen, "l1d": self.l1d_kib << 10, "l2": self.l2_kib << 10}

    @property
    def identifier(self) -> str:
        return re.sub(r"[-.]", "_", self.name)


def validated(target: Target) -> Target:
    name = target.name.lower()
    if not _NAME.fullmatch(name) or len(name) > 48 or name in _RESERVED:
        raise UserError(
            f"name is {target.name!r}; it must be up to 48 letters, digits and single dashes, "
            f"and none of {', '.join(_RESERVED)}"
        )
    if not 128 <= target.vlen <= 65536 or target.vlen.bit_count() != 1:
        raise UserError(f"vlen is {target.vlen}; it must be a power of two from 128 to 65536")
    extensions = tuple(x.name for x in find_extensions(target.extensions))
    for x in find_extensions(extensions):
        if x.vlen not in (0, target.vlen):
            raise UserError(f"vlen is {target.vlen}; the extension {x.name} is only for {x.vlen}")
    if "v" not in map(str.lower, target.extensions):
        raise UserError('extensions must include "v"')
    for key in (*_CACHES, *_MAY_BE_UNKNOWN):
        low = int(key in _CACHES)
        if not low <= getattr(target, key) <= 1 << 20:
            raise UserError(f"{key} is {getattr(target, key)}; it must be from {low} to {1 << 20}")
    for key in ID_KEYS:
        value = str(getattr(target, key))
        if not re.fullmatch(r"0[xX][0-9a-fA-F]+|0|[1-9]\d*", value) or int(value, 0) >> 64:
            raise UserError(f'{key} is {value!r}; it must be a 64-bit number, such as "0x710"')
    vendor, architecture, implementation = map(hex, target.ids)
    return replace(
        target,
        name=name,
        extensions=extensions,
        model=target.model.lower(),
        mvendorid=vendor,
        marchid=architecture,
        mimpid=implementation,
    )


def read_target(path: Path) -> Target:
    document = read_toml(path)
    with blaming(path):
        document = {"name": path.stem} | fold_keys(document)
        drop_optional_format(document, FORMAT)
        return validated(structure(document, Target))


def target_files(folders: Sequence[Path] = (BUILT_IN, LOCAL)) -> dict[str, Path]:
    """By name: the built-in ones, and over them those that `probe` has written here."""
    paths = (path for folder in folders for path in sorted(folder.glob("*.toml")))
    return {path.stem.lower(): path for path in paths if path.stem != "workloads"}


@cache
def built_in_targets() -> tuple[Target, ...]:
    return tuple(map(read_target, target_files([BUILT_IN]).values()))


def in_selector_order(targets: Iterable[Target], preferred: Sequence[str] = ()) -> list[Target]:
    """A target that no list names serves other cores only after generic, unless it has no IDs to be
    found by."""
    listed = [*preferred, *_listed_order()]

    def place(target: Target) -> tuple[int, bool, bool, str]:
        rank = listed.index(target.name) if target.name in listed else len(listed)
        return rank, target.has_ids, target.name == GENERIC, target.name

    return sorted(targets, key=place)


@cache
def _listed_order() -> list[str]:
    return re.sub("#.*", "", read_text(BUILT_IN / "order.txt")).split()


def is_file_name(name: str) -> bool:
    return name.lower().endswith(".toml") or "/" in name


def find_target(name: str) -> Target:
    if is_file_name(name):
        return read_target(Path(name))
    files = target_files()
    if name.lower() not in files:
        raise unknown("target", name, files)
    return read_target(files[name.lower()])


_COMMENTS = {
    "vlen": "bits in a vector register",
    "l1d_kib": "cache blocks are derived from this and l2_kib",
    "macs_per_cycle": "f32 peak, for reports; 0 if unknown",
    "mvendorid": "the selector knows the core by these three; zero never matches",
    "model": "a core's file or an llvm-mca CPU, for estimates without the board",
    "stand_in": "true if that model is of another core",
    "serves": "other targets, if estimates are to find what suits them all",
    "cores": "these four are for `report --threads`; 0 if unknown",
    "dram_gb_per_s": "what all the cores stream together",
}


def target_text(target: Target) -> str:
    lines = ["# A target for rvvtune. Edit freely.", f"format = {FORMAT}"]
    for key, value in dataclasses.asdict(target).items():
        comment = f"  # {_COMMENTS[key]}" if key in _COMMENTS else ""
        lines.append(f"{key} = {toml_value(value)}{comment}")
    return "\n".join(lines) + "\n"
