"""The values that describe a window, and the levels of an int8 tensor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    """As rvvk_axis."""

    input: int = 1
    output: int = 1
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 0

    @property
    def overhang(self) -> int:
        """How far the last window reaches beyond the input."""
        last = (self.output - 1) * self.stride + (self.kernel - 1) * self.dilation
        return last + 1 - self.padding - self.input


@dataclass(frozen=True)
class Levels:
    """q stands for scale (q - zero_point). A kernel clamps its outputs to [min, max]."""

    scale: float = 1.0
    zero_point: int = 0
    min: int = -128
    max: int = 127
