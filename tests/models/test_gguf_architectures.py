"""A GGUF model's layers are those that llama.cpp computes, or are named as not covered."""

import gguf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import llama_tensors, read, write_gguf
from support import ROOT

from rvvtune.tuning.models.gguf.architectures import ARCHITECTURES, BY_BLOCKS
from rvvtune.tuning.models.gguf.stages import Stage

WINDOW, PATTERN = "attention.sliding_window", "attention.sliding_window_pattern"
GATED = "8x64:64x256,post=silu+mul:f32:per_tensor"


class Listing:
    def __init__(self, folder, architecture, keys=None, tensors=None, dims="prompt=8,generate=0"):
        tensors = tensors or llama_tensors(1)
        [path] = write_gguf(folder / "model.gguf", tensors, keys, architecture=architecture)
        self.layers = [x.layer for x in read(path, dims).layers]

    def calls(self, kernel):
        found = {}
        for x in self.layers:
            if x.kernel == kernel:
                found[x.workload] = found.get(x.workload, 0) + x.count
        return found

    def why(self, op):
        return "".join(x.note for x in self.layers if x.op.startswith(op) and not x.kernel)

    @property
    def products(self):
        return self.calls("f32_q4_0_gemm")

    @property
    def chains(self):
        return {x.partition("post=")[2] for x in self.products} - {""}


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gguf")
    return lambda *arguments, **named: Listing(folder, *arguments, **named)


def block(number=0, **shapes):
    """A role has _ for its dots, twice. Matrices are Q4_0."""
    return {
        f"blk.{number}.{role.replace('__', '.')}.weight": ("Q4_0" if shape[1:] else "F32", shape)
        for role, shape in shapes.items()
    }


def without(tensors, *roles):
    return {name: x for name, x in tensors.items() if name.split(".")[-2] not in roles}


def test_every_architecture_is_spelt_as_files_have_it():
    names = {*ARCHITECTURES, *(name for name, _ in BY_BLOCKS)}
    assert names <= set(gguf.MODEL_ARCH_NAMES.values())


@pytest.mark.parametrize(
    ("row", "rope"), [("neighbours", "adjacent"), ("halves", "halves"), ("no RoPE", "none")]
)
def test_the_manual_lists_the_architectures(row, rope):
    line = (ROOT / "docs/models.md").read_text().partition(f"| {row} | ")[2].partition(" |")[0]
    known = [*ARCHITECTURES.items(), *((name, x) for (name, _), x in BY_BLOCKS.items())]
    assert {x.split()[0] for x in line.split(", ")} == {name for name, x in known if x.rope == rope}


@pytest.mark.parametrize(
    ("architectures", "halves"),
    [
        ("llama smollm3 mistral3 granitemoe granite arcee chatglm glm4 olmo command-r", {"0"}),
        ("qwen2 qwen3 gemma gemma2 phi2 phi3 olmo2 falcon gptneox lfm2 stablelm", {"1"}),
        ("bloom gpt2 mpt refact jais starcoder", set()),
    ],
)
def test_rope_pairs_as_the_architecture_does(listing, architectures, halves):
    for name in architectures.split():
        found = listing(name)
        assert {x[-1] for x in found.calls("f32_rope")} == halves, name
        assert not found.why("RoPE")


@pytest.mark.parametrize(
    ("architecture", "keys", "blocks", "turning"),
    [
        ("smollm3", {}, 8, 6),
        ("cohere2", {WINDOW: 4096}, 8, 6),
        ("granite", {"rope.scaling.finetuned": False}, 2, 0),
        ("llama", {"rope.scaling.finetuned": False}, 2, 2),
        ("baichuan", {"block_count": 32}, 2, 2),
        ("baichuan", {"block_count": 40}, 2, 0),
    ],
)
def test_some_blocks_have_no_rope(listing, architecture, keys, blocks, turning):
    found = listing(architecture, keys, llama_tensors(blocks))
    assert sum(found.calls("f32_rope").values()) == 2 * turning


def test_only_part_of_a_head_may_turn(listing):
    found = listing("phi2", {"rope.dimension_count": 6})
    assert [*found.calls("f32_rope")] == [
        f"tokens=8,heads={x},head_size=6,halves=1" for x in (4, 2)
    ]
    assert "whole pairs" in listing("phi2", {"rope.dimension_count": 18}).why("RoPE")


