"""The extensions that a program was built for, to say why it met an illegal instruction."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile

from rvvtune.generator.extensions import Extensions, detected
from rvvtune.tuning.run.answers import Answer

BASELINE = "rv64gc"
# Its parts, and names that bring no instruction.
_IMPLIED = re.compile(
    r"[imafdc]|zicsr|zifencei|zmmul|zaamo|zalrsc|zc[ad]|zv[el]\d.*|zv?kt|zic\d.*|zicc.*|za\d.*|s.*"
)


@cache
def extensions_beyond_baseline(program: Path) -> tuple[str, ...]:
    """The linker joins the lists of all objects, the C library's too."""
    with program.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".riscv.attributes")
        arch = re.search(rb"rv64(\w+)", section.data() if section else b"")
    names = (re.sub(r"\d+p\d+$", "", x) for x in arch[1].decode().split("_")) if arch else ()
    return tuple(name for name in names if not _IMPLIED.fullmatch(name))


def illegal_instruction_cause(program: Path) -> str:
    newer = ", ".join(extensions_beyond_baseline(program))
    return (
        f"the program was built for a newer ISA than {BASELINE}{newer and f' ({newer})'}, "
        "by -march or -mcpu in --cflags or --cc, or else in the compiler's static C library; use "
        "flags and a library that the core can run, such as a board's with --compile-on target"
    )


def explained(answer: Answer, program: Path) -> Answer:
    is_illegal = (answer.kind, answer.text) == ("crash", "Illegal instruction")
    if is_illegal and extensions_beyond_baseline(program):
        return replace(answer, text=f"{answer.text}; {illegal_instruction_cause(program)}")
    return answer


def march(extensions: Extensions) -> str:
    """The flag that gives a whole file these, of which V is the first."""
    return f"-march={BASELINE}" + "_".join(x.name for x in detected(extensions))
