"""Where a variant's C is: in the templates, in the bundle, and rendered on its own."""

import re
from collections.abc import Iterator
from pathlib import Path

from rvvtune.generator.catalog import Catalog
from rvvtune.generator.spec import Spec
from rvvtune.generator.variants import Variant
from rvvtune.tuning.bundle.manifest import read_manifest
from rvvtune.tuning.bundle.vendoring import check_prefix
from rvvtune.tuning.files import locked, replace_files
from rvvtune.tuning.toolchain.subjects import Subject

# As bundle/dispatch.c.j2 begins a kernel, and bundle/dispatch.py describes a winner.
_KERNEL_START = "// ---- {} "
_SETTINGS = r"// (\w+=\w+(?:,\s+(?://\s+)?\w+=\w+)*)\..*\n"
_DEFINITION = rf"(?m)^(?:{_SETTINGS})?(?://.*\n)*.*\bstatic\b.*?\b({{}}_\w+) ?\("


def templates_of(spec: Spec, catalog: Catalog) -> list[Path]:
    """The kernel's template, and the files of macros that its spec hands to that."""
    named = [x for x in spec.vars.values() if isinstance(x, str) and x.endswith(".j2")]
    macros = (catalog.file(x) for x in named if x.partition("/")[0] in catalog.folders)
    return [catalog.file(spec.template), *(path for path in macros if path.is_file())]


def rendered_copy(spec: Spec, subject: Subject, work_dir: Path) -> Path:
    path = work_dir / "explain" / f"{spec.name}-{subject.source[:8]}.c"
    text = f"// {spec.name}: {subject.name}\n\n{subject.define(spec.name).strip()}\n"
    with locked(path.parent):
        replace_files(path.parent, {path.name: text.encode(errors="surrogateescape")})
    return path


def emitted_function(spec: Spec, variant: Variant, out: Path) -> tuple[str, Path, int] | None:
    """Its name, file and line. The bundle is read as it is, whatever results it was made from."""
    manifest = read_manifest(out)
    if manifest is None:
        return None
    prefix = check_prefix(manifest.bundle.prefix)
    path = out / (f"{prefix}.c" if manifest.bundle.single_file else f"{prefix}_{spec.file}.c")
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    matches = [
        (len(described.values), match)
        for described, match in _definitions(text, spec, prefix)
        if set(described.values) <= set(variant.values)
        and (described.values or (not spec.axes and match[2] == f"{spec.name}_vector"))
    ]
    if not matches:
        return None
    _, match = max(matches, key=lambda pair: pair[0])
    return match[2], path, text.count("\n", 0, match.start(2)) + 1


def _definitions(text: str, spec: Spec, prefix: str) -> Iterator[tuple[Variant, re.Match[str]]]:
    """The kernel's functions, each with the values that its comment gives."""
    start = text.find(_KERNEL_START.format(f"{prefix}_{spec.name}"))
    if start >= 0:
        following = re.compile(_KERNEL_START.format(r"\w+")).search(text, start + 1)
        end = following.start() if following else len(text)
        for match in re.compile(_DEFINITION.format(spec.name)).finditer(text, start, end):
            yield Variant.parse(re.sub(r"[\s/]", "", match[1] or "")), match