@pytest.mark.parametrize(
    ("architecture", "keys", "cause"),
    [
        ("gemma2", {}, "soft cap"),
        ("gemma2", {"attn_logit_softcapping": 50.0}, "soft cap"),
        ("llama", {"attn_logit_softcapping": 50.0}, "llama.attn_logit_softcapping"),
        ("bloom", {}, "ALiBi"),
        ("mpt", {"attention.max_alibi_bias": 8.0}, "ALiBi"),
        ("llama", {"attention.kv_lora_rank": 8}, "llama.attention.kv_lora_rank"),
        ("llama", {WINDOW: 4}, "which blocks"),
        ("gemma3", {WINDOW: 4}, "longer than its sliding window of 4"),
        ("llama", {"attention.key_length": 32}, "do not have the heads"),
        ("deci", {"attention.head_count_kv": [0]}, "does not give its heads"),
    ],
)
def test_attention_that_is_not_the_kernels_says_why(listing, architecture, keys, cause):
    found = listing(architecture, keys)
    assert cause in found.why("attention")
    assert not found.calls("f32_f16_attention")


def test_what_changes_no_call_is_passed_over(listing):
    keys = {"attention.clamp_kqv": 0.0, "rope.scaling.factor": 4.0, WINDOW: 8, "/my.note": "any"}
    assert listing("llama", keys).layers == listing("llama").layers


def test_a_norm_before_the_residual_keeps_it_out_of_the_product(listing):
    found = listing(
        "gemma2", {}, llama_tensors(1) | block(post_attention_norm=(64,), post_ffw_norm=(64,))
    )
    assert found.chains == {"approxgelu+mul:f32:per_tensor"}
    assert found.calls("f32_add") == {"n=512": 2}
    assert [*found.calls("f32_q8_0_gemm")] == ["1x64:64x100,post=linear:0.033333335+tanh+linear:30"]
    # Here a tensor of the same name comes after the residual.
    found = listing("seed_oss", {}, llama_tensors(1) | block(post_attention_norm=(64,)))
    assert "sum" in found.chains
    assert not found.calls("f32_add")


def test_scales_and_clamps_are_post_ops(listing):
    found = listing("granite", {"residual_scale": 0.25, "logit_scale": 8.0})
    assert found.chains == {"linear:0.25+sum", "silu+mul:f32:per_tensor"}
    assert [*found.calls("f32_q8_0_gemm")] == ["1x64:64x100,post=linear:0.125"]
    assert "clip:-8:8" in listing("olmo", {"attention.clamp_kqv": 8.0}).chains
    assert "does not give its scale" in listing("minicpm").why("residual")


def test_each_block_has_its_own_heads_window_and_cache(listing):
    tensors = {}
    for number, size in enumerate((8, 32, 8)):
        tensors |= block(number, attn_q=(4 * size, 64), attn_k=(2 * size, 64))
        tensors |= block(number, attn_q_norm=(size,), attn_output=(64, 4 * size))
    keys = {f"attention.{x}_length": 32 for x in ("key", "value")}
    keys |= {f"attention.{x}_length_swa": 8 for x in ("key", "value")}
    keys |= {WINDOW: 16, PATTERN: [True, False, True], "attention.shared_kv_layers": 1}
    found = listing("gemma4", keys, tensors, "prompt=0,generate=99")
    assert found.calls("f32_f16_attention") == {
        "queries=1,tokens=14,heads=4,kv_heads=2,head_size=8,causal=1": 2 * 99,
        "queries=1,tokens=50,heads=4,kv_heads=2,head_size=32,causal=1": 99,
    }
    assert found.calls("f16_kv_cache_append")["tokens=1,kv_heads=2,head_size=8"] == 99
    assert found.products["1x64:64x16"] == 99
    assert found.calls("f32_rmsnorm")["rows=4,n=8"] == 2 * 99


@given(st.integers(0, 50), st.integers(1, 50), st.integers(1, 120))
def test_a_stages_context_is_the_mean_of_its_passes(past, passes, window):
    seen = [min(past + 1 + x, window) for x in range(passes)]
    assert Stage("", 1, past, passes).context(window) == sum(seen) // passes


@pytest.mark.parametrize("architecture", ["phi3", "chatglm"])
def test_a_fused_gate_is_two_products(listing, architecture):
    tensors = without(llama_tensors(1), "ffn_gate") | block(ffn_up=(512, 64))
    found = listing(architecture, {}, tensors)
    assert found.products == listing("llama").products
    assert found.products[GATED] == 1


def test_the_activation_is_the_architectures(listing):
    plain = without(llama_tensors(1), "ffn_gate")
    assert listing("gpt2", {}, plain).chains == {"approxgelu", "sum"}
    assert listing("nemotron", {}, plain).chains == {"relu+square", "sum"}
    assert "not those of this architecture" in listing("llama", {}, plain).why("activation")


