"""Prints the logits after token IDs, by numpy in f64 on a GGUF file's dequantised weights."""

import sys

import gguf
import numpy as np


def logits(path, tokens):
    file = gguf.GGUFReader(path)
    tensors = {tensor.name.removesuffix(".weight"): tensor for tensor in file.tensors}

    def setting(key):
        return file.fields[f"llama.{key}"].contents()

    def weights(name):
        return gguf.dequantize(tensors[name].data, tensors[name].tensor_type).astype(float)

    def linear(x, name):
        return x @ weights(name).T

    def norm(x, name):
        epsilon = setting("attention.layer_norm_rms_epsilon")
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * weights(name)

    def rotate(x):
        pairs = x.shape[-1] // 2
        frequencies = setting("rope.freq_base") ** -(np.arange(pairs) / pairs)
        turns = np.exp(1j * np.outer(np.arange(len(x)), frequencies))
        return (x.view(complex) * turns[:, None]).view(float)

    def attention(x, layer):
        heads = setting("attention.head_count")
        q = linear(x, f"{layer}.attn_q").reshape(len(x), heads, -1)
        size = q.shape[-1]
        k, v = (linear(x, f"{layer}.attn_{y}").reshape(len(x), -1, size) for y in "kv")
        k, v = (y.repeat(heads // y.shape[1], axis=1) for y in (k, v))
        scores = np.einsum("qhd,khd->hqk", rotate(q), rotate(k)) / np.sqrt(size)
        scores = np.where(np.tri(len(x)), scores, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = np.einsum("hqk,khd->qhd", shares / shares.sum(-1, keepdims=True), v)
        return linear(mixed.reshape(len(x), -1), f"{layer}.attn_output")

    def feed_forward(x, layer):
        gate, up = linear(x, f"{layer}.ffn_gate"), linear(x, f"{layer}.ffn_up")
        return linear(gate / (1 + np.exp(-gate)) * up, f"{layer}.ffn_down")

    x = weights("token_embd")[tokens]
    for layer in (f"blk.{i}" for i in range(setting("block_count"))):
        x += attention(norm(x, f"{layer}.attn_norm"), layer)
        x += feed_forward(norm(x, f"{layer}.ffn_norm"), layer)
    return linear(norm(x[-1], "output_norm"), "output" if "output" in tensors else "token_embd")


if __name__ == "__main__":
    print(*logits(sys.argv[1], [*map(int, sys.stdin.read().split())]), sep="\n")
