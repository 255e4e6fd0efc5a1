"""Winners that use SpacemiT's matrix instructions, which only our model prices."""

from rvvtune.bench.figures.meter import Figure, Meter
from rvvtune.generator.variants import Variant


def with_ime(meter: Meter, kernel: str, tuned: str, workload: str = "") -> Figure:
    """The winner of `tuned`. The harness does not opt in, so it is given the variant itself."""
    winner = Variant.parse(meter.outcome(kernel, tuned).winner)
    assert winner.params["via"] == "ime"
    checker = meter.checker(kernel)
    cost = meter.cost(checker, checker.sources.variant(winner), workload or tuned, band="")
    return Figure(f"{kernel} {workload or tuned} with IME", cost.per_cycle, "MACs/cycle")