def test_the_projections_of_a_convolution_are_products(listing):
    tensors = block(shortconv__in_proj=(192, 64), shortconv__out_proj=(64, 64))
    tensors["blk.0.shortconv.conv.weight"] = ("F32", (64, 3))
    found = listing("lfm2", {}, tensors | {"token_embd_norm.weight": ("F32", (64,))})
    assert found.products == {"8x64:64x192": 1, "8x64:64x64,post=sum": 1}
    assert found.why("shortconv.conv")
    assert found.calls("f32_rmsnorm") == {"rows=1,n=64": 1}


@settings(max_examples=15)
@given(st.integers(2, 9), st.integers(1, 2), st.integers(1, 40))
def test_the_used_experts_run_however_they_are_stored(listing, experts, used, tokens):
    shapes = {"ffn_gate": (32, 64), "ffn_up": (32, 64), "ffn_down": (64, 32)}
    stored = [
        {f"{role}_exps": (experts, *shape) for role, shape in shapes.items()},
        {f"{role}__{i}": shape for i in range(experts) for role, shape in shapes.items()},
        {"ffn_gate_up_exps": (experts, 64, 64), "ffn_down_exps": (experts, 64, 32)},
    ]
    keys, dims = {"expert_used_count": used}, f"prompt={tokens},generate=0"
    first, *others = (listing("llama", keys, block(**x), dims).products for x in stored)
    assert others == [first, first]
    assert sum(int(x.partition("x")[0]) * count for x, count in first.items()) == 3 * used * tokens


def test_experts_need_their_count(listing):
    found = listing("llama", {}, block(ffn_down_exps=(8, 64, 32)))
    assert "how many of its 8 experts" in found.why("experts")
    assert not found.products


@pytest.mark.parametrize(
    ("architecture", "keys", "cause"),
    [
        ("novel", {}, "the architecture 'novel'"),
        ("llama", {"hidden_activation": "relu"}, "llama.hidden_activation"),
        ("llama", {"/prism.hadamard.version": 1}, "prism.hadamard.version"),
    ],
)
def test_of_an_unknown_model_only_the_products_are_covered(listing, architecture, keys, cause):
    found = listing(architecture, keys)
    assert {x.kernel for x in found.layers} == {"", "f32_q4_0_gemm"}
    assert not found.chains
    for op in ("attention", "norm", "activation", "residual", "logits"):
        assert cause in found.why(op)


def test_an_unknown_key_or_tensor_uncovers_only_what_it_may_change(listing):
    found = listing("qwen2", {"rope.dimension_sections": [2, 3, 3, 0]})
    assert "dimension_sections" in found.why("RoPE")
    assert found.calls("f32_f16_attention")
    found = listing("llama", {}, llama_tensors(2) | block(1, ffn_sub_norm=(256,), novel=(64, 64)))
    assert "ffn_sub_norm" in found.why("activation")
    assert found.why("novel")
    assert found.products[GATED] == 1


def test_norms_follow_the_architecture_and_their_shapes(listing):
    bare = without(llama_tensors(2), "attn_norm", "ffn_norm", "output_norm")
    assert listing("olmo", {}, bare).calls("f32_layernorm") == {"rows=8,n=64": 4, "rows=1,n=64": 1}
    tensors = llama_tensors(1) | {"blk.0.attn_q_norm.weight": ("F32", (4, 16))}
    assert listing("command-r", {}, tensors).calls("f32_layernorm")["rows=8,n=16"] == 4


def test_drafting_blocks_do_not_run_and_a_pooled_model_gives_no_logits(listing):
    keys = {"block_count": 2, "nextn_predict_layers": 1}
    assert listing("llama", keys, llama_tensors(2)).products == listing("llama").products
    assert not listing("qwen3", {"pooling_type": 3}, dims="prompt=8").calls("f32_argmax")


VALUES = st.integers(0, 2**32 - 1) | st.floats(width=32) | st.booleans() | st.sampled_from("ab")
KEYS = sorted({key for x in ARCHITECTURES.values() for key in x.options})
KEYS += ["block_count", "attention.head_count", "rope.dimension_count", "expert_used_count"]


@settings(max_examples=60)
@given(
    st.sampled_from(sorted(ARCHITECTURES)),
    st.dictionaries(st.sampled_from(KEYS), VALUES | VALUES.map(lambda x: [x]), max_size=4),
)
def test_whatever_the_keys_hold_each_matrix_is_multiplied_once(listing, architecture, keys):
    keys.pop("attention.shared_kv_layers", None)
    found = listing(architecture, keys, dims="prompt=8")
    prompt = [x for x in found.layers if x.stage == "prompt" and x.kernel == "f32_q4_0_gemm"]
    assert sum(x.count for x in prompt) == 7
