"""Writes a small random model in f32, whose sizes and output matrix are unlike SmolLM2's."""

import sys

import gguf
import numpy as np

VOCABULARY, CONTEXT, LAYERS, WIDTH, HIDDEN_WIDTH = 100, 80, 2, 256, 512
HEADS, CACHE_HEADS, HEAD_SIZE = 4, 2, 32
LAYER_SHAPES = {
    "attn_norm": (WIDTH,),
    "attn_q": (HEADS * HEAD_SIZE, WIDTH),
    "attn_k": (CACHE_HEADS * HEAD_SIZE, WIDTH),
    "attn_v": (CACHE_HEADS * HEAD_SIZE, WIDTH),
    "attn_output": (WIDTH, HEADS * HEAD_SIZE),
    "ffn_norm": (WIDTH,),
    "ffn_gate": (HIDDEN_WIDTH, WIDTH),
    "ffn_up": (HIDDEN_WIDTH, WIDTH),
    "ffn_down": (WIDTH, HIDDEN_WIDTH),
}

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(CONTEXT)
writer.add_block_count(LAYERS)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(HIDDEN_WIDTH)
writer.add_head_count(HEADS)
writer.add_head_count_kv(CACHE_HEADS)
writer.add_key_length(HEAD_SIZE)
writer.add_value_length(HEAD_SIZE)
writer.add_layer_norm_rms_eps(1e-6)
writer.add_rope_freq_base(500.0)

shapes = {"token_embd": (VOCABULARY, WIDTH), "output_norm": (WIDTH,), "output": (VOCABULARY, WIDTH)}
shapes |= {f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in LAYER_SHAPES.items()}
random = np.random.default_rng(1)
for name, shape in shapes.items():
    is_norm = len(shape) == 1
    values = (
        random.uniform(0.5, 1.5, shape) if is_norm else random.normal(0, shape[1] ** -0.5, shape)
    )
    writer.add_tensor(f"{name}.weight", values.astype(np.float32))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
