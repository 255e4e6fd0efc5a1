"""One kernel's part of a file: its portable C, its winners, and the table that leads to them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rvvtune.generator.extensions import Extension, Extensions, V, detected, guard
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import Renderer
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant
from rvvtune.tuning.bundle.choice import Choice, choose
from rvvtune.tuning.bundle.debug_stack import debug_stack
from rvvtune.tuning.bundle.functions import Function, FunctionSet
from rvvtune.tuning.bundle.naming import common_values
from rvvtune.tuning.records.results import Winner
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import WinnerSet


@dataclass(frozen=True)
class _Option:
    """A choice for the CPUs that have these further extensions."""

    extensions: Extensions
    guard: str
    choice: Choice


@dataclass(frozen=True)
class _Chooser:
    options: tuple[_Option, ...]
    otherwise: Choice


class Dispatch:
    def __init__(
        self, spec: Spec, serving: Mapping[Target, WinnerSet | None], functions: FunctionSet
    ) -> None:
        self._spec, self._serving, self._functions = spec, serving, functions
        self._entries: dict[tuple[Target, Variant], Function] = {}
        for target, chosen in serving.items():
            for variant in chosen.variants.values() if chosen else ():
                self._entries[target, variant] = functions.add(spec, variant, enumerator(target))
        self._describe_entries()

    def render(self, renderer: Renderer) -> str:
        """Once the functions have their names."""
        spec = self._spec
        gate = self._gate()
        choosers: dict[_Chooser, str] = {}
        entries = []
        for target, chosen in self._serving.items():
            chooser = self._chooser(target, chosen, gate)
            entry = chooser.otherwise
            if chooser.options or not isinstance(entry, str):
                entry = choosers.setdefault(chooser, f"{spec.name}_for_{target.identifier}")
            entries.append((entry, target.name + _evidence(target, chosen)))
        used = self._functions.of(spec)
        texts = [*(function.text for function in used), *renderer.sources(spec).values()]
        names = {
            "kernel": spec,
            "debug_stack": debug_stack(spec, texts),
            "headers": [],
            "portable": renderer.portable(spec, f"{spec.name}_portable"),
            "gate": gate,
            "guard": guard((gate,)),
            "functions": [x for x in used if x.spec is spec and not x.is_shared],
            "choosers": choosers,
            "entries": entries if self._entries else [],
        }
        return _explained_once(tidy(renderer.render("bundle/dispatch.c.j2", names)))

    def _gate(self) -> Extension:
        """The extension by which the table is read: the last that every winner requires."""
        spec = self._spec
        sets = [y for x in self._serving.values() if x for y in x.by_requirements(spec)]
        return [x for x in detected(sets[0]) if all(x in each for each in sets)][-1] if sets else V

    def _chooser(self, target: Target, chosen: WinnerSet | None, gate: Extension) -> _Chooser:
        options: list[_Option] = []
        for required, won in (chosen.by_requirements(self._spec) if chosen else {}).items():
            assert chosen
            names = {x: self._entries[target, x].name for x in chosen.variants.values()}
            costs = {names[x]: cost for x, cost in chosen.tiles.items()}
            choice = choose([(x, names[y]) for x, y in won], costs, self._spec.choose_by)
            further = tuple(x for x in required if x not in (V, gate))
            if not further:
                return _Chooser(tuple(options), choice)
            options.append(_Option(further, guard(required), choice))
        return _Chooser(tuple(options), f"{self._spec.name}_portable")

    def _describe_entries(self) -> None:
        records: dict[Function, list[Winner]] = {}
        for target, chosen in self._serving.items():
            for name, variant in chosen.variants.items() if chosen else ():
                assert chosen
                entry = self._entries[target, variant]
                records.setdefault(entry, []).append(chosen.result.winners[name])
        for entry, winners in records.items():
            values = common_values(entry.uses).items()
            tabled = self._spec.blocks if entry.blocks else ()
            params = ", ".join(f"{axis}={value}" for axis, value in values if axis not in tabled)
            worst = worst_seen(winners)
            lines = [params and f"{params}.", worst and f"Worst error seen: {worst}."]
            if checked_with := {x.ime for x in winners} - {""}:
                lines.append(f"Checked with vmadot {' and '.join(sorted(checked_with))}.")
            entry.comment = "".join(f"// {line}\n" for line in lines if line)


def enumerator(target: Target) -> str:
    return f"RVVK_TARGET_{target.identifier.upper()}"


def shared_header(element: str) -> str:
    return f"rvvk_{element}_shared.h"


def worst_seen(winners: Sequence[Winner]) -> str:
    """Text from a results file, which must not be able to leave its comment."""
    worst = max(winners, key=lambda winner: winner.error).worst if winners else ""
    return re.sub(r"[^\w .,:+=()^-]", " ", worst, flags=re.ASCII)


def _explained_once(text: str) -> str:
    """Winners share most of their steps, and the first to take a step keeps its comment."""
    seen: set[str] = set()

    def unless_seen(comment: re.Match[str]) -> str:
        words = " ".join(comment[0].replace("//", " ").split())
        is_new = words not in seen
        seen.add(words)
        return comment[0] * is_new

    return re.sub(r"(?m)(^ +//.*\n)+", unless_seen, text)


def _evidence(target: Target, chosen: WinnerSet | None) -> str:
    if chosen is None:
        return ""
    if chosen.origin != target.name:
        return f", as {chosen.origin}"
    kinds = {x.timing.kind for x in chosen.outcomes}
    return "" if kinds == {"estimated"} else ", " + " and ".join(sorted(kinds))
