"""The prices of vector instructions, by width and LMUL."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle, islice

from rvvtune.tuning.records.cores import LMULS, WIDTHS
from rvvtune.tuning.records.targets import Target
from rvvtune.tuning.timing.calibration.findings import MIN_DISTINCT_RATIO, Findings
from rvvtune.tuning.timing.calibration.loops import LONG, SHORT, Loop
from rvvtune.tuning.timing.calibration.runs import FailedError, Layout
from rvvtune.tuning.timing.calibration.timer import Timer

_USUAL_WIDTH = 32
_ELEMENTS_LMUL = 2


@dataclass(frozen=True)
class Example:
    """The instruction that stands for a class. It writes {v} or {x}, or accesses {address}."""

    text: str
    layout: Layout = Layout.INTEGERS
    groups: int = 1  # that its target takes; 0 for a single register or none
    changes_width: bool = False
    fields: int = 1

    def has(self, width: int, lmul: float) -> bool:
        """Whether there is such an instruction."""
        is_double = self.changes_width or self.fields > 1
        too_small = lmul < 1 and (width == 64 or "{registers}" in self.text)
        no_type = (self.layout, width) == (Layout.FLOATS, 8) or (self.changes_width and width == 64)
        return not (too_small or no_type or (is_double and lmul == 8))

    def loop(self, width: int, lmul: float) -> Loop:
        size = max(int(lmul * self.groups), 1) if self.fields == 1 else max(int(lmul), 1) * 2
        turns = zip(
            cycle(range(16, 32, size)), cycle(("t1", "t2", "t3", "t4")), cycle(("a4", "a5"))
        )
        body = (
            self.text.format(v=f"v{v}", x=x, address=f"({a})", width=width, registers=int(lmul))
            for v, x, a in islice(turns, 16)
        )
        # The stride, which puts each element in a line of its own.
        return Loop(tuple(body), lmul, width, self.layout, "li a6, 68")


def _floats(text: str, groups: int = 1, changes_width: bool = False) -> Example:
    return Example(text, Layout.FLOATS, groups, changes_width)


_BY_LMUL = {
    "add": Example("vadd.vv {v}, v0, v8"),
    "logic": Example("vand.vv {v}, v0, v8"),
    "move": Example("vmv.v.v {v}, v0"),
    "copy": Example("vmv{registers}r.v {v}, v0"),
    "shift": Example("vsll.vi {v}, v0, 3"),
    "compare": Example("vmslt.vv {v}, v0, v8", groups=0),
    "mask": Example("vmand.mm {v}, v0, v8", groups=0),
    "multiply": Example("vmul.vv {v}, v0, v8"),
    "divide": Example("vdiv.vv {v}, v0, v8"),
    "widen": Example("vwadd.vv {v}, v0, v8", groups=2, changes_width=True),
    "widen_multiply": Example("vwmul.vv {v}, v0, v8", groups=2, changes_width=True),
    "narrow": Example("vnsrl.wi {v}, v0, 3", changes_width=True),
    "float": _floats("vfmul.vv {v}, v0, v8"),
    "fma": _floats("vfmacc.vv {v}, v0, v8"),
    "float_move": _floats("vfsgnj.vv {v}, v0, v8"),
    "float_widen": _floats("vfwmul.vv {v}, v0, v8", 2, changes_width=True),
    "float_mixed": _floats("vfwadd.wv {v}, v0, v8", 2, changes_width=True),
    "float_divide": _floats("vfdiv.vv {v}, v0, v8"),
    "square_root": _floats("vfsqrt.v {v}, v0"),
    "estimate": _floats("vfrec7.v {v}, v0"),
    "convert": _floats("vfcvt.x.f.v {v}, v0"),
    "convert_width": _floats("vfwcvt.f.f.v {v}, v0", 2, changes_width=True),
    "slide_up": Example("vslideup.vi {v}, v0, 1"),
    "slide_down": Example("vslidedown.vi {v}, v0, 1"),
    "gather": Example("vrgather.vv {v}, v0, v8", Layout.INDICES),
    "compress": Example("vcompress.vm {v}, v8, v0"),
    "reduce": Example("vredsum.vs {v}, v0, v8", groups=0),
    "float_reduce": _floats("vfredusum.vs {v}, v0, v8", 0),
    "ordered_reduce": _floats("vfredosum.vs {v}, v0, v8", 0),
    "to_scalar": Example("vmv.x.s {x}, v0"),
    "from_scalar": Example("vmv.s.x {v}, t5", groups=0),
    "load": Example("vle{width}.v {v}, {address}"),
    "store": Example("vse{width}.v {v}, {address}"),
    "segment_load": Example("vlseg2e{width}.v {v}, {address}", fields=2),
    "segment_store": Example("vsseg2e{width}.v {v}, {address}", fields=2),
}
_BY_ELEMENT = {
    name: example.loop(_USUAL_WIDTH, _ELEMENTS_LMUL)
    for name, example in {
        "strided_load": Example("vlse32.v {v}, {address}, a6"),
        "strided_store": Example("vsse32.v {v}, {address}, a6"),
        "indexed_load": Example("vluxei32.v {v}, {address}, v8", Layout.OFFSETS),
        "indexed_store": Example("vsuxei32.v {v}, {address}, v8", Layout.OFFSETS),
    }.items()
}
# By class and width, and then by LMUL.
ROWS = {
    (name, width): {x: example.loop(width, x) for x in LMULS if example.has(width, x)}
    for name, example in _BY_LMUL.items()
    for width in WIDTHS
    if example.has(width, 1)
}
LOOPS = (*(x for row in ROWS.values() for x in row.values()), *_BY_ELEMENT.values())


def find_vector_prices(timer: Timer, found: Findings, target: Target) -> None:
    rows = {
        (name, width): row
        for (name, width), row in ROWS.items()
        if "zvfh" in target.extensions or (_BY_LMUL[name].layout, width) != (Layout.FLOATS, 16)
    }
    by_element = dict(_BY_ELEMENT)
    while True:
        try:
            _find_prices(timer, found, rows, by_element, target.vlen)
            return
        except FailedError as error:
            # A class that the core cannot run is left to be guessed.
            failed = {x for x in LOOPS if error.benchmark in map(x.symbol, (SHORT, LONG))}
            if not failed:
                raise
            lost = {key for key, row in rows.items() if failed & {*row.values()}}
            rows = {k: v for k, v in rows.items() if not {k, (k[0], _USUAL_WIDTH)} & lost}
            by_element = {name: x for name, x in by_element.items() if x not in failed}


def _find_prices(
    timer: Timer,
    found: Findings,
    rows: Mapping[tuple[str, int], Mapping[float, Loop]],
    by_element: Mapping[str, Loop],
    vlen: int,
) -> None:
    rows = dict(rows)
    # Another width is tried at two LMULs, and at the rest only if it differs there.
    trials = {
        (name, width): [(row[x], rows[name, _USUAL_WIDTH][x]) for x in (1, max(row))]
        for (name, width), row in rows.items()
        if width != _USUAL_WIDTH
    }
    first = [x for key, row in rows.items() if key not in trials for x in row.values()]
    first += [loop for pairs in trials.values() for loop, _ in pairs]
    cycles = timer.instructions([*first, *by_element.values()])
    for key, pairs in trials.items():
        if all(
            1 / MIN_DISTINCT_RATIO < cycles[x] / cycles[usual] < MIN_DISTINCT_RATIO
            for x, usual in pairs
        ):
            del rows[key]
    cycles |= timer.instructions(
        x for row in rows.values() for x in row.values() if x not in cycles
    )
    for (name, width), row in rows.items():
        prices = _filled({lmul: cycles[x] / _BY_LMUL[name].fields for lmul, x in row.items()})
        found.note(f"vector.{name}" + f"_e{width}" * (width != _USUAL_WIDTH), prices, "measured")
    elements = _ELEMENTS_LMUL * vlen / _USUAL_WIDTH
    for name, loop in by_element.items():
        found.note(f"vector_elements.{name}", cycles[loop] / elements, "measured")


def _filled(prices: Mapping[float, float]) -> tuple[float, ...]:
    """A file lists five, even where no instruction can have the first LMUL or the last."""
    ends = {0.5: prices[1], 8: 2 * prices[4]}
    return tuple(prices[x] if x in prices else ends[x] for x in LMULS)
