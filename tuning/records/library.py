"""All the results that a run knows, from the built-in ones to those that it has just found."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rvvtune.tuning.records.files import add_results, read_built_in, read_results, results_files
from rvvtune.tuning.records.merging import merge_results
from rvvtune.tuning.records.results import KernelResult, Results
from rvvtune.tuning.records.targets import Target

BUILT_IN = Path(__file__).resolve().parents[1] / "results"
_adding = threading.Lock()


class ResultsLibrary:
    def __init__(self, places: Sequence[Path], displaced: Mapping[str, str] | None = None) -> None:
        """From folders or single files. Later places win, and the last is written.

        The built-in results of `displaced` kernels go by their new names, not to the user's.
        """
        self._folder = places[-1].parent if places[-1].is_file() else places[-1]
        self._by_target: dict[str, Results] = {}
        self._built_in: dict[str, Results] = {}
        self._checked: set[str] = set()
        self._unsaved: dict[str, Results] = {}
        self.stored: set[str] = set()  # the kernels in the folder that is written, as it was read
        # A file that is named twice counts where it comes last.
        paths = [path for place in places for path in results_files(place)]
        for path in reversed({x.resolve(): x for x in reversed(paths)}.values()):
            results = (
                read_built_in(path, displaced) if path.parent == BUILT_IN else read_results(path)
            )
            self._checked.update(results.checked.values())
            if path.parent.resolve() == self._folder.resolve():
                self.stored.update(results.kernels)
            if path.parent == BUILT_IN:
                self._built_in[results.target.name] = results
            else:
                _add(self._by_target, results)
        for name, results in self._built_in.items():
            own = self._by_target.get(name)
            self._by_target[name] = merge_results(_beneath(results, own), own) if own else results

    @property
    def by_target(self) -> Mapping[str, Results]:
        return dict(sorted(self._by_target.items()))

    @property
    def built_in_sources(self) -> set[str]:
        """The hashes of the built-in winners' C."""
        kernels = (x for results in self._built_in.values() for x in results.kernels.values())
        return {winner.source for x in kernels for winner in x.winners.values()}

    def result(self, target: str, kernel: str) -> KernelResult | None:
        results = self._by_target.get(target)
        return results.kernels.get(kernel) if results else None

    def has_passed(self, common_hash: str) -> bool:
        return common_hash in self._checked

    def add(self, target: Target, kernel: str, result: KernelResult) -> KernelResult:
        """Returns all that is now known of the kernel."""
        ours = self._built_in.get(target.name)
        if ours and kernel in ours.kernels:
            result = _with_checks_of(ours.kernels[kernel], result)
        _add(self._by_target, Results(target, {kernel: result}))
        whole = self._by_target[target.name].kernels[kernel]
        # The file may still hold a workload that has been forgotten and then tuned anew.
        forgotten = tuple(sorted({*whole.forgotten, *result.forgotten}))
        _add(self._unsaved, Results(target, {kernel: replace(whole, forgotten=forgotten)}))
        return whole

    def add_pass(self, target: Target, kernel: str, common_hash: str) -> None:
        self._checked.add(common_hash)
        for known in (self._by_target, self._unsaved):
            _add(known, Results(target, checked={kernel: common_hash}))

    def save(self) -> None:
        while self._unsaved:
            add_results(self._folder, self._unsaved.popitem()[1])


def _add(known: dict[str, Results], results: Results) -> None:
    name = results.target.name
    with _adding:
        known[name] = merge_results(known[name], results) if name in known else results


def _with_checks_of(built_in: KernelResult, result: KernelResult) -> KernelResult:
    """As the next run will read it: a built-in winner that wins again keeps what it has passed."""
    shared = {name: x for name, x in result.winners.items() if name in built_in.winners}
    checked = built_in.with_winners(shared).winners
    return replace(result, winners={**result.winners, **{name: checked[name] for name in shared}})


def _beneath(built_in: Results, own: Results) -> Results:
    """Our estimates do not creep into what a user has measured. Their tune kept those it knew."""
    kernels = {
        name: result
        for name, result in built_in.kernels.items()
        if result.has_measurements
        or not (name in own.kernels and own.kernels[name].has_measurements)
    }
    return replace(built_in, kernels=kernels)
