"""Asks a qemu which properties of its CPU it accepts. Their names change between releases."""

import struct
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from rvvtune.generator import extensions
from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.results import VLENS
from rvvtune.tuning.run.elf import HEADER_BYTES, SEGMENT_BYTES, header
from rvvtune.tuning.run.processes import last_line
from rvvtune.tuning.run.tools import ANSWER_SECONDS, QEMU, Tool

Properties = tuple[str, ...]
# For each extension, the sets of properties that may turn it on. The first that is accepted is
# used. An extension comes after those that it needs.
EXTENSIONS: Mapping[str, tuple[Properties, ...]] = {
    "v": extensions.V.qemu,
    # Those that only a user's flags or C library bring.
    "zba": (("zba",),),
    "zbb": (("zbb",),),
    "zbc": (("zbc",),),
    "zbs": (("zbs",),),
    "zcb": (("zca", "zcb"), ("x-zca", "x-zcb")),
    "zfa": (("zfa",),),
    "zicond": (("zicond",), ("x-zicond",)),
    "zfh": (("zfh",), ("Zfh",)),
    "zvbc": (("zvbc",), ("x-zvbc",)),
    **{name: x.qemu for name, x in extensions.EXTENSIONS.items() if x.qemu},
}
# These fill agnostic lanes with ones, and halve vl where the specification allows.
HOSTILE = ("rvv_ta_all_1s", "rvv_ma_all_1s", "rvv_vl_half_avl")
CANDIDATES = {**EXTENSIONS, **{name: ((name,),) for name in HOSTILE}}
# The properties for each key of CANDIDATES that a qemu has.
Accepted = tuple[tuple[str, Properties], ...]


def cpu_option(vlen: int, accepted: Iterable[tuple[str, Properties]]) -> str:
    names = dict.fromkeys(name for _, properties in accepted for name in properties)
    return ",".join([f"rv64,vext_spec=v1.0,vlen={vlen}", *(f"{name}=true" for name in names)])


@cache
def ask(tool: Tool) -> Accepted:
    accepted: Accepted = ()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "exit"
        program.write_bytes(_program_that_exits())
        program.chmod(0o755)
        for name, candidates in CANDIDATES.items():
            for properties in candidates:
                refusal = _refusal(tool, (*accepted, (name, properties)), program)
                if not refusal:
                    accepted = (*accepted, (name, properties))
                    break
            if "v" not in dict(accepted):
                raise UserError(
                    f"{tool.path} cannot run RVV 1.0 ({refusal}); install another "
                    f"(Debian: apt install {QEMU.package}), or name one with {QEMU.option}"
                )
    return accepted


def _refusal(tool: Tool, properties: Accepted, program: Path) -> str:
    argv = [tool.path, "-cpu", cpu_option(VLENS[-1], properties), str(program)]
    try:
        done = subprocess.run(
            argv, input=b"", capture_output=True, timeout=ANSWER_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {ANSWER_SECONDS} s"
    return last_line(done.stderr.decode(errors="replace")) if done.returncode else ""


def _program_that_exits() -> bytes:
    """A static riscv64 ELF file, so that asking needs no compiler."""
    code = struct.pack(
        "<4I",
        0x0C0072D7,  # vsetvli t0, zero, e8, m1, ta, ma
        0x00000513,  # li a0, 0
        0x05D00893,  # li a7, 93
        0x00000073,  # ecall
    )
    address, start = 0x10000, HEADER_BYTES + SEGMENT_BYTES
    size = start + len(code)
    load, read_and_run = 1, 5
    segment = struct.pack("<2I6Q", load, read_and_run, 0, address, address, size, size, 0x1000)
    # qemu reads a whole block of a file to tell its format.
    return (header(address + start, segments=1) + segment + code).ljust(1024, b"\0")
