"""A node of the file, while it is being spelled in the graph's own operations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from rvvtune.tuning.models.graph.building import Builder
from rvvtune.tuning.models.graph.nodes import ABSENT, Shape, Tensor, UncoveredError

# Of the indices that a spelling makes for one axis, and of the pieces into which it cuts a node.
MOST_INDICES, MOST_PIECES = 1 << 22, 1 << 12


class Standard(Protocol):
    def __call__(self, op: str, *inputs: Tensor, **attributes: Any) -> Tensor: ...


@dataclass(frozen=True)
class Source:
    op: str
    opset: int
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]  # blanks, with the types and shapes that onnx infers
    attributes: Mapping[str, Any]
    build: Builder
    standard: Standard  # adds an operator of the newest opset
    # Any other attribute would be ignored, so the node is refused if it has one.
    honoured: set[str] = field(default_factory=set)

    @property
    def x(self) -> Tensor:
        return self.inputs[0]

    @property
    def shape(self) -> Shape:
        return self.outputs[0].shape

    def input(self, place: int) -> Tensor:
        return self.inputs[place] if place < len(self.inputs) else ABSENT

    def get(self, name: str, usual: Any = None) -> Any:
        self.honoured.add(name)
        return self.attributes.get(name, usual)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.get(name) for name in names if self.get(name) not in (None, [])}

    def ignore(self, *names: str) -> None:
        """For attributes that only settle the output's shape, or that cannot change its values."""
        self.honoured.update(names)

    def fixed(self, name: str, place: int) -> list[Any] | None:
        """Numbers that are an attribute in early opsets, and an input in later ones."""
        if (given := self.get(name)) is not None:
            return given if isinstance(given, list) else [given]
        tensor = self.input(place)
        if tensor is ABSENT or not tensor.size:
            return None
        if tensor.value is None:
            raise UncoveredError(f"its input `{name}` is not known until it runs")
        values: list[Any] = tensor.value.ravel().tolist()
        return values


Spelling = Callable[[Source], Tensor | Sequence[Tensor]]


def require_few(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UncoveredError(f"it has {count:,} {what}; the limit is {limit:,}")


def require_short_axis(length: int) -> None:
    require_few(length, MOST_INDICES, "elements along one axis")
