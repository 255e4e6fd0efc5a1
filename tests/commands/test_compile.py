"""compile and verify --model, and the program that compile writes."""

import os
import shutil
from signal import SIGILL

import numpy as np
import onnx
import pytest
from compiled import assert_close, reference
from graph_builder import Builder, quantised
from support import (
    FUSSY,
    ROOT,
    SHARED_WORK,
    TILE,
    clang,
    compile_bundle,
    edit,
    marked_instructions,
    on_emulator,
    qemu,
    ran,
    refusal,
    run,
    rvvtune,
    script,
    snapshot,
)

from rvvtune.tuning.bundle import emit
from rvvtune.tuning.bundle.compiled import models_in
from rvvtune.tuning.commands.compile import compile_command
from rvvtune.tuning.files import locked

K1 = ("--target", "spacemit-k1")
HOSTILE = 'a"b\\\n*/ ??/ %s é\\'


def classifier(folder):
    g = Builder()
    x = g.add("Conv", g.input(g.normal(1, 3, 12, 12), HOSTILE), g.normal(8, 3, 3, 3))
    y = g.add("Gemm", g.add("Flatten", g.add("Relu", x)), g.normal(800, 5))
    g.nodes[0].name = HOSTILE
    onnx.save(g.model(y), folder / "net.onnx")
    return [*g.inputs.values()]


