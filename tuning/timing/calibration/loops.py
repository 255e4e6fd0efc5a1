"""A benchmark that repeats a few instructions, and its assembly."""

from dataclasses import dataclass
from functools import cached_property

from rvvtune.generator.render import digest
from rvvtune.tuning.timing.calibration.runs import Layout, Run

# Each loop is built with its body this many times. Between the two, all else cancels.
SHORT, LONG = 1, 4

# Ordinary numbers, since a divider may finish early on round ones.
_SCALARS = (
    "li t5, 1000003; li t6, 37; li t0, 0x3f3ae148; fmv.w.x fa0, t0; li t0, 0x3faf5c29; "
    "fmv.w.x fa1, t0; fmv.s ft0, fa0; fmv.s ft1, fa0"
)
_VECTORS = (
    "csrr t0, vlenb; slli t0, t0, 3; add a3, a0, t0; add a4, a3, t0; add a5, a4, t0; "
    "vsetvli t0, zero, e8, m8, ta, ma; vle8.v v0, (a0); vle8.v v8, (a3); "
    "vmv.v.v v16, v0; vmv.v.v v24, v0"
)


@dataclass(frozen=True)
class Loop:
    """Its instructions may change any register that a call may, but for a1, the count of rounds.

    They find the data at a0, the knob in a2, integers in t5 and t6, and floats in fa0, fa1, ft0
    and ft1. With an LMUL they find operands in v0 and v8, and room in memory at a4 and a5.
    """

    body: tuple[str, ...]
    lmul: float = 0
    width: int = 32
    layout: Layout = Layout.INTEGERS
    setup: str = ""
    head: str = ""  # once in each round

    @property
    def title(self) -> str:
        return f"`{self.body[0]}`" + f" at e{self.width}, LMUL {self.lmul:g}" * bool(self.lmul)

    def symbol(self, repeats: int) -> str:
        return f"loop_{self._key}_{repeats}"

    def run(self, repeats: int, rounds: int, knob: int = 0) -> Run:
        sizes = (("width", self.width), ("halves", int(2 * self.lmul)))  # of a register
        return Run(self.symbol(repeats), rounds, knob, self.layout, sizes)

    def assembly(self, repeats: int) -> list[str]:
        name = self.symbol(repeats)
        lines = [".balign 64", f".globl {name}", f"{name}:", _SCALARS]
        if self.lmul:
            group = "mf2" if self.lmul < 1 else f"m{self.lmul:g}"
            lines += [_VECTORS, f"vsetvli t0, zero, e{self.width}, {group}, ta, ma"]
        lines += [self.setup, "9:", self.head, f".rept {repeats}", "; ".join(self.body), ".endr"]
        return [*filter(None, lines), "addi a1, a1, -1; bnez a1, 9b; ret"]

    @cached_property
    def _key(self) -> str:
        return digest(self.body, self.lmul, self.width, self.setup, self.head)
