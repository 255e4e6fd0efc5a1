"""A call's roofline: the cycles that its arithmetic or its operands must take on a core."""

import statistics

from rvvtune.bench.shapes.draws import Family, Sizes
from rvvtune.generator.errors import UserError
from rvvtune.tuning.records.cores import LINE_BYTES, LMULS, find_core
from rvvtune.tuning.records.targets import Target, find_target


def least_cycles(family: Family, sizes: Sizes, target: Target) -> float:
    """For a target that serves several cores, their geometric mean, as its estimates are."""
    cores = [*map(find_target, target.serves)] or [target]
    return statistics.geometric_mean(
        max(_arithmetic(family, sizes, x), _memory(family.operand_bytes(sizes), x)) for x in cores
    )


def _arithmetic(family: Family, sizes: Sizes, target: Target) -> float:
    """With columns counted in whole registers."""
    if not target.macs_per_cycle:
        raise UserError(f"{target.name} does not give its macs_per_cycle")
    lanes = target.vlen // 32
    if family.columns:
        sizes = {**sizes, family.columns: -(-sizes[family.columns] // lanes) * lanes}
    return family.work(sizes) / (family.rate * target.macs_per_cycle)


def _memory(size: float, target: Target) -> float:
    """Reading all the operands once, from the nearest level that holds them."""
    if not (core := find_core(target)):
        raise UserError(f"{target.name} has no cycle model")
    figures = core.values()
    if size > 1024 * target.l1d_kib:
        per_line = figures["memory.dram_read" if size > 1024 * target.l2_kib else "memory.l2_read"]
        assert not isinstance(per_line, tuple)
        return size / LINE_BYTES * per_line
    loads = figures["vector.load"]
    per_group = loads[LMULS.index(8)] if isinstance(loads, tuple) else loads
    return size / target.vlen * per_group
