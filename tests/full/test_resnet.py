"""examples/resnet, on spacemit-k1's vector code under qemu, against ONNX Runtime."""

import json
import re
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from downloads import python_for
from support import ROOT, compile_bundle, qemu, run, rvvtune

pytestmark = pytest.mark.release

EXAMPLE = ROOT / "examples/resnet"
REFERENCE = Path(__file__).with_name("resnet_reference.py")
CLASSES = {"chelsea": 285, "coffee": 967}  # Egyptian cat, and espresso
WEIGHTS = {"f32": "f32.bin", "winograd": "f32.bin", "int8": "int8.bin"}
K1 = ("--target", "spacemit-k1")


@pytest.fixture(scope="module")
def python():
    return python_for(EXAMPLE)


@pytest.fixture(scope="module")
def data(python, tmp_path_factory):
    """A folder for each photo."""
    folder = tmp_path_factory.mktemp("data")
    for photo in CLASSES:
        run(python, "-B", EXAMPLE / "prepare.py", photo, folder / photo)
    yield folder
    shutil.rmtree(folder)  # pytest would keep its 240 MB


@pytest.fixture(scope="module")
def tuned(data, tmp_path_factory):
    """A project that has been tuned for the f32 model, from nothing."""
    folder, start = tmp_path_factory.mktemp("resnet"), time.monotonic()
    rvvtune("tune", "--model", data / "chelsea/resnet18.onnx", cwd=folder)
    print(f"tuning for ResNet-18 took {time.monotonic() - start:.0f} s")
    return folder


@pytest.fixture(scope="module")
def bundle(data, tuned):
    models = [x for y in data.glob("chelsea/*.onnx") for x in ("--model", y)]
    rvvtune("emit", *models, "--winograd", "--single-file", "--out", "all", *K1, cwd=tuned)
    return tuned / "all"


@pytest.fixture(scope="module")
def program(bundle):
    library = compile_bundle(bundle, bundle.with_name("objects"), flags=["-DRVVK_REQUIRE_VECTOR"])
    return library.link(*sorted(EXAMPLE.glob("*.c")))


def classify(program, folder, precision, *options):
    """The class that is printed, and the logits."""
    files = (precision, WEIGHTS[precision], "photo.bin")
    done = run(*qemu(), program, *K1, "--logits", "logits.bin", *options, *files, cwd=folder)
    assert done.stderr.endswith(" ms on spacemit-k1\n")
    return int(done.stdout), np.fromfile(folder / "logits.bin", np.float32)


def reference(python, *arguments):
    return json.loads(run(python, REFERENCE, *arguments).stdout)


def test_the_report_sums_every_layer(data, tuned):
    done = rvvtune("report", "--model", data / "chelsea/resnet18.onnx", "--json", cwd=tuned)
    [model] = json.loads(done.stdout)["models"]
    print({column: f"{ns / 1e6:,.1f} ms" for column, ns in model["total"].items()})
    assert not model["left_out"]
    assert sum(x["count"] for x in model["layers"] if x["kernel"] == "f32_conv") == 20
    assert model["total"]["after"] <= model["total"]["before"]


def test_every_kernel_is_needed_and_has_a_vector_winner_for_the_k1(bundle):
    text = (bundle / "rvvk.c").read_text()
    entries = re.findall(r"(\w+),  // spacemit-k1", text)
    assert len(entries) == text.count("_portable(") // 2 > 12
    assert not any(entry.endswith("_portable") for entry in entries)
    assert not re.search(r"rvvk_(f16_\w+|f32_exp|f32_softmax|\w+_depthwise)\(", text)


@pytest.mark.parametrize(("precision", "photo"), [("f32", "chelsea"), ("winograd", "coffee")])
def test_f32_gives_onnx_runtimes_class_and_logits(python, program, data, precision, photo):
    wanted = np.array(reference(python, data / photo)["f32"])
    found, logits = classify(program, data / photo, precision)
    print(f"{precision}: most error {abs(logits - wanted).max():.1e}")
    assert found == wanted.argmax() == CLASSES[photo]
    assert abs(logits - wanted).max() < 1e-3


@pytest.mark.parametrize("photo", CLASSES)
def test_int8_gives_onnx_runtimes_class_and_convolutions(python, program, data, photo):
    wanted = np.array(reference(python, data / photo)["int8"])
    found, logits = classify(program, data / photo, "int8", "--trace", "trace.bin")
    layers = reference(python, data / photo, data / photo / "trace.bin")
    differing, outputs = (sum(x[key] for x in layers.values()) for key in ("differing", "all"))
    print(f"{differing} of {outputs:,} outputs differ; logits by {abs(logits - wanted).max():.3f}")
    assert found == wanted.argmax() == CLASSES[photo]
    assert len(layers) == 20
    assert all(x["worst"] <= 1 and x["levels"] > 50 for x in layers.values()), layers


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("f64 f32.bin photo.bin", "the precision must be"),
        ("f32 f32.bin", "usage"),
        ("--target pentium f32 f32.bin photo.bin", "not a target"),
        ("f32 missing.bin photo.bin", "No such file"),
        ("f32 photo.bin photo.bin", "too short"),
        ("f32 f32.bin int8.bin", "too long"),
        ("int8 f32.bin photo.bin", "are the weights for this precision?"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input_is_refused(program, data, arguments, complaint):
    done = run(*qemu(), program, *arguments.split(), cwd=data / "chelsea", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr
