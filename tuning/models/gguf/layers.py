"""The calls that a transformer in a GGUF file makes, for a prompt and for the tokens after it.

The file holds no graph, so they follow from its architecture, its keys and its tensors' names.
What does not follow from those is a layer without a kernel, which says why.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.gguf import names
from rvvtune.tuning.models.gguf.architectures import POST_NORMS
from rvvtune.tuning.models.gguf.attention import attention_layers, heads_of, shares_cache
from rvvtune.tuning.models.gguf.header import Tensor, read_header
from rvvtune.tuning.models.gguf.model import Block, Part, Transformer
from rvvtune.tuning.models.gguf.products import logit_layers, matrix_layers
from rvvtune.tuning.models.gguf.stages import Stage, stages_of
from rvvtune.tuning.records.models import Layer

_BEFORE_RESIDUAL = (*POST_NORMS, "post_norm")


def gguf_layers(path: Path, dimensions: Dimensions) -> tuple[list[Layer], dict[str, int]]:
    model = Transformer(read_header(path))
    stages, sizes = stages_of(model, dimensions)
    layers = [
        replace(
            layer, count=layer.count * stage.passes, stage=stage.name, split=_split(layer, stage)
        )
        for stage in stages
        for layer in _pass(model, stage)
    ]
    return layers, sizes


def _split(layer: Layer, stage: Stage) -> str | None:
    """Threads share the tokens of a step whose kernel has no parts."""
    size = layer.workload.partition("=")[0]
    is_by_token = layer.kernel and layer.op != "argmax" and size in ("rows", "tokens", "n")
    return size if is_by_token and stage.tokens > 1 else None


def _pass(model: Transformer, stage: Stage) -> Iterator[Layer]:
    ends, last_norm = model.ends, model.architecture.last_norm
    if cause := ends.unknown.get(Part.REST):
        yield Layer(ends.name, "steps without weights", note=cause)
    for role in ends.tensors:
        if role not in (last_norm, "output"):
            yield from _tensor_layers(model, ends, role, stage.tokens)
    # The last blocks may only draft further tokens, which a plain run does not.
    drafts = model.size("nextn_predict_layers")
    for block in model.blocks:
        if not drafts or (block.number or 0) < model.block_count - drafts:
            yield from _block_layers(model, block, stage)
    rows = 1 if model.generates else stage.tokens
    if last_norm in ends.tensors:
        yield from _tensor_layers(model, ends, last_norm, rows)
    yield from _weightless_norms(model, ends, rows, 1)
    if model.generates:
        yield from _output_layers(model)
    elif model.size("pooling_type"):
        yield Layer(ends.name, "pooling", workload=f"{rows} rows")


def _block_layers(model: Transformer, block: Block, stage: Stage) -> Iterator[Layer]:
    unused = ("attn_k", "attn_k_norm", "attn_v") if shares_cache(model, block) else ()
    yield from _weightless_norms(model, block, stage.tokens, 2)
    for role in block.tensors:
        if role == "attn_output":
            yield from attention_layers(model, block, stage)
        if role not in unused:
            yield from _tensor_layers(model, block, role, stage.tokens)


def _output_layers(model: Transformer) -> Iterator[Layer]:
    """Without an output matrix the embedding serves."""
    tensors, cause = model.ends.tensors, model.ends.unknown.get(Part.REST)
    matrix = tensors.get("output") or tensors.get("token_embd")
    if matrix and len(matrix.shape) == 2 and ("output" in tensors or not cause):
        yield from logit_layers(model, matrix)
    elif matrix:
        yield _uncovered(matrix, "logits", cause or "it is not a matrix")


def _tensor_layers(model: Transformer, block: Block, role: str, tokens: int) -> Iterator[Layer]:
    tensor = block.tensors[role]
    is_product = names.PRODUCTS.fullmatch(role) or names.FEED_FORWARD.fullmatch(role)
    is_matrix = len(tensor.shape) == 2 and not role.endswith("_exps")
    is_known = role in names.NORMS or role in model.architecture.tensors
    if role in names.LOOKED_UP:
        yield Layer(tensor.name, "look-up", workload=f"{tokens} rows of {_shape(tensor)}")
    elif is_product and (is_matrix or role in block.experts):
        yield from matrix_layers(model, block, role, tokens)
    elif is_known and "norm" in role:
        yield from _norm_layers(model, block, role, tokens)
    elif role not in names.ROPE_TABLES:
        cause = "no kernel does it" if is_known else "rvvtune does not know how it is used"
        # Without their numbers, the like tensors of an encoder's blocks are listed as one.
        yield _uncovered(tensor, re.sub(r"\.[0-9]+\.", ".", role), cause)


def _norm_layers(model: Transformer, block: Block, role: str, tokens: int) -> Iterator[Layer]:
    tensor, cause = block.tensors[role], block.unknown.get(Part.REST, "")
    # A matrix has the weights of a norm for each head.
    n, count = (*tensor.shape, 1, 1)[:2]
    width = n
    if role in ("attn_q_norm", "attn_k_norm"):
        heads = heads_of(model, block)
        width = (heads.queries if role == "attn_q_norm" else heads.keys) * heads.key_size
        cause = cause or heads.unknown
    if cause or len(tensor.shape) > 2 or width % (n * count):
        yield _uncovered(tensor, "norm", cause or "its weights do not fit its rows")
        return
    yield _norm(model, tensor.name, tokens * width // (n * count), n, count)
    if model.architecture.norms_before_residual and role in _BEFORE_RESIDUAL:
        yield Layer(tensor.name, "residual", "f32_add", f"n={tokens * n}")


def _weightless_norms(model: Transformer, block: Block, rows: int, count: int) -> Iterator[Layer]:
    if not model.architecture.norms_have_weights and Part.REST not in block.unknown:
        yield _norm(model, block.name, rows, model.size("embedding_length"), count)


def _norm(model: Transformer, name: str, rows: int, n: int, count: int) -> Layer:
    op = model.architecture.norm
    return Layer(name, op, f"f32_{op}", f"rows={rows},n={n}", count)


def _uncovered(tensor: Tensor, op: str, cause: str) -> Layer:
    return Layer(tensor.name, op, workload=_shape(tensor), note=cause)


def _shape(tensor: Tensor) -> str:
    return "x".join(map(str, reversed(tensor.shape)))
