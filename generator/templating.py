"""What every template can use, whichever kernel it is rendered for."""

import jinja2

from rvvtune.generator.assembly import assembly
from rvvtune.generator.constants import Named
from rvvtune.generator.elements import ELEMENTS
from rvvtune.generator.functions import FunctionTag
from rvvtune.generator.interleave import interleave
from rvvtune.generator.layout import NOTHING
from rvvtune.generator.uncommenting import without_comments
from rvvtune.generator.vector import Scalar, is_scalar, vector


class Environment(jinja2.Environment):
    def __init__(self, loader: jinja2.BaseLoader) -> None:
        super().__init__(
            loader=loader,
            undefined=jinja2.StrictUndefined,
            optimized=False,  # folding constants takes longer than it saves
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=_without_own_line_end,
            extensions=["jinja2.ext.do", FunctionTag],
        )
        self.filters.update(
            interleave=interleave,
            scalar=lambda text, v: v.narrowed(text),
            without_comments=without_comments,
        )
        self.tests.update(scalar=is_scalar)
        self.globals.update(
            vector=vector,
            assembly=assembly,
            scalar=Scalar,
            named=Named,
            elements=ELEMENTS,
            min=min,
            max=max,
        )


def _without_own_line_end(value: object) -> object:
    """A macro's text takes the place of its call, and adds no blank line."""
    return (value.rstrip("\n") or NOTHING) if isinstance(value, str) else value
