"""Renders the C of a bundle from results and templates. It runs no tool."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rvvtune.generator.catalog import postops_run
from rvvtune.generator.chains import POSTOPS
from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import ATTRIBUTES, Renderer
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant, conform
from rvvtune.tuning.choice import Choice, decide, leaves
from rvvtune.tuning.results import KernelResult, Results
from rvvtune.tuning.sources import RUNTIME
from rvvtune.tuning.targets import GENERIC, Target


@dataclass(frozen=True)
class Pick:
    """What serves one kernel on one target."""

    origin: str  # the target whose results these are
    result: KernelResult
    variants: dict[str, Variant]  # by stored name


@dataclass
class _Function:
    name: str
    params: str
    text: str
    worst: str
    targets: list[str] = field(default_factory=list)


def pick(spec: Spec, target: str, results: Mapping[str, Results]) -> Pick | None:
    """The target's own winners, or generic's where it has none or their parameters are gone."""
    for origin in (target, GENERIC):
        result = results[origin].kernels.get(spec.name) if origin in results else None
        if result:
            variants = {name: conform(spec, Variant.parse(name)) for name in result.winners}
            if all(variants.values()):
                return Pick(origin, result, {k: v for k, v in variants.items() if v})
    return None


def gone_warning(spec: Spec, target: Target) -> str:
    fallback = "the portable C" if target.name == GENERIC else GENERIC
    return (
        f"{spec.name} no longer has the parameters that won on {target.name}, "
        f"and falls back to {fallback} until it is tuned again"
    )


def selector_order(targets: Iterable[Target]) -> list[Target]:
    return sorted(targets, key=lambda target: (target.name == GENERIC, target.name))


@dataclass(frozen=True)
class Bundle:
    renderer: Renderer
    results: Mapping[str, Results]
    targets: Sequence[Target]
    specs: Sequence[Spec]  # with all that they need
    postops: Sequence[str] = tuple(POSTOPS)

    def files(self) -> dict[str, str]:
        kernels = {f"rvvk_{spec.name}.c": self.kernel_file(spec) for spec in self.specs}
        return self.shared_files() | kernels

    def shared_files(self, with_errors: bool = True) -> dict[str, str]:
        files = {"rvvk.h": self._header(with_errors), "rvvk_targets.h": self._targets_header()}
        runtime = ["rvvk_internal.h", "rvvk_strict.h", "rvvk_cpu.h", "rvvk_select.c"]
        runtime += ["rvvk_half.h"] if any(spec.type == "f16" for spec in self.specs) else []
        files |= {name: read_text(RUNTIME / name) for name in runtime}
        for spec in self.specs:
            postops = postops_run(self.specs, spec.type, self.postops)
            for name, text in self.renderer.sources(spec, postops).items():
                if files.setdefault(name, text) != text:
                    raise UserError(f"{spec.path}: another kernel has a different {name}")
        return files

    def headers(self, spec: Spec) -> list[str]:
        """What a kernel's functions are compiled under."""
        own = [f"rvvk_{name}" for name in spec.sources if name.endswith(".h")]
        return sorted([*own, "rvvk_half.h" if spec.type == "f16" else "rvvk_internal.h"])

    def kernel_file(self, spec: Spec) -> str:
        functions: dict[Variant, _Function] = {}
        choosers: dict[Choice, str] = {}
        entries: dict[str, str] = {}
        for target in self.targets:
            entry = ""
            if chosen := pick(spec, target.name, self.results):
                choice = self._choice(spec, chosen, functions)
                for function in functions.values():
                    if function.name in leaves(choice):
                        function.targets.append(f"{target.name} ({chosen.result.label})")
                name = f"{spec.name}_for_{target.identifier}"
                entry = choice if isinstance(choice, str) else choosers.setdefault(choice, name)
            entries[_enumerator(target)] = entry
        names = {
            "kernel": spec,
            "attribute": ATTRIBUTES[spec.extension],
            "headers": self.headers(spec),
            "portable": self.renderer.portable(spec, f"{spec.name}_portable"),
            "winners": [function for function in functions.values() if function.targets],
            "choosers": choosers,
            "entries": entries,
        }
        return tidy(self.renderer.render("bundle/kernel.c.j2", names))

    def _choice(self, spec: Spec, chosen: Pick, functions: dict[Variant, _Function]) -> Choice:
        for stored, variant in chosen.variants.items():
            if variant not in functions:
                name = _function_name(spec, variant, [x.name for x in functions.values()])
                text = self.renderer.variant(spec, variant, name)
                worst = _comment_text(chosen.result.winners[stored].worst)
                functions[variant] = _Function(name, variant.name.replace(",", ", "), text, worst)
        outcomes = chosen.result.workloads
        samples = [(x.features, functions[chosen.variants[x.winner]].name) for x in outcomes]
        return decide(samples, spec.choose_by)

    def _header(self, with_errors: bool) -> str:
        declarations: list[str] = []
        for spec in self.specs:
            picks = [
                pick(spec, target.name, self.results) for target in self.targets if with_errors
            ]
            winners = [winner for x in picks if x for winner in x.result.winners.values()]
            worst = max(winners, key=lambda winner: winner.error).worst if winners else ""
            names = {"kernel": spec, "worst": _comment_text(worst)}
            declarations += self.renderer.declarations(spec)
            declarations.append(tidy(self.renderer.render("bundle/prototype.h.j2", names)))
        targets = ", ".join([*(target.name for target in self.targets), "portable"])
        names = {
            "allowed": self._allowed(),
            "declarations": list(dict.fromkeys(declarations)),
            "target_names": tidy(f"// This bundle has {targets}."),
        }
        return self.renderer.render("bundle/header.h.j2", names) + "\n"

    def _allowed(self) -> str:
        """A comment, where the user has limited the post-ops."""
        if len(self.postops) == len(POSTOPS) or not any(x.takes_postops for x in self.specs):
            return ""
        return tidy(
            f"// The post-ops that this bundle allows: {', '.join(self.postops) or 'none'}."
        )

    def _targets_header(self) -> str:
        names = {
            "targets": [{"enumerator": _enumerator(target)} for target in self.targets],
            "facts": [_facts(target) for target in self.targets],
        }
        return self.renderer.render("bundle/targets.h.j2", names) + "\n"


def _enumerator(target: Target) -> str:
    return f"RVVK_TARGET_{target.identifier.upper()}"


def _facts(target: Target) -> str:
    if target.name == GENERIC:
        return f'{{"{GENERIC}", 0, false, {{0}}}}'
    ids = ", ".join(map(hex, target.ids))
    zvfh = str("zvfh" in target.extensions).lower()
    return f'{{"{target.name}", {target.vlen}, {zvfh}, {{{ids}}}}}'


def _function_name(spec: Spec, variant: Variant, taken: Sequence[str]) -> str:
    axes = [f"{axis}{value}" for axis, value in variant.values if isinstance(value, int)]
    return unused_name("_".join([spec.name, *(axes[:2] or ["vector"])]), taken)


def unused_name(stem: str, taken: Sequence[str]) -> str:
    names = (f"{stem}_v{number}" if number > 1 else stem for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _comment_text(text: str) -> str:
    """Text from a results file, which must not be able to leave its comment."""
    return re.sub(r"[^\w .,:+=()^-]", " ", text, flags=re.ASCII)
