"""Tells what kind of file a model is, and has it read."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from rvvtune.generator.documents import blaming
from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.gguf.header import MAGIC
from rvvtune.tuning.models.gguf.layers import gguf_layers
from rvvtune.tuning.records.models import MAX_COUNT, Layer, Model, counted, printable, read_saved

_LFS_POINTER = re.compile(rb"\W{0,3}version https://(git-lfs|hawser)\.github\.com/spec/")
_SAVED = re.compile(rb"^[ \t]*(layers\s*=\s*\[|\[\[layers]])", re.IGNORECASE | re.MULTILINE)
# Protobuf writes the fields in order, and the first is ir_version.
_ONNX_START = b"\x08"
_MAX_LAYERS = 10_000


def read_models(paths: Sequence[Path], dims: Sequence[str]) -> list[Model]:
    dimensions = Dimensions(dims)
    models = [_limited(path, _read_model(path, dimensions)) for path in dict.fromkeys(paths)]
    dimensions.require_all_used()
    return models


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


def _read_model(path: Path, dimensions: Dimensions) -> Model:
    start, suffix = _start(path), path.suffix.lower()
    if not start:
        raise UserError(f"{path}: the file is empty; download or export it again")
    if _LFS_POINTER.match(start):
        raise UserError(f"{path}: this is a Git LFS pointer, not the model; run `git lfs pull`")
    is_binary = start.startswith((MAGIC, _ONNX_START))
    if not is_binary and (suffix == ".toml" or is_saved_model(path)):
        return _saved(path, dimensions)
    with blaming(path):
        if start.startswith(MAGIC) or suffix == ".gguf":
            layers, sizes = gguf_layers(path, dimensions)
        elif is_binary or suffix == ".onnx":
            layers, sizes = _onnx_layers(path, dimensions)
        else:
            raise UserError("not an ONNX or GGUF file, nor one from `rvvtune list --save`")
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


def _onnx_layers(path: Path, dimensions: Dimensions) -> tuple[list[Layer], dict[str, int]]:
    if not find_spec("onnx"):
        raise UserError(
            "reading ONNX needs the onnx package: pip install 'rvvtune[onnx]'. On a board, use "
            "the file from `rvvtune list --model MODEL --save FILE` on another machine"
        )
    from rvvtune.tuning.models.onnx.layers import onnx_layers

    return onnx_layers(path, dimensions)
