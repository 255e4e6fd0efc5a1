"""Random calls of each family, with sizes as real models have them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from random import Random

Sizes = Mapping[str, int]
_MOST_WORK = 12_000_000  # Larger calls are slow to trace, and have no cliffs of their own.
_WIDTHS = (16, 24, 32, 40, 48, 64, 80, 96, 128, 144, 160, 192, 256, 320, 384, 512, 576, 768, 1024)
_LONG_WIDTHS = (*_WIDTHS, 1280, 1536, 2048, 3072, 4096)
_SIDES = (2, 4, 7, 8, 10, 13, 14, 19, 20, 26, 28, 38, 40, 56)


@dataclass(frozen=True)
class Family:
    kernel: str
    draw: Callable[[Random], Sizes]
    text: Callable[[Sizes], str]  # as a workload
    operand_bytes: Callable[[Sizes], float]
    work: Callable[[Sizes], int]  # MACs, or else one operation for each element read
    grows: tuple[str, ...]  # the sizes along which a larger call is drawn
    rate: float = 1  # of its arithmetic at best, over that of f32 FMAs
    columns: str = ""  # the size that fills the lanes, if idle ones cannot be helped


@dataclass(frozen=True)
class Pair:
    """A call, and one that is a little larger in one size."""

    family: Family
    sizes: Sizes
    larger: Sizes


def draw_pair(family: Family, random: Random) -> Pair:
    sizes = family.draw(random)
    while family.work(sizes) > _MOST_WORK:
        sizes = family.draw(random)
    name = random.choice(family.grows)
    step = random.choice((1, 2, 3)) * (8 if name in ("n", "c", "oc") and sizes[name] >= 8 else 1)
    return Pair(family, sizes, {**sizes, name: sizes[name] + step})


def _count(random: Random, most: int) -> int:
    """Of tokens or pixels: as often under 8 as between 8 and 64."""
    return int((most + 1) ** random.random())


def _product(random: Random, block: int = 1) -> Sizes:
    depths = [x for x in _LONG_WIDTHS if x % block == 0]
    n = random.choice(_LONG_WIDTHS) if random.random() < 0.85 else _count(random, 100)
    return {"m": _count(random, 800), "n": n, "k": random.choice(depths)}


def _products(kernel: str, a: float, b: float, c: float, rate: float, block: int = 1) -> Family:
    """With the bytes of an element of each matrix."""
    return Family(
        kernel,
        partial(_product, block=block),
        "{m}x{k}:{k}x{n}".format_map,
        lambda x: a * x["m"] * x["k"] + b * x["k"] * x["n"] + c * x["m"] * x["n"],
        lambda x: x["m"] * x["n"] * x["k"],
        ("m", "n"),
        rate,
        "n",
    )


def _image(random: Random, windows: tuple[int, ...], channels_last: float) -> dict[str, int]:
    """`side` is the output's."""
    return {
        "side": random.choice(_SIDES),
        "c": random.choice(_WIDTHS),
        "window": random.choice(windows),
        "stride": random.choice((1, 1, 2)),
        "nhwc": int(random.random() < channels_last),
    }


def _axes(x: Sizes) -> str:
    return (
        f"ih{x['side'] * x['stride']}oh{x['side']}kh{x['window']}sh{x['stride']}"
        f"ph{x['window'] // 2}"
    )


def _convolution(random: Random) -> Sizes:
    sizes = _image(random, (1, 1, 3, 3, 5), 0.8) | {"oc": random.choice(_WIDTHS)}
    return sizes | ({"c": 3, "window": random.choice((3, 7))} if random.random() < 0.1 else {})


def _convolutions(kernel: str, size: int, rate: float) -> Family:
    def weights(x: Sizes) -> int:
        return x["c"] * x["oc"] * x["window"] ** 2

    def inputs(x: Sizes) -> int:
        return x["c"] * min(x["stride"], x["window"]) ** 2

    return Family(
        kernel,
        _convolution,
        lambda x: f"mb1ic{x['c']}oc{x['oc']}{_axes(x)},nhwc={x['nhwc']}",
        lambda x: size * (x["side"] ** 2 * (inputs(x) + x["oc"]) + weights(x)),
        lambda x: x["side"] ** 2 * weights(x),
        ("side", "oc"),
        rate,
        "oc",
    )


