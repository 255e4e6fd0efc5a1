"""Fits every polynomial of the unary family, and writes coefficients.j2.

    python generator/templates/unary/fit.py

Each fit is a weighted minimax, solved as a linear program. Coefficients are rounded to the element
type one by one, and the rest fitted again to make up for it.
"""

import math
from collections.abc import Callable
from pathlib import Path

import mpmath
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.special import expit, ndtr

from rvvtune.generator.elements import ELEMENTS, Element

Array = NDArray[np.float64]
Fit = tuple[list[float], float]  # coefficients from the constant up, and the weighted error
LN2 = math.log(2)


def grid(low: float, high: float) -> Array:
    """Chebyshev points, which leave out both ends and zero."""
    return low + (high - low) * (1 - np.cos(np.pi * (np.arange(400) + 0.5) / 400)) / 2


def solve(basis: Array, target: Array) -> Array:
    """Minimises the largest residual, rescaled so that the solver's tolerance is no floor."""
    q, r = np.linalg.qr(basis)
    rough = q.T @ target
    rest = target - q @ rough
    scale = np.abs(rest).max()
    ones = np.ones((len(target), 1))
    program = linprog(
        [0] * basis.shape[1] + [1],
        A_ub=np.block([[q, -ones], [-q, -ones]]),
        b_ub=np.concatenate([rest, -rest]) / scale,
        bounds=(None, None),
    )
    return np.asarray(np.linalg.solve(r, rough + scale * program.x[:-1]))


def minimax(x: Array, target: Array, weight: Array, terms: int, t: Element | None) -> Fit:
    basis = np.vander(x, terms, increasing=True) * weight[:, None]
    rest = target * weight
    found = np.zeros(terms) if t else solve(basis, rest)
    for index in range(terms if t else 0):
        assert t
        found[index] = t.round(solve(basis[:, index:], rest - basis @ found)[0])
    return found.tolist(), float(np.abs(rest - basis @ found).max())


def exp_floor(t: Element, degree: int) -> Fit:
    """e^r = 1 + r Q(r), from just below 0 to ln 2."""
    r = grid(-2e-4, LN2)
    return minimax(r, np.expm1(r) / r, np.abs(r) / np.where(r < 0, 0.5, 1), degree, t)


def exp_nearest(t: Element, degree: int) -> Fit:
    """e^r = 1 + r Q(r), for abs(r) up to ln 2 / 2."""
    r = grid(-0.51 * LN2, 0.51 * LN2) if t.is_half else grid(-0.5001 * LN2, 0.5001 * LN2)
    return minimax(r, np.expm1(r) / r, np.abs(r) / np.exp(r), degree, t)


def expm1(t: Element, degree: int) -> Fit:
    """e^r - 1 = r + r^2 Q(r), for abs(r) up to ln 2 / 2."""
    r = grid(-0.505 * LN2, 0.505 * LN2)
    return minimax(r, (np.expm1(r) - r) / r**2, np.abs(r**2 / np.expm1(r)), degree - 1, t)


def exp2m1(t: Element, degree: int) -> Fit:
    """2^r - 1 = r Q(r), for abs(r) up to 1/2."""
    r = grid(-0.5, 0.5)
    return minimax(r, np.expm1(LN2 * r) / r, np.abs(r / np.expm1(LN2 * r)), degree, t)


def log1p(t: Element, degree: int) -> Fit:
    """log(1 + f) = f + f^2 Q(f), for 1 + f within a factor of sqrt 2 of 1."""
    f = grid(0.707 - 1, 1.4143 - 1)
    binade = 2 ** np.floor(np.log2(np.abs(np.log1p(f)) / 1.05))  # so that the error is in ULP
    return minimax(f, (np.log1p(f) - f) / f**2, f**2 / binade, degree - 1, t)


