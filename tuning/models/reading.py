"""Tells what kind of file a model is, and has it read."""

import re
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.gguf.header import MAGIC
from rvvtune.tuning.models.gguf.layers import gguf_layers
from rvvtune.tuning.records.models import MAX_COUNT, Layer, Model, counted, printable, read_saved

if TYPE_CHECKING:
    from rvvtune.tuning.models.lowering.program import Program

_LFS_POINTER = re.compile(rb"\W{0,3}version https://(git-lfs|hawser)\.github\.com/spec/")
_SAVED = re.compile(rb"^[ \t]*(layers\s*=\s*\[|\[\[layers]])", re.IGNORECASE | re.MULTILINE)
# Protobuf writes the fields in order, and the first is ir_version.
_ONNX_START = b"\x08"
_MAX_LAYERS = 10_000
_NO_GRAPH = {"gguf": "a GGUF file has no graph", "saved": "saved layers have no graph or weights"}


def read_models(paths: Sequence[Path], dims: Sequence[str]) -> list[Model]:
    dimensions = Dimensions(dims)
    models = [_limited(path, _read_model(path, dimensions)) for path in dict.fromkeys(paths)]
    dimensions.require_all_used()
    return models


def read_program(
    path: Path, dims: Sequence[str], is_winograd: Callable[[str], bool]
) -> tuple[Model, "Program"]:
    dimensions = Dimensions(dims)
    if (kind := _kind(path)) != "onnx":
        raise UserError(f"{path}: this takes an ONNX file, as {_NO_GRAPH[kind]}")
    with blaming(path):
        program, sizes = _onnx_program(path, dimensions, is_winograd)
    dimensions.require_all_used()
    return _limited(path, _model(path, program.layers(), sizes)), program


def is_saved_model(path: Path) -> bool:
    return bool(_SAVED.search(_start(path)))


def _limited(path: Path, model: Model) -> Model:
    if len(model.layers) > _MAX_LAYERS:
        raise UserError(
            f"{path}: it has {len(model.layers):,} different layers; the limit is "
            f"{_MAX_LAYERS:,}, so split the model"
        )
    for layer in model.layers:
        if layer.count > MAX_COUNT:
            raise UserError(
                f"{path}: {layer.name} runs {layer.count:,} times; the limit is {MAX_COUNT:,}, so "
                "check the model's sizes, and --dim"
            )
    return model


def _start(path: Path) -> bytes:
    if not path.is_file():
        cause = "a folder; name the .onnx or .gguf file in it" if path.is_dir() else "no such file"
        raise UserError(f"{path}: {cause}")
    with path.open("rb") as file:
        return file.read(4096)


def _kind(path: Path) -> str:
    start, suffix = _start(path), path.suffix.lower()
    if not start:
        raise UserError(f"{path}: the file is empty; download or export it again")
    if _LFS_POINTER.match(start):
        raise UserError(f"{path}: this is a Git LFS pointer, not the model; run `git lfs pull`")
    is_binary = start.startswith((MAGIC, _ONNX_START))
    if not is_binary and (suffix == ".toml" or is_saved_model(path)):
        return "saved"
    if start.startswith(MAGIC) or suffix == ".gguf":
        return "gguf"
    if is_binary or suffix == ".onnx":
        return "onnx"
    raise UserError(f"{path}: not an ONNX or GGUF file, nor one from `rvvtune list --save`")


def _read_model(path: Path, dimensions: Dimensions) -> Model:
    if (kind := _kind(path)) == "saved":
        return _saved(path, dimensions)
    with blaming(path):
        if kind == "gguf":
            return _model(path, *gguf_layers(path, dimensions))
        # These layers may be saved, so Winograd's method is left to whoever maps them.
        program, sizes = _onnx_program(path, dimensions, lambda _: False)
        return _model(path, program.layers(), sizes)


def _model(path: Path, layers: Iterable[Layer], sizes: dict[str, int]) -> Model:
    dims = (printable(f"{name}={size}") for name, size in sizes.items())
    return Model(printable(path.name), counted(layers), tuple(dims))


def _saved(path: Path, dimensions: Dimensions) -> Model:
    model = read_saved(path)
    for name, _, size in (text.rpartition("=") for text in model.dims):
        if str(dimensions.get(name)) not in ("None", size):
            raise UserError(
                f"{path}: it was saved with {name}={size}; save it again from {model.name}"
            )
    return model


def _onnx_program(
    path: Path, dimensions: Dimensions, is_winograd: Callable[[str], bool]
) -> tuple["Program", dict[str, int]]:
    if not find_spec("onnx"):
        raise UserError(
            "reading ONNX needs the onnx package: pip install 'rvvtune[onnx]'. On a board, use "
            "the file from `rvvtune list --model MODEL --save FILE` on another machine"
        )
    from rvvtune.tuning.models.onnx.programs import onnx_program

    return onnx_program(path, dimensions, is_winograd)
