// What a pooling cannot do without: it loads the whole input, in the widest vectors.
// lint: -march=rv64gcv

#include <riscv_vector.h>

#include "rvvk.h"

rvvk_status only_reading(const rvvk_pooling *pooling, const float *x, const float *y,
                         const rvvk_postops *post, const rvvk_work *work);

rvvk_status only_reading(const rvvk_pooling *pooling, const float *x, const float *y,
                         const rvvk_postops *post, const rvvk_work *work) {
  (void)y, (void)post, (void)work;
  size_t n = pooling->batch * pooling->channels;
  for (size_t i = 0; i < pooling->dimensions; i++) {
    n *= pooling->axes[i].input;
  }
  while (n > 0) {
    const size_t vl = __riscv_vsetvl_e32m8(n);
    __asm__ volatile("" : : "vr"(__riscv_vle32_v_f32m8(x, vl)));
    n -= vl;
    x += vl;
  }
  return RVVK_OK;
}
