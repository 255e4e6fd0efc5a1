"""Calibrates against one of llvm-mca's CPUs, as if it were a board."""

from dataclasses import replace

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.records.cores import Figure
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.timing.calibration.inference import infer_figures
from rvvtune.tuning.timing.calibration.program import Benchmarks
from rvvtune.tuning.timing.calibration.stopwatches import ModelStopwatch
from rvvtune.tuning.timing.calibration.timer import Timer
from rvvtune.tuning.timing.calibration.vector import ROWS
from rvvtune.tuning.timing.mca import Mca

# Quicker than this, an FMA of eight registers was skipped for want of a price.
_LEAST_CYCLES = 0.1


def calibrate_on_mca(
    mca: Mca, qemu: Qemu, benchmarks: Benchmarks, target: Target
) -> dict[str, Figure]:
    timer = Timer(ModelStopwatch(qemu, benchmarks, mca), Budget())
    if not _prices_vectors(timer):
        raise UserError(
            f"{target.name} has model {mca.cpu}, for whose vector instructions llvm-mca "
            f"{mca.tool.version} has no prices; name another, such as sifive-p670, or run "
            "`rvvtune calibrate` on the board"
        )
    # f16 can be traced only if qemu runs it.
    runnable = tuple(x for x in target.extensions if x == "v" or x in qemu.extensions)
    return infer_figures(timer, replace(target, extensions=runnable))


def _prices_vectors(timer: Timer) -> bool:
    loop = ROWS["float", 32][8]
    try:
        return timer.instructions([loop])[loop] > _LEAST_CYCLES
    except UserError as error:
        if str(error).startswith("llvm-mca"):
            return False
        raise
