"""Brings a results file from an earlier release to the present format, before it is read."""

from typing import Any

from rvvtune.generator.errors import UserError

Document = dict[str, Any]


def migrate(document: Document) -> None:
    """A file of winners or of trials, in place."""
    try:
        for migrate_once in _MIGRATIONS[document.get("format", FORMAT) - 1 :]:
            migrate_once(document)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UserError("not a results file; restore it, or delete it and tune again") from None


def _from_format_1(document: Document) -> None:
    """Times were listed by position, and only trials held spills."""
    for kernel in document["kernels"].values():
        names = [outcome["name"] for outcome in kernel["workloads"]]
        for name, trial in kernel["variants"].items():
            times = zip(names, trial["times"], strict=False)
            trial["times"] = {workload: time for workload, time in times if time is not None}
            if name in kernel["winners"] and "spills" in trial:
                kernel["winners"][name]["spills"] = trial["spills"]


def _from_format_2(document: Document) -> None:
    """The plain names summed in f16. Times stay with the C that they were taken of."""
    renamed = {
        "f16_gemm": "f16_gemm_fast",
        "f16_conv": "f16_conv_fast",
        "f16_gemm_f32acc": "f16_gemm",
    }
    kernels = document.get("kernels", {})
    for old, new in renamed.items():
        if old in kernels:
            # A user's kernel may have had the new name, and keeps it.
            kernels[f"{old}_in_f16" if new in kernels else new] = kernels.pop(old)


_MIGRATIONS = (_from_format_1, _from_format_2)
FORMAT = len(_MIGRATIONS) + 1
