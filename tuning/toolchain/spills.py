"""Counts the vector spills in compiled functions."""

from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile

from rvvtune.tuning.run.elf import function_symbols

# vs1r.v to vs8r.v. The intrinsics that templates use never store whole registers; spills do.
_MASK, _WHOLE_REGISTER_STORE = 0x1FF0707F, 0x02800027


@cache  # An object is named by its contents.
def count_spills(path: Path) -> dict[str, int]:
    """By function name."""
    counts = {}
    with path.open("rb") as file:
        elf = ELFFile(file)
        for symbol in function_symbols(elf):
            if symbol["st_size"]:
                code = elf.get_section(symbol["st_shndx"]).data()[symbol["st_value"] :]
                counts[symbol.name] = _stores(code[: symbol["st_size"]])
    return counts


def _stores(code: bytes) -> int:
    count = at = 0
    while at < len(code):
        count += int.from_bytes(code[at : at + 4], "little") & _MASK == _WHOLE_REGISTER_STORE
        at += 4 if code[at] & 3 == 3 else 2
    return count
