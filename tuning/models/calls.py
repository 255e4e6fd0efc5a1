"""A model's layers as calls of the kernels that there are."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rvvtune.generator.catalog import Catalog
from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError, unknown
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant
from rvvtune.tuning.problems.shrinking import shrunk
from rvvtune.tuning.problems.workloads import Workload, excess, parse_workload, problem_of
from rvvtune.tuning.records.models import Layer, Model, counts_by_operator, printable

DIRECT, WINOGRAD, WINOGRAD_TILE = "f32_conv", "f32_conv_winograd", "f32_conv_winograd_tile"
_USUAL_WEIGHTS = re.compile(r"const \w+ \*(packed|weights|cache)\b")
_POINTER = re.compile(r"\*(?:\s*(?:const|restrict)\b)*\s*(\w+)")


@dataclass(frozen=True)
class Call:
    spec: Spec
    workload: Workload
    runs: float  # in one run of the model


@dataclass(frozen=True)
class MappedLayer:
    layer: Layer  # with the kernel that it gets here, if any
    # One. Or, by Winograd's method, the choice of a tile and then a call for each tile.
    calls: tuple[Call, ...] = ()

    @property
    def weights(self) -> str:
        """The parameter whose data no layer has just written; empty if there is none."""
        if self.calls and self.layer.weights is not None:
            return self.layer.weights
        found = self.calls and _USUAL_WEIGHTS.search(self.calls[-1].spec.parameters)
        return found[1] if found else ""

    def chosen_by(self, chooser: Variant | None) -> Call | None:
        """Of several calls, that for which this winner of the first stands."""
        fitting = (
            x
            for x in self.calls[1:]
            if chooser and chooser.params.items() <= x.workload.values.items()
        )
        return next(fitting, None)


@dataclass(frozen=True)
class MappedModel:
    model: Model
    layers: tuple[MappedLayer, ...]

    @property
    def gaps(self) -> str:
        """Of all the layers that have no kernel. Empty if none."""
        if not (uncovered := [x.layer for x in self.layers if not x.calls]):
            return ""
        return (
            f"{self.model.name}: no kernel covers {counts_by_operator(uncovered)}, which bundles "
            f"and times leave out; `rvvtune list --model` says why. {self.refusals}"
        ).rstrip()

    @property
    def refusals(self) -> str:
        """Of layers that name a kernel, with a workload that it cannot take. Empty if none."""
        pairs = zip(self.model.layers, self.layers, strict=True)
        refused = [(own, x.layer.note) for own, x in pairs if own.kernel and not x.calls]
        if not refused:
            return ""
        (first, cause), more = refused[0], f" So are {len(refused) - 1} more." * bool(refused[1:])
        return (
            f"Layer {first.name} is left out, as {first.kernel} cannot take "
            f"{printable(first.workload)}: {cause}.{more}"
        )


def mapped(model: Model, catalog: Catalog, winograd: bool) -> MappedModel:
    with blaming(model.name):
        return MappedModel(model, tuple(_mapped(x, catalog, winograd) for x in model.layers))


def takes_winograd(workload: str, catalog: Catalog) -> bool:
    """For one of f32_conv."""
    return _mapped(Layer("", "", DIRECT, workload), catalog, True).layer.kernel == WINOGRAD


def calls_by_kernel(models: Iterable[MappedModel]) -> dict[Spec, list[Call]]:
    """Each workload once, with all its runs."""
    found: dict[Spec, dict[str, Call]] = {}
    for call in (x for model in models for layer in model.layers for x in layer.calls):
        same = found.setdefault(call.spec, {})
        earlier = same.get(call.workload.problem)
        same[call.workload.problem] = replace(
            call, runs=call.runs + (earlier.runs if earlier else 0)
        )
    return {spec: list(calls.values()) for spec, calls in found.items()}


def _mapped(layer: Layer, catalog: Catalog, winograd: bool) -> MappedLayer:
    if not layer.kernel:
        return MappedLayer(layer)
    if not (spec := catalog.specs.get(layer.kernel.strip().lower())):
        with blaming(f"layer {layer.name}"):
            raise unknown("kernel", layer.kernel, catalog.specs)
    try:
        whole = parse_workload(spec, layer.workload, is_limited=False)
        call = _call(spec, whole, layer.count)
    except UserError as error:
        cause = str(error).removeprefix(f"workload {layer.workload[:200]}: ")
        return MappedLayer(replace(layer, kernel="", note=printable(cause)))
    with blaming(f"layer {layer.name}"):
        _check_names(layer, spec, whole)
    layer = replace(layer, kernel=spec.name, workload=whole.problem)
    if call.workload.problem != whole.problem:
        notes = (layer.note, f"timed in parts of {call.workload.problem}")
        layer = replace(layer, note="; ".join(filter(None, notes)))
    are_ours = catalog.displaced.keys().isdisjoint((DIRECT, WINOGRAD, WINOGRAD_TILE))
    if winograd and spec.name == DIRECT and are_ours:
        try:
            return MappedLayer(replace(layer, kernel=WINOGRAD), (*_by_winograd(call, catalog),))
        except UserError:
            pass  # it is not a window that the method takes
    return MappedLayer(layer, (call,))


def _check_names(layer: Layer, spec: Spec, whole: Workload) -> None:
    sizes = [name for name, size in whole.values.items() if size > 0]
    for key, name, known in (
        ("weights", layer.weights, _POINTER.findall(spec.parameters)),
        ("split", layer.split, sizes),
    ):
        if name and name not in known:
            raise UserError(
                f'{key} is "{printable(name)}"; it must be empty, or one of {", ".join(known)}'
            )


def _call(spec: Spec, whole: Workload, count: int) -> Call:
    """What is beyond a workload's limits, such as a large vocabulary, counts as several parts."""
    part = shrunk(spec, whole, lambda x: x.work(spec) <= 0 or not excess(spec, x))
    workload = parse_workload(spec, problem_of(spec, part.values, whole.chain))
    return Call(spec, workload, count * whole.work(spec) / workload.work(spec))


def _by_winograd(direct: Call, catalog: Catalog) -> Iterator[Call]:
    problem, chooser = direct.workload.problem, catalog.specs[WINOGRAD_TILE]
    yield Call(chooser, parse_workload(chooser, problem.partition(",")[0]), direct.runs)
    spec, tiles = catalog.specs[WINOGRAD], chooser.axes["tile"]
    for tile in tiles:
        workload = parse_workload(spec, re.sub(r"(?=,post=|$)", f",tile={tile}", problem, count=1))
        yield Call(spec, workload, direct.runs)
