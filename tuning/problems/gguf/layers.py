"""The calls that a transformer in a GGUF file makes, for a prompt and for the tokens after it.

The file holds no graph, so they follow from the tensors' names, which llama.cpp has fixed.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.problems.dimensions import Dimensions
from rvvtune.tuning.problems.gguf.header import Header, Tensor, read_header
from rvvtune.tuning.records.models import Layer

# As llama-bench has them.
_PROMPT, _GENERATE = 512, 128
_KERNELS = {
    "F32": "f32_gemm",
    "F16": "f16_gemm",
    **{x: f"f32_{x.lower()}_gemm" for x in ("Q4_0", "Q5_0", "Q8_0", "Q4_K", "Q6_K")},
}
_NAME = re.compile(r"(?:(?:\w+\.)?blk\.(\d{1,9})\.)?(.*?)(\.weight|\.bias)?", re.DOTALL)
_LOOKED_UP = re.compile(r"(.*_)?(token_embd|position_embd|token_types|pos_embd|rel_b)")
_NOT_PRODUCTS = re.compile(r".*(conv|lerp|_first|ssm_a$|ssm_d$).*", re.DOTALL)
# Their pairs are neighbours. Other architectures pair the halves of a head.
_ADJACENT_PAIRS = ("llama", "baichuan", "internlm2", "minicpm", "command-r", "olmo", "granite")


@dataclass(frozen=True)
class _Stage:
    name: str
    tokens: int  # in one pass
    context: int  # the tokens that the last of those sees
    passes: int


def gguf_layers(path: Path, dimensions: Dimensions) -> tuple[list[Layer], dict[str, int]]:
    model = _Transformer(read_header(path))
    defaults = {"prompt": _PROMPT, "generate": _GENERATE}
    defaults["prompt"] = min(_PROMPT, model.size("context_length") or _PROMPT)
    if not model.is_causal:
        del defaults["generate"]
    given = {name: dimensions.get(name) for name in defaults}
    sizes = defaults | {name: size for name, size in given.items() if size is not None}
    prompt, generate = sizes["prompt"], sizes.get("generate", 0)
    if not prompt + generate:
        raise UserError("with no tokens there is nothing to run; give --dim prompt=N")
    # Attention's time is linear in the context, so the middle token stands for all.
    stages = (
        _Stage("prompt", prompt, prompt, 1),
        _Stage("generate", 1, prompt + (generate + 1) // 2, generate),
    )
    layers = [
        replace(layer, count=layer.count * stage.passes, stage=stage.name)
        for stage in stages
        if stage.tokens and stage.passes
        for layer in model.layers(stage)
    ]
    return layers, sizes


class _Transformer:
    def __init__(self, header: Header) -> None:
        self._metadata = header.metadata
        self._architecture = str(header.metadata.get("general.architecture", ""))
        self.is_causal = self._value("attention.causal") is not False
        # By block and role. Biases are packed with their weights.
        self._tensors: list[tuple[int | None, str, Tensor]] = []
        for tensor in header.tensors:
            parts = _NAME.fullmatch(tensor.name)
            if parts and parts[3] != ".bias" and math.prod(tensor.shape):
                self._tensors.append((int(parts[1]) if parts[1] else None, parts[2], tensor))
        if not self._tensors:
            raise UserError("it holds no weights; name the model, not its vocabulary")
        self._roles = {(block, role) for block, role, _ in self._tensors}

    def size(self, key: str, block: int | None = None) -> int:
        """0 if the file does not say. Some files have one for each block."""
        value = self._value(key)
        if isinstance(value, list) and block is not None and block < len(value):
            value = value[block]
        return value if isinstance(value, int) and value > 0 else 0

    def layers(self, stage: _Stage) -> Iterator[Layer]:
        outputs = [x for block, role, x in self._tensors if (block, role) == (None, "output")]
        for block, role, tensor in self._tensors:
            if role == "attn_output":
                yield from self._attention(block, tensor, stage)
            if tensor not in outputs:
                yield from self._layers_of(block, role, tensor, stage.tokens)
        # Without an output matrix the embedding serves. Only the last token needs logits.
        tied = [x for _, role, x in self._tensors if role == "token_embd" and self.is_causal]
        for tensor in [x for x in outputs or tied if len(x.shape) == 2][:1]:
            yield from _product(tensor, 1, "")
            yield Layer("next token", "argmax", "f32_argmax", f"n={tensor.shape[1]}")

    def _value(self, key: str) -> object:
        return self._metadata.get(f"{self._architecture}.{key}")

    def _layers_of(
        self, block: int | None, role: str, tensor: Tensor, tokens: int
    ) -> Iterator[Layer]:
        shape = "x".join(map(str, reversed(tensor.shape)))
        rank = len(tensor.shape)
        if _LOOKED_UP.fullmatch(role):
            yield Layer(tensor.name, "look-up", workload=f"{tokens} rows of {shape}")
        elif "norm" in role and rank in (1, 2):
            yield self._norm(block, role, tensor, tokens)
        elif role.endswith("_exps") and rank == 3:
            yield from self._experts(block, role, tensor, tokens)
        elif rank == 2 and not _NOT_PRODUCTS.fullmatch(role):
            yield from _product(tensor, tokens, self._chain(block, role))
        elif not role.startswith("rope_"):
            yield Layer(tensor.name, role, workload=shape)

    def _norm(self, block: int | None, role: str, tensor: Tensor, tokens: int) -> Layer:
        is_rms = self._value("attention.layer_norm_epsilon") is None
        op = "rmsnorm" if is_rms else "layernorm"
        heads, kv_heads, head_size = self._heads(block)
        rows, n = tokens, tensor.shape[0]
        if n == head_size:
            rows *= {"attn_q_norm": heads, "attn_k_norm": kv_heads}.get(role, 1)
        elif role == "output_norm" and self.is_causal:
            rows = 1
        return Layer(tensor.name, op, f"f32_{op}", f"rows={rows},n={n}")

    def _experts(
        self, block: int | None, role: str, tensor: Tensor, tokens: int
    ) -> Iterator[Layer]:
        """The tokens are taken to spread evenly over the experts."""
        choices = tokens * (self.size("expert_used_count") or 1)
        busy = min(tensor.shape[2], choices)
        for layer in _product(tensor, round(choices / busy), self._chain(block, role)):
            yield replace(layer, count=busy)
        if role == "ffn_down_exps":
            yield Layer(f"blk.{block}", "routing to experts", workload=f"{choices} choices")

    def _chain(self, block: int | None, role: str) -> str:
        """The activation, the gate and the residual go with the product before them."""
        is_gated = (block, role.replace("ffn_up", "ffn_gate")) in self._roles
        kind = re.sub(r"_(exps|shexp)$", "", role)
        if kind == "ffn_gate":
            activation = "approxgelu" if self._architecture.startswith("gemma") else "silu"
            return f"{activation}+mul:f32:per_tensor"
        if kind == "ffn_up" and not is_gated:
            return "silu" if self._architecture == "phi3" else "approxgelu"
        return "sum" if kind in ("attn_output", "ffn_down") else ""

    def _heads(self, block: int | None) -> tuple[int, int, int]:
        heads = self.size("attention.head_count", block)
        kv_heads = self.size("attention.head_count_kv", block) or heads
        head_size = self.size("attention.key_length") or self.size("embedding_length") // (
            heads or 1
        )
        return heads, kv_heads, head_size

    def _attention(self, block: int | None, output: Tensor, stage: _Stage) -> Iterator[Layer]:
        name, tokens = output.name.partition(".attn_output")[0], stage.tokens
        heads, kv_heads, head_size = self._heads(block)
        if not (heads and head_size):
            yield Layer(name, "attention", note="the file does not give its heads")
            return
        if self.size("attention.value_length") not in (0, head_size):
            yield Layer(name, "attention", note="its keys and values differ in size")
            return
        if (None, "position_embd") not in self._roles:
            halves = int(self._architecture not in _ADJACENT_PAIRS)
            for what, count in (("queries", heads), ("keys", kv_heads)):
                sizes = f"tokens={tokens},heads={count},head_size={head_size},halves={halves}"
                yield Layer(name, f"RoPE of {what}", "f32_rope", sizes)
        cache = f"kv_heads={kv_heads},head_size={head_size}"
        yield Layer(name, "cache", "f16_kv_cache_append", f"tokens={tokens},{cache}")
        sizes = f"queries={tokens},tokens={stage.context},heads={heads},{cache}"
        yield Layer(name, "attention", "f32_f16_attention", f"{sizes},causal={self.is_causal:d}")


def _product(tensor: Tensor, m: int, chain: str) -> Iterator[Layer]:
    name, (k, n, *_) = tensor.name, tensor.shape
    op, shape, post = f"{tensor.type} product", f"{m}x{k}:{k}x{n}", f",post={chain}" * bool(chain)
    if tensor.type not in _KERNELS:
        yield Layer(name, op, workload=shape, note=f"no kernel takes {tensor.type} weights")
    elif tensor.type == "F16":
        # That product takes and gives halves, and the rest of the model is in f32.
        yield Layer(name, "to halves", "f16_from_f32", f"n={m * k}")
        yield Layer(name, op, _KERNELS["F16"], shape)
        yield Layer(name, "to floats", "f16_to_f32", f"n={m * n}")
        if chain:
            yield Layer(name, "post-ops", "f32_chain", f"rows={m},channels={n}{post}")
    else:
        yield Layer(name, op, _KERNELS[tensor.type], shape + post)
