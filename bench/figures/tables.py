"""A table of figures, and its place in a Markdown page."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rvvtune.bench.rounding import modestly


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]  # one that starts with > is aligned to the right
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        rule = "|".join("--:" if x.startswith(">") else "---" for x in self.columns)
        heading = _line(x.removeprefix(">") for x in self.columns)
        return "".join([heading, f"|{rule}|\n", *map(_line, self.rows)])


def _line(cells: Iterable[str]) -> str:
    return "|" + "".join(f" {x} |" if x else " |" for x in cells) + "\n"


def with_table(page: str, name: str, table: Table) -> str:
    """Replaces the table under `<!-- figures: NAME -->`, if the page has that mark."""
    mark = f"<!-- figures: {name} -->\n"
    old = re.compile(rf"{re.escape(mark)}(?:\n(?:\|.*\n)+)?")
    return old.sub(lambda _: f"{mark}\n{table.markdown()}", page)


def cycles(cost: float) -> str:
    return modestly(cost, 2, is_cost=True)


def per_cycle(cost: float) -> str:
    return modestly(1 / cost, 2)


def times(gain: float) -> str:
    return f"{modestly(gain, 2)}x"
