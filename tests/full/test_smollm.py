"""examples/smollm, on spacemit-k1's vector code under qemu, against numpy and llama.cpp."""

import os
import re
import shutil
import struct
import tomllib
from pathlib import Path

import numpy as np
import pytest
from downloads import python_for
from llama_cpp import EXAMPLE, PROMPT, for_the_host, smollm
from model_files import llama_tensors, write_gguf
from scipy.special import rel_entr, softmax
from support import compile_bundle, qemu, run, rvvtune

HERE = Path(__file__).parent
NEW_TOKENS = 3
MOST_DIVERGENCE = 0.01
# The small model has 100 tokens and a context of 80. This prompt is more than one batch.
SMALL_PROMPT = [7 * i % 100 for i in range(70)]


def words(ids):
    return " ".join(map(str, ids))


@pytest.fixture(scope="module")
def python():
    return python_for(EXAMPLE)


@pytest.fixture(scope="module")
def llama():
    return for_the_host() / "bin"


@pytest.fixture(scope="module")
def model():
    return smollm("Q4_K_M")


@pytest.fixture(scope="module")
def small_model(python, llama, tmp_path_factory):
    """With all five block types. Its original, f32.gguf, is beside it."""
    folder = tmp_path_factory.mktemp("small")
    run(python, HERE / "smollm_small_model.py", folder / "f32.gguf")
    types = "--token-embedding-type q4_k --output-tensor-type q6_k"
    types += " --tensor-type attn_q=q5_0 --tensor-type ffn_up=q8_0"
    done = run(llama / "llama-quantize", *types.split(), "f32.gguf", "q.gguf", "Q4_0", cwd=folder)
    made = re.findall(r"converting to (\w+)", done.stdout + done.stderr)
    assert set(made) == {"q4_0", "q5_0", "q8_0", "q4_K", "q6_K"}
    return folder / "q.gguf"


