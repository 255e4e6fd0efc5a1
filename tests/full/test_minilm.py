"""examples/minilm, on spacemit-k1's vector code under qemu, against ONNX Runtime."""

import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from downloads import python_for
from support import ROOT, compile_bundle, qemu, run, rvvtune

EXAMPLE = ROOT / "examples/minilm"
SENTENCE = "The quick brown fox jumps over the lazy dog."


@pytest.fixture(scope="module")
def python():
    return python_for(EXAMPLE, "onnxruntime==1.*")


@pytest.fixture(scope="module")
def data(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    run(python, EXAMPLE / "prepare.py", SENTENCE, folder)
    yield folder
    shutil.rmtree(folder)  # pytest would keep its 150 MB


@pytest.fixture(scope="module")
def reference(python):
    done = run(python, Path(__file__).with_name("minilm_reference.py"), SENTENCE)
    return np.array(done.stdout.split(), dtype=float)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minilm")
    shutil.copy(EXAMPLE / "rvvtune.toml", folder)
    rvvtune("emit", cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def program(bundle):
    library = compile_bundle(bundle, bundle.with_name("objects"), flags=["-DRVVK_REQUIRE_VECTOR"])
    return library.link(*sorted(EXAMPLE.glob("*.c")))


def test_every_kernel_has_a_vector_winner_for_the_k1(bundle):
    pinned = tomllib.loads((EXAMPLE / "rvvtune.toml").read_text())["bundle"]["kernels"]
    text = (bundle / "rvvk.c").read_text()
    entries = re.findall(r"(\w+),  // spacemit-k1", text)
    assert len(entries) > len(pinned)  # with the packers and the post-ops
    assert len(entries) == text.count("_portable(") // 2
    assert not any(entry.endswith("_portable") for entry in entries)


@pytest.mark.parametrize(
    ("precision", "weights", "least"),
    [("f32", "f32.bin", 0.9999), ("qc8w", "int8.bin", 0.99), ("qd8", "int8.bin", 0.99)],
)
def test_the_embedding_is_onnx_runtimes(program, data, reference, precision, weights, least):
    tokens = (data / "tokens.txt").read_text()
    done = run(*qemu(), program, precision, data / weights, "spacemit-k1", input=tokens)
    assert done.stderr == "12 tokens on spacemit-k1\n"
    embedding = np.array(done.stdout.split(), dtype=float)
    length = np.linalg.norm(embedding)
    cosine = embedding @ reference / (length * np.linalg.norm(reference))
    print(f"{precision}: cosine {cosine:.9f}, most error {abs(embedding - reference).max():.1e}")
    assert length == pytest.approx(1, abs=1e-5)
    assert cosine >= least


@pytest.mark.parametrize(
    ("arguments", "tokens", "complaint"),
    [
        ("f64 f32.bin", "101", "the precision must be"),
        ("f32 f32.bin pentium", "101", "not a target"),
        ("f32 f32.bin", "", "no token ids"),
        ("f32 f32.bin", "30522", "not a token id"),
        ("f32 f32.bin", "101 " * 257, "too many token ids"),
        ("f32 missing.bin", "101", "No such file"),
        ("f32 tokens.txt", "101", "too short"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input_is_refused(program, data, arguments, tokens, complaint):
    done = run(*qemu(), program, *arguments.split(), input=tokens, cwd=data, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr
