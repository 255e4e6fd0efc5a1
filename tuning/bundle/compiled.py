"""The compiled models in a bundle's folder. It keeps what they call, until they are deleted."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.bundle.manifest import read_manifest
from rvvtune.tuning.bundle.vendoring import check_prefix
from rvvtune.tuning.config import Selection


@dataclass(frozen=True)
class Compiled:
    name: str
    needs: Selection
    files: dict[str, str]
    magic: bytes  # with which its weights start
    weights: Callable[[], Iterator[bytes]]
    weights_size: int


def models_in(folder: Path) -> dict[str, Selection]:
    """What each needs."""
    manifest = read_manifest(folder)
    models = manifest.models if manifest else {}
    return {name: needs for name, needs in models.items() if (folder / f"{name}.c").is_file()}


def require_room_for(models: Mapping[str, Selection], selection: Selection) -> None:
    prefix = check_prefix(selection.prefix)
    for name, needs in models.items():
        if any(f"{name.lower()}_".startswith(f"{x}_") for x in (prefix, "rvvk")):
            raise UserError(f"--name {name} starts as the bundle's own names do; choose another")
        if selection.format == "xnnpack" or check_prefix(needs.prefix) != prefix:
            raise UserError(
                f"{name}.c calls a bundle with the prefix {check_prefix(needs.prefix)}, which this "
                f"would not be; delete {name}.c, or use another --out"
            )
