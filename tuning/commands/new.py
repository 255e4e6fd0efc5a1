"""rvvtune new"""

import shlex
from pathlib import Path

import click

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.documents import read_text
from rvvtune.generator.errors import UserError
from rvvtune.generator.spec import BUILT_IN, IDENTIFIER
from rvvtune.tuning.config import DEFAULT_FILE, load_config
from rvvtune.tuning.console import say
from rvvtune.tuning.files import locked, replace_files

_STARTER, _ITS_KERNEL = BUILT_IN.with_name("starter"), "[block_dot]"
_FOLDER = Path("kernels")


@click.command("new")
@click.argument("name")
def new_command(name: str) -> None:
    """Create a family in kernels/NAME, with a working kernel of that name to edit."""
    name, config = name.lower().removeprefix("rvvk_"), load_config(None, {})
    if not IDENTIFIER.fullmatch(name):
        raise UserError(f"{name!r} must be a free C name, such as f32_my_dot")
    family, places = _FOLDER / name, [Path(x) for x in config.templates]
    if family.exists():
        raise UserError(f"{family} is there already; choose another name")
    for catalog in (load_catalog(), load_catalog([x for x in places if any(x.rglob("spec.toml"))])):
        if name in {*catalog.specs, *catalog.folders, *config.fused}:
            raise UserError(f"there is a kernel or a family called {name}; choose another name")
    texts = {x.name: read_text(x).replace(_ITS_KERNEL, f"[{name}]") for x in _STARTER.iterdir()}
    with locked(family):
        replace_files(family, {file: text.encode() for file, text in texts.items()})
    command = ["rvvtune", "tune", "--kernel", name]
    if not DEFAULT_FILE.exists():
        DEFAULT_FILE.write_text(f'templates = ["{_FOLDER}"]\n')
        say(f"Wrote {DEFAULT_FILE}.")
    elif _FOLDER.resolve() not in map(Path.resolve, places):
        say(f'Add "{_FOLDER}" to `templates` in {DEFAULT_FILE}, to do without --templates.')
        command += ["--templates", str(family)]
    say(f"Wrote {family}: a dot product, to make your own. Try it with `{shlex.join(command)}`.")
