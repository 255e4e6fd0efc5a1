"""Attention with SmolLM2-135M's heads, against ggml's two loops; and the steps around it."""

from collections.abc import Iterator

from rvvtune.bench.figures.meter import Cost, Figure, Meter

_HEADS = "heads=9,kv_heads=3,head_size=64"
_ONE_QUERY = f"queries=1,tokens=512,{_HEADS},causal=1"
_PROMPT = f"queries=512,tokens=512,{_HEADS},causal=1"
# For the yardstick: one head of the cache, and queries that see as many tokens as the prompt's do.
_PROMPT_BAND = "queries=8,tokens=260,heads=3,kv_heads=1,head_size=64,causal=1"
_UNGROUPED = "queries=1,tokens=512,heads=3,kv_heads=3,head_size=64,causal=1"
_STEPS = (
    ("f32_kv_cache_append", "tokens=1,kv_heads=3,head_size=64"),
    ("f16_kv_cache_append", "tokens=1,kv_heads=3,head_size=64"),
    ("f32_rope", "tokens=1,heads=9,head_size=64,halves=0"),
    ("f32_rope", "tokens=1,heads=9,head_size=64,halves=1"),
    ("f32_argmax", "n=49152"),
)


def figures(meter: Meter) -> Iterator[Figure]:
    # Half of the MACs are in each loop, and neither includes the softmax.
    dot, mad = (meter.peers(loop, "64 rows of 64")["ggml"] for loop in ("f16_dot", "f16_mad"))
    ggml = (dot + mad) / Cost(2, 2, 2)
    for kernel in ("f32_attention", "f32_f16_attention"):
        one = meter.public(kernel, _ONE_QUERY)
        yield Figure(f"{kernel}, one query of 512 tokens", one.per_cycle, "MACs/cycle", (3, 3))
        yield Figure("  over ggml's f16 loops", ggml / one)
        yield Figure("  ungrouped", meter.public(kernel, _UNGROUPED).per_cycle, "MACs/cycle")
        prompt = meter.public(kernel, _PROMPT, _PROMPT_BAND)
        yield Figure("  a causal prompt of 512", prompt.per_cycle, "MACs/cycle")
        yield Figure("    over one query", one / prompt, goal=(1, 1))
    for kernel, workload in _STEPS:
        yield Figure(f"{kernel} {workload}", meter.public(kernel, workload), "cycles/element")
