"""Resize and Upsample."""

from collections.abc import Callable, Mapping

import numpy as np

from rvvtune.tuning.models.graph.building import require_floats
from rvvtune.tuning.models.graph.constants import constant
from rvvtune.tuning.models.graph.nodes import F32, Array, Tensor, UncoveredError
from rvvtune.tuning.models.onnx.operators.source import Source, Spelling, require_short_axis

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _resize(node: Source) -> Tensor:
    # These are for the cubic mode and for cropping, which are refused.
    node.ignore("cubic_coeff_a", "extrapolation_value")
    is_early = node.opset < 11
    coordinates = node.get(
        "coordinate_transformation_mode", "asymmetric" if is_early else "half_pixel"
    )
    factors = _factors(node, node.fixed("scales", 1 if is_early else 2))
    mode = node.get("mode", "nearest")
    if mode == "nearest":
        return _nearest(node, factors, coordinates)
    if mode not in ("linear", "bilinear"):
        raise UncoveredError(f"its mode is {mode}")
    if node.get("antialias") and min(factors.values(), default=1) < 1:
        raise UncoveredError("it shrinks with antialiasing")
    return _linear(node, factors, coordinates)


def _factors(node: Source, scales: list[float] | None) -> dict[int, float]:
    """Of the axes that change."""
    x = node.x
    axes = [axis % x.rank for axis in node.get("axes") or range(x.rank)]
    policy = node.get("keep_aspect_ratio_policy", "stretch")
    if not scales:
        sizes = node.fixed("sizes", 3) or []
        scales = [size / x.shape[axis] for axis, size in zip(axes, sizes, strict=True)]
        if policy != "stretch":
            scales = [(min if policy == "not_larger" else max)(scales)] * len(axes)
    return {axis: scale for axis, scale in zip(axes, scales, strict=True) if scale != 1}


def _nearest(node: Source, factors: Mapping[int, float], coordinates: str) -> Tensor:
    build, x, repeats = node.build, node.x, [1] * node.x.rank
    for axis, factor in factors.items():
        size, wanted = x.shape[axis], node.shape[axis]
        require_short_axis(wanted)
        early = "floor" if factor > 1 else "ceil"
        rounding = node.get("nearest_mode", early if node.opset < 11 else "round_prefer_floor")
        places = _ROUNDINGS[rounding](_places(coordinates, size, wanted, factor))
        indices = places.clip(0, size - 1).astype(np.int64)
        if wanted % size == 0 and (indices == np.arange(wanted) // (wanted // size)).all():
            repeats[axis] = wanted // size
        else:
            x = build.gather(x, constant(indices), axis)
    node.ignore("nearest_mode")
    spread = [each for pair in zip(x.shape, repeats, strict=True) for each in pair]
    x = build.reshape(x, [each for size in x.shape for each in (size, 1)])
    return build.reshape(build.expand(x, spread), node.shape)


def _places(coordinates: str, size: int, wanted: int, factor: float) -> Array:
    """Where each output lies in the input. Ties fall as in ONNX Runtime, which works in f32."""
    outputs, scale = np.arange(wanted, dtype=F32), np.float32(factor)
    centred = (outputs + 0.5) / scale - 0.5
    places: dict[str, Array] = {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + (size - wanted / scale) / 2,
        "pytorch_half_pixel": centred * (wanted > 1),
        "tf_half_pixel_for_nn": (outputs + 0.5) / scale,
        "asymmetric": outputs / scale,
        "align_corners": outputs * (size - 1) / max(wanted - 1, 1),
    }
    if coordinates not in places:
        raise UncoveredError(f"its coordinates are {coordinates}")
    return places[coordinates]


def _linear(node: Source, factors: Mapping[int, float], coordinates: str) -> Tensor:
    """Two axes at a time, as the height and the width of an image."""
    node.ignore("nearest_mode", "exclude_outside")
    x, axes = require_floats(node.x), sorted(factors)
    for first in range(0, len(axes), 2):
        by_way: dict[str, dict[int, float]] = {}
        for a in axes[first : first + 2]:
            way = _way(coordinates, x.shape[a], node.shape[a], factors[a])
            by_way.setdefault(way, {})[a] = factors[a]
        for way, group in by_way.items():
            shape = [node.shape[a] if a in group else size for a, size in enumerate(x.shape)]
            x = node.build.node("resize", [x], shape, factors=group, coordinates=way)
    return x


def _way(coordinates: str, size: int, wanted: int, factor: float) -> str:
    """The kernel's name for them."""
    require_short_axis(max(size, wanted))
    is_rounded = not np.isclose(size * factor, wanted, rtol=1e-7, atol=0)
    if coordinates == "pytorch_half_pixel":
        coordinates = "half_pixel" if wanted > 1 else "asymmetric"
    elif coordinates == "half_pixel_symmetric" and not is_rounded:
        coordinates = "half_pixel"
    if coordinates in ("half_pixel", "asymmetric"):
        return coordinates + "_by_factor" * is_rounded
    if coordinates != "align_corners":
        raise UncoveredError(f"its coordinates are {coordinates}")
    if is_rounded:
        raise UncoveredError(
            "runtimes differ on align_corners with a scale that gives no whole size"
        )
    return coordinates


SPELLINGS: dict[str, Spelling] = dict.fromkeys(("Resize", "Upsample"), _resize)
