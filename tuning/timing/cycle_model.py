"""Our cycle model, whose C is in model/, with one core's figures."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rvvtune.generator.render import digest
from rvvtune.tuning.budget import Budget
from rvvtune.tuning.records.cores import KEYS, LMULS, WIDTHS, CoreFile, Reading, Value
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.run.processes import output_within
from rvvtune.tuning.timing.costs import Cost, InstructionCost
from rvvtune.tuning.toolchain.native import NativeProgram
from rvvtune.tuning.toolchain.units import HARNESS

_SOURCES = Path(__file__).with_name("model")
_FLOAT_CLASSES = ("float", "fma", "square_root", "estimate", "convert", "ordered_reduce")

Figures = Mapping[str, Value]


def model_program(folder: Path, budget: Budget) -> NativeProgram:
    headers = [*_SOURCES.glob("*.h"), HARNESS / "trace.h", HARNESS / "encoding.h"]
    return NativeProgram("the cycle model", (*_SOURCES.glob("*.c"), *headers), folder, budget)


@dataclass(frozen=True)
class CycleModel:
    program: NativeProgram
    name: str  # of the core
    figures: Figures
    longest: None = None

    @staticmethod
    def of(
        program: NativeProgram, core: CoreFile, target: Target, reading: Reading | None = None
    ) -> "CycleModel":
        caches = {"memory.l1d_kib": target.l1d_kib, "memory.l2_kib": target.l2_kib}
        return CycleModel(program, core.name, core.values(reading) | caches)

    def changed(self, figures: Figures) -> "CycleModel":
        return replace(self, figures={**self.figures, **figures})

    @cached_property
    def identity(self) -> str:
        return digest(self.program.key, self._text)

    def price(self, traces: Sequence[Path], with_profile: bool = False) -> list[Cost | str]:
        with tempfile.NamedTemporaryFile("w") as file:
            print(self._text, file=file, flush=True)
            argv = [self.program.path, "profile" if with_profile else "price", file.name, *traces]
            lines = output_within([*map(str, argv)], self.program.budget).splitlines()
        return [self._cost(json.loads(line)) for line in lines]

    def _cost(self, answer: dict[str, Any]) -> Cost | str:
        if "word" in answer:
            instruction = f"the instruction {answer['word']:#010x}"
            if answer["unpriced"]:
                return f"no price: {self.name} has none for {answer['unpriced']}, of {instruction}"
            return f"no price: the cycle model does not know {instruction}"
        # A jump into the middle of a block makes a second copy of the rest.
        steps: dict[int, InstructionCost] = {}
        for step in (InstructionCost(*row) for row in answer.pop("profile", ())):
            other = steps.get(step.address, replace(step, runs=0, cycles=0))
            steps[step.address] = replace(
                step, runs=step.runs + other.runs, cycles=step.cycles + other.cycles
            )
        return Cost(**answer, profile=[steps[address] for address in sorted(steps)])

    @cached_property
    def _text(self) -> str:
        """As model/core.c reads it."""
        lines = [
            f"{key.partition('.')[2]} {_number(value)}"
            for key, value in self.figures.items()
            if key.startswith(("pipeline.", "memory."))
        ]
        for name, prices in (*_scalar_prices(self.figures), *_vector_prices(self.figures)):
            lines.append(" ".join([name, *(f"{cycles} {latency}" for cycles, latency in prices)]))
        return "\n".join(lines)


Prices = Iterator[tuple[str, list[tuple[float, float]]]]  # cycles and latency, by width and LMUL


def _number(value: Value) -> float:
    assert not isinstance(value, tuple)
    return float(value)


def _by_lmul(value: Value) -> tuple[float, ...]:
    return value if isinstance(value, tuple) else (value,) * len(LMULS)


def _scalar_prices(figures: Figures) -> Prices:
    for name in KEYS["scalar"]:
        if (cycles := figures.get(f"scalar.{name}")) is not None:
            latency = figures.get(f"scalar_latency.{name}", cycles)
            yield f"scalar.{name}", [(_number(cycles), _number(latency))] * len(WIDTHS) * len(LMULS)


def _vector_prices(figures: Figures) -> Prices:
    for section in ("vector", "vector_elements"):
        for name in (x for x in KEYS[section] if not x[-1].isdigit()):
            key = f"{section}.{name}"
            key = "vector.float" if name == "fma" and key not in figures else key
            if (usual := figures.get(key)) is not None:
                rows = (_by_lmul(figures.get(f"{key}_e{x}", usual)) for x in WIDTHS)
                prices = [x for row in rows for x in _with_latencies(figures, name, row)]
                yield f"vector.{name}", prices


def _with_latencies(
    figures: Figures, name: str, row: Sequence[float]
) -> Iterator[tuple[float, float]]:
    """A result follows the end of its instruction as that of the class which it is most like."""
    like = "float" if name.startswith(_FLOAT_CLASSES) else "add"
    like = "load" if name.endswith("load") else "to_scalar" if name == "to_scalar" else like
    latencies = _by_lmul(figures[f"vector_latency.{like}"])
    references = _by_lmul(figures.get(f"vector.{like}", 1))
    for cycles, latency, reference in zip(row, latencies, references, strict=True):
        yield cycles, max(cycles + latency - reference, min(latencies))
