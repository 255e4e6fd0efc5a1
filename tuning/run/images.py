"""Puts jobs into a program for bare metal, which has no command line."""

import io
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from rvvtune.tuning.run.runners import Job, job_text

_PAGE_BYTES = 4096
_BUS_BYTES = 256  # as in bench/metal/image.ld


@dataclass(frozen=True)
class ImageJob:
    job: Job
    record: bytes = b""  # what its calls wrote under qemu


def with_jobs(program: bytes, jobs: Sequence[ImageJob]) -> bytes:
    """The section .jobs moves to the end of the file, and grows. bench/metal/image.h reads it."""
    body = b""
    for each in jobs:
        text = _padded(job_text(each.job).encode() + b"\0", 8)
        body += struct.pack("<2Q", len(text), len(each.record)) + text + each.record
    contents = _padded(struct.pack("<2Q", len(jobs), 16 + len(body)) + body, _BUS_BYTES)
    elf, image = ELFFile(io.BytesIO(program)), bytearray(_padded(program, _PAGE_BYTES))
    number = elf.get_section_index(".jobs")
    assert number is not None
    section = elf.get_section(number)
    section.header.update(sh_offset=len(image), sh_size=len(contents))
    headers = {
        elf["e_shoff"] + number * elf["e_shentsize"]: elf.structs.Elf_Shdr.build(section.header)
    }
    for place, segment in enumerate(elf.iter_segments()):
        if segment["p_vaddr"] == section["sh_addr"]:
            segment.header.update(
                p_offset=len(image), p_filesz=len(contents), p_memsz=len(contents)
            )
            offset = elf["e_phoff"] + place * elf["e_phentsize"]
            headers[offset] = elf.structs.Elf_Phdr.build(segment.header)
    for offset, header in headers.items():
        image[offset : offset + len(header)] = header
    return bytes(image) + contents


def bytes_in_memory(image: bytes) -> int:
    segments = [*ELFFile(io.BytesIO(image)).iter_segments("PT_LOAD")]
    return int(max(x["p_vaddr"] + x["p_memsz"] for x in segments) - segments[0]["p_vaddr"])


def _padded(data: bytes, multiple: int) -> bytes:
    return data + bytes(-len(data) % multiple)
