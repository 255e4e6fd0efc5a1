"""The layers of GGUF files."""

import struct
import time

import gguf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import assert_read_or_refused, listed, llama_tensors, read, write_gguf
from support import RVVTUNE, run

from rvvtune.generator.errors import UserError
from rvvtune.generator.gguf_types import block_types
from rvvtune.tuning.models.gguf.header import TYPES

ONLY_PROMPT = "prompt=8,generate=0"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("gguf")


@pytest.fixture(scope="module")
def content(folder):
    tensors = llama_tensors(blocks=1, hidden=32, vocabulary=4)
    return write_gguf(folder / "whole.gguf", tensors, tokens=4)[0].read_bytes()


def products(path, *dims):
    return [x for x in listed(path, *dims) if ":" in x[1]]


def test_a_llama_with_a_tied_embedding(folder):
    [path] = write_gguf(folder / "model.gguf", llama_tensors(), tokens=2000)
    cache = "kv_heads=2,head_size=16"
    assert listed(path, ONLY_PROMPT) == [
        ("no look-up", "8 rows of 100x64", 1),
        ("f32_rmsnorm", "rows=8,n=64", 4),
        ("f32_q4_0_gemm", "8x64:64x64", 2),
        ("f32_q4_0_gemm", "8x64:64x32", 4),
        ("f32_rope", "tokens=8,heads=4,head_size=16,halves=0", 2),
        ("f32_rope", "tokens=8,heads=2,head_size=16,halves=0", 2),
        ("f16_kv_cache_append", f"tokens=8,{cache}", 2),
        ("f32_f16_attention", f"queries=8,tokens=8,heads=4,{cache},causal=1", 2),
        ("f32_q4_0_gemm", "8x64:64x64,post=sum", 2),
        ("f32_q4_0_gemm", "8x64:64x256,post=silu+mul:f32:per_tensor", 2),
        ("f32_q4_0_gemm", "8x64:64x256", 2),
        ("f32_q4_0_gemm", "8x256:256x64,post=sum", 2),
        ("f32_rmsnorm", "rows=1,n=64", 1),
        ("f32_q8_0_gemm", "1x64:64x100", 1),
        ("f32_argmax", "n=100", 1),
    ]
    decoding = listed(path, "prompt=8,generate=10")
    assert ("f32_f16_attention", f"queries=1,tokens=13,heads=4,{cache},causal=1", 20) in decoding
    assert read(path).model.dims == ("prompt=512", "generate=128")


@settings(max_examples=15)
@given(
    st.integers(1, 3),
    st.sampled_from(["F32", "F16", *map(str.upper, block_types())]),
    st.integers(1, 3000),
    st.integers(0, 50),
    st.integers(1, 2_000_000),
)
def test_every_weight_is_multiplied_once_for_each_token(
    folder, blocks, kind, prompt, generate, vocabulary
):
    tensors = llama_tensors(blocks, 256, 256, 512, vocabulary, kind)
    [path] = write_gguf(folder / "model.gguf", tensors)
    layers = read(path, f"prompt={prompt},generate={generate}").layers
    calls = [x for layer in layers for x in layer.calls if "gemm" in x.spec.name]
    in_blocks = blocks * (4 * 256 * 256 + 3 * 256 * 512)
    wanted = (prompt + generate) * in_blocks + (1 + generate) * vocabulary * 256
    assert sum(x.runs * x.workload.work(x.spec) for x in calls) == pytest.approx(wanted)


def test_an_output_matrix_is_used_and_a_type_without_a_kernel_is_named(folder):
    tensors = llama_tensors(blocks=0, width=256) | {"output.weight": ("TQ2_0", (100, 256))}
    [path] = write_gguf(folder / "model.gguf", tensors)
    assert products(path, ONLY_PROMPT) == [("no TQ2_0 product", "1x256:256x100", 1)]


def test_only_the_chosen_experts_run(folder):
    tensors = {"blk.0.ffn_down_exps.weight": ("Q8_0", (8, 64, 32))}
    [path] = write_gguf(folder / "model.gguf", tensors, {"expert_used_count": 2})
    assert products(path, "prompt=16,generate=5") == [
        ("f32_q8_0_gemm", "4x32:32x64", 8),
        ("f32_q8_0_gemm", "1x32:32x64", 10),
    ]


