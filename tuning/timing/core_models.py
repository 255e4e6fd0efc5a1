"""Which core's figures estimate each target."""

from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError
from rvvtune.generator.render import digest
from rvvtune.tuning.console import note
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.cores import CoreFile, Figure, Reading, core_files, find_core
from rvvtune.tuning.records.results import VLENS
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.tools import MCA, find_tool
from rvvtune.tuning.timing.calibration.inference import build_benchmarks, inference_key
from rvvtune.tuning.timing.calibration.on_mca import calibrate_on_mca
from rvvtune.tuning.timing.cycle_model import CycleModel, model_program
from rvvtune.tuning.timing.estimate import Estimator, ModelledCore
from rvvtune.tuning.timing.mca import Mca, require_cpu
from rvvtune.tuning.timing.traces import Tracer
from rvvtune.tuning.toolchain.machines import Machines

_EXTREMES: tuple[Reading, ...] = ("fast", "slow")


class CoreModels:
    def __init__(self, project: Project, machines: Machines) -> None:
        self._project, self._machines = project, machines
        self.program = model_program(machines.objects, machines.budget)
        given = machines.config.llvm_mca
        self._mca = find_tool(MCA, given) if given else None

    def estimator(self, target: Target) -> Estimator:
        if target.serves and not find_core(target):
            with blaming(f"{target.name} serves"):
                members = [self._project.target(name) for name in target.serves]
            cores = [self.modelled(member, self.core(member)) for member in members]
            method = f"the cycle model, as a mean over {', '.join(target.serves)}"
            return Estimator(cores, f"{method} {_mark(*map(self.core, members))}")
        core = self.core(target)
        modelled = self.modelled(target, core)
        method = f"the cycle model of {core.name} {_mark(core)}"
        method += ", a stand-in" * (target.stand_in and core.name != target.name)
        return Estimator([modelled], method)

    def core(self, target: Target) -> CoreFile:
        if core := find_core(target):
            return core
        if not target.model:
            raise UserError(
                f"{target.name} has no cycle model; tune on the board with --ssh HOST, run "
                "`rvvtune calibrate` on it once, or give its target file a `model` to stand in"
            )
        with blaming(f"{target.name} has model {target.model}, which is no core's file"):
            tool = self._mca or find_tool(MCA)
        require_cpu(tool, target.model, [*core_files()])
        return self._calibrated(target, Mca(tool, target.model, self.program))

    def modelled(self, target: Target, core: CoreFile) -> ModelledCore:
        def model(reading: Reading | None = None) -> CycleModel:
            return CycleModel.of(self.program, core, target, reading)

        return ModelledCore(
            target.name,
            self.tracer(target),
            model(),
            model("or") if core.has("or") else None,
            [model(x) for x in _EXTREMES if core.has(x)],
        )

    def tracer(self, target: Target) -> Tracer:
        qemu = self._machines.qemu
        if not qemu:
            raise UserError("estimates need qemu-riscv64 (Debian: apt install qemu-user)")
        if target.vlen > VLENS[-1]:
            raise UserError(f"qemu stops at VLEN {VLENS[-1]}, so {target.name} needs a board")
        return Tracer(qemu.at(target.vlen), self._machines.store)

    def _calibrated(self, target: Target, mca: Mca) -> CoreFile:
        qemu, store = self.tracer(target).qemu, self._machines.store
        benchmarks = build_benchmarks(self._machines.builder)
        key = digest(
            mca.identity, benchmarks.path.name, inference_key(), qemu.identity, target.extensions
        )
        if (kept := store.get(key)) is None:
            note(f"Calibrating against llvm-mca's {mca.cpu}, which is done only once.")
            found = calibrate_on_mca(mca, qemu, benchmarks, target)
            kept = {name: (x.value, x.basis, x.readings) for name, x in found.items()}
            store.put({key: kept})
        figures = {
            name: Figure(tuple(value) if isinstance(value, list) else value, basis, readings)
            for name, (value, basis, readings) in kept.items()
        }
        return CoreFile(mca.cpu, figures, f"llvm-mca's {mca.cpu}")


def _mark(*cores: CoreFile) -> str:
    """Estimates from other figures do not compare."""
    return f"(figures {digest([core.values() for core in cores])[:4]})"
