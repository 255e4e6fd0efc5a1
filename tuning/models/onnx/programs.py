"""From an ONNX file to the steps that run it."""

from collections.abc import Callable
from pathlib import Path

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.dimensions import Dimensions
from rvvtune.tuning.models.lowering.program import Program, lower
from rvvtune.tuning.models.onnx.walking import read_graph
from rvvtune.tuning.models.passes.simplifying import simplify

# onnx's inference lets many malformed nodes through, and they then fail in one of these ways.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def onnx_program(
    path: Path, dimensions: Dimensions, is_winograd: Callable[[str], bool]
) -> tuple[Program, dict[str, int]]:
    """With the free dimensions' sizes."""
    try:
        graph, sizes = read_graph(path, dimensions)
        simplify(graph)
        return lower(graph, is_winograd), sizes
    except _MALFORMED as error:
        cause = f"{type(error).__name__}: {error}"[:120]
        raise UserError(f"a node is malformed ({cause!a}); try onnx.checker on it") from error
