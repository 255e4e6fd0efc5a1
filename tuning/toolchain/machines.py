"""The compiler, emulator and board that the options name, each found when first needed."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.config import Config
from rvvtune.tuning.records.targets import read_target, target_files
from rvvtune.tuning.run.hosts import Host, SshHost
from rvvtune.tuning.run.probe import Core, probe
from rvvtune.tuning.run.runners import Board, Qemu
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.run.tools import QEMU, find_tool
from rvvtune.tuning.toolchain.builder import Builder
from rvvtune.tuning.toolchain.compilers import find_compiler, on_riscv
from rvvtune.tuning.toolchain.units import probe_program


class Machines(ExitStack):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.budget = Budget(config.budget)
        self.has_board = bool(config.ssh or config.exec) or on_riscv()
        if config.compile_on == "target" and not (config.ssh or on_riscv()):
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
        return probe(
            self.board, probe_program(self.builder), map(read_target, target_files().values())
        )
