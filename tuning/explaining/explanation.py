"""The answer to "why is this slow?", as `explain` prints it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rvvtune.generator.variants import Variant
from rvvtune.tuning.console import say, show_table
from rvvtune.tuning.explaining.listing import show_regions
from rvvtune.tuning.explaining.loops import Region
from rvvtune.tuning.explaining.standings import Placing, Standings
from rvvtune.tuning.records.results import WIDE_RANGE
from rvvtune.tuning.records.speeds import speed_range, speed_text
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.report.rows import ratio

_BAR = 30  # characters for the whole call
_NOTICEABLE = 0.995  # in a ratio of two decimals


@dataclass(frozen=True)
class Heading:
    kernel: str
    target: Target
    workload: str
    work: float
    unit: str
    variant: Variant
    source: str  # a hash of its C
    build: tuple[str, str]  # the compiler and its flags
    winner: Variant | None
    origin: str  # the target on which that has won
    forced: Sequence[str]  # axes that cannot be as the winner's


@dataclass(frozen=True)
class Breakdown:
    """Every figure is in estimated cycles for one call, unless named otherwise."""

    target: str  # whose core it is of
    core: str
    cycles: float
    extremes: Sequence[float]
    losses: Mapping[str, float]  # by cause
    busy: Mapping[str, float]  # by unit or level of memory
    bytes_moved: Mapping[str, float]  # by level
    over_best: Mapping[str, float]  # a ratio, for each target that is served


@dataclass(frozen=True)
class Explanation:
    heading: Heading
    breakdown: Breakdown
    regions: Sequence[Region]
    texts: Mapping[int, str]  # of the first region's instructions, by address
    standings: Standings | None
    places: Mapping[str, str]  # of the C


def show_explanation(explanation: Explanation) -> None:
    """The loop comes early, so that the conclusions are what stays on the screen."""
    heading, breakdown = explanation.heading, explanation.breakdown
    standings = explanation.standings
    say("\n".join([*_introduction(heading, breakdown, standings), ""]))
    show_regions(explanation.regions, explanation.texts)
    say("\n".join([*_times(heading, breakdown), *_measured(heading, breakdown, standings), ""]))
    show_table("Where the estimated cycles go", ["", ">cycles", ">share", ""], _shares(breakdown))
    say(f"{_limits(breakdown)}\n")
    if standings and (standings.leaders[1:] or standings.own not in standings.leaders):
        _show_standings(heading, standings)
    width = max(map(len, explanation.places))
    say("\n".join(["The C", *(f"  {k:{width}}  {v}" for k, v in explanation.places.items())]))


def _spaced(values: Mapping[str, object]) -> str:
    return " ".join(f"{axis}={value}" for axis, value in values.items())


def _differences(variant: Variant, other: Variant) -> str:
    return _spaced({k: v for k, v in variant.values if other.params.get(k) != v})


def _introduction(
    heading: Heading, breakdown: Breakdown, standings: Standings | None
) -> Iterator[str]:
    target, variant, winner = heading.target.name, heading.variant, heading.winner
    whose = "the winner" if heading.origin == target else f"{heading.origin}'s winner"
    standing = "there is no winner yet"
    if winner:
        standing = whose if variant == winner else f"{whose} has {_differences(winner, variant)}"
    yield f"{heading.kernel} on {target}, {heading.workload}"
    yield f"{_spaced(variant.params) or 'Its only variant'} ({standing})"
    if heading.forced:
        yield f"The spec allows no such variant with the winner's {' and '.join(heading.forced)}."
    if breakdown.over_best:
        losses = sorted(breakdown.over_best.items(), key=lambda pair: -pair[1])
        each = ", ".join(f"{name} {ratio(loss)}" for name, loss in losses)
        yield f"This is on {breakdown.target}, where it loses most to the best variant known there:"
        yield f"  {each}"
    elif breakdown.target != target:
        yield f"This is on {breakdown.target}: with no other variant known, no loss is greatest."
    mark = "simulated" if standings and standings.outcome.timing.kind == "simulated" else "measured"
    yield f"Figures are estimates by the cycle model of {breakdown.core}, unless marked {mark}."


def _times(heading: Heading, breakdown: Breakdown) -> Iterator[str]:
    cycles = breakdown.cycles
    yield f"Estimate: {cycles:,.0f} cycles, {speed_text(heading.work, heading.unit, cycles)}"
    fastest, *_, slowest = sorted([cycles, cycles, *breakdown.extremes])
    if slowest > WIDE_RANGE * fastest:
        speeds = speed_range(heading.work, heading.unit, (fastest, slowest))
        span = f"{fastest:,.0f} to {slowest:,.0f} cycles ({speeds})"
        yield f"Memory decides: {span}, from the fastest board of the kind to the slowest"


def _measured(heading: Heading, breakdown: Breakdown, standings: Standings | None) -> Iterator[str]:
    if not (standings and standings.own and standings.is_same_workload):
        return
    own, timing = standings.own, standings.outcome.timing
    if not timing.strength:
        return
    speed = speed_text(heading.work, heading.unit, own.time, timing.clock)
    text = f"{timing.kind.title()}: {own.time:,.0f} {timing.clock}, {speed}"
    cycles = own.time * standings.outcome.cycles_per_tick(heading.target)
    if cycles and breakdown.target == heading.target.name:
        text += f"; the estimate is {breakdown.cycles / cycles - 1:+.0%} from that"
    yield text
    if timing.carried_from or own.source not in ("", heading.source):
        yield "  That was for an earlier version of the C."
    if (timing.compiler, timing.flags) != heading.build:
        yield f"  That was built otherwise, by {timing.compiler} with {timing.flags}."


def _shares(breakdown: Breakdown) -> Iterator[list[str]]:
    losses = breakdown.losses
    parts = {"the instructions themselves": breakdown.cycles - sum(losses.values())}
    parts |= {f"lost to {cause}": losses[cause] for cause in reversed(list(losses))}
    for name, cycles in parts.items():
        share = cycles / breakdown.cycles
        yield [name, f"{cycles:,.0f}", f"{share:.0%}", "#" * round(_BAR * share)]


def _limits(breakdown: Breakdown) -> str:
    def described(name: str) -> str:
        text = f"{name}, {min(breakdown.busy[name] / breakdown.cycles, 1):.0%} busy"
        moved = breakdown.bytes_moved.get(name)
        return f"{text} at {moved / breakdown.cycles:.2g} bytes a cycle" if moved else text

    first, second, *_ = sorted(breakdown.busy, key=lambda name: -breakdown.busy[name])
    return f"Nearest limit: {described(first)}. Next: {described(second)}."


def _show_standings(heading: Heading, standings: Standings) -> None:
    outcome, (winner, *others), own = standings.outcome, standings.leaders, standings.own
    best = Variant.parse(winner.variant)

    def cells(placing: Placing) -> list[str]:
        name = f"with {_differences(Variant.parse(placing.variant), best)}"
        if placing == winner:
            name = "the winner" if best == heading.winner else f"the winner, {_spaced(best.params)}"
        remarks = ["this one"] * (placing == own) + ["spills"] * (placing.spills > 0)
        return [f"{placing.time:,.0f}", ratio(placing.time / winner.time), name, ", ".join(remarks)]

    place = outcome.name + ("" if standings.is_same_workload else f", not {heading.workload}")
    title = f"Runners-up on {place}, as {outcome.timing.label} by {outcome.timing.method}"
    if any(other.time < _NOTICEABLE * winner.time for other in others):
        title += "\nA faster one can lose, since a winner must suit other workloads or cores too."
    shown = dict.fromkeys([winner, *others, *([own] if own else [])])
    show_table(title, [f">{outcome.timing.clock}", ">time", "variant", ""], map(cells, shown))
