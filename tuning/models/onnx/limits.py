"""The largest tensor that a model may have."""

import math

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.graph.nodes import Tensor
from rvvtune.tuning.problems.workloads import MAX_LAYER_ELEMENTS
from rvvtune.tuning.records.models import printable

# Spelling a node may double it, and numpy stops at 64.
_MAX_RANK = 32


def require_sound_shape(name: str, tensor: Tensor) -> None:
    """Every new tensor comes through here, so that none can feed a still larger one."""
    shape = tensor.shape
    if min(shape, default=0) < 0:
        raise UserError("the file is damaged: a tensor has a negative size; export it again")
    if len(shape) > _MAX_RANK or math.prod(filter(None, shape)) > MAX_LAYER_ELEMENTS:
        raise UserError(
            f"{printable(name)}: a tensor is beyond the limits of {_MAX_RANK} "
            f"dimensions and {MAX_LAYER_ELEMENTS:,} elements; check its sizes, and --dim"
        )
