"""Products with a model's matrices, and the steps that go with them as post-ops."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rvvtune.generator.gguf_types import block_types
from rvvtune.tuning.models.gguf.architectures import (
    CLAMP,
    LOGIT_CAP,
    LOGIT_SCALE,
    RESIDUAL_SCALE,
)
from rvvtune.tuning.models.gguf.header import Tensor
from rvvtune.tuning.models.gguf.model import Block, Part, Transformer
from rvvtune.tuning.models.gguf.names import FEED_FORWARD, QKV
from rvvtune.tuning.records.models import Layer

_KERNELS = {
    "F32": "f32_gemm",
    "F16": "f16_gemm",
    **{name.upper(): f"f32_{name}_gemm" for name in block_types()},
}
_GATING = "mul:f32:per_tensor"


@dataclass(frozen=True)
class _After:
    """What follows a product: a chain, or else a step that is not known, and why."""

    chain: str = ""
    step: str = ""
    cause: str = ""


def matrix_layers(model: Transformer, block: Block, role: str, tokens: int) -> Iterator[Layer]:
    tensor, shares = block.tensors[role], {tokens: 1}
    if experts := block.experts.get(role):
        used = model.size("expert_used_count", block)
        if not 0 < used <= experts:
            cause = f"the file does not say how many of its {experts} experts a token uses"
            yield Layer(tensor.name, "experts", note=cause)
            return
        # The tokens are taken to spread evenly over the experts.
        rows, busier = divmod(tokens * used, experts)
        shares = {rows + 1: busier, rows: experts - busier}
    for matrix, after in _products(model, block, role):
        for rows, count in shares.items():
            if rows and count:
                yield from (replace(x, count=count) for x in _layers(matrix, rows, after))
    if experts and role == "ffn_down_exps":
        yield Layer(block.name, "routing to experts", workload=f"{tokens * used} choices")


def logit_layers(model: Transformer, matrix: Tensor) -> Iterator[Layer]:
    """Only the last token needs logits."""
    scale, cap = model.option(LOGIT_SCALE), model.option(LOGIT_CAP)
    if Part.REST in model.ends.unknown:
        after = _After()
    elif scale is None or cap is None:
        after = _After(step="scaling of logits", cause="the file does not give the factor")
    else:
        steps = [_times(1 / scale if model.architecture.divides_logits else scale)] if scale else []
        after = _After("+".join(steps + ([_times(1 / cap), "tanh", _times(cap)] if cap else [])))
    yield from _layers(matrix, 1, after)
    yield Layer("next token", "argmax", "f32_argmax", f"n={matrix.shape[1]}")


def _products(model: Transformer, block: Block, role: str) -> list[tuple[Tensor, _After]]:
    if named := FEED_FORWARD.fullmatch(role):
        return _feed_forward(model, block, *named.groups())
    after = _After()
    if role in ("attn_output", "shortconv.out_proj"):
        after = _residual(model, block, Part.ATTENTION)
    elif role in QKV and Part.ATTENTION not in block.unknown:
        if (limit := model.option(CLAMP)) is None:
            after = _After(step="clamp", cause=f"{CLAMP} is not a positive number")
        elif limit:
            after = _After(f"clip:{-limit:.9g}:{limit:.9g}")
    elif role == "inp_gate" and Part.REST not in block.unknown:
        after = _After(f"{model.architecture.activation}+{_GATING}")
    return [(block.tensors[role], after)]


def _feed_forward(
    model: Transformer, block: Block, kind: str, suffix: str
) -> list[tuple[Tensor, _After]]:
    tensor, architecture = block.tensors[f"ffn_{kind}{suffix}"], model.architecture
    if kind == "down":
        # What experts give is weighed first, which is a part of routing.
        return [(tensor, _After() if suffix else _residual(model, block, Part.FEED_FORWARD))]
    if kind == "up" and f"ffn_gate{suffix}" in block.tensors:
        return [(tensor, _After())]
    down, (k, n, *_) = block.tensors.get(f"ffn_down{suffix}"), tensor.shape
    is_fused = architecture.is_gated and kind != "gate"
    cause = block.unknown.get(Part.FEED_FORWARD, "")
    if not architecture.activation:
        cause = cause or "rvvtune has no post-ops for this architecture's"
    fits = down and n == down.shape[0] * (2 if is_fused else 1)
    if not fits or (kind != "up" and not architecture.is_gated):
        cause = cause or "its matrices are not those of this architecture"
    if cause:
        return [(tensor, _After(step="activation", cause=cause))]
    after = _After(architecture.activation + f"+{_GATING}" * architecture.is_gated)
    if is_fused:
        # Each half of the rows is a matrix of its own.
        half = replace(tensor, shape=(k, n // 2))
        return [(half, _After()), (half, after)]
    return [(tensor, after)]


def _residual(model: Transformer, block: Block, part: Part) -> _After:
    if model.architecture.norms_before_residual and Part.REST not in block.unknown:
        return _After()
    if cause := block.unknown.get(part):
        return _After(step="residual", cause=cause)
    if (scale := model.option(RESIDUAL_SCALE)) is None:
        return _After(step="residual", cause="the file does not give its scale")
    return _After(f"{_times(scale)}+sum" if scale else "sum")


def _times(factor: float) -> str:
    return f"linear:{factor:.9g}"


def _layers(matrix: Tensor, m: int, after: _After) -> Iterator[Layer]:
    name, (k, n, *_) = matrix.name, matrix.shape
    op, shape = f"{matrix.type} product", f"{m}x{k}:{k}x{n}"
    post = f",post={after.chain}" * bool(after.chain)
    if matrix.type not in _KERNELS:
        yield Layer(name, op, workload=shape, note=f"no kernel takes {matrix.type} weights")
    elif matrix.type == "F16":
        # That product takes and gives halves, and the rest of the model is in f32.
        yield Layer(name, "to halves", "f16_from_f32", f"n={m * k}")
        yield Layer(name, op, _KERNELS["F16"], shape)
        yield Layer(name, "to floats", "f16_to_f32", f"n={m * n}")
        if post:
            yield Layer(name, "post-ops", "f32_chain", f"rows={m},channels={n}{post}")
    else:
        yield Layer(name, op, _KERNELS[matrix.type], shape + post)
    if after.step:
        yield Layer(name, after.step, workload=f"{m}x{n}", note=after.cause)
