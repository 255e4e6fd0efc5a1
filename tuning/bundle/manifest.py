"""The record, in a bundle's folder, of what it holds and which files are ours."""

import difflib
import itertools
import json
from dataclasses import dataclass, field
from pathlib import Path

from rvvtune.generator.documents import blaming, check_format, read_json, structure, unstructure
from rvvtune.generator.errors import UserError
from rvvtune.generator.retired import drop_retired_keys
from rvvtune.tuning.bundle.vendoring import BANNER
from rvvtune.tuning.config import Selection
from rvvtune.tuning.files import replace_files

FORMAT = 1
NAME = "rvvtune.json"
_DIFF_LINES = 24


@dataclass(frozen=True)
class Manifest:
    format: int
    bundle: Selection = field(default_factory=Selection)
    files: tuple[str, ...] = ()


def read_manifest(folder: Path) -> Manifest | None:
    if not (folder / NAME).exists():
        return None
    document = read_json(folder / NAME)
    with blaming(folder / NAME):
        check_format(document, FORMAT)
        drop_retired_keys(document.get("bundle"), "bundle")
        return structure(document, Manifest)


def with_manifest(files: dict[str, str], selection: Selection) -> dict[str, str]:
    manifest = Manifest(FORMAT, selection, tuple(files))
    return files | {NAME: json.dumps(unstructure(manifest), indent=1) + "\n"}


def install(folder: Path, files: dict[str, str]) -> None:
    """Replaces the bundle, and no file that is not ours. Hold the folder's lock."""
    for name in files:
        if name != NAME and (folder / name).exists() and not _is_ours(folder / name):
            raise UserError(
                f"{folder / name} was not written by rvvtune; move it, or use another --out"
            )
    obsolete = _obsolete(folder, files)
    replace_files(folder, {name: text.encode() for name, text in files.items()}, obsolete)


def drift(folder: Path, files: dict[str, str]) -> str:
    """The files that differ, and the start of the diff; empty if there are none."""
    lines = [f"  {path}: no longer emitted" for path in _obsolete(folder, files)]
    diffs = []
    for name, text in files.items():
        path = folder / name
        if not path.is_file():
            lines.append(f"  {path}: missing")
        elif (found := path.read_text("utf-8", "replace")) != text:
            lines.append(f"  {path}: differs")
            old, new = found.splitlines(), text.splitlines()
            diffs.append(difflib.unified_diff(old, new, str(path), "emitted", n=1, lineterm=""))
    return "\n".join([*lines, *itertools.islice(itertools.chain(*diffs), _DIFF_LINES)])


def _obsolete(folder: Path, files: dict[str, str]) -> list[Path]:
    manifest = read_manifest(folder)
    paths = (folder / name for name in (manifest.files if manifest else ()) if name not in files)
    kept = {(folder / name).resolve() for name in files}
    inside = (x for x in paths if x.resolve().is_relative_to(folder.resolve()))
    return [path for path in inside if path.resolve() not in kept and _is_ours(path)]


def _is_ours(path: Path) -> bool:
    return path.is_file() and BANNER[1] in path.read_text("utf-8", "replace")[:200]
