"""Platform folders: what the harness must know of a machine that has no operating system."""

from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.documents import (
    blaming,
    drop_optional_format,
    fold_keys,
    read_toml,
    structure,
)
from rvvtune.generator.errors import UserError
from rvvtune.tuning.records import targets

FORMAT = 1
BUILT_IN = targets.BUILT_IN / "platforms"
_PAGE_BYTES = 4096
_MOST_MIB = 1024  # Code reaches only 2 GiB from itself.


@dataclass(frozen=True)
class Memory:
    origin: int
    memory_mib: int

    @property
    def size(self) -> int:
        return self.memory_mib << 20


@dataclass(frozen=True)
class Platform:
    name: str
    memory: Memory
    source: Path  # defines what bench/metal/machine.h declares


def built_in_platforms() -> list[str]:
    return sorted(path.name for path in BUILT_IN.iterdir())


def find_platform(name: str) -> Platform:
    """A built-in one by its name, or else the user's folder."""
    folder = BUILT_IN / name.lower() if name.lower() in built_in_platforms() else Path(name)
    if not folder.is_dir():
        raise UserError(
            f"there is no platform {name!r}; name {', '.join(built_in_platforms())}, "
            "or a folder that holds platform.toml and machine.c"
        )
    path = folder / "platform.toml"
    document = read_toml(path)
    with blaming(path):
        document = fold_keys(document)
        drop_optional_format(document, FORMAT)
        memory = _validated(structure(document, Memory))
    return Platform(folder.resolve().name, memory, folder / "machine.c")


def _validated(memory: Memory) -> Memory:
    if memory.origin < 0 or memory.origin % _PAGE_BYTES:
        raise UserError(f"origin is {memory.origin:#x}; it must be a multiple of {_PAGE_BYTES:#x}")
    if not 1 <= memory.memory_mib <= _MOST_MIB:
        raise UserError(f"memory_mib is {memory.memory_mib}; it must be from 1 to {_MOST_MIB:,}")
    return memory
