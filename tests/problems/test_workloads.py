"""Problem descriptors and workloads."""

import contextlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.errors import UserError
from rvvtune.tuning.problems.batches import read_batch
from rvvtune.tuning.problems.benchdnn import parse_descriptor
from rvvtune.tuning.problems.workloads import matching_workloads, own_workloads, parse_workload

SPECS = load_catalog().specs


@given(st.text('abdefghiklmnoprsuwx0123456789_:+-.,"= ', max_size=30))
def test_any_text_parses_or_is_refused(text):
    for kind in ("matmul", "pool", "conv"):
        with contextlib.suppress(UserError):
            assert all(isinstance(x, int) for x in parse_descriptor(kind, text).values())
    with contextlib.suppress(UserError):
        assert parse_workload(SPECS["f32_chain"], text).values["rows"] > 0


@given(*[st.integers(1, 9)] * 3, st.integers(0, 3), st.integers(0, 3))
def test_output_size_and_padding_imply_each_other(output, kernel, stride, dilation, padding):
    size = (output - 1) * stride + (kernel - 1) * (dilation + 1) + 1 - 2 * padding
    if size > 0:
        common = f"ic1_ih{size}kh{kernel}sh{stride}dh{dilation}"
        from_padding = parse_descriptor("pool", f"{common}ph{padding}")
        assert from_padding == parse_descriptor("pool", f"{common}oh{output}")
        assert (from_padding["ow"], from_padding["pw"], from_padding["od"]) == (output, padding, 1)


def test_descriptors_have_benchdnn_defaults():
    values = parse_descriptor("conv", 'IC3oc8_iw32ow16kw3sw2_n"one:dimension*3"')
    wanted = {"mb": 2, "g": 1, "dims": 1, "ih": 1, "kh": 1, "pw": 0, "dw": 0}
    assert wanted.items() <= values.items()
    assert parse_descriptor("pool", "ic1_id4kd2")["kw"] == 2
    assert parse_descriptor("matmul", "384x32:32x64") == {"m": 384, "k": 32, "n": 64}


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("matmul", "3x4:5x6", "agree in K"),
        ("matmul", "3x4", "MxK:KxN"),
        ("pool", "ic4_ih8", "kh is missing"),
        ("pool", "ic4_ih8kh3sh0", "sh is 0"),
        ("conv", "g3ic4oc3_ih8kh3", "ic is not a multiple of g"),
    ],
)
def test_a_bad_descriptor_names_its_cause(kind, text, message):
    with pytest.raises(UserError, match=message):
        parse_descriptor(kind, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [("n=99999999999", "the limit is"), ("m=4", "nearest is 'n'"), ("n=0", "limits")],
)
def test_a_bad_workload_names_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_workload(SPECS["f32_exp"], text)


@pytest.mark.parametrize(
    ("kind", "text", "same"),
    [
        ("pool", "ic8ih9kh3dh1dw1", "ic8_ih9iw9_oh5ow5_kh3kw3_dh1dw1"),
        ("pool", "ic8ih9kh3sw1pw0", "ic8ih9kh3"),
        ("pool", "ic4ic8ih9kh3mb1", "mb1ic8ih9kh3"),
        ("pool", "ic8ih9oh0kh3_nsome_name*2", "ic8ih9oh7kh3"),
        ("pool", "ic8ih2kh3sh2", "ic8ih2oh1kh3sh2ph0"),
        ("conv", "ic8oc8_id0ih9kh3sd1dd0", "ic8oc8ih9kh3"),
        ("matmul", "2x3x4x5:2x3x5x6", "6x4x5:6x5x6"),
        ("matmul", "2x3x4x5:1x1x5x6", "24x5:5x6"),
        ("matmul", "2x1x4x5:1x3x5x6:2x3x4x6", "3x8x5:3x5x6"),
        ("matmul", '4x5:5_n"vector"', "4x5:5x1"),
    ],
)
def test_a_descriptor_is_read_as_benchdnn_reads_it(kind, text, same):
    assert parse_descriptor(kind, text) == parse_descriptor(kind, same)


