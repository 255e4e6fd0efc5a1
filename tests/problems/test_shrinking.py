from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.catalog import load_catalog
from rvvtune.tuning.problems.shrinking import shrunk
from rvvtune.tuning.problems.workloads import parse_workload

SPECS = load_catalog([]).specs


def within(kernel, text, work):
    spec = SPECS[kernel]
    return shrunk(spec, parse_workload(spec, text), lambda x: x.work(spec) <= work).values


@given(sizes=st.tuples(*[st.integers(1, 4000)] * 3))
def test_a_product_keeps_its_edges(sizes):
    m, k, n = sizes
    small = within("f32_gemm", f"{m}x{k}:{k}x{n}", 1 << 23)
    assert small["m"] * small["n"] * small["k"] <= 1 << 23
    assert [small[x] % 64 for x in "mkn"] == [x % 64 for x in sizes]


@given(groups=st.sampled_from([1, 2, 32]), size=st.integers(20, 200), stride=st.integers(1, 3))
def test_a_convolution_stays_whole(groups, size, stride):
    text = f"g{groups}mb4ic256oc128ih{size}kh3sh{stride}ph1"
    whole, small = (within("f32_conv", text, work) for work in (1 << 40, 1 << 18))
    assert small["mb"] == 1
    assert small["ic"] % small["g"] == small["oc"] % small["g"] == 0
    assert small["ih"] - stride * small["oh"] == whole["ih"] - stride * whole["oh"]


def test_only_sizes_shrink():
    depthwise = within("f32_conv_depthwise", "g512mb1ic512oc512ih14kh3ph1", 1 << 17)
    assert depthwise["g"] == depthwise["ic"] == depthwise["oc"] == 64
    assert within("f32_resize_bilinear", "ih=64,iw=64,c=48,percent=200", 1 << 13)["percent"] == 200
