"""What every command starts from: options, kernels and results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rvvtune.generator.catalog import Catalog, load_catalog
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.render import Renderer
from rvvtune.tuning.config import Config
from rvvtune.tuning.problems.batches import read_batch
from rvvtune.tuning.problems.workloads import matching_workloads
from rvvtune.tuning.records import results as stored
from rvvtune.tuning.records.results import KernelResult, Results, load_results, save_results
from rvvtune.tuning.records.targets import Target, find_target, is_file_name, target_files


@dataclass(frozen=True)
class Project:
    config: Config
    warn: Callable[[str], None]

    @cached_property
    def catalog(self) -> Catalog:
        return load_catalog([Path(x) for x in self.config.templates], self.config.fused)

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.catalog)

    @cached_property
    def results(self) -> dict[str, Results]:
        return load_results([stored.BUILT_IN, *map(Path, self.config.results)])

    def require_results_exist(self) -> None:
        """For commands that only read them. The default folder need not be there."""
        for place in self.config.results:
            if not Path(place).exists() and not place.endswith(Config().results[0]):
                raise UserError(f"{place}: no such results folder")

    def target(self, name: str) -> Target:
        """By its file, or else as its results describe it."""
        if is_file_name(name) or name.lower() in target_files():
            return find_target(name)
        if name.lower() not in self.results:
            raise unknown("target", name, {*target_files(), *self.results})
        return self.results[name.lower()].target

    def tuned_targets(self, names: tuple[str, ...]) -> list[Target]:
        """Those named, which must have results; given none, all that have."""
        chosen = dict.fromkeys(self.target(name).name for name in names) or self.results
        for name in chosen:
            if name not in self.results:
                raise UserError(f"{name} has no results; run `rvvtune tune --target {name}` on one")
        return [self.results[name].target for name in chosen]

    def workload_texts(self) -> list[str]:
        config = self.config
        listed = [text for file in config.batch for text in read_batch(Path(file))]
        return matching_workloads([*config.workload, *config.shape, *listed], config.match)

    def remember(self, target: Target, kernels: dict[str, KernelResult]) -> None:
        newer = Results(target, kernels)
        known = self.results.get(target.name)
        self.results[target.name] = known.updated(newer) if known else newer

    def save(self, target: Target, kernels: dict[str, KernelResult]) -> None:
        """Into the last of the results folders."""
        if kernels:
            place = Path(self.config.results[-1])
            save_results(place.parent if place.is_file() else place, target, kernels)