@pytest.mark.parametrize(
    ("kernel", "text", "problem"),
    [
        ("f32_conv", "ic=3,oc=64,ih=64,kh=7", "mb2ic3ih64oc64oh58kh7,nhwc=1"),
        ("f32_conv", "ic3oc8ih8kh3,ph=1,mb=1,nhwc=0", "mb1ic3ih8oc8oh8kh3ph1,nhwc=0"),
        ("f32_conv", "nhwc=0", "mb1ic64ih14oc64oh14kh3ph1,nhwc=0"),
        ("f32_pool", "mode=1,ic=8,iw=9,kw=3,sw=2", "mb2ic8_iw9ow4kw3sw2,layout=0,mode=1"),
        ("f32_ppmm_batched", "64x32:32x16", "64x32:32x16"),
        ("f32_ppmm_batched", "2x3x4x5:2x3x5x6,m=1", "6x1x5:6x5x6"),
        ("f32_gemm", "6x4x5:6x5x6", "4x5:5x6"),
        ("f32_gemm", "K=384, n=64, m=384", "384x384:384x64"),
        ("f32_gemm", "post=logistic+relu:0.0+swish:1,2x2:2x2", "2x2:2x2,post=sigmoid+relu+silu"),
        ("f32_softmax", "n=03840", "rows=1,n=3840"),
        ("f32_exp", "n=3840", "n=3840"),
    ],
)
def test_a_workload_has_one_complete_text(kernel, text, problem):
    workload = parse_workload(SPECS[kernel], text)
    assert (workload.name, workload.problem) == (text, problem)
    assert parse_workload(SPECS[kernel], problem) == replace(workload, name=problem)


def test_the_built_in_workloads_read_back():
    for spec in SPECS.values():
        for workload in own_workloads(spec, spec.workloads):
            assert parse_workload(spec, workload.problem).job == workload.job


@given(
    st.sampled_from(["d", "h", "w", "hw", "dhw"]).flatmap(
        lambda axes: st.fixed_dictionaries(
            {f"{x}{axis}": st.integers(1, 9) for x in "ik" for axis in axes},
            optional={f"{x}{axis}": st.integers(0, 3) for x in "ospd" for axis in axes},
        )
    )
)
def test_sizes_by_name_are_derived_as_a_descriptors_are(sizes):
    def outcome(text):
        try:
            return replace(parse_workload(SPECS["f32_pool"], text), name="")
        except UserError:
            return None

    workload = outcome("ic3" + "".join(f"{key}{x}" for key, x in sizes.items()))
    assert outcome("ic=3," + ",".join(f"{key}={x}" for key, x in sizes.items())) == workload
    assert workload is None or outcome(workload.problem) == workload


@pytest.mark.parametrize(
    ("kernel", "text", "message"),
    [
        ("f32_conv", "ih=64,kh=7", "ic is missing"),
        ("f32_conv", "ic=3,oc=8", "the image's size is missing"),
        ("f32_conv", "ic3oc8ih56oh56kh3ph1,ih=28", "ih is both 56 and 28"),
        ("f32_conv", "ic3oc8ih9kh3dw1", "iw is missing"),
        ("f32_pool", "ic=8,ih=2,kh=7", "oh comes to -4"),
        ("f32_pool", "ic1_6ih8kh3", "not a pool descriptor"),
        ("f32_pool", "dims=3", "leave it out"),
        ("f32_gemm", "2x2:2x2,3x3:3x3", "two descriptors"),
        ("f32_gemm", "2x4x5:3x5x6", "each batch size"),
        ("f32_gemm", "4x5:5x6:4x7", "their product is 4x6"),
    ],
)
def test_what_would_be_another_problem_is_refused(kernel, text, message):
    with pytest.raises(UserError, match=message):
        parse_workload(SPECS[kernel], text)


def test_the_limit_is_on_the_workloads_that_match():
    texts = [f"n={x}" for x in range(1, 1002)]
    assert matching_workloads(texts, "=100.$") == ["n=1000", "n=1001"]
    with pytest.raises(UserError, match="1,001 workloads"):
        matching_workloads(texts, "")
    with pytest.raises(UserError, match="not a regular expression"):
        matching_workloads(texts, "a{99999999999999999999}")


def test_a_batch_file_continues_lines_and_includes_others(tmp_path):
    (tmp_path / "all").write_text("--reset\nic1\\\n  # note\n  iw4kw2 --batch=more\n")
    (tmp_path / "more").write_text("ic2iw4kw2\n--batch=all\n")
    assert read_batch(tmp_path / "all") == ["ic1iw4kw2", "ic2iw4kw2"]
    (tmp_path / "more").write_text("\n--mb=1\n")
    with pytest.raises(UserError, match="more:2: --mb=1 is an option"):
        read_batch(tmp_path / "all")
