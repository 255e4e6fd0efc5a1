"""Figures are rounded against ourselves."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal


def modestly(value: float, places: int, is_cost: bool = False) -> str:
    """A speed or a gain goes down, and a cost up."""
    # Twelve digits, so that the float nearest to 2.3 does not count as less.
    exact, rounding = Decimal(f"{value:.12g}"), ROUND_CEILING if is_cost else ROUND_FLOOR
    return str(exact.quantize(Decimal(1).scaleb(-places), rounding))
