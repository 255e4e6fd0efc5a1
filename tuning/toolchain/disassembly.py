"""The functions of a linked program, and the text of its instructions."""

import io
import re
import struct
import tempfile
from bisect import bisect_right
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from elftools.elf.elffile import ELFFile

from rvvtune.generator.errors import UserError
from rvvtune.tuning.run.elf import HEADER_BYTES, SECTION_BYTES, function_symbols, header
from rvvtune.tuning.run.tools import OBJDUMP, output_of, tools_on_path

# All that binutils 2.40 and LLVM 14 both know; each refuses a name that it does not. Zvfh adds no
# encodings to V's.
_ARCH = b"rv64i2p0_m2p0_a2p0_f2p0_d2p0_c2p0_v1p0_zfh1p0_zba1p0_zbb1p0_zbs1p0"
_LLVM_FEATURES = "--mattr=+v,+zfh,+zba,+zbb,+zbs,+zcb,+zfa,+zicond,+zvbb,+xsmtvdot"
_LINE = re.compile(r"^ *([0-9a-f]+):[ \t]+([a-z]\S*)[ \t]*([^#<\n]*)", re.MULTILINE)


class Disassembly:
    def __init__(self, program: Path) -> None:
        elf = ELFFile(io.BytesIO(program.read_bytes()))
        text = elf.get_section_by_name(".text")
        assert text is not None
        self._start, self._code = text["sh_addr"], text.data()
        self._functions = sorted((x["st_value"], x.name) for x in function_symbols(elf))

    def function_at(self, address: int) -> str:
        place = bisect_right(self._functions, address, key=lambda function: function[0])
        return self._functions[place - 1][1] if place else "a function without a name"

    def texts(self, addresses: Collection[int]) -> dict[int, str]:
        """Of those that a disassembler here knows. A branch ends in its target, in hexadecimal."""
        first, end = max(min(addresses), self._start), max(addresses) + 4
        with tempfile.NamedTemporaryFile(suffix=".o") as file:
            file.write(_object_file(self._code[first - self._start : end - self._start], first))
            file.flush()
            for tool in tools_on_path(OBJDUMP):
                features = [_LLVM_FEATURES] if "llvm" in Path(tool).name else []
                with suppress(UserError):
                    output = output_of([tool, "-d", "--no-show-raw-insn", *features, file.name])
                    if lines := _LINE.findall(output):
                        return {int(at, 16): _tidy(name, rest) for at, name, rest in lines}
        return {}


def _tidy(mnemonic: str, operands: str) -> str:
    return f"{mnemonic} {', '.join(x.strip() for x in operands.split(','))}".strip()


def _object_file(code: bytes, address: int) -> bytes:
    """The code alone, marked as having V.

    A program's own attributes say rv64gc, since its functions turn V on one by one. Disassemblers
    believe that, and GNU's has no option to overrule it.
    """
    tags = b"\x05" + _ARCH + b"\0"  # Tag_RISCV_arch
    vendor = b"riscv\0\x01" + struct.pack("<I", 5 + len(tags)) + tags
    attributes = b"A" + struct.pack("<I", 4 + len(vendor)) + vendor
    names = b"\0.text\0.riscv.attributes\0.shstrtab\0"
    sections = (  # name, type, flags, address, contents
        (b".text", 1, 6, address, code),
        (b".riscv.attributes", 0x70000003, 0, 0, attributes),
        (b".shstrtab", 3, 0, 0, names),
    )
    count = len(sections) + 1
    headers, contents = bytes(SECTION_BYTES), b""
    for name, kind, flags, place, data in sections:
        offset = HEADER_BYTES + SECTION_BYTES * count + len(contents)
        fields = (names.index(name), kind, flags, place, offset, len(data), 0, 0, 1, 0)
        headers += struct.pack("<2I4Q2I2Q", *fields)
        contents += data
    compressed_with_doubles = 5
    return header(flags=compressed_with_doubles, sections=count) + headers + contents
