"""The functions of all the winners in a bundle, each once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rvvtune.generator.extensions import guard
from rvvtune.generator.functions import VARIANT_NAME, Definition
from rvvtune.generator.render import BLOCKS_TABLE, Renderer, digest
from rvvtune.generator.spec import Spec, Value
from rvvtune.generator.uncommenting import code_of
from rvvtune.generator.variants import Variant, requirements
from rvvtune.tuning.bundle.naming import distinct_names

# A shorter function is not worth a trip to another file.
_SHARED_FROM_STATEMENTS, _SHARED_FROM_LINES = 20, 25
_OWN_NAME = re.compile(rf"{VARIANT_NAME}\w*")


@dataclass(frozen=True)
class _Undeclared:
    """All that a template renders, if it does not declare its functions."""

    code: str
    name = VARIANT_NAME
    role = comment = ""
    is_inline = False


@dataclass(eq=False)
class Function:
    spec: Spec  # the first in its file to use it
    definition: Definition | _Undeclared
    callees: dict[str, "Function"]  # by their names as rendered
    guard: str
    identity: str  # the same for the same code, in any kernel
    uses: list[tuple[Spec, Variant]] = field(default_factory=list)
    blocks: dict[str, list[Value]] = field(default_factory=dict)  # by target's enumerator
    comment: str = ""
    name: str = ""
    is_shared: bool = False  # with other files, and so defined in a header

    @property
    def block_names(self) -> list[str]:
        return list(self.spec.blocks)

    @property
    def text(self) -> str:
        own = self.definition

        def rename(match: re.Match[str]) -> str:
            if match[0] in self.callees:
                return self.callees[match[0]].name
            return self.name + match[0].removeprefix(own.name)

        unused = "RVVK_MAYBE_UNUSED " * (self.is_shared and not own.is_inline)
        return self.comment + _OWN_NAME.sub(rename, own.comment + unused + own.code.strip())


class FunctionSet:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._by_file: dict[str, dict[str, Function]] = {}

    def of(self, spec: Spec) -> list[Function]:
        """All that its winners use, each after those that it calls."""
        in_file = self._by_file.get(spec.file, {}).values()
        return [function for function in in_file if any(x is spec for x, _ in function.uses)]

    def add(self, spec: Spec, variant: Variant, target: str) -> Function:
        """Returns the one with the kernel's signature. `target` is an enumerator."""
        functions = self._by_file.setdefault(spec.file, {})
        needs = guard(requirements(spec, variant))
        earlier: dict[str, Function] = {}
        declared: Sequence[Definition | _Undeclared] = self._renderer.functions(spec, variant)
        for own in declared or [_Undeclared(self._renderer.variant(spec, variant))]:
            callees = {x: earlier[x] for x in _OWN_NAME.findall(own.code) if x in earlier}
            code = code_of(own.code).replace(f"{own.name}(", "(", 1)
            # A callee counts by what it is, whatever this variant calls it.
            for place, name in enumerate(callees):
                code = re.sub(rf"\b{name}\b", f"callee{place}", code)
            blocks = [variant.params[x] for x in spec.blocks if BLOCKS_TABLE in own.code]
            owner = spec.name if blocks or not own.role else spec.type
            identity = digest(code, owner, needs, [x.identity for x in callees.values()])
            new = Function(spec, own, callees, needs, identity)
            function = functions.setdefault(identity, new)
            # A table has one row for a target, which may have chosen other blocks for other sizes.
            if blocks and function.blocks.setdefault(target, blocks) != blocks:
                new.identity = digest(identity, blocks)
                function = functions.setdefault(new.identity, new)
                function.blocks[target] = blocks
            if (spec, variant) not in function.uses:
                function.uses.append((spec, variant))
            earlier[own.name] = function
        return earlier[VARIANT_NAME]

    def settle(self) -> list[list[Function]]:
        """Names them all. Returns those that files share, each as its copies."""
        copies: dict[str, list[Function]] = {}
        for function in (x for each in self._by_file.values() for x in each.values()):
            copies.setdefault(function.identity, []).append(function)
        for first, *others in reversed(copies.values()):
            code = first.definition.code
            is_long = code.count(";") >= _SHARED_FROM_STATEMENTS
            is_long |= code.count("\n") >= _SHARED_FROM_LINES
            if first.is_shared or (others and is_long):
                for function in (first, *others):
                    function.is_shared = True
                for callee in first.callees.values():
                    copies[callee.identity][0].is_shared = True
        shared = [same for same in copies.values() if same[0].is_shared]
        _name([*shared, *([x] for same in copies.values() for x in same if not x.is_shared)])
        return shared


def _name(groups: list[list[Function]]) -> None:
    """The functions of a group get one name."""
    for role in {first.definition.role for first, *_ in groups}:
        alike = [group for group in groups if group[0].definition.role == role]
        names = distinct_names([[use for x in group for use in x.uses] for group in alike])
        for group, name in zip(alike, names, strict=True):
            for function in group:
                function.name = name + role
