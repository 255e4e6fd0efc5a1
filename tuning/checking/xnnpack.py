"""Checks the files for XNNPACK as they are written, against stand-ins for its headers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.includes import joined
from rvvtune.generator.layout import tidy
from rvvtune.generator.render import Renderer, digest, signature, template_names
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import requirements
from rvvtune.tuning.bundle.upstream.files import Source, sources_hash, sources_of
from rvvtune.tuning.bundle.upstream.operators import Kind, kernel_for_xnnpack
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import NO_CASE, Checker, Verdict
from rvvtune.tuning.problems.workloads import chain_job
from rvvtune.tuning.project import Project
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.records.winners import find_winners
from rvvtune.tuning.run.isa import march
from rvvtune.tuning.toolchain.builder import Unit
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.subjects import Subject

_HEADERS = ("common", "math", "microparams", *get_args(Kind))
_PRODUCTS = ("gemm", "igemm", "ppmm")  # as in product_check.c


def check_xnnpack(backends: Backends, spec: Spec, target: Target, again: bool = False) -> Verdict:
    """Records a pass of a kernel's files, if it has any. Unless `again`, an earlier one will do."""
    project, library = backends.project, backends.project.library
    winner_set = find_winners(spec, target, library)
    if not winner_set or kernel_for_xnnpack(project.catalog, spec) is not spec:
        return Verdict()
    try:
        sources = sources_of(project.renderer, spec, target, winner_set)
        if backends.obstacle(requirements(spec, sources[0].kernel.variant), target):
            return Verdict()
        name, passed = f"{spec.name} for XNNPACK", sources_hash(sources)
        is_due = again or not library.has_passed(passed)
        verdict = _check(backends, target, sources) if is_due else Verdict()
    except UserError as error:
        return Verdict(f"for XNNPACK: {error}")
    # A target keeps its own record, since another that shares the files may be tuned again.
    is_own = is_due or winner_set.origin == target.name
    if not verdict.cause and is_own and project.results[target.name].checked.get(name) != passed:
        library.add_pass(target, name, passed)
    return verdict


def check_on_request(project: Project, target: Target, sources: Sequence[Source]) -> None:
    """For files that `verify` does not know of, such as those of `--variant`."""
    try:
        with Backends(project) as backends:
            verdict = _check(backends, target, sources)
    except UserError as error:
        name = sources[0].kernel.name
        raise UserError(f"{name} has not been checked, and it cannot be now: {error}") from None
    if verdict.cause:
        raise UserError(verdict.cause)


def has_elementwise_signature(spec: Spec) -> bool:
    is_elementwise = spec.check in ("unary/check.c", "elementwise/binary_check.c")
    return is_elementwise and bool(re.match("n, (x, y|a, b, y$)", spec.arguments))


def caller(renderer: Renderer, spec: Spec, symbol: str, name: str, variant: str = "") -> str:
    """A function with the kernel's signature that calls a micro-kernel."""
    family = "elementwise" if has_elementwise_signature(spec) else "resize"
    own = {"signature": signature(spec, name), "form": symbol, "variant": variant}
    return tidy(renderer.render(f"{family}/xnnpack_caller.c.j2", template_names(spec) | own))


def _check(backends: Backends, target: Target, sources: Sequence[Source]) -> Verdict:
    """One kernel's files, at every VLEN. A product's have a check of their own."""
    spec, job = sources[0].kernel.spec, {"effort": int(Effort.QUICK), **chain_job(())}
    if sources[0].kernel.operator.is_product:
        job |= {"a_size": spec.vars["input_size"], "w_size": spec.vars["weight_size"]}
        job |= {"c_size": spec.names["t"].bits // 8}
        spec = replace(
            spec,
            check="bundle/upstream/product_check.c",
            needs=(),
            takes_postops=False,
            sources={},
            conventions=False,
        )
    checker = backends.checker(spec, target)
    subjects = [_subject(backends.project.renderer, checker, source) for source in sources]
    checker.harness.program(subjects)
    total = Verdict()
    for source, subject in zip(sources, subjects, strict=True):
        operator = source.kernel.operator
        own = {"kind": _PRODUCTS.index(operator.kind)} if operator.is_product else {}
        for runner in checker.runners.able_to_run(subject).at_each_vlen:
            [[verdict]] = checker.run_jobs([subject], [job | own], runner)
            if verdict.cause or not verdict.cases:
                cause = verdict.cause or NO_CASE
                return Verdict(f"{source.kernel.name}: {cause} (VLEN {runner.vlen})")
            total += verdict
    return total


def _subject(renderer: Renderer, checker: Checker, source: Source) -> Subject:
    kernel = source.kernel
    required = requirements(kernel.spec, kernel.variant)
    stand_in = read_text(renderer.catalog.file("bundle/upstream/stand_in.h"))
    text = joined(source.text, {f"src/xnnpack/{name}.h": stand_in for name in _HEADERS})
    unit = Unit(text, (march(required), "-Werror=implicit-function-declaration"))
    external = checker.sources.external(kernel.name, kernel.name, unit)

    def behind_caller(name: str) -> str:
        variant = f"{name}_variant"
        calling = caller(renderer, kernel.spec, kernel.name, name, variant)
        plain = checker.sources.variant(kernel.variant)
        return (plain.define(variant) if variant in calling else "") + calling

    define = external.define if kernel.operator.is_product else behind_caller
    key = digest(external.key, define("f"))
    return replace(external, key=key, define=define, variant=kernel.variant, requires=required)
