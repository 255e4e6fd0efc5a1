"""What `emit --format ggml` puts in the plug-in. tests/full/test_llama_cpp.py runs it."""

import re

import pytest
from model_files import llama_tensors, write_gguf
from support import refusal, rvvtune

from rvvtune.generator.gguf_types import block_types

EMIT = ("emit", "--format", "ggml", "--target", "spacemit-k1")


def types_in(folder):
    return {*re.findall(r"RVVK_(\w+)_TYPE\b", (folder / "out/ggml/types.h").read_text())}


def model(folder, kind, embedding="Q8_0"):
    tensors = llama_tensors(type=kind) | {"token_embd.weight": (embedding, (100, 64))}
    return write_gguf(folder / "model.gguf", tensors)[0]


@pytest.mark.slow
def test_it_holds_every_type_and_says_when_it_has_drifted(tmp_path):
    rvvtune(*EMIT, cwd=tmp_path)
    assert types_in(tmp_path) == {name.upper() for name in block_types()}
    (tmp_path / "out/ggml/team.c").unlink()
    assert "ggml/team.c: missing" in refusal("emit", "--check", cwd=tmp_path)


def test_for_a_model_it_holds_only_that_files_types(tmp_path):
    rvvtune(*EMIT, "--model", model(tmp_path, "Q5_0"), cwd=tmp_path)
    assert types_in(tmp_path) == {"Q5_0", "Q8_0"}
    assert "attention" not in (tmp_path / "out/rvvk.h").read_text()
    rvvtune("emit", "--check", cwd=tmp_path)


def test_a_model_without_block_weights_is_refused(tmp_path):
    message = refusal(*EMIT, "--model", model(tmp_path, "F16", "F16"), cwd=tmp_path)
    assert "the plug-in would be empty" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--kernel", "f32_exp"], "no use for f32_exp"), (["--single-file"], "--single-file is not")],
)
def test_what_it_cannot_hold_is_refused(tmp_path, options, message):
    assert message in refusal(*EMIT, *options, cwd=tmp_path)
