"""The compiler, emulator and board of a run, found when first needed."""

from collections.abc import Callable, Sequence

from rvvtune.generator.errors import UserError
from rvvtune.generator.render import ATTRIBUTES
from rvvtune.generator.spec import Spec
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.results import VLENS
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.board import Board
from rvvtune.tuning.run.probe import core_for
from rvvtune.tuning.run.tools import MCA, find_tool
from rvvtune.tuning.search.checks import Checkers
from rvvtune.tuning.timing.estimate import Estimator
from rvvtune.tuning.timing.measure import Measurer
from rvvtune.tuning.timing.traces import require_model
from rvvtune.tuning.toolchain.harness import Lab
from rvvtune.tuning.toolchain.machines import Machines
from rvvtune.tuning.toolchain.programs import Linker


class Rig(Machines):
    def __init__(self, project: Project) -> None:
        super().__init__(project.config)
        self.project = project
        self._linkers: dict[str, Linker] = {}

    def board_targets(self) -> list[Target]:
        return [core.target for core in self.cores if core.usable]

    def checkers(self, target: Target) -> Checkers:
        if self.has_board:
            board = self._board_for(target)
            sweeper = self.qemu if self.qemu and self.config.sweeps == "qemu" else board
            return Checkers(board, sweeper, self.qemu)
        assert self.qemu
        if target.vlen > VLENS[-1]:
            raise UserError(f"qemu stops at VLEN {VLENS[-1]}, so {target.name} needs a board")
        # One VLEN for every target's sweeps, so that a shared winner is swept once.
        return Checkers(self.qemu.at(target.vlen), self.qemu, self.qemu)

    def timer(self, target: Target) -> Estimator | Measurer:
        if self.has_board:
            return Measurer(self._board_for(target), self.project.warn)
        if not target.model:
            raise UserError(
                f"{target.name} has no cycle model; tune on the board with --ssh HOST, "
                "or give its target file a `model` to stand in"
            )
        assert self.qemu
        mca = find_tool(MCA, self.config.llvm_mca)
        require_model(mca.path, target.model)
        return Estimator(self.qemu, mca, target)

    def lab(self, spec: Spec, target: Target, tick: Callable[[str], None]) -> Lab:
        return Lab(spec, self._linker(target), self.store, self.config.timeout, tick)

    def runnable(self, specs: Sequence[Spec], target: Target) -> list[Spec]:
        """Leaves out, with a warning, the kernels that the core or the compiler lacks."""
        linker, banner = self._linker(target), self.builder.compiler.banner
        if not linker.can_build(ATTRIBUTES["v"]):
            raise UserError(
                f"{banner} cannot build RVV intrinsics for riscv64; use clang 19 or GCC 14 "
                "(Debian: apt install clang-22), or GCC 13 with --cflags '-O2 -march=rv64gcv'"
            )
        others = [spec for spec in specs if spec.extension == "v"]
        if len(others) == len(specs):
            return others
        core = (
            core_for(target, self.cores, self.board.host.name).target if self.has_board else target
        )
        if "zvfh" not in core.extensions:
            cause = f"{target.name} has no Zvfh"
        elif not linker.can_build(ATTRIBUTES["zvfh"]):
            cause = f"{banner} cannot build Zvfh; clang 22 and GCC 14 can"
        else:
            return list(specs)
        if not others:
            raise UserError(cause)
        self.project.warn(f"{cause}; skipped {len(specs) - len(others)} f16 kernels")
        return others

    def _board_for(self, target: Target) -> Board:
        return core_for(target, self.cores, self.board.host.name).runner(self.board)

    def _linker(self, target: Target) -> Linker:
        if target.name not in self._linkers:
            project = self.project
            self._linkers[target.name] = Linker(
                project.renderer, self.builder, target, project.results
            )
        return self._linkers[target.name]
