"""Renders the C of a bundle from winners and templates. It runs no tool."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

from rvvtune.generator.catalog import postops_run
from rvvtune.generator.chains import POSTOPS
from rvvtune.generator.errors import UserError
from rvvtune.generator.extensions import Extensions, V, detected, find_extensions
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import Renderer
from rvvtune.generator.spec import Spec
from rvvtune.tuning.bundle.dispatch import Dispatch, enumerator, shared_header, worst_seen
from rvvtune.tuning.bundle.functions import FunctionSet
from rvvtune.tuning.bundle.workarounds import has_passed_gcc_13, with_workarounds
from rvvtune.tuning.records.targets import GENERIC, Target, built_in_targets
from rvvtune.tuning.records.winners import WinnerSet


class Bundle:
    def __init__(
        self,
        renderer: Renderer,
        specs: Sequence[Spec],  # with all that they need
        targets: Sequence[Target] = (),  # in the selector's order
        find_winners: Callable[[Spec, Target], WinnerSet | None] = lambda *_: None,
        postops: Sequence[str] = tuple(POSTOPS),
    ) -> None:
        self.renderer, self.specs, self.targets, self.postops = renderer, specs, targets, postops
        self._find_winners = find_winners

    @cached_property
    def serving(self) -> dict[Spec, dict[Target, WinnerSet | None]]:
        return {x: {y: self._find_winners(x, y) for y in self.targets} for x in self.specs}

    def files(self, built_in: Collection[str]) -> dict[str, str]:
        """`built_in` holds the hashes of the built-in winners' C."""
        kernels = self.kernel_files(self.specs)
        chosen = (x for by_target in self.serving.values() for x in by_target.values() if x)
        is_unchecked = not all(has_passed_gcc_13(x, built_in) for x in chosen)
        support = self.support_files(kernels.values(), is_unchecked)
        for spec in self.specs:
            if (name := file_of(spec)) in support:
                raise UserError(
                    f"{spec.path}: {name} is a support file; give {spec.name} another `file`"
                )
        return support | kernels

    @property
    def kept_files(self) -> set[str]:
        """The public header, the one with the system calls, and those with any of the user's C."""
        is_ours = self.renderer.catalog.is_built_in
        kept = {"rvvk.h", "rvvk_cpu.h"}
        for spec in self.specs:
            kept |= {f"rvvk_{name}" for name, x in spec.sources.items() if not is_ours(x)}
            kept |= set() if spec.is_built_in else {file_of(spec)}
        return kept

    def support_files(
        self, users: Iterable[str] = (), is_unchecked: bool = False
    ) -> dict[str, str]:
        """`users` is the vector code that will include them, which GCC 13 may not have checked."""
        return with_workarounds(self.renderer, self._fixed_files, users, is_unchecked)

    @cached_property
    def _fixed_files(self) -> dict[str, str]:
        files = {"rvvk.h": self._header(), "rvvk_targets.h": self._targets_header()}
        files |= self.renderer.runtime_files(self.specs)
        postops = {
            x: postops_run(self.specs, x, self.postops) for x in {y.type for y in self.specs}
        }
        for spec in self.specs:
            for name, text in self.renderer.sources(spec, postops[spec.type]).items():
                if files.setdefault(name, text) != text:
                    raise UserError(f"{spec.path}: another kernel has a different {name}")
        return files

    def kernel_files(self, specs: Sequence[Spec]) -> dict[str, str]:
        functions = FunctionSet(self.renderer)
        dispatches = {spec: Dispatch(spec, self.serving[spec], functions) for spec in specs}
        shared = functions.settle()
        files = {}
        for file in dict.fromkeys(map(file_of, specs)):
            kernels = [spec for spec in specs if file_of(spec) == file]
            headers = sorted({header for spec in kernels for header in headers_of(spec)})
            used = (function for spec in kernels for function in functions.of(spec))
            headers += sorted({shared_header(x.spec.type) for x in used if x.is_shared})
            top = self.renderer.render("bundle/kernels.c.j2", {"headers": headers})
            files[file] = "\n".join([top, *(dispatches[x].render(self.renderer) for x in kernels)])
        for element in dict.fromkeys(first.spec.type for first, *_ in shared):
            own = [copies for copies in shared if copies[0].spec.type == element]
            # A function needs no header that one of its kernels lacks.
            users = ([spec for x in copies for spec, _ in x.uses] for copies in own)
            needed = (set.intersection(*({*headers_of(x)} for x in each)) for each in users)
            headers = sorted(set().union(*needed))
            names = {"type": element, "functions": [x[0] for x in own], "headers": headers}
            files[shared_header(element)] = tidy(self.renderer.render("bundle/shared.h.j2", names))
        return files

    def _header(self) -> str:
        declarations: list[str] = []
        for spec in self.specs:
            chosen = filter(None, self.serving[spec].values())
            winners = [x.result.winners[name] for x in chosen for name in x.variants]
            names = {
                "kernel": spec,
                "worst": worst_seen(winners),
                "has_swept": all(x.all_inputs for x in winners),
            }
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
        cores = {(x.ids, _known(x)) for x in self.targets}
        others = [x for x in built_in_targets() if x.has_ids and (x.ids, _known(x)) not in cores]
        last_resort = sorted(self.targets, key=lambda target: target.name == GENERIC)
        names = {
            "targets": [*map(_facts, self.targets)],
            "other_cores": [*map(_facts, others)],
            "fallback": enumerator(last_resort[-1]) if last_resort else "RVVK_TARGET_PORTABLE",
        }
        return self.renderer.render("bundle/targets.h.j2", names) + "\n"


def file_of(spec: Spec) -> str:
    return f"rvvk_{spec.file}.c"


def headers_of(spec: Spec) -> list[str]:
    """What a kernel's functions are compiled under."""
    own = [f"rvvk_{name}" for name in spec.sources if name.endswith(".h")]
    return sorted([*own, "rvvk_half.h" if spec.sees_halves else "rvvk_internal.h"])


def _known(target: Target) -> Extensions:
    """To the selector."""
    return detected(find_extensions(target.extensions))


def _facts(target: Target) -> dict[str, object]:
    is_generic = target.name == GENERIC
    return {
        "enumerator": enumerator(target),
        "name": target.name,
        "vlen": 0 if is_generic else target.vlen,
        "extensions": (V,) if is_generic else _known(target),
        "ids": ["0"] if is_generic else [*map(hex, target.ids)],
    }
