"""A model's inputs, and what ONNX Runtime makes of them."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.graph.nodes import Array, Tensor, shape_text
from rvvtune.tuning.records.models import printable
from rvvtune.tuning.run.processes import last_line


def read_inputs(tensors: Sequence[Tensor], files: Sequence[Path]) -> dict[str, Array]:
    if not files:
        random = np.random.default_rng(0)
        return {x.name: _random(x, random) for x in tensors}
    if len(files) != len(tensors):
        names = printable(", ".join(x.name for x in tensors)) or "none"
        raise UserError(f"give --input once for each input, or not at all; they are {names}")
    return {x.name: _read(x, file) for x, file in zip(tensors, files, strict=True)}


def _random(x: Tensor, random: np.random.Generator) -> Array:
    if x.value is not None:
        return x.value
    if x.type.kind == "f":
        return np.asarray(random.standard_normal(x.shape), x.type)
    # Wider integers are indices or masks, of which 0 and 1 are sure to be valid.
    values = np.asarray(random.integers(0, 256 if x.type.name.endswith("int8") else 2, x.shape))
    values.flat[:1] = 1
    return values.astype(x.type)


def _read(x: Tensor, file: Path) -> Array:
    try:
        with file.open("rb") as stream:
            values = np.lib.format.read_array(stream)
    except ValueError as error:
        raise UserError(f"{file}: this is no .npy file of numbers ({str(error)[:80]})") from None
    sizes = ([size for size in shape if size != 1] for shape in (values.shape, x.shape))
    if values.dtype.newbyteorder("=") != x.type or next(sizes) != next(sizes):
        raise UserError(
            f"{file}: it holds {values.dtype.name} {shape_text(values.shape)}, but "
            f"{printable(x.name)} is {x.type} {shape_text(x.shape)}"
        )
    if x.value is not None and values.item() != x.value.item():
        raise UserError(f"{file}: --dim gives {printable(x.name)} another value")
    return values.astype(x.type).reshape(x.shape)


def reference(path: Path, inputs: dict[str, Array], inner: Iterable[str] = ()) -> dict[str, Array]:
    """The outputs, and those of the inner tensors that the file has. Each node runs as written."""
    if not find_spec("onnxruntime"):
        raise UserError("checking a model needs ONNX Runtime: pip install 'rvvtune[onnx]'")
    import onnx
    import onnxruntime  # type: ignore[import-untyped]

    model = onnx.load(path, format="protobuf", load_external_data=False)
    made = {name for node in model.graph.node for name in node.output}
    added = sorted(made.intersection(inner) - {x.name for x in model.graph.output})
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, added))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    folder = str(path.resolve().parent)
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    try:
        source, providers = model.SerializeToString(), ["CPUExecutionProvider"]
        values = onnxruntime.InferenceSession(source, options, providers).run(None, inputs)
    except Exception as error:  # it has a class for each status, and they share no other base
        raise UserError(f"ONNX Runtime cannot run {path}: {last_line(str(error))}") from None
    return dict(zip((x.name for x in model.graph.output), values, strict=True))
