"""What a call loses to each cause, found by pricing its trace with one after another taken away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from rvvtune.tuning.records.cores import KEYS, LMULS
from rvvtune.tuning.timing.costs import Cost, InstructionCost
from rvvtune.tuning.timing.cycle_model import CycleModel, Figures

_VLENB = 0xC22


@dataclass(frozen=True)
class Loss:
    cycles: float
    by_address: Mapping[int, float]


def _without_level(level: str) -> Figures:
    return {f"memory.{level}_{x}": 0 for x in ("latency", "read", "write", "copy")}


# From the outside in: while a call waits for memory, mending anything else gains it nothing.
_REMEDIES: dict[str, Figures] = {
    "DRAM": _without_level("dram"),
    "L2": _without_level("l2"),
    "spills": {"pipeline.spills_are_free": True},
    "CSRs": {"scalar.csr": 0},
    "dependencies": {f"scalar_latency.{x}": 0 for x in KEYS["scalar"]}
    | {f"vector_latency.{x}": (0,) * len(LMULS) for x in KEYS["vector_latency"]},
}


def what_ifs(model: CycleModel) -> list[CycleModel]:
    """The model as it is, and then with each remedy added to those before it."""
    return list(accumulate(_REMEDIES.values(), CycleModel.changed, initial=model))


def losses(costs: Sequence[Cost]) -> dict[str, Loss]:
    """By cause, from the costs by `what_ifs`. Together they never exceed the call."""
    # A remedy can reorder instructions for the worse, by a little.
    totals = list(accumulate((cost.cycles for cost in costs), min))
    spans = dict(zip(_REMEDIES, pairwise(range(len(costs))), strict=True))
    _, after_csrs = spans.pop("CSRs")
    if _reads_csrs_to_spill(costs[0].profile):
        spans["spills"] = spans["spills"][0], after_csrs
    return {
        cause: Loss(totals[before] - totals[after], _gains(costs[before], costs[after]))
        for cause, (before, after) in spans.items()
    }


def _reads_csrs_to_spill(instructions: Sequence[InstructionCost]) -> bool:
    """The address of a spill's slot is computed from vlenb, which some cores are slow to read."""
    csrs = [instruction for instruction in instructions if instruction.kind == "scalar.csr"]
    vlenb_reads = sum(instruction.runs for instruction in csrs if instruction.word >> 20 == _VLENB)
    return any(instruction.spills for instruction in instructions) and 2 * vlenb_reads > sum(
        x.runs for x in csrs
    )


def _gains(before: Cost, after: Cost) -> dict[int, float]:
    left = {instruction.address: instruction.cycles for instruction in after.profile}
    return {
        instruction.address: instruction.cycles - left.get(instruction.address, 0)
        for instruction in before.profile
    }