def _by_channel(kernel: str, size: int, windows: tuple[int, ...], channels_last: float) -> Family:
    return Family(
        kernel,
        partial(_image, windows=windows, channels_last=channels_last),
        lambda x: f"g{x['c']}mb1ic{x['c']}oc{x['c']}{_axes(x)},nhwc={x['nhwc']}",
        lambda x: size * x["c"] * x["side"] ** 2 * (x["stride"] ** 2 + 1),
        lambda x: x["c"] * (x["side"] * x["window"]) ** 2,
        ("side", "c"),
        2 if size == 1 else 1,
    )


_POOL = replace(
    _by_channel("f32_pool", 4, (2, 3), 0.6),
    text=lambda x: f"mb1ic{x['c']}_{_axes(x)},layout={x['nhwc']},mode=0",
)
_RESIZE = Family(
    "f32_resize_bilinear",
    partial(_image, windows=(2,), channels_last=0.6),
    "ih={side},iw={side},c={c},percent=200,layout={nhwc},coordinates=0".format_map,
    lambda x: 4 * 5 * x["c"] * x["side"] ** 2,
    lambda x: 4 * 4 * x["c"] * x["side"] ** 2,
    ("side", "c"),
)


def _rows(kernel: str) -> Family:
    return Family(
        kernel,
        lambda random: {"rows": _count(random, 256), "n": 1 + _count(random, 2048)},
        "rows={rows},n={n}".format_map,
        lambda x: 2 * 4 * x["rows"] * x["n"],
        lambda x: x["rows"] * x["n"],
        ("rows", "n"),
    )


def _heads(random: Random) -> Sizes:
    kv_heads, queries = random.choice((1, 2, 3, 4, 8)), random.choice((1, _count(random, 128)))
    return {
        "kv_heads": kv_heads,
        "heads": kv_heads * random.choice((1, 2, 3, 4)),
        "head_size": random.choice((32, 64, 64, 80, 96, 128, 256)),
        "queries": queries,
        "tokens": queries + _count(random, 1024) - 1,
    }


_ATTENTION = Family(
    "f32_f16_attention",
    _heads,
    lambda x: ",".join(f"{name}={size}" for name, size in {**x, "causal": 0}.items()),
    lambda x: x["head_size"] * (4 * x["kv_heads"] * x["tokens"] + 8 * x["heads"] * x["queries"]),
    lambda x: 2 * x["heads"] * x["head_size"] * x["queries"] * x["tokens"],
    ("tokens",),
)
_FUNCTION = Family(
    "f32_gelu",
    lambda random: {"n": 8 * _count(random, 8192)},
    "n={n}".format_map,
    lambda x: 2 * 4 * x["n"],
    lambda x: x["n"],
    ("n",),
)

FAMILIES = {
    family.kernel: family
    for family in (
        _products("f32_gemm", 4, 4, 4, 1),
        _products("f16_gemm", 2, 2, 2, 1),
        _products("f32_ppmm", 4, 4, 4, 1),
        _products("f32_qc8w_gemm", 4, 1, 4, 1),
        _products("qd8_f32_qc8w_gemm", 1, 1, 4, 2),
        _products("qs8_gemm", 1, 1, 1, 2),
        _products("f32_q4_0_gemm", 4, 18 / 32, 4, 2, block=32),
        _products("f32_q4_k_gemm", 4, 18 / 32, 4, 2, block=256),
        _convolutions("f32_conv", 4, 1),
        _convolutions("qs8_conv", 1, 2),
        _by_channel("f32_conv_depthwise", 4, (3, 3, 5, 7), 0.7),
        _by_channel("qs8_conv_depthwise", 1, (3, 3, 5), 1),
        _POOL,
        _RESIZE,
        _rows("f32_softmax"),
        _rows("f32_layernorm"),
        _ATTENTION,
        _FUNCTION,
    )
}
