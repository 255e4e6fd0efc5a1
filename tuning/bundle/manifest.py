"""The record, in a bundle's folder, of what it holds and which files are ours."""

import codecs
import difflib
import hashlib
import io
import itertools
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rvvtune.generator.documents import blaming, check_format, read_json, structure, unstructure
from rvvtune.generator.errors import UserError
from rvvtune.generator.retired import drop_retired_keys
from rvvtune.generator.variants import Variant
from rvvtune.tuning.bundle.vendoring import BANNER
from rvvtune.tuning.config import Selection
from rvvtune.tuning.console import warn
from rvvtune.tuning.files import replace_files, unused_name

FORMAT = 2
NAME = "rvvtune.json"
_DIFF_LINES = 24


@dataclass(frozen=True)
class Manifest:
    format: int
    bundle: Selection = field(default_factory=Selection)
    files: tuple[str, ...] = ()
    hashes: dict[str, str] = field(default_factory=dict)  # of each as written; none in format 1
    # What each compiled model needs. Only `compile` writes their files, so those have just a hash.
    models: dict[str, Selection] = field(default_factory=dict)


def read_manifest(folder: Path) -> Manifest | None:
    if not (folder / NAME).exists():
        return None
    document = read_json(folder / NAME)
    with blaming(folder / NAME):
        check_format(document, FORMAT)
        drop_retired_keys(document.get("bundle"), "bundle")
        manifest = structure(document, Manifest)
    return _migrated(manifest) if manifest.format == 1 else manifest


def _migrated(manifest: Manifest) -> Manifest:
    """Format 1 kept a variant as typed, with parts that had no value or were overridden."""
    if not manifest.bundle.variant:
        return manifest
    values = Variant.parse("".join(manifest.bundle.variant.lower().split())).params
    bundle = replace(manifest.bundle, variant=Variant(tuple(values.items())).name)
    return replace(manifest, bundle=bundle)


def with_manifest(
    folder: Path,
    files: dict[str, str],
    selection: Selection,
    models: Mapping[str, Selection],
    compiled: Mapping[str, str],
) -> dict[str, str]:
    """`compiled` holds the files of a model that is being compiled."""
    old = read_manifest(folder) or Manifest(FORMAT)
    hashes = {x: old.hashes[x] for x in old.hashes.keys() - old.files if (folder / x).exists()}
    hashes |= {name: _hash(text.encode()) for name, text in {**files, **compiled}.items()}
    manifest = Manifest(
        FORMAT, selection, tuple(files), dict(sorted(hashes.items())), dict(sorted(models.items()))
    )
    return {**files, **compiled, NAME: json.dumps(unstructure(manifest), indent=1) + "\n"}


def install(folder: Path, files: dict[str, str], **streamed: Iterator[bytes]) -> None:
    """Replaces the bundle, and loses nothing that the user has written. Hold the folder's lock."""
    contents = {name: text.encode() for name, text in files.items()}
    obsolete = _obsolete(folder, files)
    changing = [
        name
        for name, new in contents.items()
        if name != NAME and (folder / name).exists() and not _holds(folder / name, _hash(new))
    ]
    names = [*changing, *(os.path.relpath(path, folder) for path in obsolete)]
    if unvouched := _require_ours(folder, names):
        _keep_copies(folder, unvouched)
    replace_files(folder, {**streamed, **contents}, obsolete)


def require_unedited(folder: Path, expected: Iterable[str]) -> None:
    """What `install` would refuse, of the files that are recorded or `expected` to be written."""
    manifest = read_manifest(folder)
    _require_ours(
        folder, [x for x in (manifest.files if manifest else expected) if (folder / x).exists()]
    )


def _require_ours(folder: Path, names: Sequence[str]) -> list[str]:
    """Returns those of which no hash says whether they have been edited."""
    manifest = read_manifest(folder)
    hashes = manifest.hashes if manifest else {}
    for name in names:
        if not _is_ours(folder / name):
            raise UserError(
                f"{folder / name} was not written by rvvtune; move it, or use another --out"
            )
    if edited := [folder / x for x in names if x in hashes and not _holds(folder / x, hashes[x])]:
        others = f" and {len(edited) - 1} more in {folder} have" if edited[1:] else " has"
        raise UserError(
            f"{edited[0]}{others} been edited since it was emitted, and the edit would be lost. "
            "`rvvtune emit --check` shows it. Move or delete what is edited, to have it written "
            "anew, or use another --out"
        )
    return [name for name in names if name not in hashes]


def _keep_copies(folder: Path, names: Sequence[str]) -> None:
    """In an archive, where no build will take them for sources."""
    packed, path = io.BytesIO(), unused_name(folder, "replaced{}.zip")
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in names:
            archive.write(folder / name, name)
    replace_files(folder, {path.name: packed.getvalue()})
    warn(
        f"{folder} has no record by which to tell edits, so the files that change are kept in "
        f"{path}; delete that if you had edited none"
    )


def _holds(path: Path, expected: str) -> bool:
    return path.is_file() and _hash(path.read_bytes()) == expected


def _hash(content: bytes) -> str:
    """A checkout may change line ends, and an editor add a byte-order mark."""
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:16]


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
