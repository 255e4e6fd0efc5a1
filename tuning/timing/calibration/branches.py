"""What a branch costs when it is taken, and when it was not foreseen."""

from rvvtune.tuning.timing.calibration.findings import MIN_DISTINCT_RATIO, Findings
from rvvtune.tuning.timing.calibration.loops import LONG, Loop
from rvvtune.tuning.timing.calibration.timer import FINE, Timer

# More branches than a predictor can learn.
_RANDOM_ROUNDS = 2048

# Each skips two instructions, since SiFive's cores turn a branch over one into a conditional move.
_TAKEN = Loop(("bne t5, t6, 1f; nop; nop; 1: add t0, t5, t6",) * 16)
# Each round shifts the 64 bits of t0 out through branches. They are random, or else 1010...
_ON_BITS = ("bltz t0, 1f; nop; nop; 1: slli t0, t0, 1",) * (64 // LONG)
_SEED = "li t1, 0x2545f4914f6cdd1d; li t3, 0xaaaaaaaaaaaaaaaa"
_XORSHIFT = "; ".join(
    f"{x}; xor t1, t1, t2" for x in ("slli t2, t1, 13", "srli t2, t1, 7", "slli t2, t1, 17")
)
_RANDOM = Loop(_ON_BITS, setup=_SEED, head=f"mv t0, t1; {_XORSHIFT}")
_REGULAR = Loop(_ON_BITS, setup=_SEED, head=f"mv t0, t3; {_XORSHIFT}")
LOOPS = (_TAKEN, _RANDOM, _REGULAR)


def find_taken_branch(timer: Timer, found: Findings) -> None:
    cycles = timer.instructions([_TAKEN], FINE)[_TAKEN]
    issuing = 2 / found.number("pipeline.issue_width")
    if (
        cycles > MIN_DISTINCT_RATIO * found.number("scalar.branch")
        or cycles < MIN_DISTINCT_RATIO * issuing
    ):
        found.note("pipeline.taken_branch", cycles - issuing, "fitted")
    else:  # The branch unit is slow enough to hide it.
        found.note("pipeline.taken_branch", 0, "guessed")


def find_missed_branch(timer: Timer, found: Findings) -> None:
    cycles = timer.bodies([_RANDOM, _REGULAR], FINE, rounds=_RANDOM_ROUNDS)
    # Half of the random ones are foreseen, and cost what the regular ones do.
    missed = (2 * cycles[_RANDOM] - cycles[_REGULAR]) / len(_ON_BITS)
    # Then come the branch itself, the nops every other time, and the shift that the next one needs.
    rest = found.number("scalar.branch") + found.number("scalar_latency.integer")
    rest += 1 / found.number("pipeline.issue_width")
    found.note("pipeline.missed_branch", missed - rest, "fitted")
