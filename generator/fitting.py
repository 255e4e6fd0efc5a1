"""Tells a spec how many vector registers some assembly takes, without rendering a kernel."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import jinja2

from rvvtune.generator.assembly import Assembly, written
from rvvtune.generator.errors import UserError
from rvvtune.generator.registers import VECTOR_REGISTERS, DoesNotFit
from rvvtune.generator.spec import BUILT_IN
from rvvtune.generator.templating import Environment
from rvvtune.generator.vector import Vector

_COUNT = re.compile(r"<(\d+) registers>")


def allocated(families: Path, template: str, /, **options: object) -> int:
    """Runs the template's macro `trial(o)`, where `o` holds just the options, and gives the most
    that any of its statements takes. One that runs out of anything counts as 33.

    `template` is a `family/file` that is built in, or else is in the folder `families`.
    """
    return _allocated(families, template, tuple(options.items()))


@cache
def _allocated(families: Path, template: str, options: tuple[tuple[str, object], ...]) -> int:
    try:
        trial = getattr(_environment(families).get_template(template).module, "trial", None)
    except jinja2.TemplateNotFound as error:
        raise UserError(f"there is no template {error.name}; name it as family/file") from None
    try:
        counts = _COUNT.findall(trial(dict(options))) if trial else []
    except DoesNotFit:
        return VECTOR_REGISTERS + 1
    if not counts:
        raise UserError(f"{template} needs a macro trial(o) that calls assembly")
    return max(map(int, counts))


@cache
def _environment(families: Path) -> Environment:
    environment = Environment(jinja2.FileSystemLoader([families, BUILT_IN]))
    environment.auto_reload = False
    environment.globals["assembly"] = _counted
    return environment


def _counted(v: Vector | None = None, *, caller: Callable[[Assembly], str]) -> str:
    return f"<{written(v, caller)[0].vector_registers} registers>"