def head(folder):
    g = Builder()
    onnx.save(g.model(g.add("Softmax", g.input(g.normal(1, 5)))), folder / "head.onnx")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with a model, its input x.npy, and its program for this machine."""
    folder = tmp_path_factory.mktemp("compiled")
    [x] = classifier(folder)
    np.save(folder / "x.npy", x)
    rvvtune("compile", "--model", "net.onnx", *K1, cwd=folder)
    library = compile_bundle(folder / "out", folder / "objects", ("cc",), FUSSY)
    shutil.copy(library.link(folder / "out/cli/main.c"), folder / "run")
    return folder


def test_raw_files_and_threads_give_the_same_as_npy_files(built):
    x = np.load(built / "x.npy")
    x.tofile(built / "x.bin")
    done = run("./run", "out/model.weights", "x.npy", "y.npy", cwd=built)
    assert done.stdout.endswith(" ms on portable, with 1 thread\n")
    assert_close([np.load(built / "y.npy")], reference(built / "net.onnx", [x]), 1e-5)
    run("./run", "--threads", 3, "--runs", 2, "out/model.weights", "x.bin", "y.bin", cwd=built)
    assert (built / "y.bin").read_bytes() == np.load(built / "y.npy").tobytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[:-64], "truncated"),
        (lambda x: x + bytes(64), "added to"),
        (lambda x: x[:500] + bytes([x[500] ^ 1]) + x[501:], "damaged"),
        (lambda x: x[:64] + x[68:72] + x[64:68] + x[72:], "damaged"),
        (lambda x: x[:16] + b"\2" + x[17:], "another version"),
        (lambda x: x[:24] + bytes(8) + x[32:], "another model"),
        (lambda x: b"", "not a file of weights"),
    ],
)
def test_other_weights_are_refused(built, tmp_path, change, message):
    (tmp_path / "w").write_bytes(change((built / "out/model.weights").read_bytes()))
    done = run(built / "run", "w", built / "x.npy", "y.npy", cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert not (tmp_path / "y.npy").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.astype(np.float64), "it holds <f8 (1, 3, 12, 12), but"),
        (lambda x: x.transpose(0, 2, 3, 1).copy(), "it holds <f4 (1, 12, 12, 3), but"),
        (np.asfortranarray, "Fortran order"),
        (lambda x: x[0], ""),
    ],
)
def test_an_input_must_have_the_graphs_type_and_layout(built, tmp_path, change, message):
    np.save(tmp_path / "x.npy", change(np.load(built / "x.npy")))
    done = run(built / "run", built / "out/model.weights", "x.npy", "y", cwd=tmp_path, check=False)
    assert done.returncode == bool(message)
    assert message in done.stderr


def test_without_its_files_the_program_lists_them(built):
    assert "<f4 (1, 3, 12, 12)" in run(built / "run", check=False).stderr


def test_what_cannot_run_is_refused_and_nothing_is_written(tmp_path):
    g = Builder()
    y = g.add(
        "LSTM", g.input(g.normal(2, 1, 3)), g.normal(1, 8, 3), g.normal(1, 8, 2), hidden_size=2
    )
    onnx.save(g.model(y), tmp_path / "net.onnx")
    message = refusal("compile", "--model", "net.onnx", cwd=tmp_path)
    assert "node LSTM0 (LSTM) cannot be compiled: no kernel does this operator" in message
    assert [x.name for x in tmp_path.iterdir()] == ["net.onnx"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--name", "my net"], "must be a C name"),
        (["--name", "stdio"], "hide the system's stdio.h"),
        (["--name", "rvvk_gather"], "starts as the bundle's own names do"),
        (["--model", "other.onnx"], "give one --model"),
        (["--dim", "batch=1"], "unknown free dimension"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, message):
    classifier(tmp_path)
    assert message in refusal("compile", "--model", "net.onnx", *options, cwd=tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_nothing_of_the_users_is_overwritten(tmp_path):
    classifier(tmp_path)
    command = ("compile", "--model", "net.onnx", *K1)
    rvvtune(*command, cwd=tmp_path)
    first = snapshot(tmp_path)
    rvvtune(*command, cwd=tmp_path)
    rvvtune("emit", "--check", cwd=tmp_path)
    assert snapshot(tmp_path) == first
    edit(tmp_path / "out/model.c", "RVVK_OP_RELU", "RVVK_OP_ABS")
    rvvtune("emit", cwd=tmp_path)
    assert "has been edited" in refusal(*command, cwd=tmp_path)
    (tmp_path / "out/mine.weights").write_text("mine")
    assert "mine.weights is there" in refusal(*command, "--name", "mine", cwd=tmp_path)
    assert not (tmp_path / "out/mine.c").exists()


def test_a_model_that_is_compiled_meanwhile_stays_in_the_bundle(tmp_path, monkeypatch):
    classifier(tmp_path)
    head(tmp_path)

    def locked_after_another(folder):
        rvvtune("compile", "--model", "head.onnx", "--name", "head", *K1, cwd=tmp_path)
        return locked(folder)

    monkeypatch.setattr(emit, "locked", locked_after_another)
    monkeypatch.chdir(tmp_path)
    compile_command.main(["--model", "net.onnx", *K1], standalone_mode=False)
    assert models_in(tmp_path / "out").keys() == {"model", "head"}
    assert "rvvk_f32_softmax(" in (tmp_path / "out/rvvk.h").read_text()


@pytest.mark.slow
def test_two_models_share_a_bundle_and_run_vector_code_from_c(tmp_path):
    classifier(tmp_path)
    head(tmp_path)
    rvvtune("compile", "--model", "net.onnx", "--name", "body", "--prefix", "my", *K1, cwd=tmp_path)
    rvvtune("compile", "--model", "head.onnx", "--name", "head", cwd=tmp_path)
    rvvtune("emit", "--kernel", "f32_exp", cwd=tmp_path)
    assert "body.c calls a bundle" in refusal("emit", "--prefix", "other", cwd=tmp_path)
    assert "body.c" in (tmp_path / "out/CMakeLists.txt").read_text()
    program = compile_bundle(tmp_path / "out", tmp_path / "objects").link(
        """
        #include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include "body.h"
        #include "head.h"
        __attribute__((noinline)) void yardstick_mark(void) { __asm__ volatile(""); }
        static void backwards(void *pool, void (*task)(void *, size_t), void *argument) {
          for (size_t part = 3; part--; ++*(int *)pool) task(argument, part);
        }
        int main(int argc, char **argv) {
          static _Alignas(16) char file[2][1 << 16], prepared[2][1 << 17], memory[1 << 22];
          static float x[432] = {1}, y[5], z[5];
          if (argc != 3 || body_memory_size(3) > sizeof memory) return 1;
          const size_t a = fread(file[0], 1, sizeof file[0], fopen(argv[1], "rb"));
          const size_t b = fread(file[1], 1, sizeof file[1], fopen(argv[2], "rb"));
          if (body_prepare(file[1], b, prepared[0], sizeof prepared[0]) != MY_BAD_WEIGHTS) return 2;
          if (body_run(prepared[0], memory, NULL, x, y) != MY_BAD_WEIGHTS) return 3;
          if (body_prepare(file[0], a, prepared[0], 100) != MY_INVALID_ARGUMENT) return 4;
          if (body_prepare(file[0], a, prepared[0], sizeof prepared[0])) return 5;
          if (head_prepare(file[1], b, prepared[1], sizeof prepared[1])) return 6;
          if (body_run(prepared[0], memory, NULL, NULL, y) != MY_INVALID_ARGUMENT) return 7;
          int calls = 0;
          yardstick_mark();
          if (body_run(prepared[0], memory, &(my_threads){3, backwards, &calls}, x, y)) return 8;
          if (head_run(prepared[1], memory, NULL, y, z)) return 9;
          yardstick_mark();
          return !calls || !(fabsf(z[0] + z[1] + z[2] + z[3] + z[4] - 1) < 1e-5f);
        }
        """
    )
    weights = [tmp_path / f"out/{x}.weights" for x in ("body", "head")]
    [call] = marked_instructions(program, *weights)
    assert ran(call, TILE, "softmax")


@pytest.fixture
def int8_bundle(tmp_path):
    """With its input in x.npy."""
    g = Builder()
    y = g.add("Conv", g.input(g.normal(1, 32, 12, 12)), g.normal(32, 32, 3, 3))
    onnx.save(quantised(g.model(y), [g.inputs]), tmp_path / "net.onnx")
    np.save(tmp_path / "x.npy", *g.inputs.values())
    rvvtune("compile", "--model", "net.onnx", *K1, cwd=tmp_path)
    return tmp_path / "out"


@pytest.mark.slow
def test_the_program_keeps_its_threads_to_the_cpus_that_have_ime(int8_bundle, tmp_path):
    last = max(os.sched_getaffinity(0))
    (tmp_path / "chip.c").write_text(
        f"""
        #define _GNU_SOURCE
        #include <sched.h>
        #include <stdio.h>
        #include "rvvk.h"
        rvvk_status rvvk_use_ime(int wanted) {{
          cpu_set_t set;
          sched_getaffinity(0, sizeof set, &set);
          if (wanted && (CPU_COUNT(&set) > 1 || !CPU_ISSET({last}, &set))) return RVVK_UNSUPPORTED;
          fputs(wanted ? "+" : "-", stderr);
          return RVVK_OK;
        }}
        """
    )
    library = compile_bundle(int8_bundle, tmp_path / "objects", ("cc",)).without("rvvk_ime")
    program = library.link(int8_bundle / "cli/main.c", tmp_path / "chip.c")
    done = run(program, "--threads", 3, "out/model.weights", "x.npy", "y.npy", cwd=tmp_path)
    assert done.stderr.endswith("-+++")
    assert "and IME" in done.stdout


@pytest.mark.slow
def test_with_ime_the_program_gives_the_same_bits(int8_bundle, tmp_path):
    start = (
        '#include "ime.h"\n__attribute__((constructor)) static void start(void) { ime_emulate(); }'
    )
    (tmp_path / "start.c").write_text(start)
    library = compile_bundle(int8_bundle, tmp_path / "objects", flags=["-DRVVK_ASSUME_IME"])
    arguments = ("--threads", 3, "out/model.weights", "x.npy")
    program = library.link(int8_bundle / "cli/main.c")
    assert run(*qemu(), program, *arguments, "y", cwd=tmp_path, check=False).returncode == -SIGILL
    emulator = (ROOT / "bench/ime.c", tmp_path / "start.c", f"-I{ROOT}/bench", f"-I{ROOT}/runtime")
    library.link(int8_bundle / "cli/main.c", *emulator)
    run(*qemu(), program, *arguments, "y", cwd=tmp_path)
    run(*qemu(), program, "--target", "portable", *arguments, "plain", cwd=tmp_path)
    assert (tmp_path / "y").read_bytes() == (tmp_path / "plain").read_bytes()


@pytest.mark.slow
def test_verify_runs_it_here_and_on_a_board(built):
    command = ("verify", "--model", "net.onnx", "--threads", 2, *K1, *SHARED_WORK)
    here = rvvtune(*command, "--input", "x.npy", cwd=built).stdout
    assert "On this machine, as portable, with 2 threads" in here
    assert "Under qemu, as spacemit-k1, with 2 threads" in here
    assert " ms" not in here
    assert " ms" in rvvtune(*command, *on_emulator(), cwd=built).stdout
    assert "this is no .npy file" in refusal(*command, "--input", "net.onnx", cwd=built)


@pytest.mark.slow
def test_verify_names_the_first_layer_that_strays(built, tmp_path):
    # A compiler that makes the ReLU leak.
    faulty = script(
        tmp_path / "cc",
        "for x; do case $x in *.c) "
        f'sed -i "s/\\.alpha = 0\\.0f/.alpha = 0.5f/" "$x";; esac; done; exec {clang()[0]} "$@"',
    )
    message = refusal("verify", "--model", built / "net.onnx", "--cc", faulty, *K1, cwd=tmp_path)
    assert "the first layer that strays is a" in message
    assert "(Conv + Relu)" in message
