"""The compiler, emulator and board that the options name, each found when first needed."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.generator.render import digest
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.config import Config
from rvvtune.tuning.console import warn
from rvvtune.tuning.records.platforms import find_platform
from rvvtune.tuning.records.targets import read_target, target_files
from rvvtune.tuning.run.board import Board, default_queue_wait
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.parallel import limit_jobs
from rvvtune.tuning.run.probe import Core, probe
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.run.qemu_properties import CANDIDATES, Accepted, ask
from rvvtune.tuning.run.simulator import Simulator
from rvvtune.tuning.run.ssh import SshHost
from rvvtune.tuning.run.store import Store
from rvvtune.tuning.run.tools import QEMU, Tool, find_tool
from rvvtune.tuning.toolchain.bare_metal import ImageBuilder
from rvvtune.tuning.toolchain.builder import Builder
from rvvtune.tuning.toolchain.compilers import find_compiler, on_riscv
from rvvtune.tuning.toolchain.units import probe_program


class Machines(ExitStack):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.budget = Budget(config.budget)
        self.objects = Path(config.work_dir) / "objects"
        limit_jobs(config.jobs)
        self.has_board = bool(config.ssh or config.exec) or on_riscv()
        if config.compile_on == "target" and not (config.ssh or on_riscv()):
            raise UserError("--compile-on target needs --ssh")
        if config.bare_metal and not config.exec:
            raise UserError("--bare-metal needs --exec, with the command that runs {elf} there")
        if config.bare_metal and config.compile_on == "target":
            raise UserError("bare metal has no compiler; leave out --compile-on target")

    @cached_property
    def store(self) -> Store:
        return Store(Path(self.config.work_dir), self.config.fresh)

    @cached_property
    def board(self) -> Board:
        host = SshHost(self.config.ssh, self.budget) if self.config.ssh else Host()
        self.callback(host.close)
        wait = self.config.queue_wait or default_queue_wait(self.config.timeout)
        return Board(host, self.budget, self.config.exec or "{elf}", queue_wait=wait)

    @cached_property
    def simulator(self) -> Simulator:
        config, platform = self.config, find_platform(self.config.bare_metal)
        return Simulator(self.board, platform, Path(config.work_dir) / "images", config.timeout)

    @cached_property
    def image_builder(self) -> ImageBuilder:
        config, platform = self.config, self.simulator.platform
        compiler, folder = self.builder.compiler, self.objects
        return ImageBuilder(compiler, folder, config.ninja, self.budget, platform, config.picolibc)

    @property
    def checks_on_board(self) -> bool:
        """Bare metal leaves the checks to qemu."""
        return self.has_board and not self.config.bare_metal

    @cached_property
    def builder(self) -> Builder:
        return self._builder(self.config.cc)

    @cached_property
    def other_builder(self) -> Builder:
        return self._builder(self.config.also_cc)

    def _builder(self, cc: str) -> Builder:
        config = self.config
        host = self.board.host if config.compile_on == "target" else Host()
        compiler = find_compiler(cc, config.cflags, host, self.budget)
        return Builder(compiler, self.objects, host, config.ninja, self.budget)

    @cached_property
    def qemu(self) -> Qemu | None:
        """A board can do without."""
        is_optional = self.checks_on_board and self.config.sweeps != "qemu"
        try:
            tool = find_tool(QEMU, self.config.qemu)
        except UserError:
            if is_optional and not self.config.qemu:
                return None
            raise
        if not self.checks_on_board:
            return Qemu(tool, self.budget, accepted=self._accepted_by(tool))
        qemu, program = Qemu(tool, self.budget), probe_program(self.builder)
        try:
            qemu.require_runs(program)
        except UserError as error:
            if not is_optional:
                raise
            warn(f"{error}; going on without it, so winners are checked at the board's VLEN only")
            return None
        return qemu

    def _accepted_by(self, qemu: Tool) -> Accepted:
        """Kept, since asking would be much of a rerun's time."""
        key = digest(qemu.banner, CANDIDATES)
        if (kept := self.store.get(key)) is None:
            kept = ask(qemu)
            self.store.put({key: kept})
        return tuple((name, tuple(properties)) for name, properties in kept)

    @cached_property
    def cores(self) -> list[Core]:
        if not self.has_board:
            raise UserError("this machine is not RISC-V; name a board with --ssh HOST")
        known = map(read_target, target_files().values())
        if self.config.bare_metal:
            return self.simulator.probe(self.image_builder.probe_program(), known)
        return probe(self.board, probe_program(self.builder), known)
