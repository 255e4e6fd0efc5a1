"""What a product costs with one micro-kernel. Bundles have the same sum in matrix/estimate.h."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class TileCost:
    """A tile's shape, and its times in the unit of the kernel's results."""

    rows: int
    edge_rows: int  # the most that are left over, for which the edge tile serves
    columns: int
    lanes: int  # the columns in one register
    per_tile: float = 0.0
    per_step: float = 0.0  # of K, in a whole tile
    per_edge_step: float = 0.0
    per_product: float = 0.0  # with columns counted in whole groups of registers
    per_weight: float = 0.0
    per_activation: float = 0.0
    per_load: float = 0.0  # of a weight, by each tile

    @property
    def times(self) -> tuple[float, ...]:
        in_tiles = self.per_tile, self.per_step, self.per_edge_step
        return *in_tiles, self.per_product, self.per_weight, self.per_activation, self.per_load

    def counts(self, m: int, n: int, k: int) -> tuple[int, ...]:
        """How often a call spends each of the `times`."""
        strips, left_over = -(-n // self.columns), m % self.rows
        edge = strips * (0 < left_over <= self.edge_rows)
        down, weights = -(-m // self.rows), self._padded(n) * k
        whole = strips * down - edge
        return whole + edge, whole * k, edge * k, m * weights, n * k, m * k, down * weights

    def _padded(self, n: int) -> int:
        """The last strip takes a group of registers, whose size is a power of two."""
        left = n % self.columns
        group = left and self.lanes << ((left - 1) // self.lanes).bit_length()
        return n - left + min(group, self.columns)

    def estimate(self, sizes: Sequence[int]) -> float:
        """`sizes` are m, n and k."""
        return sum(x * y for x, y in zip(self.times, self.counts(*sizes), strict=True))


def cheapest(costs: Mapping[str, TileCost], sizes: Sequence[int]) -> str:
    return min(costs, key=lambda name: costs[name].estimate(sizes))
