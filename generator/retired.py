"""The keys, kernels and files of earlier releases, and what their names mean in a stored file."""

from collections.abc import Callable, Iterable
from typing import Literal, TypeVar, cast

from rvvtune.generator.spec import BUILT_IN, matching

T = TypeVar("T")
Kind = Literal["spec", "bundle"]

_DROPPED_KEYS: dict[Kind, set[str]] = {
    "spec": {"reduce", "reduce_portable", "reduce_baseline", "xnnpack", "xnnpack_name"},
    "bundle": {"upstream"},
}
_RENAMED_KERNELS = {"f16_gemm_f32acc": "f16_gemm"}
# Built-in files that were moved or joined to another. Neither name has its .j2.
_MOVED_FILES = {
    "attention/cache/setup.c": "attention/cache/setup",
    "attention/cache/setup.h": "attention/cache/setup",
    "attention/sizes.c": "attention/sizes",
    "attention/sizes.h": "attention/sizes",
    "conv/nest.c": "conv/convolution.c",
    "conv/nest.h": "conv/convolution.h",
    "conv/pack_portable.c": "conv/pack.c",
    "conv/size.c": "conv/sizes",
    "conv/size.h": "conv/sizes",
    "matrix/formats/rows_sizes.c": "matrix/formats/rows_sizes",
    "matrix/formats/rows_sizes.h": "matrix/formats/rows_sizes",
    "matrix/narrowed_nest.c": "matrix/narrowed.c",
    "matrix/narrowed_nest.h": "matrix/narrowed.h",
    "matrix/nest.c": "matrix/product.c",
    "matrix/nest.h": "matrix/product.h",
    "matrix/pack_portable.c": "matrix/pack.c",
    "qs8/conv/pack_portable.c": "qs8/conv/pack.c",
    "qs8/gemm_sizes.c": "qs8/gemm/sizes.c",
    "qs8/gemm_sizes.h": "qs8/gemm/sizes.h",
    "shared/axis.h": "shared/spatial.h",
    "shared/layout.h": "shared/spatial.h",
    "winograd/nest.c": "winograd/winograd.c",
    "winograd/nest.h": "winograd/winograd.h",
}


def present_file(name: str) -> str:
    """Today's name of a built-in `family/file`, which may have gained or lost its Jinja too."""
    bare = name.removesuffix(".j2")
    moved = _MOVED_FILES.get(bare, bare)
    return next((x for x in (name, moved, f"{moved}.j2") if (BUILT_IN / x).is_file()), name)


def drop_retired_keys(table: object, kind: Kind) -> None:
    """What is not a table is left for its reader to complain of."""
    if isinstance(table, dict):
        for key in _DROPPED_KEYS[kind]:
            table.pop(key, None)


def with_present_names(value: T, kernels: Callable[[], Iterable[str]]) -> T:
    """Of a kernel's name or glob, which a workload may follow, or of a list of those.

    A retired name is free, so it is replaced only if none of today's `kernels` answers to it.
    """
    present: object = value
    if isinstance(value, list | tuple):
        items = [with_present_names(item, kernels) for item in value]
        present = type(value)(x for place, x in enumerate(items) if x not in items[:place])
    elif isinstance(value, str):
        name, space, workload = value.strip().partition(" ")
        for old, new in _RENAMED_KERNELS.items():
            if matching(name, (old, new)) == [old] and not matching(name, kernels()):
                present = new + space + workload
    return cast(T, present)
