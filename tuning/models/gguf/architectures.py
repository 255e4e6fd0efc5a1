"""What a GGUF file leaves to its architecture's name, as llama.cpp computes each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

WINDOW, WINDOW_PATTERN = "attention.sliding_window", "attention.sliding_window_pattern"
ALIBI, CLAMP, SOFT_CAP = "attention.max_alibi_bias", "attention.clamp_kqv", "attn_logit_softcapping"
LOGIT_CAP, LOGIT_SCALE, RESIDUAL_SCALE = "final_logit_softcapping", "logit_scale", "residual_scale"
SHARED_CACHES, TEMPERATURE = "attention.shared_kv_layers", "attention.temperature_scale"
# Granite turns RoPE off with it. To the others it only tells how they were trained.
ROPE_SWITCH = "rope.scaling.finetuned"
# The residual is added after these, where an architecture has them.
POST_NORMS = ("post_attention_norm", "post_ffw_norm")


@dataclass(frozen=True)
class Architecture:
    rope: Literal["adjacent", "halves", "none"]
    norm: Literal["rmsnorm", "layernorm"] = "rmsnorm"
    activation: str = "silu"  # as a chain; empty if we have none for it
    is_gated: bool = True
    is_encoder: bool = False
    # The keys that it reads beyond those of every architecture, with their defaults.
    options: Mapping[str, object] = field(default_factory=dict)
    # Its tensors beyond those of every architecture.
    tensors: tuple[str, ...] = ()
    norms_before_residual: bool = False
    norms_have_weights: bool = True
    normalises_values: bool = False
    last_norm: str = "output_norm"
    rope_skips_every: int = 0  # blocks
    rope_needs_window: bool = False
    divides_logits: bool = False  # by their scale, where others multiply


_LLAMA, _QWEN = Architecture("adjacent"), Architecture("halves")
_GPT2 = Architecture("none", "layernorm", "approxgelu", is_gated=False)
_NEOX = replace(_GPT2, rope="halves")
_BERT = replace(_GPT2, is_encoder=True)
_STABLELM = Architecture("halves", "layernorm", options={"use_parallel_residual": None})
_COHERE = Architecture("adjacent", "layernorm", options={LOGIT_SCALE: 0})
_GRANITE = replace(_LLAMA, options={LOGIT_SCALE: 0, RESIDUAL_SCALE: 0}, divides_logits=True)
_OLMO2 = replace(_QWEN, tensors=POST_NORMS, norms_before_residual=True)
_GEMMA2 = replace(_OLMO2, activation="approxgelu")
_LFM2 = replace(
    _QWEN,
    options={"shortconv.l_cache": None, WINDOW_PATTERN: 0},
    tensors=("shortconv.in_proj", "shortconv.conv", "shortconv.out_proj"),
    last_norm="token_embd_norm",
)

ARCHITECTURES = {
    **dict.fromkeys(("llama", "chatglm", "deci", "deepseek", "ernie4_5"), _LLAMA),
    **dict.fromkeys(("internlm2", "xverse"), _LLAMA),
    **dict.fromkeys(("qwen", "qwen2", "qwen2moe", "qwen3", "qwen3moe"), _QWEN),
    **dict.fromkeys(("exaone", "olmoe", "phi3", "phimoe"), _QWEN),
    **dict.fromkeys(("gpt2", "starcoder"), _GPT2),
    **dict.fromkeys(("codeshell", "phi2", "starcoder2"), _NEOX),
    **dict.fromkeys(("orion", "stablelm"), _STABLELM),
    **dict.fromkeys(("lfm2", "lfm2moe"), _LFM2),
    "arcee": replace(_LLAMA, activation="relu+square", is_gated=False),
    "bert": _BERT,
    "bloom": replace(_GPT2, options={ALIBI: 8}),
    "cohere2": replace(
        _COHERE, options={LOGIT_SCALE: 0, WINDOW_PATTERN: 4}, rope_needs_window=True
    ),
    "command-r": _COHERE,
    "eurobert": replace(_QWEN, is_encoder=True),
    "exaone4": _OLMO2,
    "falcon": replace(_NEOX, tensors=("attn_norm_2",)),
    "gemma": replace(_QWEN, activation="approxgelu"),
    "gemma2": replace(
        _GEMMA2, options={SOFT_CAP: 50, LOGIT_CAP: 30, WINDOW: 4096, WINDOW_PATTERN: 2}
    ),
    "gemma3": replace(_GEMMA2, options={LOGIT_CAP: 0, WINDOW_PATTERN: 6}),
    "gemma4": replace(
        _GEMMA2,
        options={LOGIT_CAP: 0, SHARED_CACHES: 0, "embedding_length_per_layer_input": None},
        tensors=(*POST_NORMS, "inp_gate", "proj", "post_norm", "layer_output_scale"),
        normalises_values=True,
    ),
    "glm4": replace(_OLMO2, rope="adjacent"),
    "gpt-oss": replace(
        _QWEN,
        activation="",
        options={WINDOW_PATTERN: 2},
        tensors=("attn_sinks", "post_attention_norm"),
    ),
    "gptneox": replace(_NEOX, options={"use_parallel_residual": None}),
    "granite": replace(_GRANITE, options={**_GRANITE.options, ROPE_SWITCH: True}),
    "granitemoe": _GRANITE,
    "jais": Architecture("none", "layernorm", options={ALIBI: 0}),
    "jina-bert-v2": replace(_BERT, is_gated=True, options={ALIBI: 8}),
    # The defaults of its scales follow from its sizes.
    "minicpm": replace(_GRANITE, options={LOGIT_SCALE: None, RESIDUAL_SCALE: None}),
    "mistral3": replace(_LLAMA, options={TEMPERATURE: 0}),
    "mpt": replace(_GPT2, options={ALIBI: 0, CLAMP: 0}),
    "nemotron": replace(_NEOX, activation="relu+square"),
    "nomic-bert": Architecture("halves", "layernorm", is_encoder=True),
    "olmo": Architecture("adjacent", "layernorm", options={CLAMP: 0}, norms_have_weights=False),
    "olmo2": replace(_OLMO2, options={WINDOW_PATTERN: 4}),
    "refact": Architecture("none", options={ALIBI: 8}),
    "seed_oss": replace(_QWEN, tensors=("post_attention_norm",)),
    "smollm3": replace(_LLAMA, rope_skips_every=4),
}
# Only the number of blocks tells these from others of their name.
BY_BLOCKS = {
    ("baichuan", 32): _LLAMA,
    ("baichuan", 40): Architecture("none", options={ALIBI: 8}),
    ("exaone4", 64): replace(
        _OLMO2, options={WINDOW: 4096, WINDOW_PATTERN: 4}, rope_needs_window=True
    ),
}
