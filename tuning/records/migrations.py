"""Brings a results file from an earlier release to the present format, before it is read."""

from typing import Any

from rvvtune.generator.errors import UserError

Document = dict[str, Any]


def migrate(document: Document) -> Document:
    try:
        for step in _STEPS[document["format"] - 1 :]:
            step(document)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UserError("not a results file; restore it, or delete it and tune again") from None
    return document


def _from_format_1(document: Document) -> None:
    """Times were listed by position, and only trials held spills."""
    for kernel in document["kernels"].values():
        names = [outcome["name"] for outcome in kernel["workloads"]]
        for name, trial in kernel["variants"].items():
            times = zip(names, trial["times"], strict=False)
            trial["times"] = {workload: time for workload, time in times if time is not None}
            if name in kernel["winners"] and "spills" in trial:
                kernel["winners"][name]["spills"] = trial["spills"]


_STEPS = (_from_format_1,)
FORMAT = len(_STEPS) + 1
