"""The user's present kernel, which is timed beside the variants however right it is."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.extensions import find_extensions
from rvvtune.generator.includes import from_folders, inline
from rvvtune.generator.render import digest
from rvvtune.tuning.checking.backends import Backends
from rvvtune.tuning.checking.checks import Checker
from rvvtune.tuning.checking.xnnpack import caller, has_elementwise_signature
from rvvtune.tuning.run.isa import march
from rvvtune.tuning.search.candidates import NoWinnerError
from rvvtune.tuning.toolchain.builder import Failure, Unit
from rvvtune.tuning.toolchain.harness import Effort
from rvvtune.tuning.toolchain.headers import OutsideHeaders, included_names
from rvvtune.tuning.toolchain.subjects import Subject

_MICROKERNEL = re.compile(r"xnn_\w+_ukernel\w*__\w+")


def build_baseline(backends: Backends, checker: Checker) -> Subject:
    config, spec = backends.config, checker.spec
    file, _, symbol = config.baseline.rpartition(":")
    if not file or not re.fullmatch(r"[A-Za-z_]\w*", symbol, re.ASCII):
        raise UserError(f"--baseline {config.baseline!r} must read FILE.c:SYMBOL")
    unit = _unit(backends, checker, Path(file))
    [built] = backends.builder.compile([unit])
    if isinstance(built, Failure):
        is_missing = re.search("file not found|No such file", built.cause)
        cure = "; name its folder with --include" * bool(is_missing)
        raise UserError(f"cannot build the baseline: {built.cause}{cure}")
    subject = checker.sources.external("baseline", symbol, unit)
    if not _MICROKERNEL.fullmatch(symbol):
        return subject
    if not has_elementwise_signature(spec):
        raise UserError(f"{symbol} lacks {spec.name}'s signature; name a wrapper that has it")
    define = partial(caller, backends.project.renderer, spec, symbol)
    return replace(subject, key=digest(subject.key, define("f")), define=define)


def baseline_error(checker: Checker, baseline: Subject) -> str:
    """What its check has found, unless it cannot be timed."""
    [[verdict]] = checker.run_jobs([baseline], [{"effort": int(Effort.THOROUGH), "tolerant": 1}])
    kind, _, cause = verdict.cause.partition(": ")
    if kind not in ("", "wrong"):
        raise NoWinnerError(f"{checker.spec.name}: the baseline C fails: {verdict.cause}")
    if cause:
        return f"fails our check: {cause}"
    return "passes our check" + (verdict.worst and f", with a worst error of {verdict.worst}")


def _unit(backends: Backends, checker: Checker, path: Path) -> Unit:
    config, compiler = backends.config, backends.builder.compiler
    for folder in config.include:
        if not Path(folder).is_dir():
            raise UserError(f"--include {folder}: no such folder")
        if config.compile_on == "target":
            raise UserError("--include names folders here; give the board's in --cflags, with -I")
    flags = [f"-I{Path(folder).resolve()}" for folder in config.include]
    text = inline((read_text(path), path), from_folders(path.parent))
    # An object is named by its text, so that has to change with the headers.
    text += f"\n// {OutsideHeaders(flags).hash(included_names(text))}\n"
    if not re.search(r"(^|\s)-m(arch|cpu)=", f"{config.cc} {' '.join(compiler.flags)}"):
        flags.append(march(find_extensions(checker.sources.extensions)))
    return Unit(text, tuple(flags))
