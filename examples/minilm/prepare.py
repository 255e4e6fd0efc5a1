"""Downloads all-MiniLM-L6-v2 as ONNX, in f32 and int8, and writes a sentence as its inputs."""

import argparse
import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = {"minilm.onnx": "onnx/model.onnx", "minilm-int8.onnx": "onnx/model_quantized.onnx"}
LENGTH = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentence")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    ids = tokenizer.encode(options.sentence, padding=None).ids
    if len(ids) > LENGTH:
        parser.error(f"the sentence has {len(ids)} tokens; raise LENGTH and --dim from {LENGTH}")

    options.folder.mkdir(parents=True, exist_ok=True)
    for name, source in FILES.items():
        shutil.copyfile(hf_hub_download(MODEL, source), options.folder / name)
    # A compiled model has fixed sizes, so a shorter sentence is padded, and masked.
    for name, values in {"ids": ids, "mask": [1] * len(ids), "types": [0] * len(ids)}.items():
        padded = np.pad(np.array([values], np.int64), [(0, 0), (0, LENGTH - len(ids))])
        np.save(options.folder / f"{name}.npy", padded)


if __name__ == "__main__":
    main()
