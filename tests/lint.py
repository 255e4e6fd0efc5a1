"""./run lint: ruff, mypy, clang-format and clang-tidy."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rvvtune.generator.catalog import load_catalog
from rvvtune.generator.render import Renderer
from rvvtune.generator.spec import BUILT_IN
from rvvtune.tuning.bundle.contents import Bundle
from rvvtune.tuning.run.parallel import CORES

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build/lint"
PACKAGES = ("generator", "tuning", "runtime", "bench")
C_FOLDERS = (*PACKAGES, "tests", "examples")
STORED = ("tests/release*/project/kernels/*/*", "tests/manuals/release*/*/*")
# tests/full/test_llama_cpp.py runs clang-tidy on these, as it has ggml's headers.
NEED_GGML = ("bundle/ggml/*", "tests/full/ggml_*")


def mypy():
    # The folders are one package only once installed, so mypy gets them linked into that shape.
    (WORK / "rvvtune").mkdir(parents=True)
    for name in PACKAGES:
        (WORK / "rvvtune" / name).symlink_to(ROOT / name)
    config = ["--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache"]
    return ["env", "-C", WORK, "mypy", *config, "--explicit-package-bases", "rvvtune"]


def write_support_files(bundle):
    """Returns a file that includes every header. Plain C is read in place, so that it is linted."""
    plain = {x.read_text(): f'#include "{x}"\n' for x in BUILT_IN.rglob("*.h")}
    files = bundle.support_files()
    for text, include in plain.items():
        files["rvvk.h"] = files["rvvk.h"].replace(text, include)
    for name, text in files.items():
        if not (ROOT / "runtime" / name).exists():
            (WORK / name).write_text(plain.get(text, text))
    headers = ["rvvk_internal.h", *(name for name in files if name.endswith(".h"))]
    (WORK / "headers.c").write_text("".join(f'#include "{x}"\n' for x in dict.fromkeys(headers)))
    return WORK / "headers.c"


def clang_tidy(files):
    families = ["tests/kernels", "tests/checking/kernels", "tests/formats"]
    families += ["bench/peers", "generator/starter"]
    catalog = load_catalog([ROOT / folder for folder in families])
    bundle = Bundle(Renderer(catalog), list(catalog.specs.values()))
    files = [*files, write_support_files(bundle)]
    checked = {catalog.file(spec.check): spec for spec in reversed(catalog.specs.values())}
    for file in files:
        folders = [ROOT / "runtime", ROOT / "bench", ROOT / "generator/templates", WORK]
        folders += [ROOT / "tests/c", ROOT / "bench/metal"]
        if spec := checked.get(file):
            folders.append(WORK / spec.name)
            folders[-1].mkdir()
            (folders[-1] / "kernel.h").write_text(bundle.renderer.check_header(spec))
        flags = ["--target=riscv64-linux-gnu", "-std=c11", "-Wall", "-Wextra", "-Wshadow"]
        # A file that needs more names it in a comment: // lint: -march=rv64gcv
        lines = file.read_text().splitlines()
        flags += [x for line in lines if line.startswith("// lint:") for x in line.split()[2:]]
        yield ["clang-tidy-22", "--quiet", file, "--", *flags, *(f"-I{x}" for x in folders)]


def run(command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout, done.stderr, sep="")
    return done.returncode == 0


def main():
    shutil.rmtree(WORK, ignore_errors=True)
    c_files = sorted(x for folder in C_FOLDERS for x in (ROOT / folder).rglob("*.[ch]"))
    # What a release has stored is never edited.
    c_files = [x for x in c_files if not any(map(x.match, STORED))]
    commands = [
        mypy(),
        ["ruff", "check", "--quiet"],
        ["ruff", "format", "--check", "--quiet"],
        ["clang-format-22", "--dry-run", "--Werror", *c_files, *ROOT.glob("tests/full/*.cpp")],
        *clang_tidy(
            file for file in c_files if file.suffix == ".c" and not any(map(file.match, NEED_GGML))
        ),
    ]
    with ThreadPoolExecutor(CORES) as pool:
        passed = list(pool.map(run, commands))
    print(f"lint: {sum(passed)} of {len(passed)} commands passed")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
