"""Compiled real models, against ONNX Runtime."""

import shutil

import pytest
from compiled import assert_close, compile_file, reference, run_as_a_user
from onnx_models import MODELS, path_of

# What ./run test-full takes. None of them needs PyTorch.
SAMPLE = {"minilm", "minilm-int8", "ppocr-cls", "mobilenetv2-int8", "squeezenet", "shufflenet"}
SAMPLE_UNDER_QEMU = {"ppocr-cls", "mobilenetv2-small-int8"}
SMALL = {
    *(name for name in MODELS if "small" in name),
    *("minilm", "minilm-int8", "ppocr-cls", "shufflenet"),
}


def tolerance(name):
    """As a share of the largest output.

    With its optimisations on and off, ONNX Runtime differs from itself by up to 1.3e-5 in f32. In
    int8 a tie that rounds the other way spreads through the later layers, and it differs by up to
    0.015, or two levels. Another photo moves the int8 outputs by 0.078 or more.
    """
    return 0.04 if name.endswith(("-int8", "-qlinear")) else 1e-4


def cases(names, sample):
    return [
        pytest.param(x, marks=[] if x in sample else pytest.mark.release) for x in sorted(names)
    ]


def dims(name):
    return [f"--dim={dim}={size}" for dim, size in MODELS[name].dims.items()]


def check(name, folder, options=(), **machine):
    path, inputs = path_of(name), MODELS[name].inputs(0)
    outputs = run_as_a_user(path, inputs, folder, options=(*dims(name), *options), **machine)
    assert_close(outputs, reference(path, inputs), tolerance(name))
    shutil.rmtree(folder)  # pytest would keep gigabytes of weights


@pytest.mark.parametrize("name", cases(MODELS, SAMPLE))
def test_a_model_agrees_on_the_host(name, tmp_path):
    check(name, tmp_path)


@pytest.mark.parametrize("name", cases(MODELS, SAMPLE))
def test_a_models_arena_is_near_its_largest_live_set(name):
    _, arena = compile_file(path_of(name), dims(name))
    assert arena.live_size <= arena.size <= 1.25 * arena.live_size


@pytest.mark.release
def test_resnet_agrees_with_winograd(tmp_path):
    check("resnet18", tmp_path, options=["--winograd"])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", cases(SMALL, SAMPLE_UNDER_QEMU))
def test_a_small_model_agrees_on_vector_code(name, threads, tmp_path):
    check(name, tmp_path, vlen=256, threads=threads)
