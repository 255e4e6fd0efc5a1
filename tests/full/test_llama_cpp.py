"""The plug-in in unchanged builds of llama.cpp: conda-forge's here, and Debian's under qemu."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import gguf
import numpy as np
import pytest
from board import K1_IDS
from llama_cpp import PROMPT, for_riscv64, for_the_host, smollm
from scipy.special import rel_entr, softmax
from support import ROOT, STRICT, clang, qemu, run, rvvtune

from rvvtune.generator.gguf_types import block_types

HERE = Path(__file__).parent
TYPES = [x.gguf_type for x in block_types().values()]
TYPES_WITH_IME = [block_types()[name].gguf_type for name in ("q4_0", "q8_0", "q4_k", "q3_k")]
FILES = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "IQ4_NL", "IQ4_XS"]
FILES += ["Q2_K", "Q3_K_M", "Q4_K_M", "Q5_K_M"]
GREEDY = ("-p", PROMPT, "--temp", 0, "-no-cnv", "--no-display-prompt", "--no-warmup", "-c", 256)
MOST_DIVERGENCE = 0.02
STEPPING_ASIDE = "rvvk: ggml keeps its own kernels, because "


@dataclass(frozen=True)
class Build:
    """A llama.cpp, and the plug-in as it was built for that."""

    prefix: Path
    cc: tuple
    plugin: Path
    backends: Path
    emulator: tuple = ()

    def run(self, program, *arguments, way="GGML_BACKEND_PATH", cpu="", **variables):
        """Returns its output, and the plug-in's report or else its message."""
        variables |= {way: self.plugin, "RVVK_GGML_REPORT": 1} if way else {}
        if self.emulator:
            settings = [x for key, value in variables.items() for x in ("-E", f"{key}={value}")]
            start = [*self.emulator, *(["-cpu", cpu] if cpu else []), *settings]
        else:
            start = ["env", *(f"{key}={value}" for key, value in variables.items())]
        done = run(*start, self.prefix / "bin" / program, *arguments, input="", errors="replace")
        ours = re.findall("rvvk: .*", done.stderr)
        assert len(ours) == bool(way), done.stderr
        counted = "".join([*ours, *re.findall("vmadots: .*", done.stderr)])
        counts = {name: int(x) for name, x in re.findall(r"([a-z][\w ]+): (\d+)", counted)}
        return done, counts or "".join(ours)

    def compile(self, name, *inputs):
        output = self.plugin.with_name(name)
        run(*self.cc, *STRICT, "-isystem", self.prefix / "include", *inputs, "-o", output)
        return output

    def products(self, threads, types=TYPES, **options):
        program = self.plugin.with_name("products")
        if not program.exists():
            [libraries] = {x.parent for x in self.prefix.glob("lib/**/libggml-base.so")}
            linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lggml", "-lggml-base", "-lm"]
            self.compile("products", HERE / "ggml_products.c", f"-I{ROOT}/tests/c", *linking)
        done, report = self.run(program, self.backends, threads, *types, **options)
        ran = "without the plug-in" if isinstance(report, str) else "within the bound"
        assert done.stdout == f"{ran}\n"
        return report


