"""Opens an ONNX file, without its external weights."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx.inliner import inline_local_functions

from rvvtune.generator.errors import UserError
from rvvtune.tuning.models.onnx.expansion import TOO_DEEP, require_small_expansion

FIRST_OPSET, NEWEST = 9, onnx.defs.onnx_opset_version()
STANDARD_DOMAINS = ("", "ai.onnx")
_MAX_BYTES = 1 << 31  # protobuf's
_BROKEN = "the file is truncated or damaged, or is not ONNX; download or export it again"
_NEWER = "is unknown to onnx {}, which reads up to {}; run `pip install --upgrade onnx`"


def load(path: Path) -> tuple[onnx.ModelProto, int]:
    """The model, and the version of its standard operators."""
    if path.stat().st_size >= _MAX_BYTES:
        raise UserError("an ONNX file is under 2 GiB; export it with its weights as external data")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except (DecodeError, UnicodeDecodeError) as error:
        raise UserError(TOO_DEEP if "MaxDepth" in str(error) else _BROKEN) from None
    # The opsets come after the graph, so a file that is cut between two fields lacks them.
    if not (model.ir_version and model.graph.output and model.opset_import):
        raise UserError(_BROKEN)
    if not 0 < model.ir_version <= onnx.IR_VERSION:
        cause = _NEWER.format(onnx.__version__, onnx.IR_VERSION)
        raise UserError(f"IR version {model.ir_version} {cause}")
    opset = next((x.version for x in model.opset_import if x.domain in STANDARD_DOMAINS), NEWEST)
    if opset > NEWEST:
        raise UserError(f"opset {opset} {_NEWER.format(onnx.__version__, NEWEST)}")
    if opset < FIRST_OPSET:
        raise UserError(
            f"opset {opset} is too old, for this reads {FIRST_OPSET} on; export it again, or "
            "convert it with onnx.version_converter"
        )
    require_small_expansion(model)
    if model.functions:
        try:
            model = inline_local_functions(model)
        except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
            raise UserError(f"its functions cannot be inlined: {str(error)[:200]!r}") from None
    return model, opset
