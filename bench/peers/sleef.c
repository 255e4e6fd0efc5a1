// One of SLEEF's functions of a vector, over an array. LMUL 2 is the widest that it has.
// lint: -march=rv64gcv -DFUNCTION=Sleef_expfx_u10rvvm2 -DOVER_ARRAY=over_array

#include <riscv_vector.h>
#include <stddef.h>

vfloat32m2_t FUNCTION(vfloat32m2_t x);

void OVER_ARRAY(size_t n, const float *x, float *y) {
  const size_t lanes = __riscv_vsetvlmax_e32m2();
  for (; n >= lanes; n -= lanes, x += lanes, y += lanes) {
    __riscv_vse32_v_f32m2(y, FUNCTION(__riscv_vle32_v_f32m2(x, lanes)), lanes);
  }
  if (n > 0) {
    // SLEEF works on every lane, and a stray value could send it down a slow path.
    const vfloat32m2_t ones = __riscv_vfmv_v_f_f32m2(1, lanes);
    __riscv_vse32_v_f32m2(y, FUNCTION(__riscv_vle32_v_f32m2_tu(ones, x, n)), n);
  }
}
