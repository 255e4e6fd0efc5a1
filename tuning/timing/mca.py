"""llvm-mca, which stands in for a board when a core is calibrated. It knows nothing of memory."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.render import digest
from rvvtune.tuning.run.processes import output_within
from rvvtune.tuning.run.tools import MCA, Tool, sibling
from rvvtune.tuning.timing.costs import Cost
from rvvtune.tuning.toolchain.native import NativeProgram

_FEATURES = "-mattr=+m,+a,+f,+d,+v,+zfh,+zvfh,+zba,+zbb,+zbs,+zvbb,+zicond,+zfa"
# Its time grows with the square of the vsetvli in one run.
_INSTRUCTIONS_PER_RUN = 4000

Region = list[str]


def require_cpu(tool: Tool, cpu: str, others: Sequence[str] = ()) -> None:
    argv = [tool.path, "-mtriple=riscv64", "-mcpu=help"]
    listing = subprocess.run(argv, input="", capture_output=True, text=True, check=False).stderr
    cpus = re.findall(r"(\S+) +- Select the \S+ processor", listing)
    if cpu not in cpus:
        raise unknown("model", cpu, {*cpus, *others})


@dataclass(frozen=True)
class Mca:
    tool: Tool
    cpu: str
    reader: NativeProgram  # the cycle model, which lists a trace's instructions
    longest: int = 12_000

    @property
    def identity(self) -> str:
        return digest(self.tool.banner, self.cpu, self.longest, _FEATURES)

    def price(self, traces: Sequence[Path], with_profile: bool = False) -> list[Cost | str]:
        listings = (self._output([str(self.reader.path), "list", str(x)]).split() for x in traces)
        regions = self._disassembled([*listings])
        cycles: list[int] = []
        while len(cycles) < len(regions):
            group = [regions[len(cycles)]]
            for region in regions[len(cycles) + 1 :]:
                if sum(map(len, group)) + len(region) > _INSTRUCTIONS_PER_RUN:
                    break
                group.append(region)
            cycles += self._cycles(group)
        return [Cost(x, len(region)) for x, region in zip(cycles, regions, strict=True)]

    def _disassembled(self, regions: Sequence[Region]) -> list[Region]:
        words = list({word for region in regions for word in region})
        octets = (" ".join(f"{x:#x}" for x in bytes.fromhex(word)[::-1]) for word in words)
        argv = [sibling(self.tool, MCA, "llvm-mc"), "--disassemble", "-triple=riscv64", _FEATURES]
        listing = self._output([*argv, "-M", "no-aliases"], "\n".join(octets))
        lines = [x.strip().replace("\t", " ") for x in listing.splitlines()]
        lines = [line for line in lines if not line.startswith(".")]
        if len(lines) != len(words):
            raise UserError(
                "llvm-mc does not know an instruction; take its extension from --cflags"
            )
        text = dict(zip(words, lines, strict=True))
        return [[text[word] for word in region] for region in regions]

    def _cycles(self, regions: Sequence[Region]) -> list[int]:
        marked = ("\n".join(["# LLVM-MCA-BEGIN", *x, "# LLVM-MCA-END\n"]) for x in regions)
        argv = [self.tool.path, "-mtriple=riscv64", f"-mcpu={self.cpu}", _FEATURES, "-iterations=1"]
        argv += ["-call-latency=1", "-skip-unsupported-instructions=lack-sched"]
        report = self._output([*argv, "-all-views=0", "-summary-view"], "".join(marked))
        return [*map(int, re.findall(r"Total Cycles:\s+(\d+)", report))]

    def _output(self, argv: list[str], stdin: str = "") -> str:
        return output_within(argv, self.reader.budget, stdin)
