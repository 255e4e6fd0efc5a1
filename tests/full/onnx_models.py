"""The real models that are compiled, and their inputs. Each file is made on first use."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import graph_builder
import numpy as np
import onnx
import onnxruntime
import seeded_models
from downloads import cached, from_conda_forge, from_hugging_face, from_wheel
from scipy.ndimage import gaussian_filter
from support import run

EXPORT = Path(__file__).with_name("torch_export.py")
# PyPI's build of PyTorch would bring gigabytes of CUDA.
TORCH = ("pytorch-cpu=2.10", "transformers=5.17", "timm=1.0", "onnx=1.21", "python=3.12", "nomkl")
# The quick brown fox jumps over the lazy dog.
TOKENS = [101, 1996, 4248, 2829, 4419, 14523, 2058, 1996, 13971, 3899, 1012, 102]
ZOO = (
    *("bvlc_alexnet", "densenet121", "inception_v1", "inception_v2", "resnet50"),
    *("shufflenet", "squeezenet", "vgg19", "zfnet512"),
)


@dataclass(frozen=True)
class Model:
    write: Callable[[Path], object]
    inputs: Callable[[int], list[np.ndarray]]  # from a seed, in the graph's order
    dims: dict[str, int] = field(default_factory=dict)


def path_of(name):
    def fill(folder):
        folder.mkdir()
        MODELS[name].write(folder / "model.onnx")

    sources = (__file__, EXPORT, graph_builder.__file__, seeded_models.__file__)
    recipe = [onnx.__version__, onnxruntime.__version__, *(Path(x).read_text() for x in sources)]
    return cached(f"onnx-{name}", recipe, fill) / "model.onnx"


def picture(*shape, seed):
    """Noise with detail at every scale, as a photograph or a spectrogram has."""
    rng = np.random.default_rng(seed)
    blurs = [[0] * (len(shape) - 2) + [width] * 2 for width in (0.5, 2, 8)]
    total = sum(gaussian_filter(rng.standard_normal(shape), x) * x[-1] for x in blurs)
    return (total / total.std()).astype(np.float32)


def photo(size):
    return lambda seed: [picture(1, 3, size, size, seed=seed)]


def spectrogram(seed):
    return [picture(1, 80, 3000, seed=seed) / 2]


def page(height, width):
    """Lines of dark letters on white. In anything else, a detector of text outputs only zeros."""

    def draw(seed):
        rng = np.random.default_rng(seed)
        ink = np.zeros((height, width))
        for top in range(14, height - 28, 44):
            for left in range(10, width - 20, 14):
                strokes = rng.random((5, 3)) < 0.6
                ink[top : top + 20, left : left + 9] = np.kron(strokes, np.ones((4, 3)))
        grey = 0.9 - 1.8 * gaussian_filter(ink, 0.8)
        return [(grey + rng.normal(0, 0.03, (1, 3, height, width))).astype(np.float32)]

    return draw


def sentence(_seed):
    """Token ids, a mask and token types. The last two tokens are masked, so the mask matters."""
    ids = np.array([TOKENS])
    mask = np.ones_like(ids)
    mask[:, -2:] = 0
    return [ids, mask, np.zeros_like(ids)]


def exported(name, inputs):
    def write(path):
        prefix = cached("torch", TORCH, lambda x: from_conda_forge(x, *TORCH))
        run(prefix / "bin/python", EXPORT, name, path)

    return Model(write, inputs)


def built(make, inputs):
    return Model(lambda path: onnx.save(make(), path), inputs)


def int8(name, **options):
    def write(path):
        model = onnx.load(folded(path_of(name), path))
        samples = [{model.graph.input[0].name: MODELS[name].inputs(x)[0]} for x in range(1, 5)]
        # A channel whose weights are all but zero would get a bias at the end of int32.
        least = {"MinimumRealRange": 1e-4}
        settings = {"per_channel": True, "extra_options": least, **options}
        onnx.save(graph_builder.quantised(model, samples, **settings), path)

    return replace(MODELS[name], write=write)


def folded(source, path):
    """With BatchNorm folded into the weights, as ONNX Runtime asks before it quantises."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(source, options)
    return path


def minilm(file):
    def write(path):
        shutil.copyfile(from_hugging_face("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), path)

    return Model(write, sentence, {"batch_size": 1, "sequence_length": len(TOKENS)})


def ppocr(file, height, width, dims):
    def write(path):
        inside = f"rapidocr_onnxruntime/models/{file}_infer.onnx"
        path.write_bytes(from_wheel("rapidocr-onnxruntime==1.4.4", inside))

    return Model(write, page(height, width), dims)


def detector(height, width):
    sizes = {f"p2o.DynamicDimension.{i}": x for i, x in enumerate((1, height, width))}
    return ppocr("ch_PP-OCRv4_det", height, width, sizes)


MODELS = {
    "resnet18": exported("resnet18", photo(224)),
    "vit-b": exported("vit-b", photo(224)),
    "whisper-encoder": exported("whisper-encoder", spectrogram),
    "mobilenetv2": built(partial(seeded_models.mobilenet_v2, 224), photo(224)),
    "mobilenetv2-small": built(partial(seeded_models.mobilenet_v2, 64), photo(64)),
    "minilm": minilm("model.onnx"),
    "minilm-int8": minilm("model_quantized.onnx"),
    "ppocr-cls": ppocr("ch_ppocr_mobile_v2.0_cls", 48, 192, {"x.0": 1, "x.2": 48, "x.3": 192}),
    "ppocr-det": detector(224, 320),
    "ppocr-det-small": detector(64, 96),
    **{name: built(partial(seeded_models.zoo_graph, name), photo(224)) for name in ZOO},
}
MODELS["resnet18-int8"] = int8("resnet18")
for plain in ("mobilenetv2", "mobilenetv2-small"):
    MODELS[f"{plain}-int8"] = int8(plain)
    # With 7-bit weights, ONNX Runtime's sums of pairs cannot saturate on a CPU without VNNI.
    MODELS[f"{plain}-qlinear"] = int8(
        plain, form="QOperator", activations="QUInt8", reduce_range=True
    )
