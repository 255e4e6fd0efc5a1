"""A model as the kernels see it, and the file that carries it to a machine without the model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rvvtune.generator.documents import (
    MAX_FILE_BYTES,
    blaming,
    check_format,
    fold_keys,
    read_toml,
    structure,
    toml_value,
    unstructure,
)
from rvvtune.generator.errors import UserError

FORMAT = 1
MAX_COUNT = 1 << 48
HEADING = "# The layers of a model, for `rvvtune tune --model`."
_LONGEST_TEXT = 400
_MOST_OPERATORS = 12


@dataclass(frozen=True)
class Layer:
    name: str
    op: str = ""  # in the model's own words
    kernel: str = ""  # empty if none covers it
    workload: str = ""  # or, without a kernel, its shape
    count: int = 1  # calls in one run of the model
    stage: str = ""  # of a language model: the prompt, or generating
    note: str = ""  # why no kernel covers it, or what the kernel needs first
    # These two are for estimates. Without them, the kernel's parameters decide.
    weights: str | None = None  # the parameter that points to constants; empty if none does
    split: str | None = None  # the size of which each thread takes a share; empty for one thread

    @property
    def full_name(self) -> str:
        return f"{self.stage}: {self.name}" if self.stage else self.name


@dataclass(frozen=True)
class Model:
    name: str
    layers: tuple[Layer, ...]
    dims: tuple[str, ...] = ()  # the free dimensions, each as NAME=SIZE

    @property
    def title(self) -> str:
        return self.name + (f" with {', '.join(self.dims)}" if self.dims else "")


def printable(text: str) -> str:
    """A model's text must not steer a terminal, nor fill it."""
    shown = "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text[: _LONGEST_TEXT + 1])
    return shown if len(shown) <= _LONGEST_TEXT else shown[: _LONGEST_TEXT - 3] + "..."


def counted(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """Layers that differ only in name become one, where the first stood."""
    alike: dict[Layer, list[Layer]] = {}
    for layer in layers:
        alike.setdefault(replace(layer, name="", count=1), []).append(layer)
    return tuple(
        _printable_layer(
            replace(
                first,
                name=first.name + (f" and {len(others)} more" if others else ""),
                count=first.count + sum(x.count for x in others),
            )
        )
        for first, *others in alike.values()
    )


def counts_by_operator(layers: Iterable[Layer]) -> str:
    """As in "Conv (12), Erf (4)", with the commonest first."""
    counts: Counter[str] = Counter()
    for layer in layers:
        counts[layer.op or layer.name] += layer.count
    named = [f"{op} ({count:,})" for op, count in counts.most_common(_MOST_OPERATORS)]
    others = len(counts) - len(named)
    return ", ".join(named) + f" and {others:,} more" * bool(others)


def saved_text(model: Model) -> str:
    """The layers are one array, so that a file that is cut short is no longer TOML."""
    tables = (unstructure(layer).items() for layer in model.layers)
    lines = [
        HEADING,
        f"format = {FORMAT}",
        f"name = {toml_value(model.name)}",
        f"dims = {toml_value(model.dims)}",
        "layers = [",
        *(f"  {{ {', '.join(f'{k} = {toml_value(v)}' for k, v in x)} }}," for x in tables),
        "]\n",
    ]
    text = "\n".join(lines)
    if len(text.encode()) > MAX_FILE_BYTES:
        raise UserError(
            f"{len(model.layers):,} different layers are too many to save; "
            f"the limit is {MAX_FILE_BYTES >> 20} MiB"
        )
    return text


def read_saved(path: Path) -> Model:
    document = read_toml(path)
    with blaming(path):
        document = fold_keys(document)
        check_format(document, FORMAT)
        del document["format"]
        if isinstance(tables := document.get("layers"), list):
            document["layers"] = [fold_keys(x) if isinstance(x, dict) else x for x in tables]
        model = structure(document, Model)
        layers = tuple(map(_printable_layer, model.layers))
        for layer in layers:
            if not 1 <= layer.count <= MAX_COUNT:
                raise UserError(f"{layer.name}: count is {layer.count}; it must be from 1 to 2^48")
    return Model(printable(model.name), layers, tuple(map(printable, model.dims)))


def _printable_layer(layer: Layer) -> Layer:
    texts = (layer.name, layer.op, layer.kernel, layer.stage, layer.note)
    name, op, kernel, stage, note = map(printable, texts)
    # A long chain must stay whole.
    workload = layer.workload if layer.workload.isprintable() else printable(layer.workload)
    return replace(
        layer, name=name, op=op, kernel=kernel, workload=workload, stage=stage, note=note
    )
