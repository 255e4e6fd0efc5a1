"""htif_host.py IMAGE QEMU...: serves HTIF as Spike does, through the memory of a virt machine.

qemu's own spike machine has no system calls. This host prints no single characters, so an answer
shows that they were used.
"""

import mmap
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from elftools.elf.elffile import ELFFile

ORIGIN, SIZE = 0x80000000, 128 << 20


def serve(memory, tohost, fromhost):
    words = memoryview(memory).cast("Q")
    while (command := words[(tohost - ORIGIN) // 8]) != 1:
        if not command:
            time.sleep(0.001)
            continue
        words[(tohost - ORIGIN) // 8] = 0
        if command >> 56 == 0:
            number, file, text, length = struct.unpack_from("<4Q", memory, command - ORIGIN)
            assert (number, file) == (64, 1)
            print(memory[text - ORIGIN : text - ORIGIN + length].decode(), end="", flush=True)
            words[(command - ORIGIN) // 8] = length
            words[(fromhost - ORIGIN) // 8] = 1


if __name__ == "__main__":
    image, *qemu = sys.argv[1:]
    with Path(image).open("rb") as elf, tempfile.NamedTemporaryFile() as ram:
        symbols = ELFFile(elf).get_section_by_name(".symtab")
        places = [symbols.get_symbol_by_name(x)[0]["st_value"] for x in ("tohost", "fromhost")]
        ram.truncate(SIZE)
        backend = f"memory-backend-file,id=ram,size={SIZE},mem-path={ram.name},share=on"
        machine = subprocess.Popen([*qemu, image, "-object", backend, "-M", "memory-backend=ram"])
        try:
            serve(mmap.mmap(ram.fileno(), SIZE), *places)
        finally:
            machine.kill()
