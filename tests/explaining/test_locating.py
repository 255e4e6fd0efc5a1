"""`explain` points at a winner's function, though kernels share their files."""

import pytest
from support import ROOT

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.variants import Variant
from rvvtune.tuning.explaining.locating import emitted_function
from rvvtune.tuning.records.files import read_built_in


@pytest.mark.parametrize("kernel", ["f32_exp", "f32_add", "f32_gemm", "qs8_conv"])
def test_each_built_in_winner_is_found(kernel):
    spec = load_catalog([]).specs[kernel]
    for winner in read_built_in(ROOT / "tuning/results/spacemit-k1.json").kernels[kernel].winners:
        function, file, line = emitted_function(spec, Variant.parse(winner), ROOT / "out")
        assert function.startswith(kernel)
        assert f" {function}(" in file.read_text().splitlines()[line - 1]
