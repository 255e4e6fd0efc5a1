"""Every table, by the name that marks its place in the manual."""

from collections.abc import Callable

from rvvtune.bench.figures import (
    conv,
    functions,
    int8,
    language,
    matrix,
    others,
    rows,
    spatial,
    summaries,
)
from rvvtune.bench.figures.meter import Meter
from rvvtune.bench.figures.tables import Table

TABLES: dict[str, Callable[[Meter], Table]] = {
    "functions": functions.costs,
    "gemm": matrix.gemm,
    "products": matrix.other_products,
    "packing": matrix.packing,
    "convolution": conv.general,
    "winograd": conv.winograd,
    "depthwise": conv.depthwise,
    "int8": int8.products,
    "ime": int8.ime,
    "gguf": language.block_products,
    "gguf-types": language.every_type,
    "llama-cpp": language.token_times,
    "gguf-dram": language.from_dram,
    "attention": language.attention,
    "images": spatial.against_xnnpack,
    "pooling": spatial.against_plain_c,
    "elements": rows.by_element,
    "chains": rows.chains,
    "others": others.libraries,
    "cores": summaries.cores,
    "tuning": summaries.worth_of_tuning,
    "summary": summaries.summary,
}
