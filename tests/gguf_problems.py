"""Products with GGUF block weights, run by c/gguf.c and judged by the gguf package's weights."""

import subprocess
from dataclasses import dataclass

import gguf
import numpy as np
from support import ROOT, C, library

from rvvtune.generator.gguf_types import block_types

TYPES = tuple(name.upper() for name in block_types())


def build(folder, flags=(), target="spacemit-k1"):
    options = ("--target", target, "--postops", "clip")
    kernels = (f"f32_{name}_gemm" for name in block_types())
    bundle = library(folder, *kernels, options=options, flags=flags)
    listed = "-DALL_TYPES=" + ",".join(f"RVVK_{name}_TYPE" for name in TYPES)
    return bundle.link(C / "gguf.c", ROOT / "bench/ime.c", f"-I{ROOT}/bench", listed)


@dataclass
class Problem:
    type: gguf.GGMLQuantizationType
    blocks: np.ndarray
    a: np.ndarray

    @staticmethod
    def random(name, m, n, k, seed=0):
        """Any bytes but for finite scales, and bell-shaped activations."""
        random, kind = np.random.default_rng(seed), gguf.GGMLQuantizationType[name]
        weights, size = gguf.GGML_QUANT_SIZES[kind]
        blocks = random.integers(0, 256, (n, k // weights, size), np.uint8)
        for at in block_types()[name.lower()].scales:
            scales = random.normal(0, 0.01, (n, k // weights, 1)).astype("<f2")
            blocks[..., at : at + 2] = scales.view(np.uint8)
        return Problem(kind, blocks.reshape(n, -1), random.normal(size=(m, k)).astype("<f4"))

    @property
    def input(self):
        return self.blocks.tobytes() + self.a.tobytes()

    def arguments(self, target, packed, mode="plain"):
        m, k = self.a.shape
        return [*map(str, (target, int(self.type), m, len(self.blocks), k, packed, mode))]

    def run(self, *command):
        done = subprocess.run(command, input=self.input, capture_output=True, check=False)
        assert done.returncode == 0, (done.returncode, done.stdout[-100:])
        return self.judged(done.stdout)

    def judged(self, output):
        """The products of one call and of threads, once both are within the bound."""
        weights = gguf.dequantize(self.blocks, self.type)
        assert output[: weights.nbytes] == weights.tobytes()
        (m, _), n, steps = self.a.shape, len(weights), gguf.GGML_QUANT_SIZES[self.type][0]
        products = np.frombuffer(output[weights.nbytes :], "<f4").reshape(2, m, n)
        largest = abs(self.a).reshape(m, -1, steps).max(-1).astype(float)
        bound = 2**-7 * largest @ abs(weights).reshape(n, -1, steps).sum(-1, float).T
        assert (abs(products - self.exact) <= bound).all()
        return products

    @property
    def exact(self):
        return self.a.astype(float) @ gguf.dequantize(self.blocks, self.type).T.astype(float)
