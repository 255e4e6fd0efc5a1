"""The instructions that qemu executed between pairs of marks, and their cost by llvm-mca."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from rvvtune.generator.errors import UserError, unknown
from rvvtune.tuning.run.processes import last_line

TRACE_OPTIONS = ("-d", "in_asm,exec,nochain", "-D")
_FEATURES = "-mattr=+m,+a,+f,+d,+c,+v,+zfh,+zvfh,+zba,+zbb,+zbs"
_LOG_LINE = re.compile(r"^(?:Trace [^/]*/(\w+)/\S* ?(\S*)|0x(\w+): +(\w+)|IN:)", re.MULTILINE)
# llvm-mca 22 gives the X60's f16 divide 12 cycles a register. The chip takes 30.
_F16_DIVIDE_SHORTFALL = {"spacemit-x60": 18}

Region = list[str]


def read_regions(log: Path) -> list[Region]:
    """Each instruction as its encoding, in hexadecimal."""
    blocks: dict[int, Region] = {}
    block: Region = []
    regions: list[Region] = []
    inside = False
    for executed, symbol, address, encoding in _LOG_LINE.findall(log.read_text(errors="replace")):
        if symbol == "yardstick_mark":
            inside = not inside
            regions += [[]] if inside else []
        elif executed:
            if inside:
                regions[-1] += blocks[int(executed, 16)]
        elif address:
            if not block:
                blocks[int(address, 16)] = block
            block.append(encoding)
        else:
            block = []
    return regions


def disassemble(regions: Sequence[Region], llvm_mc: str) -> list[Region]:
    encodings = list({encoding for region in regions for encoding in region})
    octets = (" ".join(f"{x:#x}" for x in bytes.fromhex(text)[::-1]) for text in encodings)
    argv = [llvm_mc, "--disassemble", "-triple=riscv64", _FEATURES, "-M", "no-aliases"]
    lines = [x.strip().replace("\t", " ") for x in _output(argv, "\n".join(octets)).splitlines()]
    lines = [line for line in lines if not line.startswith(".")]
    if len(lines) != len(encodings):
        raise UserError(
            "the cycle model knows only rv64gcv with Zvfh and B; take the rest out of --cflags"
        )
    text = dict(zip(encodings, lines, strict=True))
    return [[text[encoding] for encoding in region] for region in regions]


def require_model(llvm_mca: str, model: str) -> None:
    argv = [llvm_mca, "-mtriple=riscv64", "-mcpu=help"]
    listing = subprocess.run(argv, input="", capture_output=True, text=True, check=False).stderr
    models = re.findall(r"(\S+) +- Select the \S+ processor", listing)
    if model not in models:
        raise unknown("llvm-mca model", model, models)


def model_cycles(regions: Sequence[Region], llvm_mca: str, model: str) -> list[int]:
    marked = ("\n".join(["# LLVM-MCA-BEGIN", *region, "# LLVM-MCA-END\n"]) for region in regions)
    argv = [llvm_mca, "-mtriple=riscv64", f"-mcpu={model}", _FEATURES, "-iterations=1"]
    argv += ["-call-latency=1", "-skip-unsupported-instructions=lack-sched"]
    report = _output([*argv, "-all-views=0", "-summary-view"], "".join(marked))
    totals = map(int, re.findall(r"Total Cycles:\s+(\d+)", report))
    shortfall = _F16_DIVIDE_SHORTFALL.get(model, 0)
    return [x + shortfall * _f16_divides(region) for x, region in zip(totals, regions, strict=True)]


def _f16_divides(region: Region) -> int:
    """In registers."""
    count = registers = 0
    for instruction in region:
        if instruction.startswith("vset"):
            match = re.search(r"e16, m(\d)?", instruction)
            registers = int(match[1] or 1) if match else 0
        elif instruction.startswith(("vfdiv", "vfrdiv")):
            count += registers
    return count


def _output(argv: list[str], stdin: str) -> str:
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise UserError(f"{Path(argv[0]).name} failed: {last_line(done.stderr)}")
    return done.stdout
