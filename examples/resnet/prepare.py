"""Downloads ResNet-18, and writes it as ONNX and for the C, each in f32 and int8, and a photo."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from export import SIZE, Floats, resnet18
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationDataReader, quantize_static
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from skimage import data

MODEL = "timm/resnet18.a1_in1k"
# As the model's config.json has them.
MEAN, DEVIATION, CROP = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), 0.95
SAMPLES = ("astronaut", "chelsea", "coffee", "rocket")

Arrays = Iterator[NDArray[Any]]


def pixels(photo: str) -> Floats:
    """Channels last, from a file or from one of scikit-image's samples."""
    image = Image.fromarray(getattr(data, photo)()) if photo in SAMPLES else Image.open(photo)
    upright = ImageOps.exif_transpose(image).convert("RGB")
    middle = ImageOps.fit(upright, (SIZE, SIZE), Image.Resampling.BICUBIC, bleed=(1 - CROP) / 2)
    return ((np.asarray(middle) / 255 - MEAN) / DEVIATION).astype(np.float32)


class Samples(CalibrationDataReader):
    def __init__(self) -> None:
        self._inputs = ({"image": pixels(x).transpose(2, 0, 1)[None]} for x in SAMPLES)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._inputs, None)


def channels_last(weights: NDArray[Any]) -> NDArray[Any]:
    return np.moveaxis(weights, 1, -1)


def f32_arrays(model: onnx.ModelProto) -> Arrays:
    """In the order that f32.c reads them."""
    stored = {x.name: numpy_helper.to_array(x) for x in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type in ("Conv", "Gemm"):
            yield channels_last(stored[node.input[1]])
            yield stored[node.input[2]]


def int8_arrays(model: onnx.ModelProto, order: list[str]) -> Arrays:
    """In the order that int8.c reads them. `order` names the nodes, which quantising shuffles."""
    stored = {x.name: numpy_helper.to_array(x) for x in model.graph.initializer}
    by_name = {node.name: node for node in model.graph.node}
    makers = {node.output[0]: node for node in model.graph.node}
    users = {node.input[0]: node for node in model.graph.node}

    def levels(tensor: str) -> Arrays:
        """A ReLU has become a zero point of -128, below which nothing can go."""
        _, scale, zero_point = users[tensor].input
        yield stored[scale]
        yield stored[zero_point].astype(np.int32)

    yield from levels("image")
    for node in (by_name[name] for name in order if name in by_name):
        if node.op_type in ("Conv", "Gemm"):
            (weights, scales, *_), (bias, *_) = (makers[x].input for x in node.input[1:])
            yield channels_last(stored[weights])
            yield stored[scales]
            yield stored[bias]
        if node.op_type != "Flatten":
            yield from levels(node.output[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", help=f"a file, or one of {', '.join(SAMPLES)}")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    try:
        photo = pixels(options.photo)
    except OSError as error:
        parser.error(str(error))

    folder: Path = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    model = resnet18(load_file(hf_hub_download(MODEL, "model.safetensors")))
    plain, quantised = folder / "resnet18.onnx", folder / "resnet18-int8.onnx"
    onnx.save(model, plain)
    # By default that gives what the kernels take: int8, with symmetric weights. A channel whose
    # weights are all but zero would get a bias at the end of int32, where its sums wrap round.
    least = {"MinimumRealRange": 1e-4}
    quantize_static(plain, quantised, Samples(), per_channel=True, extra_options=least)
    files = {
        "photo.bin": iter([photo]),
        "f32.bin": f32_arrays(model),
        "int8.bin": int8_arrays(onnx.load(quantised), [node.name for node in model.graph.node]),
    }
    for name, arrays in files.items():
        (folder / name).write_bytes(b"".join(array.tobytes() for array in arrays))


if __name__ == "__main__":
    main()
