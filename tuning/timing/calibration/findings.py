"""The figures that have been found so far."""

from collections.abc import Callable, Mapping, Sequence

from rvvtune.tuning.records.cores import LMULS, Basis, Figure, Value, bounds

# Two times that are nearer than this may be one.
MIN_DISTINCT_RATIO = 1.03


class Findings:
    def __init__(self, guesses: Mapping[str, Value]) -> None:
        self.figures: dict[str, Figure] = {}
        self.guess_the_rest(guesses)

    def guess_the_rest(self, guesses: Mapping[str, Value]) -> None:
        self.figures = {key: Figure(x, "guessed") for key, x in guesses.items()} | self.figures

    def note(self, key: str, value: Value, basis: Basis) -> None:
        """Noise may have put a difference out of bounds, and a file has to be read again."""
        least, most = bounds(*key.split("."))

        def bounded(number: float) -> float:
            return min(max(round(number, 3), least), most)

        if isinstance(value, tuple):
            value = tuple(map(bounded, value))
        elif not isinstance(value, bool):
            value = bounded(value)
        self.figures[key] = Figure(value, basis)

    def mark_guessed(self, key: str) -> None:
        """What was found has turned out to be only a bound."""
        self.figures[key] = Figure(self.figures[key].value, "guessed")

    def number(self, key: str, lmul: float = 1) -> float:
        return number_at(self.figures[key].value, lmul)


def number_at(value: Value, lmul: float) -> float:
    return value[LMULS.index(lmul)] if isinstance(value, tuple) else value


def first_where(test: Callable[[Sequence[int]], Sequence[bool]], grid: Sequence[int]) -> int | None:
    """The least number from which `test` holds. It is asked of many at once, to save trips."""
    low, high = grid[0] - 1, None
    while grid:
        for number, holds in zip(grid, test(grid), strict=True):
            if holds:
                high = number
                break
            low = number
        if high is None:
            return None
        step = -(-(high - low) // 4)
        grid = range(low + step, high, step)
    return high
