"""A block's attention: RoPE, the cache, and the attention itself."""

from collections.abc import Iterator
from dataclasses import dataclass

from rvvtune.tuning.models.gguf.architectures import (
    ALIBI,
    ROPE_SWITCH,
    SHARED_CACHES,
    SOFT_CAP,
    TEMPERATURE,
    WINDOW,
    WINDOW_PATTERN,
)
from rvvtune.tuning.models.gguf.model import Block, Part, Transformer
from rvvtune.tuning.models.gguf.stages import Stage
from rvvtune.tuning.records.models import Layer

_UNSUPPORTED = {
    SOFT_CAP: "its scores have a soft cap, which the kernel lacks",
    ALIBI: "its scores have a bias for each head (ALiBi), which the kernel lacks",
}


@dataclass(frozen=True)
class Heads:
    queries: int
    keys: int
    key_size: int
    value_size: int
    turned: int  # of a head's elements, by RoPE
    unknown: str  # why these are not known, if they are not


def heads_of(model: Transformer, block: Block) -> Heads:
    queries = model.size("attention.head_count", block)
    keys = model.size("attention.head_count_kv", block, queries)

    def size(key: str, usual: int) -> int:
        whole = model.size(key, block, usual)
        return model.size(f"{key}_swa", block, whole) if _slides(model, block) else whole

    share = model.size("embedding_length") // (queries or 1)
    key_size, value_size = (size(f"attention.{x}_length", share) for x in ("key", "value"))
    widths = {
        "attn_q": queries * key_size,
        "attn_k": keys * key_size,
        "attn_v": keys * value_size,
        "attn_qkv": (queries + keys) * key_size + keys * value_size,
    }
    tensors, unknown = block.tensors, block.unknown.get(Part.ATTENTION, "")
    if not (queries and keys and key_size):
        unknown = unknown or "the file does not give its heads"
    if any(tensors[x].shape[-1] != n for x, n in widths.items() if x in tensors):
        unknown = unknown or "its tensors do not have the heads that the file's keys give"
    turned = size("rope.dimension_count", key_size)
    return Heads(queries, keys, key_size, value_size, turned, unknown)


def shares_cache(model: Transformer, block: Block) -> bool:
    """Whether it attends to an earlier block's keys and values, and makes none."""
    shared = model.option(SHARED_CACHES)
    return bool(shared and (block.number or 0) >= model.block_count - shared)


def attention_layers(model: Transformer, block: Block, stage: Stage) -> Iterator[Layer]:
    heads, tokens = heads_of(model, block), stage.tokens
    if heads.unknown:
        yield Layer(block.name, "attention", note=heads.unknown)
        return
    has_cache = not shares_cache(model, block)
    counts = {"queries": heads.queries} | ({"keys": heads.keys} if has_cache else {})
    for what, count in counts.items():
        yield from _rope(model, block, heads, f"RoPE of {what}", f"tokens={tokens},heads={count}")
    if model.option(TEMPERATURE) != 0:
        yield Layer(block.name, "scaling of queries", note="each position has its own factor")
    if model.architecture.normalises_values and has_cache:
        sizes = f"rows={tokens * heads.keys},n={heads.value_size}"
        yield Layer(block.name, "rmsnorm", "f32_rmsnorm", sizes)
    if heads.key_size != heads.value_size:
        yield Layer(block.name, "attention", note="its keys and values differ in size")
        return
    cache = f"kv_heads={heads.keys},head_size={heads.key_size}"
    if has_cache:
        yield Layer(block.name, "cache", "f16_kv_cache_append", f"tokens={tokens},{cache}")
    window = (_slides(model, block) is not False and model.size(WINDOW, block)) or stage.end
    sizes = f"queries={tokens},tokens={stage.context(window)},heads={heads.queries},{cache}"
    sizes += f",causal={model.is_causal:d}"
    if cause := _why_not_plain(model, block, stage, window):
        yield Layer(block.name, "attention", workload=sizes, note=cause)
    else:
        # A prompt has just filled the cache that it reads.
        weights = "" if tokens == stage.context(window) else None
        yield Layer(block.name, "attention", "f32_f16_attention", sizes, weights=weights)


def _why_not_plain(model: Transformer, block: Block, stage: Stage, window: int) -> str:
    for key, cause in _UNSUPPORTED.items():
        if model.option(key) != 0:
            return cause
    if "attn_sinks" in block.tensors:
        return "its softmax has a sink, which the kernel lacks"
    if window < stage.end and _slides(model, block) is None:
        return f"the file does not say which blocks have its sliding window of {window}"
    # One query needs no mask, since its cache can be a ring as long as the window.
    if window < stage.tokens:
        return f"the prompt is longer than its sliding window of {window}"
    return ""


def _slides(model: Transformer, block: Block) -> bool | None:
    """Whether it sees only a window of the tokens. None if that is not known."""
    pattern = model.value(WINDOW_PATTERN, block)
    if isinstance(model.value(WINDOW_PATTERN), list):
        return bool(pattern) if isinstance(pattern, int) else None
    if not model.value(WINDOW):
        return False
    if WINDOW_PATTERN not in model.architecture.options or not isinstance(pattern, int):
        return None
    # The last block of each period sees everything.
    return pattern == 0 or ((block.number or 0) + 1) % pattern != 0


def _rope(model: Transformer, block: Block, heads: Heads, op: str, sizes: str) -> Iterator[Layer]:
    architecture, size, turned = model.architecture, heads.key_size, heads.turned
    period, slides = architecture.rope_skips_every, _slides(model, block)
    if (
        architecture.rope == "none"
        or model.value("rope.dimension_count") == 0
        or (ROPE_SWITCH in architecture.options and not model.value(ROPE_SWITCH))
        or (period and ((block.number or 0) + 1) % period == 0)
        or (architecture.rope_needs_window and slides is False and model.value(WINDOW))
    ):
        return
    cause = block.unknown.get(Part.ROPE, "")
    if architecture.rope_needs_window and not slides:
        cause = cause or "the file does not say which blocks have a sliding window, and so RoPE"
    if turned % 2 or not 0 < turned <= size:
        cause = cause or f"the elements that turn are not whole pairs within a head of {size}"
    if cause:
        yield Layer(block.name, op, note=cause)
        return
    # In place, the rest of a head costs nothing.
    note = f"only {turned} of a head's {size} elements turn" * (turned < size)
    sizes += f",head_size={turned},halves={architecture.rope == 'halves':d}"
    yield Layer(block.name, op, "f32_rope", sizes, note=note)
