"""faulty_core.py FAULT IMAGE COMMAND...: runs an image on a core whose vsll.vi fails at LMUL 4.

The fault is put into a copy of the image, whose path is appended to the command.
"""

import subprocess
import sys
import tempfile

from elftools.elf.elffile import ELFFile

VSLL_VI, VSLL_BITS = 0x94003057, 0xFC00707F
VSETVLI, VSETVLI_BITS = 0x00007057, 0x8000707F
FAULTS = {
    "wrong": lambda word: word ^ 1 << 15,  # shifts by one place more or less
    "trap": lambda word: 0,
    "hang": lambda word: 0x0000006F,  # j .
}


def with_fault(path, fault):
    with open(path, "rb") as file:  # noqa: PTH123
        image = bytearray(file.read())
        text = ELFFile(file).get_section_by_name(".text")
    at, lmul = text["sh_offset"], 0
    while at < text["sh_offset"] + text["sh_size"]:
        word = int.from_bytes(image[at : at + 4], "little")
        if word & VSETVLI_BITS == VSETVLI:
            lmul = 1 << (word >> 20 & 7)
        if word & VSLL_BITS == VSLL_VI and lmul == 4:
            image[at : at + 4] = FAULTS[fault](word).to_bytes(4, "little")
        at += 4 if word & 3 == 3 else 2
    return image


if __name__ == "__main__":
    fault, path, *command = sys.argv[1:]
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(with_fault(path, fault))
        copy.flush()
        sys.exit(subprocess.run([*command, copy.name], check=False).returncode)
