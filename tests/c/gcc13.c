// Loops in which GCC 13 loses a vsetvli's settings. Each body leaves its vl and comes back to it
// before a branch. The argument is "policy" or "width", and the status is 0 if that was kept.
// lint: -march=rv64gcv

#include "rvvk_internal.h"

// NOLINTBEGIN(bugprone-reserved-identifier): clang declares each intrinsic where it is first used.

enum { COUNT = 64, STRIP = 4 };

static int32_t x[COUNT], y[COUNT];
static int16_t narrow[COUNT];
static int8_t bytes[2 * COUNT];
static volatile size_t some = 1, strip = STRIP;

RVVK_INLINE void detour(size_t vl) {
  __riscv_vse8_v_i8m4(bytes, __riscv_vle8_v_i8m4(bytes + COUNT, vl), vl);
}

RVVK_NOINLINE static bool keeps_policy(size_t other) {
  const size_t vl = __riscv_vsetvlmax_e32m2();
  for (size_t i = 0; i + vl <= COUNT; i += vl) {
    vint32m2_t v = __riscv_vadd_vx_i32m2(__riscv_vle32_v_i32m2(x + i, vl), 2, vl);
    __riscv_vse32_v_i32m2(y + i, v, vl);
    detour(other);
    v = __riscv_vadd_vx_i32m2(__riscv_vle32_v_i32m2(y + i, vl), 2, vl);
    __riscv_vse32_v_i32m2(y + i, v, vl);
    if (RVVK_UNLIKELY(some != 0)) {
      const vbool16_t odd = __riscv_vmsne_vx_i32m2_b16(__riscv_vand_vx_i32m2(v, 1, vl), 0, vl);
      __riscv_vse32_v_i32m2(y + i, __riscv_vsub_vx_i32m2_mu(odd, v, v, 100, vl), vl);
    }
  }
  return y[COUNT - 2] == COUNT + 2 && y[COUNT - 1] == COUNT + 3 - 100;
}

RVVK_NOINLINE static bool keeps_width(size_t vl, size_t other) {
  for (size_t i = 0; i < COUNT; i += STRIP) {
    const vint32m2_t v = __riscv_vle32_v_i32m2(x + i, vl);
    detour(other);
    __riscv_vse32_v_i32m2(y + i, v, vl);
    if (RVVK_UNLIKELY(some != 0)) {
      __riscv_vse16_v_i16m1(narrow + i, __riscv_vncvt_x_x_w_i16m1(v, vl), vl);
    }
  }
  return narrow[COUNT - 2] == COUNT - 2 && narrow[COUNT - 1] == COUNT - 1;
}

// NOLINTEND(bugprone-reserved-identifier)

int main(int argc, char **argv) {
  for (int i = 0; i < COUNT; i++) {
    x[i] = i;
  }
  return !(argc == 2 && argv[1][0] == 'p' ? keeps_policy(some) : keeps_width(strip, some));
}
