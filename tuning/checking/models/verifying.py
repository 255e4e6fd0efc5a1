"""Builds a model, runs it where it can, and says how far it is from ONNX Runtime."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError
from rvvtune.generator.includes import joined
from rvvtune.tuning.bundle.emit import emit_compiled
from rvvtune.tuning.checking.models.payload import (
    Comparison,
    of_layers,
    of_outputs,
    write_with_payload,
)
from rvvtune.tuning.checking.models.reference import read_inputs, reference
from rvvtune.tuning.config import Selection
from rvvtune.tuning.console import say, warn
from rvvtune.tuning.models.compiled.compiling import compile_model
from rvvtune.tuning.models.graph.nodes import F16, I8, U8, Array
from rvvtune.tuning.models.lowering.program import Program
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.models import printable
from rvvtune.tuning.run.board import Board
from rvvtune.tuning.run.hosts import Host
from rvvtune.tuning.run.processes import last_line
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.machines import Machines
from rvvtune.tuning.toolchain.native import NativeProgram
from rvvtune.tuning.toolchain.units import require_built

# Some 400 million multiply-adds, for which qemu takes up to a minute.
_MOST_TO_EMULATE = 100_000_000
_TIMED_RUNS = 3
_TOLERANCES = {"f32": 1e-3, "f16": 2e-2, "int8": 5e-2}
_ONE_LEVEL = 1.5 / 255


@dataclass(frozen=True)
class _Place:
    title: str
    board: Board
    program: Path
    runs: int = 1


@dataclass(frozen=True)
class _Trial:
    folder: Path
    inputs: Sequence[Array]
    threads: int

    def run(self, place: _Place, wanted: Sequence[Comparison]) -> tuple[list[float], str, str]:
        """The errors, the time and the target that was selected."""
        path, weights, board = self.folder / "check", self.folder / "model.weights", place.board
        start = write_with_payload(path, place.program, weights, self.inputs, wanted)
        script, file = board.script(
            path, [*map(str, (start, self.threads, place.runs, len(wanted)))]
        )
        done = board.host.run(script, board.budget, file)
        said = done.stdout.decode(errors="replace")
        errors = dict(re.findall(r"rvvtune error (\d+) (inf|[\d.]+e[-+]\d+);", said))
        end = re.search(r"rvvtune time ([\d.]+) ([\w .-]+);", said)
        if not end or len(errors) != len(wanted):
            cause = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
            raise UserError(f"the model did not run {place.title}: {last_line(cause)}")
        return [*map(float, errors.values())], end[1], end[2]


def verify_model(project: Project, files: Sequence[Path], threads: int) -> None:
    project.require_known_names()
    (model, program), path = project.program(), Path(project.config.model[0])
    with TemporaryDirectory(prefix="rvvtune-") as name, Machines(project.config) as machines:
        with blaming(path):
            compiled, arena = compile_model(project, "model", model, program, "check.c")
        inputs = read_inputs(program.graph.inputs, files)
        outputs = of_outputs(program, reference(path, inputs))
        project.config = replace(
            project.config, out=name, bundle=replace(project.config.bundle, format=None)
        )
        emit_compiled(project, Selection(targets=project.config.target), compiled)
        trial, kind = _Trial(Path(name), [*inputs.values()], threads), _precision(program)
        say(f"{model.title}, against ONNX Runtime on {'your' if files else 'random'} inputs:")
        for place in _places(machines, trial.folder, program):
            errors, time, target = trial.run(place, outputs)
            how = f"as {target}, with {threads} thread{'s' * (threads > 1)}"
            say(f"  {place.title[0].upper()}{place.title[1:]}, {how}:")
            for output, error in zip(outputs, errors, strict=True):
                allowed = f"where {_TOLERANCES[kind]:g} is allowed"
                say(f"    {printable(output.name)}: an error of {error:.1e}, {allowed}")
            if machines.has_board:
                emulator = machines.cores[0].emulator
                caveat = f", which means nothing on an emulator ({emulator})"
                say(f"    {time} ms{caveat * bool(emulator)}")
            if max(errors) <= _TOLERANCES[kind]:
                say("    No layer strays enough to show in the outputs.")
                continue
            inner = (x.name for step in program.steps for x, _ in step.results)
            layers = [*of_layers(program, arena, reference(path, inputs, inner)), *outputs]
            _find_stray(layers, trial.run(replace(place, runs=1), layers)[0], kind)


def _precision(program: Program) -> str:
    types = {x.type for step in program.steps for x, _ in step.results}
    is_quantised = any(x.call.function.startswith(("qs8", "qd8")) for x in program.steps)
    return "int8" if is_quantised else "f16" if F16 in types else "f32"


def _find_stray(layers: Sequence[Comparison], errors: Sequence[float], kind: str) -> None:
    """Each layer has been given ONNX Runtime's own inputs."""
    for layer, error in zip(layers, errors, strict=True):
        if error > (_ONE_LEVEL if layer.wanted.dtype in (I8, U8) else _TOLERANCES[kind]):
            raise UserError(
                f"the first layer that strays is {printable(layer.name)}, by {error:.1e}"
            )
    cause = "no layer strays by itself, but the model magnifies their rounding"
    if kind != "int8":
        raise UserError(f"{cause}; try real inputs, with --input")
    say(f"    In int8 a tie may round either way: {cause}.")


def _places(machines: Machines, folder: Path, program: Program) -> Iterator[_Place]:
    sources = [*folder.glob("*.[ch]"), folder / "cli/main.c"]
    if machines.has_board:
        runs = 1 if machines.cores[0].emulator else _TIMED_RUNS
        yield _Place(
            f"on {machines.board.host.name}", machines.board, _built(machines, sources), runs
        )
        return
    here, objects = Board(Host(), machines.budget), folder / "host"
    native = NativeProgram("the model", sources, objects, machines.budget, ("-pthread", "-lm"))
    yield _Place("on this machine", here, native.path)
    if sum(step.effort for step in program.steps) > _MOST_TO_EMULATE:
        say("  It is too large for qemu, so its vector code has not run; use --ssh or --exec.")
        return
    try:
        qemu = machines.qemu
        assert qemu and machines.builder
    except UserError as error:
        warn(f"its vector code has not run: {error}")
        return
    command = f"{shlex.join([qemu.tool.path, '-cpu', qemu.cpu])} {{elf}}"
    yield _Place("under qemu", replace(here, command=command), _built(machines, sources))


def _built(machines: Machines, sources: Sequence[Path]) -> Path:
    headers = {x.name: x.read_text() for x in sources if x.suffix == ".h"}
    units = [Unit(joined(x.read_text(), headers)) for x in sorted(sources) if x.suffix == ".c"]
    objects = require_built(machines.builder.compile(units), "the model")
    return machines.builder.link(objects, ("-static", "-pthread"))
