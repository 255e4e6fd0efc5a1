"""The names of keys and tensors that mean the same in every architecture."""

import re

# Each is followed, or changes no call: it gives a size that the tensors give too, an argument such
# as an epsilon or RoPE's table, or a detail of a step that is not covered, such as routing.
KEYS = re.compile(
    r"""vocab_size | context_length | embedding_(length|scale) | block_count | feed_forward_length
    | tensor_data_layout | pooling_type | classifier\.\w+ | dense_\d_feat_(in|out)
    | nextn_predict_layers | leading_dense_block_count
    | expert_((used|shared|group|group_used)_)?count | expert_(shared_)?feed_forward_length
    | expert_(weights_scale|weights_norm|gating_func)
    | attention\.(head_count(_kv)? | (key|value)_length(_swa)? | layer_norm(_rms)?_epsilon
                 | causal | scale | sliding_window(_pattern)?)
    | rope\.(dimension_count(_swa)? | freq_base(_swa)? | scale_linear
            | scaling\.(type | factor | attn_factor | original_context_length | finetuned
                       | yarn_(log_multiplier|ext_factor|attn_factor|beta_fast|beta_slow)))""",
    re.VERBOSE,
)
# Each asks for a step that its value of 0 turns off.
SWITCHES = re.compile(
    r"""\w+_softcapping | (logit|residual)_scale | rope\.dimension_sections
    | attention\.(max_alibi_bias|clamp_kqv|shared_kv_layers|temperature_scale)""",
    re.VERBOSE,
)
# The one key outside an architecture's own with which llama.cpp computes something else.
TRANSFORMED_WEIGHTS = "prism.hadamard.version"

LOOKED_UP = ("token_embd", "per_layer_token_embd", "position_embd", "token_types")
ROPE_TABLES = ("rope_freqs", "rope_factors_long", "rope_factors_short")
QKV = ("attn_q", "attn_k", "attn_v", "attn_qkv")
FEED_FORWARD = re.compile(r"ffn_(gate_up|gate|up|down)(_exps|_shexp|)")
NORMS = (
    *("token_embd_norm", "attn_norm", "attn_q_norm", "attn_k_norm", "attn_output_norm"),
    *("ffn_norm", "layer_output_norm", "output_norm"),
)
# With FEED_FORWARD's, the tensors that a block of any known architecture may have.
USUAL = (*QKV, "attn_output", "ffn_gate_inp", "ffn_gate_inp_shexp", *NORMS, *ROPE_TABLES)
# Matrices that multiply each token once.
PRODUCTS = re.compile(
    r"""attn_(q|k|v|qkv|output|gate|q_a|q_b|kv_a_mqa) | ffn_gate_inp
    | inp_gate | proj | per_layer_model_proj | shortconv\.(in|out)_proj
    | ssm_(in|x|dt|out|alpha|beta|ba)
    | time_mix_(key|value|receptance|gate|output) | channel_mix_(key|value|receptance)""",
    re.VERBOSE,
)
