"""The compiler, emulator and board of a run, found when first needed."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.generator.render import ATTRIBUTES
from rvvtune.generator.spec import Spec
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.build import Builder
from rvvtune.tuning.compilers import find_compiler, on_riscv
from rvvtune.tuning.confirm import Checkers
from rvvtune.tuning.estimate import Estimator
from rvvtune.tuning.hosts import Host, SshHost
from rvvtune.tuning.lab import Lab
from rvvtune.tuning.measure import Measurer
from rvvtune.tuning.probe import Core, core_for, probe
from rvvtune.tuning.programs import Linker
from rvvtune.tuning.project import Project
from rvvtune.tuning.results import VLENS
from rvvtune.tuning.runners import Board, Qemu
from rvvtune.tuning.store import Store
from rvvtune.tuning.targets import Target, read_target, target_files
from rvvtune.tuning.tools import MCA, QEMU, find_tool
from rvvtune.tuning.trace import require_model


class Rig(ExitStack):
    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self.config = project.config
        self.budget = Budget(self.config.budget)
        self.has_board = bool(self.config.ssh or self.config.exec) or on_riscv()
        self._linkers: dict[str, Linker] = {}
        if self.config.compile_on == "target" and not (self.config.ssh or on_riscv()):
            raise UserError("--compile-on target needs --ssh")

    @cached_property
    def store(self) -> Store:
        return Store(Path(self.config.work_dir), self.config.fresh)

    @cached_property
    def board(self) -> Board:
        host = SshHost(self.config.ssh, self.budget) if self.config.ssh else Host()
        self.callback(host.close)
        return Board(host, self.budget, self.config.exec or "{elf}")

    @cached_property
    def builder(self) -> Builder:
        config = self.config
        host = self.board.host if config.compile_on == "target" else Host()
        compiler = find_compiler(config.cc, config.cflags, host, self.budget)
        return Builder(compiler, Path(config.work_dir) / "objects", host, config.ninja, self.budget)

    @cached_property
    def qemu(self) -> Qemu | None:
        """A board can do without."""
        try:
            return Qemu(find_tool(QEMU, self.config.qemu), self.budget)
        except UserError:
            if self.has_board and not self.config.qemu and self.config.sweeps != "qemu":
                return None
            raise

    @cached_property
    def cores(self) -> list[Core]:
        if not self.has_board:
            raise UserError("this machine is not RISC-V; name a board with --ssh HOST")
        return probe(self.board, self.builder, map(read_target, target_files().values()))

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