def test_an_encoder_generates_nothing(folder):
    sizes = {"attention.causal": False, "attention.layer_norm_epsilon": 1e-5, "context_length": 9}
    [path] = write_gguf(folder / "model.gguf", llama_tensors(), sizes, architecture="bert")
    assert read(path).model.dims == ("prompt=9",)
    kernels = {kernel for kernel, *_ in listed(path)}
    assert "f32_layernorm" in kernels
    assert not kernels & {"f32_rmsnorm", "f32_argmax", "f32_q8_0_gemm"}


def test_any_part_of_a_split_model_stands_for_all(tmp_path):
    [whole] = write_gguf(tmp_path / "whole.gguf", llama_tensors())
    parts = write_gguf(tmp_path / "model.gguf", llama_tensors(), split=8)
    assert listed(parts[0]) == listed(parts[2]) == listed(whole)
    parts[1].unlink()
    with pytest.raises(UserError, match=r"its part model-00002-of-00003\.gguf: no such file"):
        read(parts[0])


def test_the_sizes_of_blocks_are_the_gguf_packages():
    wanted = {x.value: (x.name, *sizes) for x, sizes in gguf.GGML_QUANT_SIZES.items()}
    # By ggml's structs. The package has Q8_1's two scales as floats, and lacks the newest types.
    wanted |= {9: ("Q8_1", 32, 36), 42: ("Q2_0", 64, 18), 43: ("F8_E4M3", 1, 1)}
    assert {number: wanted[number] for number in TYPES} == TYPES
    assert TYPES.keys() >= {9, 15, 40, 41, 42}


def test_halves_are_summed_by_the_plain_product(folder):
    [path] = write_gguf(folder / "model.gguf", llama_tensors(type="F16"))
    kernels = {
        x.layer.kernel for x in read(path, ONLY_PROMPT).layers if x.layer.op == "F16 product"
    }
    assert kernels == {"f16_gemm"}


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"GGUF" + struct.pack("<I", 4), "GGUF version 4 is unknown"),
        (b"GGUF" + struct.pack("<I", 1), "GGUF version 1 is unknown"),
        (b"GGUF" + struct.pack(">I", 3), "big-endian"),
        (b"GGUF" + struct.pack("<IQ", 3, 1 << 60), "damaged"),
        (b"<!DOCTYPE html>", "not a GGUF file"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused(folder, content, start, message):
    (folder / "odd.gguf").write_bytes(start + content[len(start) :])
    with pytest.raises(UserError, match=message):
        read(folder / "odd.gguf")


@given(st.data())
def test_a_file_that_is_cut_anywhere_is_called_truncated(folder, content, data):
    length = data.draw(st.integers(1, 1000) | st.integers(1, len(content) - 1))
    (folder / "cut.gguf").write_bytes(content[:length])
    with pytest.raises(UserError, match="truncated"):
        read(folder / "cut.gguf")


@settings(max_examples=60)
@given(st.dictionaries(st.integers(0, 1000), st.integers(0, 255), min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused(folder, content, changes):
    assert_read_or_refused(folder / "damaged.gguf", content, changes, ONLY_PROMPT)


@pytest.mark.slow
def test_a_model_of_7_billion_weights_is_listed(tmp_path):
    tensors = llama_tensors(28, 3584, 512, 18944, 152_064, "Q4_K")
    sizes = {"embedding_length": 3584, "attention.head_count": 28, "attention.head_count_kv": 4}
    [path] = write_gguf(tmp_path / "7b.gguf", tensors, sizes, tokens=152_064, architecture="qwen2")
    # Linux counts a parent's memory towards its child's peak, so a small process stands between.
    measuring = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    )
    start = time.monotonic()
    done = run("python3", "-c", measuring, RVVTUNE, "list", "--model", path, cwd=tmp_path)
    seconds, size = time.monotonic() - start, path.stat().st_size
    print(f"{size / 1e9:.1f} GB in {seconds:.1f} s and {done.stdout.split()[-1]} MiB")
    assert size > 4e9
    assert "1x3584:3584x152064" in done.stdout
    assert "timed in parts of 1x3584:3584x38016" in done.stdout