@pytest.fixture(scope="module")
def prompt(python):
    return run(python, EXAMPLE / "tokens.py", "encode", input=PROMPT).stdout.split()


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smollm")
    shutil.copy(EXAMPLE / "rvvtune.toml", folder)
    rvvtune("emit", cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def on_k1(bundle):
    library = compile_bundle(bundle, bundle.with_name("riscv"), flags=["-DRVVK_REQUIRE_VECTOR"])
    return (*qemu(), library.link(*sorted(EXAMPLE.glob("*.c"))), "--target", "spacemit-k1")


@pytest.fixture(scope="module")
def on_host(bundle):
    library = compile_bundle(bundle, bundle.with_name("host"), cc=["gcc"])
    return (library.link(*sorted(EXAMPLE.glob("*.c"))),)


@pytest.fixture
def generate(tmp_path):
    def generate(program, model, ids, *options):
        """The new IDs, the logits of the first, and the report."""
        done = run(*program, "--logits", tmp_path / "logits", *options, model, input=words(ids))
        return done.stdout.split(), np.fromfile(tmp_path / "logits", np.float32), done.stderr

    return generate


def divergence_from_numpy(python, model, ids, logits):
    done = run(python, HERE / "smollm_reference.py", model, input=words(ids))
    reference = np.array(done.stdout.split(), dtype=float)
    divergence = rel_entr(softmax(reference), softmax(logits.astype(float))).sum()
    print(f"KL divergence {divergence:.2g}")
    return divergence


def test_every_kernel_has_a_vector_winner_for_the_k1(bundle):
    pinned = tomllib.loads((EXAMPLE / "rvvtune.toml").read_text())["bundle"]["kernels"]
    entries = re.findall(r"(\w+),  // spacemit-k1", (bundle / "rvvk.c").read_text())
    assert [x for x in pinned if not any(entry.startswith(x) for entry in entries)] == []
    assert [x for x in entries if x.endswith("_portable")] == []


@pytest.mark.release
def test_a_fact_is_completed_as_by_numpy_and_llama_cpp(
    generate, on_k1, model, prompt, python, llama
):
    ids, logits, report = generate(on_k1, model, prompt, "--tokens", NEW_TOKENS, "--threads", 2)
    assert divergence_from_numpy(python, model, prompt, logits) <= MOST_DIVERGENCE

    ours = run(python, EXAMPLE / "tokens.py", "decode", input=words(ids)).stdout
    greedy = ["-n", NEW_TOKENS, "--temp", 0, "--no-conversation", "--no-display-prompt"]
    theirs = run(llama / "llama-completion", "-m", model, "-p", PROMPT, *greedy, input="").stdout
    print(f"ours {ours!r}, llama.cpp's {theirs!r}\n{report}")
    assert ours.removesuffix("\n") == theirs.removesuffix("\n\n")
    assert ours.startswith(" Au")
    assert re.fullmatch(
        "target: spacemit-k1, threads: 2, with IME: 0\n"
        rf"prompt: {len(prompt)} tokens, [\d.]+ tokens/s\n"
        rf"generation: {NEW_TOKENS - 1} tokens, [\d.]+ tokens/s\n",
        report,
    )


@pytest.mark.parametrize("where", ["on_k1", "on_host"])
def test_other_sizes_and_types_give_numpys_logits(request, where, generate, small_model, python):
    _, logits, _ = generate(request.getfixturevalue(where), small_model, SMALL_PROMPT, "--tokens=1")
    assert divergence_from_numpy(python, small_model, SMALL_PROMPT, logits) <= MOST_DIVERGENCE / 10


@pytest.mark.parametrize("where", ["on_k1", "on_host"])
def test_threads_change_no_bit(request, where, generate, small_model):
    program = request.getfixturevalue(where)
    ids, logits, _ = generate(program, small_model, SMALL_PROMPT)
    cpus = len(os.sched_getaffinity(0))
    for options in (["--threads", 3], ["--threads", 8], ["--threads", min(cpus, 2), "--pin"]):
        other_ids, other_logits, _ = generate(program, small_model, SMALL_PROMPT, *options)
        assert other_ids == ids
        assert other_logits.tobytes() == logits.tobytes()


def test_generation_stops_when_the_context_is_full(generate, on_host, small_model):
    ids, _, _ = generate(on_host, small_model, SMALL_PROMPT)
    assert len(SMALL_PROMPT) + len(ids) == 80 + 1
    last, _, _ = generate(on_host, small_model, SMALL_PROMPT + ids[:-1])
    assert last == ids[-1:]


@pytest.mark.release
def test_generation_stops_at_the_end_of_an_answer(generate, on_host, model, python):
    chat = "<|im_start|>user\nWhat is 2+2?<|im_end|>\n<|im_start|>assistant\n2 + 2 = 4"
    ids = run(python, EXAMPLE / "tokens.py", "encode", input=chat).stdout.split()
    answer, _, _ = generate(on_host, model, ids, "--tokens", 8)
    [end_token] = run(python, EXAMPLE / "tokens.py", "encode", input="<|im_end|>").stdout.split()
    assert answer.index(end_token) == len(answer) - 1 < 7


def refusal(program, *arguments, ids="1"):
    done = run(*program, *arguments, input=ids, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch("smollm: .*\n", done.stderr)
    return done.stderr


def replaced(old, new):
    return lambda data: data.replace(old, new, 1)


def with_integer(key, value):
    """After a key comes its type, and then its value."""

    def edit(data):
        place = data.index(key) + len(key) + 4
        return data[:place] + struct.pack("<I", value) + data[place + 4 :]

    return edit


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 1\n"
DAMAGE = [
    (lambda data: b"", "not a GGUF file"),
    (lambda data: b"<!DOCTYPE html>", "not a GGUF file"),
    (lambda data: LFS_POINTER, "a Git LFS pointer"),
    (lambda data: data[:6], "truncated"),
    (lambda data: data[:1000], "truncated"),
    (lambda data: data[:-1], "truncated"),
    (lambda data: data[:8] + b"\xff" * 8 + data[16:], "truncated"),
    (replaced(b"GGUF\3", b"GGUF\1"), "version 1 is unsupported"),
    (replaced(b"llama", b"mamba"), "architecture is mamba; only llama"),
    (replaced(b"block_count", b"block_other"), "block_count is missing"),
    (replaced(b"output.weight", b"output.biases"), "output.biases are unsupported"),
    (with_integer(b"block_count", 3), "blk.2.attn_norm.weight is missing"),
    (with_integer(b"head_count", 0), "head_count is 0"),
    (with_integer(b"head_count_kv", 3), "4 heads cannot share 3"),
    (with_integer(b"feed_forward_length", 256), "ffn_gate.weight is not 256 by 256"),
]


@pytest.mark.parametrize(("damage", "complaint"), DAMAGE, ids=[x for _, x in DAMAGE])
def test_a_bad_file_is_refused(on_k1, small_model, tmp_path, damage, complaint):
    (tmp_path / "bad.gguf").write_bytes(damage(small_model.read_bytes()))
    assert complaint in refusal(on_k1, tmp_path / "bad.gguf")


def model_of_zeros(folder, keys):
    """Its every token is 0."""
    needed = {"context_length": 9, "block_count": 2, "feed_forward_length": 256}
    needed["attention.layer_norm_rms_epsilon"] = 1e-5
    return write_gguf(folder / "zeros.gguf", llama_tensors(), needed | keys)[0]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("rope.scale_linear", 4.0),
        ("rope.scaling.factor", 4.0),
        ("rope.scaling.attn_factor", 1.2),
        ("rope.scaling.type", "yarn"),
        ("attention.causal", False),
        ("attention.scale", 0.5),
        ("attention.sliding_window", 4),
        ("expert_count", 8),
        ("not_yet_invented", 1),
        ("/prism.hadamard.version", 1),
        ("/tokenizer.ggml.suppress_tokens", [0]),
    ],
)
def test_a_key_that_would_change_the_results_is_refused(on_host, tmp_path, key, value):
    assert key.lstrip("/") in refusal(on_host, model_of_zeros(tmp_path, {key: value}))


