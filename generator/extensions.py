"""The instruction-set extensions of extensions.toml, and sets of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.documents import read_toml, structure
from rvvtune.generator.errors import UserError


@dataclass(frozen=True)
class Extension:
    name: str
    hwprobe_bit: int = 0
    clang: int = 0
    gcc: int = 0
    intrinsics: int = 0
    qemu: tuple[tuple[str, ...], ...] = ()
    elements: tuple[str, ...] = ()
    vlen: int = 0
    opt_in: str = ""

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def macro(self) -> str:
        """Marks a function that uses it, and is defined only if the compiler can build one."""
        return f"RVVK_{self.name.upper()}"

    @property
    def enumerator(self) -> str:
        return f"RVVK_EXTENSION_{self.name.upper()}"

    @property
    def condition(self) -> str:
        """C that tells whether the calling thread may use it."""
        return self.opt_in or f"rvvk_has({self.enumerator})"


EXTENSIONS = {
    name: structure(table | {"name": name}, Extension)
    for name, table in read_toml(Path(__file__).with_name("extensions.toml")).items()
}
V = EXTENSIONS["v"]
IME_BY_VLEN = {x.vlen: x for x in (EXTENSIONS["ime"], EXTENSIONS["ime1024"])}
# In the order of the table, and so with V first.
Extensions = tuple[Extension, ...]


def find_extensions(names: Iterable[str]) -> Extensions:
    """Those named, and V."""
    wanted = {V.name, *map(str.lower, names)}
    for name in sorted(wanted - EXTENSIONS.keys()):
        raise UserError(f"an extension is {name!r}; it must be one of {', '.join(EXTENSIONS)}")
    return tuple(x for x in EXTENSIONS.values() if x.name in wanted)


def union(*sets: Extensions) -> Extensions:
    return find_extensions(x.name for each in sets for x in each)


def detected(extensions: Iterable[Extension]) -> Extensions:
    """Those that Linux, the compilers and the selector know."""
    return tuple(x for x in extensions if not x.opt_in)


def uses_ime(required: Extensions) -> bool:
    return any(x in required for x in IME_BY_VLEN.values())


def extensions_for(element: str) -> Extensions:
    return find_extensions(x.name for x in EXTENSIONS.values() if element in x.elements)


def attribute(required: Extensions) -> str:
    """What stands before a function that uses these."""
    required = detected(required)
    if len(required) <= 2:
        return required[-1].macro
    return f'RVVK_WITH("{",".join(f"+{x.name}" for x in required)}")'


def guard(required: Extensions) -> str:
    """The condition under which the compiler can build such a function."""
    return " && ".join(f"defined({x.macro})" for x in required[1:] or required)
