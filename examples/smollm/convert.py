"""Downloads SmolLM2-135M-Instruct, and writes it as a GGUF file in f32 for llama-quantize."""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import deserialize

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

Floats = NDArray[np.float32]


def download(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def add_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(download("tokenizer.json"))
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in range(len(vocabulary))]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def with_adjacent_pairs(weights: Floats, heads: int) -> Floats:
    """The original rotates row i of a head with row i of its second half; GGUF's are neighbours."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_tensors(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    # numpy has no bfloat16, so gguf widens the bytes.
    for name, tensor in sorted(deserialize(download("model.safetensors"))):
        stored = np.frombuffer(tensor["data"], np.uint8)
        kind = gguf.GGMLQuantizationType[tensor["dtype"]]
        weights = gguf.dequantize(stored, kind).reshape(tensor["shape"])
        if heads := rotated.get(name.split(".")[-2]):
            weights = with_adjacent_pairs(weights, heads)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    writer = gguf.GGUFWriter(parser.parse_args().output, "llama")
    config = json.loads(download("config.json"))
    add_sizes(writer, config)
    add_tokenizer(writer, config)
    add_tensors(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
