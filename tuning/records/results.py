"""The results of tuning: one versioned JSON file for each target."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rvvtune.generator.documents import blaming, check_format, read_text, structure, unstructure
from rvvtune.generator.errors import UserError
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.records.targets import Target, validated

FORMAT = 1
BUILT_IN = Path(__file__).resolve().parents[1] / "results"
MAX_BYTES = 64 << 20
VLENS = (128, 256, 512, 1024)


@dataclass(frozen=True)
class Winner:
    source: str  # a hash of its C
    vlens: tuple[int, ...]  # at which it has passed
    cases: int
    error: float = 0.0  # the worst, as a share of the bound
    worst: str = ""


@dataclass(frozen=True)
class Candidate:
    times: tuple[float | None, ...]  # by workload; None where it was not timed
    error: float = 0.0
    spills: int = 0
    screens: tuple[float | None, ...] = ()  # on the short runs that chose the leaders


@dataclass(frozen=True)
class Outcome:
    """One workload."""

    name: str
    work: float
    winner: str
    time: float
    portable: float | None = None
    baseline: float | None = None
    tie: bool = False
    features: dict[str, int] = field(default_factory=dict)  # by which the bundle chooses


@dataclass(frozen=True)
class KernelResult:
    evidence: Literal["measured", "estimated", "carried"]
    method: str
    compiler: str
    flags: str
    clock: Literal["cycles", "ns"]  # the unit of every time
    unit: str  # of work
    workloads: tuple[Outcome, ...]
    winners: dict[str, Winner]
    variants: dict[str, Candidate]
    rejected: dict[str, str] = field(default_factory=dict)
    pruned: int = 0
    baseline: str = ""
    carried_from: Literal["", "measured", "estimated"] = ""

    @property
    def is_measured(self) -> bool:
        return "measured" in (self.evidence, self.carried_from)

    @property
    def label(self) -> str:
        return f"carried, {self.carried_from}" if self.carried_from else self.evidence


@dataclass(frozen=True)
class Results:
    target: Target
    kernels: dict[str, KernelResult]

    def updated(self, newer: "Results") -> "Results":
        """An estimate never replaces a measurement."""
        kernels = dict(self.kernels)
        for name, result in newer.kernels.items():
            if name not in kernels or result.is_measured or not kernels[name].is_measured:
                kernels[name] = result
        return Results(newer.target, kernels)


def read_results(path: Path) -> Results:
    text = read_text(path, MAX_BYTES)
    with blaming(path):
        try:
            document = json.loads(text)
        except json.JSONDecodeError as error:
            raise UserError(f"not JSON: {error}; restore it, or delete it and tune again") from None
        if not isinstance(document, dict):
            raise UserError("not a results file")
        check_format(document, FORMAT)
        results = structure({key: x for key, x in document.items() if key != "format"}, Results)
        for name, kernel in results.kernels.items():
            if not kernel.workloads or any(
                x.winner not in kernel.winners for x in kernel.workloads
            ):
                raise UserError(f"{name} lacks the winner of a workload")
        return Results(validated(results.target), results.kernels)


def load_results(places: Iterable[Path]) -> dict[str, Results]:
    """By target, from folders or single files. Later places win."""
    merged: dict[str, Results] = {}
    paths = [x for place in places for x in ([place] if place.is_file() else _files(place))]
    for path in reversed({x.resolve(): x for x in reversed(paths)}.values()):
        results = read_results(path)
        name = results.target.name
        merged[name] = merged[name].updated(results) if name in merged else results
    return merged


def save_results(folder: Path, target: Target, kernels: Mapping[str, KernelResult]) -> None:
    """Adds to what the file holds by now, which another tuner may have changed."""
    path = folder / f"{target.name}.json"
    results = Results(target, dict(kernels))
    with locked(folder):
        if path.exists():
            results = read_results(path).updated(results)
        document = {"format": FORMAT} | unstructure(results)
        document["kernels"] = dict(sorted(document["kernels"].items()))
        replace_files(folder, {path.name: (_dump(document) + "\n").encode()})


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json"))


def _dump(value: object, depth: int = 0) -> str:
    """One line for each variant, winner and workload, so that a diff can be read."""
    inner = "\n" + " " * (depth + 1)
    if isinstance(value, dict) and value and depth < 4:
        items = (f"{json.dumps(key)}: {_dump(x, depth + 1)}" for key, x in value.items())
        return "{" + inner + ("," + inner).join(items) + inner[:-1] + "}"
    if isinstance(value, list | tuple) and depth == 3:
        return "[" + inner + ("," + inner).join(map(json.dumps, value)) + inner[:-1] + "]"
    return json.dumps(value)