def test_keys_that_change_nothing_are_taken(generate, on_host, tmp_path):
    keys = {"vocab_size": 100, "expert_count": 0, "attention.causal": True, "/my.note": "any"}
    keys |= {"rope.scaling.type": "linear", "rope.scaling.factor": 1.0, "rope.dimension_count": 16}
    assert generate(on_host, model_of_zeros(tmp_path, keys), [1], "--tokens=2")[0] == ["0", "0"]


@pytest.mark.parametrize("end", ["eos", "eot", "eom"])
def test_any_of_the_end_tokens_stops_it(generate, on_host, tmp_path, end):
    path = model_of_zeros(tmp_path, {f"/tokenizer.ggml.{end}_token_id": 0})
    assert generate(on_host, path, [1])[0] == ["0"]


def test_a_matrix_of_another_type_is_refused(on_k1, small_model):
    complaint = refusal(on_k1, small_model.with_name("f32.gguf"))
    assert "token_embd.weight has unsupported type 0" in complaint


@pytest.mark.parametrize(
    ("options", "ids", "complaint"),
    [
        ("", "", "no token IDs"),
        ("", "100", "a token ID is 100; it must be from 0 to 99"),
        ("", "-1", "a token ID is -1"),
        ("", "1 2x", "a token ID is 2x"),
        ("", "1 " * 81, "longer than the model's context of 80"),
        ("--threads 0", "1", "--threads is 0"),
        ("--target pentium", "1", "not a target"),
        ("--temperature 1", "1", "usage"),
        ("--logits /no/folder", "1", "No such file"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_request_is_refused(on_k1, small_model, options, ids, complaint):
    assert complaint in refusal(on_k1, *options.split(), small_model, ids=ids)


def test_pinning_needs_a_cpu_for_each_thread(on_k1, small_model):
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)), *on_k1)
    assert "a CPU for each thread" in refusal(one_cpu, "--threads", 2, "--pin", small_model)
