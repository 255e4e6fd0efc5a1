"""The functions of all the winners in a bundle: each once, and named by what tells it apart."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rvvtune.generator.definitions import code_of
from rvvtune.generator.extensions import guard
from rvvtune.generator.functions import VARIANT_NAME
from rvvtune.generator.render import BLOCKS_TABLE, Renderer, digest
from rvvtune.generator.spec import Spec, Value
from rvvtune.generator.variants import Variant, requirements

# A shorter function is not worth a trip to another file.
_SHARED_FROM_STATEMENTS = 20
_OWN_NAME = re.compile(rf"{VARIANT_NAME}\w*")


@dataclass(eq=False)
class Function:
    spec: Spec
    source: str  # as rendered
    role: str  # what follows the variant's name, such as _edge
    callees: dict[str, "Function"]  # by their names in `source`
    guard: str
    identity: str  # the same for the same code, in any kernel
    variants: list[Variant] = field(default_factory=list)  # that use it
    blocks: dict[str, list[Value]] = field(default_factory=dict)  # by target's enumerator
    comment: str = ""
    name: str = ""
    is_shared: bool = False  # with other kernels, and so defined in a header

    @property
    def block_names(self) -> list[str]:
        return list(self.spec.blocks)

    @property
    def text(self) -> str:
        def rename(match: re.Match[str]) -> str:
            if match[0] in self.callees:
                return self.callees[match[0]].name
            return self.name + match[0].removeprefix(VARIANT_NAME + self.role)

        text = self.comment + _OWN_NAME.sub(rename, self.source.strip())
        return text.replace(" static ", " RVVK_MAYBE_UNUSED static ", int(self.is_shared))


class FunctionSet:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._by_kernel: dict[str, dict[object, Function]] = {}

    def of(self, spec: Spec) -> list[Function]:
        """Each after those that it calls."""
        return list(self._by_kernel.get(spec.name, {}).values())

    def add(self, spec: Spec, variant: Variant, target: str) -> Function:
        """Returns the one with the kernel's signature. `target` is an enumerator."""
        functions = self._by_kernel.setdefault(spec.name, {})
        needs = guard(requirements(spec, variant))
        earlier: dict[str, Function] = {}
        declared = [(x.name, x.comment + x.code) for x in self._renderer.functions(spec, variant)]
        for name, source in declared or [(VARIANT_NAME, self._renderer.variant(spec, variant))]:
            callees = {x: earlier[x] for x in _OWN_NAME.findall(source) if x in earlier}
            code = code_of(source).replace(f"{name}(", "(", 1)
            blocks = [variant.params[x] for x in spec.blocks if BLOCKS_TABLE in source]
            owner = spec.name if blocks or name == VARIANT_NAME else spec.type
            identity = digest(code, owner, needs, [x.identity for x in callees.values()])
            new = Function(spec, source, name.removeprefix(VARIANT_NAME), callees, needs, identity)
            function = functions.setdefault(identity, new)
            # A table has one row for a target, which may have chosen other blocks for other sizes.
            if blocks and function.blocks.setdefault(target, blocks) != blocks:
                new.identity = digest(identity, blocks)
                function = functions.setdefault(new.identity, new)
                function.blocks[target] = blocks
            function.variants += [variant] * (variant not in function.variants)
            earlier[name] = function
        return earlier[VARIANT_NAME]

    def settle(self) -> list[list[Function]]:
        """Names them all. Returns those that kernels share, each as its copies."""
        stems: dict[tuple[str, str], list[Function]] = {}
        copies: dict[str, list[Function]] = {}
        for function in (x for each in self._by_kernel.values() for x in each.values()):
            stems.setdefault((_stem(function), function.role), []).append(function)
            copies.setdefault(function.identity, []).append(function)
        for (stem, role), alike in stems.items():
            for function, name in _told_apart(stem, alike):
                function.name = name + role
        for first, *others in reversed(copies.values()):
            if first.is_shared or (others and first.source.count(";") >= _SHARED_FROM_STATEMENTS):
                for function in (first, *others):
                    function.name, function.is_shared = first.name, True
                for callee in first.callees.values():
                    copies[callee.identity][0].is_shared = True
        return [same for same in copies.values() if same[0].is_shared]


def common_values(variants: Sequence[Variant]) -> dict[str, Value]:
    first, *others = variants
    return {k: v for k, v in first.values if all(other.params[k] == v for other in others)}


def _label(axis: str, value: Value | None) -> str:
    return "" if value is None else f"_{axis}{value}" if isinstance(value, int) else f"_{value}"


def _stem(function: Function) -> str:
    values = common_values(function.variants).items()
    numbers = [x for x in values if isinstance(x[1], int) and x[0] not in function.spec.blocks]
    return function.spec.name + ("".join(_label(*x) for x in numbers[:2]) or "_vector")


def _told_apart(stem: str, functions: Sequence[Function]) -> Iterable[tuple[Function, str]]:
    if len(functions) == 1:
        return [(functions[0], stem)]
    common = [common_values(x.variants) for x in functions]
    first = [x.variants[0].params for x in functions]
    parts = _split_by_axis(stem, common) or _split_by_axis(stem, first)
    return [
        pair
        for name, places in parts.items()
        for pair in _told_apart(name, [functions[place] for place in places])
    ]


def _split_by_axis(stem: str, values: Sequence[dict[str, Value]]) -> dict[str, list[int]]:
    """The places in `values`, by a longer name that holds the first axis on which they differ."""
    for axis in dict.fromkeys(axis for each in values for axis in each):
        if len({each.get(axis) for each in values}) > 1:
            parts: dict[str, list[int]] = {}
            for place, each in enumerate(values):
                parts.setdefault(stem + _label(axis, each.get(axis)), []).append(place)
            return parts
    return {}
