"""A loop's assembly, with the cycles of each instruction."""

from collections.abc import Iterator, Mapping, Sequence

from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.explaining.loops import Instruction, Region

_WAITS = {"dependencies": "an operand", "L2": "L2", "DRAM": "DRAM"}
_LEAST_WAIT = 0.5  # cycles
_LEAST_SHARE, _MOST_OTHERS = 0.03, 3


def show_regions(regions: Sequence[Region], texts: Mapping[int, str]) -> None:
    """The first in full, from the text at each address, and the next few in a line each."""
    total = sum(region.cycles for region in regions) or 1
    hottest, *others = regions
    columns = [">at", ">cycles", ">alone", "instruction", ""]
    show_table(_summary(hottest, total), columns, _lines(hottest, texts))
    hot = [x for x in others if x.cycles >= _LEAST_SHARE * total][:_MOST_OTHERS]
    if hot:
        say("\n".join(["Then:", *(f"  {_summary(region, total)}" for region in hot), ""]))


def _summary(region: Region, total: float) -> str:
    share = f"{region.cycles / total:.0%} of the call"
    count = _counted(len(region.instructions), "instruction")
    if not region.is_loop:
        return f"{region.function}, outside any loop: {share}, in {count}"
    each = f"{region.cycles / region.trips:,.1f} cycles and {count}"
    return f"A loop in {region.function}: {share}, in {_counted(region.trips, 'trip')} of {each}"


def _counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * (round(number) != 1)}"


def _lines(region: Region, texts: Mapping[int, str]) -> Iterator[list[str]]:
    start = previous = region.instructions[0].address
    trips = region.trips
    for x in region.instructions:
        if x.address - previous > 4:
            yield ["", "", "", "...", ""]
        previous = x.address
        text = texts.get(x.address) or f"{x.word:#010x} ({x.kind})"
        if x.destination is not None and x.address in texts:
            text = f"{text.rpartition(' ')[0]} {x.destination - start}"
        cells = [f"{x.cycles / trips:.1f}", f"{x.price:.1f}", text, ", ".join(_remarks(x, trips))]
        yield [str(x.address - start), *cells]


def _remarks(instruction: Instruction, trips: float) -> Iterator[str]:
    if instruction.spills:
        yield "spill" if instruction.kind.endswith("store") else "reload"
    # A wait that is taken away may only move to a neighbour, so none counts beyond the whole.
    waits = {v: min(instruction.losses.get(k, 0), instruction.cycles) for k, v in _WAITS.items()}
    if long := [f"{v / trips:.1f} for {k}" for k, v in waits.items() if v >= _LEAST_WAIT * trips]:
        yield f"waits {', '.join(long)}"
    if instruction.runs < 0.95 * trips:
        yield f"in {instruction.runs / trips:.0%} of trips"
