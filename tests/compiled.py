"""Compiles an ONNX model, builds it and runs it, here or under qemu."""

import atexit
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from support import ROOT, STRICT, compile_bundle, qemu, run, rvvtune

from rvvtune.generator.errors import UserError
from rvvtune.tuning.config import Config
from rvvtune.tuning.models.compiled.compiling import compile_model
from rvvtune.tuning.project import Project


class Refused(Exception):
    pass


def run_as_a_user(path, inputs, folder, vlen=0, threads=1, options=()):
    """By the command, with the bundle that it writes."""
    rvvtune("compile", "--model", path, *options, cwd=folder)
    library = compile_bundle(folder / "out", folder / "objects", None if vlen else ("cc",))
    return outputs_of(
        library.link(folder / "out/cli/main.c"), folder / "out", inputs, vlen, threads
    )


def run_model(model, inputs, folder, vlen=0, threads=1, options=()):
    """The same C, on one build of out/, since emitting and building a bundle would take longest."""
    onnx.save(model, folder / "model.onnx")
    try:
        compiled, _ = compile_file(folder / "model.onnx", options)
        (folder / "model.weights").write_bytes(b"".join(compiled.weights()))
    except UserError as error:
        raise Refused(str(error)) from error
    for name in ("model.c", "model.h"):
        (folder / name).write_text(compiled.files[name])
    cc, libraries = _kernels(bool(vlen))
    includes = [f"-I{ROOT / x}" for x in ("out", "runtime/model")]
    run(*cc, *STRICT, "-O0", *includes, folder / "model.c", *libraries, "-o", folder / "run")
    return outputs_of(folder / "run", folder, inputs, vlen, threads)


def compile_file(path, options=()):
    dims = tuple(x.removeprefix("--dim=") for x in options if x not in ("--dim", "--winograd"))
    project = Project(Config(model=(str(path),), dim=dims, winograd="--winograd" in options), print)
    project.catalog, project.renderer = _project().catalog, _project().renderer
    return compile_model(project, "model", *project.program())


@cache
def _project():
    return Project(Config(), print)


@cache
def _kernels(is_riscv):
    """The compiler, and what it links a model with."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    for source in (*ROOT.glob("runtime/model/*"), ROOT / "out/rvvk.h"):
        text = source.read_text() if source.name != "check.c" else "typedef int nothing;"
        (folder / source.name).write_text(f"#define RVVK_MODEL model_graph\n{text}")
    cc = None if is_riscv else ("cc",)
    libraries = [compile_bundle(x, folder / "objects", cc) for x in (ROOT / "out", folder)]
    run("ar", "rcs", folder / "kernels.a", *(x for each in libraries for x in each.objects))
    linking = ["-fuse-ld=lld", "-static"] if is_riscv else []
    return libraries[0].cc, (folder / "kernels.a", *linking, "-pthread", "-lm")


def outputs_of(program, out, inputs, vlen=0, threads=1):
    """`inputs` are in the graph's order."""
    arrays = [*inputs]
    given = [out / f"input{place}.npy" for place in range(len(arrays))]
    for path, array in zip(given, arrays, strict=True):
        np.save(path, np.array(array, order="C"))
    count = int(re.search(r"\.output_count = (\d+)", (out / "model.c").read_text())[1])
    wanted = [out / f"output{place}.npy" for place in range(count)]
    emulator = qemu(vlen) if vlen else ()
    done = run(*emulator, program, "--threads", threads, out / "model.weights", *given, *wanted)
    assert ("on portable" in done.stdout) == (not vlen), done.stdout
    return [np.load(path) for path in wanted]


def reference(model, inputs):
    """By ONNX Runtime, with each node as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    names = (x.name for x in session.get_inputs())
    return session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))


def assert_agrees(model, inputs, folder, tolerance, **options):
    """With ONNX Runtime, once it is compiled. Returns its outputs."""
    outputs = run_model(model, inputs, folder, **options)
    assert_close(outputs, reference(model, inputs), tolerance)
    return outputs


def assert_close(outputs, wanted, tolerance):
    """As a share of each output's largest finite value."""
    for found, expected in zip(outputs, wanted, strict=True):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        found, expected = found.astype(np.float64), expected.astype(np.float64)
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * largest)
