"""Builds of llama.cpp, and the models that the tests give them."""

from downloads import cached, from_conda_forge, python_for
from support import ROOT, run

EXAMPLE = ROOT / "examples/smollm"
PROMPT = "The chemical symbol for gold is"
BUILD = 9222  # with ggml 0.12.0
FROM_DEBIAN = ["base-files", "libggml-dev", "llama.cpp-tools", "libc6-dev", "libgcc-15-dev"]


def for_the_host():
    """The folder of its installation."""
    package = f"llama.cpp={BUILD}=cpu*"
    return cached(f"llama.cpp-{BUILD}", package, lambda x: from_conda_forge(x, package))


def for_riscv64():
    """Debian testing's, unpacked with all that it and a cross compiler need."""

    def unpack(folder):
        apt = folder / "apt"
        for name in ("lists", "archives"):
            (apt / name / "partial").mkdir(parents=True)
        keys = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (apt / "sources").write_text(
            f"deb [signed-by={keys}] http://deb.debian.org/debian forky main"
        )
        settings = {
            "APT::Architecture": "riscv64",
            "APT::Architectures": "riscv64",
            "Dir::Cache": apt,
            "Dir::Etc::sourcelist": apt / "sources",
            "Dir::Etc::sourceparts": "/dev/null",
            "Dir::State::lists": apt / "lists",
            "Dir::State::status": "/dev/null",
        }
        get = ["apt-get", *(f"-o{key}={value}" for key, value in settings.items())]
        run(*get, "update", "--error-on=any")
        run(*get, "install", "-y", "--download-only", "--no-install-recommends", *FROM_DEBIAN)
        for package in sorted(apt.glob("archives/*.deb")):
            run("dpkg-deb", "-x", package, folder / "root")

    return cached("llama.cpp-riscv64", FROM_DEBIAN, unpack) / "root"


def smollm(kind):
    """SmolLM2-135M-Instruct, as llama-quantize writes it for `kind`."""
    converter = EXAMPLE / "convert.py"

    def make(folder):
        folder.mkdir()
        run(python_for(EXAMPLE), converter, folder / "f32.gguf")
        run(for_the_host() / "bin/llama-quantize", "f32.gguf", "model.gguf", kind, cwd=folder)
        (folder / "f32.gguf").unlink()

    return cached(f"smollm-{kind}", [BUILD, converter.read_text()], make) / "model.gguf"
