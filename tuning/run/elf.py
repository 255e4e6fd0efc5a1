"""What the readers and the writers of ELF files have in common."""

import struct
from collections.abc import Iterator

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Symbol, SymbolTableSection

HEADER_BYTES, SEGMENT_BYTES, SECTION_BYTES = 64, 56, 64


def header(entry: int = 0, flags: int = 0, segments: int = 0, sections: int = 0) -> bytes:
    """Of a riscv64 program. Its segments follow, or else its sections, with their names last."""
    executable, riscv = 2, 243
    start = struct.pack("<16s2HI", b"\x7fELF\2\1\1", executable, riscv, 1)
    places = (HEADER_BYTES * bool(count) for count in (segments, sections))
    sizes = (SEGMENT_BYTES * bool(segments), segments, SECTION_BYTES * bool(sections), sections)
    names = max(sections - 1, 0)
    return start + struct.pack("<3QI6H", entry, *places, flags, HEADER_BYTES, *sizes, names)


def function_symbols(elf: ELFFile) -> Iterator[Symbol]:
    """A stripped file has none."""
    table = elf.get_section_by_name(".symtab")
    if isinstance(table, SymbolTableSection):
        # Most symbols are local labels, and parsing them all would take longer than compiling.
        entries, size = table.data(), table["sh_entsize"]
        for index in range(table.num_symbols()):
            if entries[index * size + 4] & 0xF == 2:  # STT_FUNC
                yield table.get_symbol(index)
