"""Results on disk: for each target a file of winners, and in trials/ one with all the rest."""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

from rvvtune.generator.documents import blaming, check_format, read_json, structure, unstructure
from rvvtune.generator.errors import UserError
from rvvtune.tuning.files import locked, replace_files, require_replaceable
from rvvtune.tuning.records.merging import merge_results
from rvvtune.tuning.records.migrations import FORMAT, Document, migrate
from rvvtune.tuning.records.results import KernelResult, Results, Timing
from rvvtune.tuning.records.targets import validated

MAX_BYTES = 64 << 20
TRIALS = "trials"
_TRIALS_START = re.compile(rb'\W*"format": *\d+,\s*"kernels"')
_TRIAL_KEYS = ("variants", "rejected", "pruned")
# They stand once for a kernel, and again only in a workload that was timed in another way.
_TIMING_KEYS = tuple(field.name for field in dataclasses.fields(Timing))


def results_files(place: Path) -> list[Path]:
    return [place] if place.is_file() else sorted(place.glob("*.json"))


def read_results(path: Path) -> Results:
    """The winners are whole without the trials, which may be missing."""
    document = _joined(path, _read)
    with blaming(path):
        results = structure(document, Results)
        for name, result in results.kernels.items():
            with blaming(name):
                _validate(result)
        return dataclasses.replace(results, target=validated(results.target))


def read_built_in(path: Path, renamed: Mapping[str, str] | None = None) -> Results:
    """Ours are megabytes, which every command would wait for, and the tests have checked them."""
    try:
        document = _joined(path, lambda file: json.loads(file.read_bytes()))
    except ValueError:  # In a clone they can be damaged, as by a merge. This names the cause.
        return read_results(path)
    kernels = _OnDemand({(renamed or {}).get(k, k): x for k, x in document.pop("kernels").items()})
    results = structure(document, Results)
    return dataclasses.replace(results, target=validated(results.target), kernels=kernels)


class _OnDemand(Mapping[str, KernelResult]):
    def __init__(self, documents: dict[str, Document]) -> None:
        self._documents = documents
        self._result = cache(lambda name: structure(documents[name], KernelResult))

    def __getitem__(self, name: str) -> KernelResult:
        return self._result(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._documents)

    def __len__(self) -> int:
        return len(self._documents)


def _joined(path: Path, read: Callable[[Path], Document]) -> Document:
    """The winners with their trials, in the newest format."""
    document = read(path)
    trials_path = path.parent / TRIALS / path.name
    trials = read(trials_path) if trials_path.exists() and document["format"] > 1 else {}
    # A kill between the two renames leaves the files at different formats.
    for file, contents in ((path, document), (trials_path, trials)):
        with blaming(file):
            migrate(contents)
    del document["format"]
    trials = _tables(trials.get("kernels"))
    for name, kernel in _tables(document.get("kernels")).items():
        own = trials.get(name, {})
        kernel |= {key: own[key] for key in _TRIAL_KEYS if key in own}
        timing = {key: kernel.pop(key) for key in _TIMING_KEYS if key in kernel}
        outcomes = kernel.get("workloads")
        for outcome in outcomes if isinstance(outcomes, list) else ():
            if isinstance(outcome, dict):
                outcome.setdefault("timing", timing)
    return document


def add_results(folder: Path, results: Results) -> None:
    """Adds to what the files hold by now, which another tuner may have changed."""
    name = f"{results.target.name}.json"
    with locked(folder):
        if (folder / name).exists():
            results = merge_results(read_results(folder / name), results)
        require_replaceable(folder / TRIALS / name, _TRIALS_START.match, "a file of trials")
        kernels = {x: _document(results.kernels[x]) for x in sorted(results.kernels)}
        trials = {
            x: {key: kernel.pop(key) for key in _TRIAL_KEYS if key in kernel}
            for x, kernel in kernels.items()
        }
        winners = {
            "target": unstructure(results.target),
            "kernels": kernels,
            "checked": dict(sorted(results.checked.items())),
        }
        files = {f"{TRIALS}/{name}": {"kernels": trials}, name: winners}
        texts = {x: _dump({"format": FORMAT} | document) + "\n" for x, document in files.items()}
        replace_files(folder, {x: text.encode() for x, text in texts.items()})


def _read(path: Path) -> Document:
    document = read_json(path, MAX_BYTES)
    with blaming(path):
        check_format(document, FORMAT)
    return document


def _tables(value: object) -> dict[str, Document]:
    """Whatever else is there, `structure` complains of."""
    items = value.items() if isinstance(value, dict) else ()
    return {name: table for name, table in items if isinstance(table, dict)}


def _validate(result: KernelResult) -> None:
    used = {name for outcome in result.workloads for name in outcome.winners}
    if not used or not used <= result.winners.keys():
        raise UserError("a workload lacks its winner")
    numbers = [x for y in result.workloads for x in (y.time, y.work, y.portable, y.baseline)]
    numbers += (x for y in result.workloads for x in (y.before, y.ghz or None))
    numbers += (x for y in result.variants.values() for x in (*y.times.values(), *y.screens))
    numbers += (x for y in result.variants.values() for x in y.estimates.values())
    for x in filter(None, (outcome.estimate for outcome in result.workloads)):
        numbers += [x.cycles, *x.range, *x.by_target.values(), x.l2_bytes or 1, x.dram_bytes or 1]
    for tile in result.tiles.values():
        numbers += [tile.rows, tile.edge_rows, tile.columns, tile.lanes]
        numbers += filter(None, tile.times)
    for number in numbers:
        if number is not None and not (math.isfinite(number) and 1e-9 < number < 1e18):
            raise UserError(f"a time or an amount of work is {number:g}; tune it again")


def _document(result: KernelResult) -> Document:
    present = {name for outcome in result.workloads for name in outcome.names}
    forgotten = tuple(name for name in result.forgotten if name not in present)
    kernel: Document = unstructure(dataclasses.replace(result, forgotten=forgotten))
    timing = kernel["workloads"][0]["timing"]
    for outcome in kernel["workloads"]:
        if outcome["timing"] == timing:
            del outcome["timing"]
    return {**timing, **kernel}


def _dump(value: object, depth: int = 0) -> str:
    """One line for each variant, winner and workload, so that a diff can be read."""
    inner = "\n" + " " * (depth + 1)
    if isinstance(value, dict) and value and depth < 4:
        items = (f"{json.dumps(key)}: {_dump(x, depth + 1)}" for key, x in value.items())
        return "{" + inner + ("," + inner).join(items) + inner[:-1] + "}"
    if isinstance(value, list | tuple) and depth == 3:
        return "[" + inner + ("," + inner).join(map(json.dumps, value)) + inner[:-1] + "]"
    return json.dumps(value)
