"""Calls a product with XNNPACK's signature on operands in its layouts, which numpy makes."""

import re
import subprocess
from dataclasses import dataclass

import numpy as np
from support import clang, qemu, run

# The activations, the weights and the outputs.
_TYPES = {
    "f32": ("f4", "f4", "f4"),
    "f16": ("f2", "f2", "f2"),
    "f32_qc8w": ("f4", "i1", "f4"),
    "qd8_f32_qc8w": ("i1", "i1", "f4"),
}
_OPERANDS = {
    "gemm": "(void *)a, kc, (void *)w, (void *)c, c_stride, cn_stride",
    "ppmm": "(void *)a, (void *)w, (void *)c, c_stride, cn_stride",
    "igemm": "runs * MR * 8, (void *)starts, (void *)w, (void *)c, c_stride, cn_stride, "
    "64, (void *)zero",
}
# Operands come with their sizes. In an igemm, the last row of the last run is `zero`.
_MAIN = """#include <stdio.h>
#include <stdlib.h>
static char *operand(void) {
  size_t size = 0;
  if (fread(&size, 8, 1, stdin) != 1) exit(0);
  char *data = malloc(size);
  if (fread(data, 1, size, stdin) != size) exit(1);
  return data;
}
int main(void) {
  for (;;) {
    const size_t *sizes = (void *)operand();
    const size_t mr = sizes[0], nc = sizes[1], kc = sizes[2], runs = sizes[3];
    const size_t c_stride = sizes[4], cn_stride = sizes[5];
    char *a = operand(), *w = operand(), *c = operand(), *params = operand(), *levels = operand();
    char *starts[3 * MR], *last = a + (runs * mr - 1) * kc, *zero = IS_DYNAMIC ? (char *)8 : last;
    for (size_t i = 0; i < runs * MR; i++) {
      char *row = a + (i / MR * mr + min(i % MR, mr - 1)) * kc;
      starts[i] = row == last ? zero : row - 64;
    }
    CALL;
    fwrite(c, c_stride, MR + 1, stdout);
  }
}"""


@dataclass
class Product:
    types: str
    kind: str
    rows: int
    registers: int
    program: object

    @staticmethod
    def built(source, flags):
        name, types, kind, rows, registers = re.search(
            r"(xnn_(\w+)_(gemm|igemm|ppmm)_minmax_ukernel_(\d+)x(\d+)v__\w+)\(", source.read_text()
        ).groups()
        is_dynamic, program = types.startswith("qd8"), source.with_suffix("")
        arguments = _OPERANDS[kind] + ", (void *)last" * (is_dynamic and kind == "igemm")
        call = f"{name}(mr, nc, kc, {arguments}, (void *)params{', (void *)levels' * is_dynamic})"
        defines = [f"-DCALL={call}", f"-DMR={rows}", f"-DIS_DYNAMIC={is_dynamic:d}"]
        inputs = ("-include", source, "-xc", "-", "-fuse-ld=lld", "-static", "-o", program)
        run(*clang(), "-O2", *flags, *defines, *inputs, input=_MAIN)
        return Product(types, kind, int(rows), int(registers), program)

    def check(self, vlen):
        random = np.random.default_rng(vlen)
        nr = self.registers * vlen // 8 // np.dtype(_TYPES[self.types][2]).itemsize
        shapes = [(self.rows, nr, 16), (1, 1, 1), (self.rows, 2 * nr + 1, 35)]
        shapes += [random.integers(1, (self.rows + 1, 3 * nr, 40)) for _ in range(12)]
        cases = [self._case(random, nr, *shape, i % 2) for i, shape in enumerate(shapes)]
        operands = (np.ascontiguousarray(x).tobytes() for each, _ in cases for x in each)
        given = b"".join(len(x).to_bytes(8, "little") + x for x in operands)
        done = subprocess.run(
            [*qemu(vlen), self.program], input=given, capture_output=True, check=True
        )
        wanted = np.concatenate([x.ravel() for _, x in cases])
        np.testing.assert_array_equal(np.frombuffer(done.stdout, wanted.dtype), wanted)

    def _case(self, random, nr, m, n, k, clamps):
        """Small whole numbers, whose sums are exact in any order."""
        a_type, w_type, c_type = _TYPES[self.types]
        runs, padded = random.integers(1, 4) if self.kind == "igemm" else 1, -(-n // nr) * nr
        a, w = random.integers(-3, 4, (runs, m, k)), random.integers(-3, 4, (runs * k, padded))
        bias, scale = random.integers(-9, 9, padded), random.integers(1, 4, padded)
        zero_point, row_scale = random.integers(1, 4, (2, m if self.kind == "gemm" else 1, 1))
        flat = a.transpose(1, 0, 2).reshape(m, -1)
        if a_type == "i1":
            exact = (flat - zero_point) @ w * row_scale * scale + bias
            lines = [(-w.sum(0), "i4"), (w, "i1"), (scale, "f4"), (bias, "f4")]
        else:
            exact = (flat @ w + bias) * (scale if w_type == "i1" else 1)
            lines = [(bias, c_type), (w, w_type)] + [(scale, "f4")] * (w_type == "i1")
        panels = (x[..., at : at + nr].astype(t) for at in range(0, padded, nr) for x, t in lines)
        limits = np.array([-7, 11] if clamps else [-np.inf, np.inf], c_type)
        # Panels of the output lie 3 elements apart, and a further row must stay as it is.
        before = np.full((self.rows + 1, padded // nr * (nr + 3)), 999, c_type)
        after, columns = before.copy(), np.arange(n)
        after[:m, columns + columns // nr * 3] = exact[:, :n].clip(*limits)
        if self.kind == "ppmm":
            a = a[0, np.minimum(np.arange(self.rows), m - 1)].T
        sizes = (
            m,
            n,
            k * np.dtype(a_type).itemsize,
            runs,
            before.strides[0],
            (nr + 3) * before.itemsize,
        )
        levels = np.hstack([zero_point.astype("i4"), row_scale.astype("f4").view("i4")])
        packed = np.frombuffer(b"".join(x.tobytes() for x in panels), "u1")
        return [np.array(sizes, "u8"), a.astype(a_type), packed, before, limits, levels], after
