"""Downloads ResNet-18, and writes it as ONNX, in f32 and int8, with a photo as its input."""

import argparse
from pathlib import Path

import numpy as np
import onnx
from export import SIZE, Floats, resnet18
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import CalibrationDataReader, quantize_static
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from skimage import data

MODEL = "timm/resnet18.a1_in1k"
# As the model's config.json has them.
MEAN, DEVIATION, CROP = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), 0.95
SAMPLES = ("astronaut", "chelsea", "coffee", "rocket")


def pixels(photo: str) -> Floats:
    """From a file or from one of scikit-image's samples."""
    image = Image.fromarray(getattr(data, photo)()) if photo in SAMPLES else Image.open(photo)
    upright = ImageOps.exif_transpose(image).convert("RGB")
    middle = ImageOps.fit(upright, (SIZE, SIZE), Image.Resampling.BICUBIC, bleed=(1 - CROP) / 2)
    values = (np.asarray(middle) / 255 - MEAN) / DEVIATION
    return np.ascontiguousarray(values.transpose(2, 0, 1)[None], np.float32)


class Samples(CalibrationDataReader):
    def __init__(self) -> None:
        self._inputs = ({"image": pixels(x)} for x in SAMPLES)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._inputs, None)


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
    # weights are all but zero would get a bias at the end of int32, where ONNX Runtime's sums wrap.
    least = {"MinimumRealRange": 1e-4}
    quantize_static(plain, quantised, Samples(), per_channel=True, extra_options=least)
    np.save(folder / "photo.npy", photo)


if __name__ == "__main__":
    main()