def sin(t: Element, degree: int) -> Fit:
    """sin r = r + r^3 Q(r^2), to a little past pi / 2."""
    r = grid(0.01, math.pi * (0.515 if t.is_half else 0.502))
    return minimax(r**2, (np.sin(r) - r) / r**3, r**3 / np.sin(r), degree // 2, t)


def gelu_tail(a: Array) -> Array:
    return np.asarray(ndtr(-a))


def approxgelu_tail(a: Array) -> Array:
    return np.asarray(expit(-2 * math.sqrt(2 / math.pi) * (a + 0.044715 * a**3)))


def tail_log2(tail: Callable[[Array], Array], t: Element, degree: int) -> Fit:
    """tail(a) = 2^(-1 + a Q(a)): relative to 2, and past that only as well as gelu needs."""
    a = grid(0, 5.75)
    weight = a * np.where(a <= 2.02, 1, np.maximum(a * tail(a), 1e-4))
    return minimax(a, (np.log2(tail(a)) + 1) / a, weight, degree, t)


def tail_root(tail: Callable[[Array], Array], t: Element, degree: int, squarings: int) -> Fit:
    """a tail(a) = a P(-a)^(2^squarings) up to a root of P, which comes last in the list."""

    def allowance(exact: Array) -> Array:
        """In units of the error. Halves keep their tail, and leave 0.7% of it to rounding."""
        return np.maximum(0.013 * exact, 2**-14) * 2**8 if t.is_half else np.ones_like(exact)

    def fit(root: float, error: float, rounding: Element | None = None) -> Fit:
        a = grid(0, root)
        exact = a * tail(a)
        room = error * allowance(exact)
        high = ((exact + room) / a) ** 0.5**squarings
        low = np.where(exact > room, (np.abs(exact - room) / a) ** 0.5**squarings, -high)
        x, target = np.append(-a, -root), np.append((high + low) / 2, 0)
        return minimax(x, target, np.append(2 / (high - low), 1e4), degree + 1, rounding)

    def least_error(root: float) -> float:
        low, high = 1e-8, 1e-2
        while high > 1.02 * low:
            middle = math.sqrt(low * high)
            low, high = (low, middle) if fit(root, middle)[1] < 1 else (middle, high)
        beyond = root * tail(np.array(root))
        return max(high, float(beyond / allowance(beyond)))

    error, root = min((least_error(root / 4), root / 4) for root in range(11, 48))
    coefficients, excess = fit(root, error, t)
    # Rounding has moved the root a little.
    roots = np.roots(coefficients[::-1])
    nearest = float(roots[np.argmin(np.abs(roots + root))].real)
    return [*coefficients, t.round(nearest)], error * excess


def fits(t: Element) -> dict[str, dict[object, Fit]]:
    polynomials = {
        exp_floor: () if t.is_half else (3, 5),
        exp_nearest: (3,) if t.is_half else (3, 5, 6),
        expm1: (3, 4) if t.is_half else (4, 6, 7),
        exp2m1: () if t.is_half else (4, 6),
        log1p: (4,) if t.is_half else (5, 8, 10),
        sin: (5,) if t.is_half else (5, 9, 11),
    }
    roots = ((3, 3), (3, 4)) if t.is_half else ((3, 3), (3, 4), (5, 4), (8, 3))
    tables: dict[str, dict[object, Fit]] = {
        fit.__name__: {degree: fit(t, degree) for degree in degrees}
        for fit, degrees in polynomials.items()
    }
    for tail in (gelu_tail, approxgelu_tail):
        tables[f"{tail.__name__}_root"] = {shape: tail_root(tail, t, *shape) for shape in roots}
        if not t.is_half:
            tables[f"{tail.__name__}_log2"] = {x: tail_log2(tail, t, x) for x in (9, 11)}
    return tables


def split(value: mpmath.mpf, t: Element, terms: int) -> list[float]:
    parts: list[float] = []
    for _ in range(terms):
        parts.append(t.round(float(value - mpmath.fsum(parts))))
    return parts


def turn_words(bits: int, exponents: range) -> list[int]:
    """The turns in 2^e radians, as fractions of `bits` bits: rounded, wrapped and signed."""
    half = 2 ** (bits - 1)
    turns = (mpmath.mpf(2) ** (bits + e) / (2 * mpmath.pi) for e in exponents)
    return [(int(mpmath.nint(x)) + half) % (2 * half) - half for x in turns]


def main() -> None:
    mpmath.mp.prec = 300
    bits = int(mpmath.floor(2**224 / mpmath.pi))
    words = ", ".join(hex(bits >> shift & 0xFFFFFFFF) for shift in range(224, -1, -32))
    lines = ["{# Written by fit.py, which says what each polynomial stands for. #}"]
    lines += [f"{{% set inverse_pi_words = {words!r} %}}"]
    lines += [f"{{% set float_turns = {turn_words(32, range(-8, 144, 8))} %}}"]
    lines += [f"{{% set half_turns = {turn_words(16, range(1, 18, 16))} %}}"]
    notes = []
    for t in (ELEMENTS["f32"], ELEMENTS["f16"]):
        lines += [f"{{% set {t.name} = {{"]
        lines += [f'  "pi": {split(mpmath.pi, t, 3)},', f'  "ln2": {split(mpmath.ln2, t, 2)},']
        for name, table in fits(t).items():
            lines += [
                f'  "{name}": {{',
                *(f"    {key}: {x[0]}," for key, x in table.items()),
                "  },",
            ]
            notes += [f"{t.name} {name} {key}: error {x[1]:.2g}" for key, x in table.items()]
        lines += ["} %}"]
    Path(__file__).with_name("coefficients.j2").write_text("\n".join(lines) + "\n")
    print("\n".join(notes))


if __name__ == "__main__":
    main()
