"""How each target's kernels are checked and timed on the machines at hand."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from rvvtune.generator.errors import UserError
from rvvtune.generator.extensions import EXTENSIONS, Extension, Extensions, V, detected
from rvvtune.generator.includes import joined
from rvvtune.generator.spec import Spec
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.checking.checks import Checker, CheckRunners
from rvvtune.tuning.checking.other_compiler import OtherCompiler
from rvvtune.tuning.checking.sources import HarnessSources, TargetSources
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.cores import find_core
from rvvtune.tuning.records.results import VLENS
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import find_winners
from rvvtune.tuning.run.probe import Core, core_for
from rvvtune.tuning.run.qemu import Qemu
from rvvtune.tuning.timing.core_models import CoreModels
from rvvtune.tuning.timing.estimate import Estimator
from rvvtune.tuning.timing.measure import Measurer
from rvvtune.tuning.timing.ranking import Timer
from rvvtune.tuning.timing.simulation import Simulation
from rvvtune.tuning.toolchain.builder import Failure, Unit
from rvvtune.tuning.toolchain.harness import Harness
from rvvtune.tuning.toolchain.headers import OutsideHeaders
from rvvtune.tuning.toolchain.machines import Machines


class Backends(Machines):
    def __init__(self, project: Project) -> None:
        super().__init__(project.config)
        self.project = project
        self.models = CoreModels(project, self)
        self._sources: dict[Target, TargetSources] = {}

    def board_targets(self) -> list[Target]:
        return [core.target for core in self.cores if core.usable]

    def checker(
        self, spec: Spec, target: Target, tick: Callable[[str], None] = lambda _: None
    ) -> Checker:
        sources = HarnessSources(spec, self._target_sources(target))
        harness = Harness(sources, self.builder, self.config.timeout, tick)
        return Checker(harness, sources, self._check_runners(target), self.store)

    def other_compiler(self, checker: Checker, timer: Timer) -> OtherCompiler | None:
        if not (self.config.also_cc and isinstance(timer, Estimator)):
            return None
        harness = Harness(
            checker.sources, self.other_builder, self.config.timeout, checker.harness.tick
        )
        return OtherCompiler(Checker(harness, checker.sources, checker.runners, self.store), timer)

    def timer(self, target: Target) -> Estimator | Measurer | Simulation:
        if not self.has_board:
            return self.models.estimator(target)
        core, store, warn = self._core(target), self.store, self.project.warn
        runner = " ".join(filter(None, (self.config.ssh and "ssh", self.config.exec)))
        if self.checks_on_board:
            return Measurer(core.runner(self.board), core, runner, store, warn)
        qemu = self._qemu_nearest(core)
        return Simulation(self.simulator, self.image_builder, core, qemu, runner, store, warn)

    def estimator_beside(self, timer: Timer, target: Target) -> Estimator | None:
        """A board's times are kept with the model's, where there is a model and a qemu."""
        if isinstance(timer, Estimator):
            return timer
        if not (self.qemu and target.vlen <= VLENS[-1] and find_core(target)):
            return None
        try:
            self.models.program.build()
        except UserError as error:
            self.project.warn(f"{error}; going on without estimates beside the board's times")
            return None
        return self.models.estimator(target)

    def obstacle(self, required: Extensions, target: Target) -> str:
        """Why such code cannot be tried for the target; empty if it can."""
        has = (self._core(target).target if self.has_board else target).extensions
        for extension in required:
            if extension.name not in has:
                return f"{target.name} has no {extension.title}"
            if extension not in self._buildable and not extension.opt_in:
                able = f"clang {extension.clang} and GCC {extension.gcc} can"
                return f"{self.builder.compiler.banner} cannot build {extension.title}; {able}"
            # What qemu lacks of those, the harness emulates.
            is_for_qemu = not (self.checks_on_board or extension.opt_in)
            if is_for_qemu and self.qemu and extension.name not in self.qemu.extensions:
                return f"{self.qemu.tool.banner} cannot run {extension.title}"
        return ""

    def report_skipped(self, obstacles: Sequence[str], total: int) -> None:
        """One cause for each kernel that is left out."""
        if obstacles and len(obstacles) == total:
            raise UserError(obstacles[0])
        for cause in dict.fromkeys(obstacles):
            self.project.warn(f"{cause}; skipped {obstacles.count(cause)} kernels that need it")

    @cached_property
    def _buildable(self) -> list[Extension]:
        files = Bundle(self.project.renderer, []).support_files()
        test = '#include "rvvk_internal.h"\n#ifndef {}\n#error ABSENT\n#endif\n'
        extensions = detected(EXTENSIONS.values())
        units = [Unit(joined(test.format(x.macro), files)) for x in extensions]
        compiler, buildable = self.builder.compiler, []
        for extension, outcome in zip(extensions, self.builder.compile(units), strict=True):
            if not isinstance(outcome, Failure):
                buildable.append(extension)
            elif "ABSENT" not in outcome.cause:
                raise UserError(f"{compiler.command[0]} does not work: {outcome.cause}")
        if V not in buildable:
            raise UserError(
                f"{compiler.banner} cannot build RVV intrinsics for riscv64; use clang 19 or "
                "GCC 14 (Debian: apt install clang-22), or GCC 13 with "
                "--cflags '-O2 -march=rv64gcv'"
            )
        return buildable

    def _core(self, target: Target) -> Core:
        place = "the simulated core" if self.config.bare_metal else self.board.host.name
        return core_for(target, self.cores, place)

    def _qemu_nearest(self, core: Core) -> Qemu:
        assert self.qemu
        return self.qemu.at(min(core.target.vlen, VLENS[-1]))

    def _check_runners(self, target: Target) -> CheckRunners:
        if self.checks_on_board:
            board = self._core(target).runner(self.board)
            sweeper = self.qemu if self.qemu and self.config.sweeps == "qemu" else board
            return CheckRunners(board, sweeper, self.qemu)
        assert self.qemu
        if self.has_board:
            return CheckRunners(self._qemu_nearest(self._core(target)), self.qemu, self.qemu)
        if target.vlen > VLENS[-1]:
            raise UserError(f"qemu stops at VLEN {VLENS[-1]}, so {target.name} needs a board")
        # One VLEN for every target's sweeps, so that a shared winner is swept once.
        return CheckRunners(self.qemu.at(target.vlen), self.qemu, self.qemu)

    def _target_sources(self, target: Target) -> TargetSources:
        if target not in self._sources:
            project, compiler = self.project, self.builder.compiler
            self._sources[target] = TargetSources(
                project.renderer,
                self.store,
                OutsideHeaders([*compiler.command, *compiler.flags]),
                tuple(x for x in EXTENSIONS.values() if not self.obstacle((x,), target)),
                partial(find_winners, target=target, library=project.library),
            )
        return self._sources[target]
