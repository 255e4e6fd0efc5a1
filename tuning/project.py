"""What every command starts from: options, kernels and results."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rvvtune.generator.catalog import Catalog, load_catalog
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.render import Renderer
from rvvtune.generator.retired import with_present_names
from rvvtune.generator.spec import Spec
from rvvtune.tuning.config import Config
from rvvtune.tuning.models.calls import Call, MappedModel, calls_by_kernel, mapped, takes_winograd
from rvvtune.tuning.models.reading import is_saved_model, read_models, read_program
from rvvtune.tuning.problems.batches import read_batch
from rvvtune.tuning.problems.workloads import matching_workloads
from rvvtune.tuning.records.library import BUILT_IN, ResultsLibrary
from rvvtune.tuning.records.models import Model
from rvvtune.tuning.records.results import Results
from rvvtune.tuning.records.targets import Target, find_target, is_file_name, target_files

if TYPE_CHECKING:
    from rvvtune.tuning.models.lowering.program import Program


class Project:
    def __init__(self, config: Config, warn: Callable[[str], None]) -> None:
        self.config, self.warn = config, warn

    @cached_property
    def catalog(self) -> Catalog:
        catalog = load_catalog([Path(x) for x in self.config.templates], self.config.fused)
        if names := ", ".join(catalog.displaced):
            self.warn(f"your own kernels take the place of the built-in {names}")
        return catalog

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.catalog)

    @cached_property
    def library(self) -> ResultsLibrary:
        return ResultsLibrary([BUILT_IN, *map(Path, self.config.results)], self.catalog.displaced)

    def reload_results(self) -> None:
        vars(self).pop("library", None)

    @property
    def results(self) -> Mapping[str, Results]:
        return self.library.by_target

    def require_results_exist(self, but_for_the_last: bool = False) -> None:
        """The default folder need not be there, nor the one that a tune is to write."""
        for place in self.config.results[: -1 if but_for_the_last else None]:
            if not Path(place).exists() and not place.endswith(Config().results[0]):
                raise UserError(f"{place}: no such results folder")

    def require_known_names(self) -> None:
        """Of results, kernels and targets. Also those that this command will not come to use,
        lest a misspelt one go unnoticed."""
        self.require_results_exist()
        config = self.config
        narrowed = (text.partition(" ")[0] for text in config.bundle.workloads)
        self.catalog.select([*config.kernel, *config.bundle.kernels, *dict.fromkeys(narrowed)])
        for name in config.target:
            self.target(name)

    def callees_first(self, specs: Collection[Spec]) -> list[Spec]:
        """A kernel is timed with the winners of those that it calls."""
        return [spec for spec in self.catalog.with_needs(specs) if spec in specs]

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

    @cached_property
    def models(self) -> list[MappedModel]:
        config = self.config
        if not config.model and (config.dim or config.winograd):
            raise UserError(f"--{'dim' if config.dim else 'winograd'} needs --model FILE")
        models = read_models([*map(Path, config.model)], config.dim)
        return [mapped(self._up_to_date(x), self.catalog, config.winograd) for x in models]

    def program(self) -> tuple[Model, "Program"]:
        """Of the one model that is to be compiled."""
        config = self.config
        if len(config.model) != 1:
            raise UserError(f"give one --model FILE, not {len(config.model)}")

        def is_winograd(workload: str) -> bool:
            return config.winograd and takes_winograd(workload, self.catalog)

        model, program = read_program(Path(config.model[0]), config.dim, is_winograd)
        self.models = [mapped(model, self.catalog, config.winograd)]  # so that it is read once
        return model, program

    def _up_to_date(self, model: Model) -> Model:
        def present(kernel: str) -> str:
            return with_present_names(kernel, lambda: self.catalog.specs)

        layers = (replace(layer, kernel=present(layer.kernel)) for layer in model.layers)
        return replace(model, layers=tuple(layers))

    def model_calls(self, warns_of_gaps: bool = True) -> dict[Spec, list[Call]]:
        if self.models and not any(x.calls for model in self.models for x in model.layers):
            raise UserError("no kernel covers any layer; `rvvtune list --model` says why")
        for model in self.models:
            if warns_of_gaps and (cause := model.gaps):
                self.warn(cause)
        return calls_by_kernel(self.models)

    def workload_texts(self) -> list[str]:
        config = self.config
        for file in filter(is_saved_model, filter(Path.is_file, map(Path, config.batch))):
            raise UserError(f"{file}: these are a model's layers; give the file to --model")
        listed = [text for file in config.batch for text in read_batch(Path(file))]
        texts = [*config.workload, *config.shape, *listed]
        if config.match and not (texts or config.model):
            raise UserError("--match narrows --workload, --shape, --batch or --model; give one")
        return matching_workloads(texts, config.match)
