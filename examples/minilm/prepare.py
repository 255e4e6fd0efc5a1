"""Downloads all-MiniLM-L6-v2, and writes its weights and a sentence's token ids for the C."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS = 6
MAX_TOKENS = 256

Floats = NDArray[np.float32]
Arrays = Iterator[Floats | NDArray[np.int8]]


def arrays(tensors: dict[str, Floats], int8: bool) -> Arrays:
    """The model's arrays, in the order that weights.c reads them."""

    def norm(name: str) -> Arrays:
        yield tensors[f"{name}.LayerNorm.weight"]
        yield tensors[f"{name}.LayerNorm.bias"]

    def dense(*names: str) -> Arrays:
        """Layers with the same input become one, with their outputs side by side."""
        yield np.concatenate([tensors[f"{name}.bias"] for name in names])
        weights = np.concatenate([tensors[f"{name}.weight"] for name in names])
        if int8:
            scale = np.abs(weights).max(axis=1) / np.float32(127)
            yield np.rint(weights / scale[:, None]).astype(np.int8)
            yield scale
        else:
            yield weights

    yield tensors["embeddings.word_embeddings.weight"]
    # A lone sentence has only tokens of type 0, so that embedding goes in with the positions.
    token_type = tensors["embeddings.token_type_embeddings.weight"][0]
    yield tensors["embeddings.position_embeddings.weight"][:MAX_TOKENS] + token_type
    yield from norm("embeddings")
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        yield from dense(*(f"{layer}.attention.self.{x}" for x in ("query", "key", "value")))
        yield from dense(f"{layer}.attention.output.dense")
        yield from norm(f"{layer}.attention.output")
        yield from dense(f"{layer}.intermediate.dense")
        yield from dense(f"{layer}.output.dense")
        yield from norm(f"{layer}.output")


def token_ids(sentence: str) -> list[int]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    return tokenizer.encode(sentence, padding=None, truncation=Truncation(MAX_TOKENS)).ids


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentence")
    parser.add_argument("folder", type=Path, help="for f32.bin, int8.bin and tokens.txt")
    options = parser.parse_args()

    options.folder.mkdir(parents=True, exist_ok=True)
    ids = token_ids(options.sentence)
    (options.folder / "tokens.txt").write_text(" ".join(map(str, ids)) + "\n")
    tensors = load_file(hf_hub_download(MODEL, "model.safetensors"))
    for name, int8 in (("f32.bin", False), ("int8.bin", True)):
        with (options.folder / name).open("wb") as file:
            file.writelines(array.tobytes() for array in arrays(tensors, int8))


if __name__ == "__main__":
    main()