def build_plugin(folder, prefix, *options, targets=()):
    rvvtune("emit", "--format", "ggml", "--out", "plugin", *targets, cwd=folder)
    flags = "-DCMAKE_C_FLAGS=-Wall -Wextra -Wshadow -Werror"
    where = ("-G", "Ninja", "-S", "plugin", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", *where, flags, *options, cwd=folder)
    run("cmake", "--build", "build", "-j", 2, cwd=folder)
    return folder / "build/libggml-rvvk.so"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    prefix = for_the_host()
    plugin = build_plugin(tmp_path_factory.mktemp("host"), prefix)
    return Build(prefix, ("gcc",), plugin, prefix / "bin")


@pytest.fixture(scope="module")
def riscv(tmp_path_factory, debian13):
    root, (compiler, target) = for_riscv64(), clang()
    cross = {
        "SYSTEM_NAME": "Linux",
        "SYSTEM_PROCESSOR": "riscv64",
        "SYSROOT": root,
        "C_COMPILER": compiler,
        "C_COMPILER_TARGET": "riscv64-linux-gnu",
        "EXE_LINKER_FLAGS": "-fuse-ld=lld",
        "SHARED_LINKER_FLAGS": "-fuse-ld=lld",
    }
    options = (f"-DCMAKE_{key}={value}" for key, value in cross.items())
    folder, targets = tmp_path_factory.mktemp("riscv"), ("--target", "spacemit-k1")
    plugin = build_plugin(folder, root / "usr", *options, targets=targets)
    cc = (compiler, target, f"--sysroot={root}", "-fuse-ld=lld")
    emulator = (*qemu(path=str(debian13.bin / "qemu-riscv64")), "-L", root)
    # Debian's version moves on, and this is how a new one comes to be tested.
    emulator += ("-E", "RVVK_GGML_ANY_VERSION=1")
    return Build(root / "usr", cc, plugin, next(root.glob("usr/lib/*/ggml/backends*")), emulator)


@pytest.fixture(scope="module")
def mixture(tmp_path_factory):
    """A small random model in f32, with four experts and a token for each byte."""
    path = tmp_path_factory.mktemp("mixture") / "f32.gguf"
    writer, width, tokens = gguf.GGUFWriter(path, "llama"), 256, 259
    writer.add_block_count(2)
    writer.add_context_length(256)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(width)
    writer.add_head_count(4)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_expert_count(4)
    writer.add_expert_used_count(2)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"<0x{x:02X}>" for x in range(256))])
    writer.add_token_types([gguf.TokenType.CONTROL] * 3 + [gguf.TokenType.BYTE] * 256)
    layer = {f"attn_{x}": (width, width) for x in ("q", "k", "v", "output")}
    layer |= {f"ffn_{x}_exps": (4, width, width) for x in ("gate", "up", "down")}
    layer |= {"attn_norm": (width,), "ffn_norm": (width,), "ffn_gate_inp": (4, width)}
    shapes = {"token_embd": (tokens, width), "output": (tokens, width), "output_norm": (width,)}
    shapes |= {f"blk.{i}.{name}": shape for i in range(2) for name, shape in layer.items()}
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        values = random.normal(0, width**-0.5, shape) if shape[1:] else np.ones(shape)
        writer.add_tensor(f"{name}.weight", values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def quantised(host, model, kind):
    path = model.with_name(f"{kind}.gguf")
    if not path.exists():
        host.run("llama-quantize", model, path, kind, way=None)
    return path


def saved_probabilities(path):
    """From llama-perplexity's file, as it may exit before it has printed its own comparison."""
    context, vocabulary, chunks = np.fromfile(path, "<i4", 3, offset=8)
    row = [("scale", "<f4"), ("least", "<f4"), ("levels", "<u2", vocabulary + vocabulary % 2)]
    rows = np.fromfile(path, row, offset=20 + 4 * context * chunks)
    return softmax(rows["scale"][:, None].astype(float) * rows["levels"][:, :vocabulary], axis=1)


@pytest.mark.parametrize("threads", [1, 3])
def test_every_type_and_form_of_product_is_within_the_bound(host, threads):
    report = host.products(threads)
    assert (report["products"], report["with experts"]) == (3 * len(TYPES) + 8, len(TYPES) + 2)


@pytest.mark.parametrize("kind", FILES)
def test_every_product_of_a_model_with_experts_is_ours(host, mixture, tmp_path, kind):
    (tmp_path / "text").write_text(PROMPT * 20)
    options = ["-m", quantised(host, mixture, kind), "-f", tmp_path / "text", "-c", 256, "-t", 2]
    options += ["--chunks", 1, "--no-warmup", "--kl-divergence-base"]
    host.run("llama-perplexity", *options, tmp_path / "stock", way=None)
    _, report = host.run("llama-perplexity", *options, tmp_path / "ours", way="LD_PRELOAD")
    assert (report["products"], report["with experts"]) == (2 * 7 + 1, 2 * 3)
    stock, ours = (saved_probabilities(tmp_path / x) for x in ("stock", "ours"))
    assert 0 < rel_entr(stock, ours).sum(1).mean() < MOST_DIVERGENCE
    assert rel_entr(stock[1:], ours[:-1]).sum(1).mean() > 10 * MOST_DIVERGENCE


@pytest.mark.parametrize("loading", ["--mmap", "--no-mmap"])
def test_smollm_gives_the_stock_text_in_one_split(host, loading):
    options = ("-m", smollm("Q4_K_M"), *GREEDY, "-n", 4, "-t", 2, "-v", loading)
    stock, _ = host.run("llama-completion", *options, way=None)
    ours, report = host.run("llama-completion", *options, way="LD_PRELOAD")
    assert ours.stdout == stock.stdout
    assert ours.stdout.startswith(" Au")
    assert report["products"] == 4 * 211
    assert "CPU_RVVK model buffer size" in ours.stderr
    assert re.search(r"graph splits = 1\n", ours.stderr)


def test_llama_bench_loads_it_by_its_path_and_names_it(host, mixture):
    options = ("-m", quantised(host, mixture, "Q4_0"), "-p", 8, "-n", 0, "-r", 1, "-t", 2)
    done, report = host.run("llama-bench", *options, LD_PRELOAD=host.plugin)
    assert "RVVK" in done.stdout
    assert host.run("llama-bench", *options)[1] == report
    assert report["products"] > 0


def test_no_repack_turns_it_off(host, mixture):
    options = ("-m", quantised(host, mixture, "Q4_0"), *GREEDY, "-n", 1, "--no-repack")
    assert host.run("llama-completion", *options, way="LD_PRELOAD")[1]["products"] == 0


def test_an_untested_version_is_named_once_unless_the_user_insists(host, tmp_path):
    (tmp_path / "new.c").write_text('const char *ggml_version(void) { return "0.12.99"; }\n')
    newer = host.compile("newer.so", "-shared", "-fPIC", tmp_path / "new.c")
    message = f"{STEPPING_ASIDE}the plug-in was not tested with ggml 0.12.99; set RVVK_GGML_ANY"
    for preloaded in (newer, f"{newer}:{host.plugin}"):
        assert host.products(1, TYPES[:1], LD_PRELOAD=preloaded).startswith(message)
    assert host.products(1, TYPES[:1], LD_PRELOAD=newer, RVVK_GGML_ANY_VERSION=1)["products"]


def test_a_program_without_ggml_is_left_alone(host):
    done = run("env", f"LD_PRELOAD={host.plugin}", "RVVK_GGML_REPORT=1", "env")
    assert done.stderr == ""
    assert "GGML_BACKEND_PATH" not in done.stdout


def test_missing_headers_are_named(host, tmp_path):
    source, nowhere = host.plugin.parent.with_name("plugin"), "-DGGML_INCLUDE_DIR=/nowhere"
    done = run("cmake", "-G", "Ninja", "-S", source, "-B", tmp_path, nowhere, check=False)
    assert "ggml-backend.h was not found" in done.stderr


def test_the_c_that_needs_ggmls_headers_is_tidy(host):
    """./run lint has no such headers."""
    bundle = host.plugin.parent.with_name("plugin")
    folders = (bundle, bundle / "ggml", host.prefix / "include", ROOT / "tests/c")
    flags = ["--target=riscv64-linux-gnu", "-std=c11", "-DRVVK_SHARES_ROWS"]
    sources = [*ROOT.glob("generator/templates/bundle/ggml/*.c"), HERE / "ggml_products.c"]
    run("clang-tidy-22", "--quiet", *sources, "--", *flags, *(f"-isystem{x}" for x in folders))


@pytest.mark.release
@pytest.mark.parametrize(
    ("threads", "way"), [(1, "GGML_BACKEND_PATH"), (3, "GGML_BACKEND_PATH"), (2, "LD_PRELOAD")]
)
def test_vector_code_is_within_the_bound_and_threads_narrow_together(riscv, threads, way):
    report = riscv.products(threads, way=way)
    assert report["narrowed together"] >= len(TYPES) if threads > 1 else report["products"]


@pytest.mark.release
def test_it_steps_aside_without_vectors(riscv):
    message = riscv.products(1, cpu="rv64,v=false")
    assert message == f"{STEPPING_ASIDE}the plug-in has no vector code that this CPU can run"


@pytest.mark.release
def test_threads_use_ime_where_they_can_even_beside_others(riscv):
    sources = (HERE / "preloaded_ime.c", ROOT / "bench/ime.c", f"-I{ROOT}/bench")
    chip = riscv.compile("ime.so", "-shared", "-fPIC", *sources)
    k1 = replace(riscv, emulator=("taskset", "-c", 0, *riscv.emulator))
    options = {"cpu": f"{riscv.emulator[2]},{K1_IDS}", "LD_PRELOAD": chip}
    on_all = k1.products(2, TYPES_WITH_IME, **options)
    on_one = k1.products(2, TYPES_WITH_IME, FIRST_THREAD_ONLY=1, **options)
    assert on_all["with IME allowed"] == on_all["products"]
    assert on_all["vmadots"] > 1.2 * on_one["vmadots"] > 10_000


@pytest.mark.release
@pytest.mark.parametrize("kind", ["Q4_K_M", "Q5_K_M"])
def test_debians_llama_cpp_gives_the_stock_text_on_vector_code(riscv, host, kind):
    options = ("-m", smollm(kind), *GREEDY, "-n", 3, "-t", 2)
    stock, _ = host.run("llama-completion", *options, way=None)
    ours, report = riscv.run("llama-completion", *options)
    assert ours.stdout == stock.stdout
    assert "rvvk: target: spacemit-k1," in ours.stderr
    assert report["products"] == 3 * 211
    assert report["narrowed together"] > 200
