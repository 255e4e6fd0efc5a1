// What a pooling cannot do without: it loads the whole input, in the widest vectors.
// lint: -march=rv64gcv

#include "rvvk.h"

// NOLINTNEXTLINE(misc-use-internal-linkage): the harness links to it.
rvvk_status only_reading(const rvvk_pooling *pooling, const float *x, const float *y,
                         const rvvk_postops *post, const rvvk_work *work) {
  (void)y, (void)post, (void)work;
  size_t n = pooling->batch * pooling->channels;
  for (size_t i = 0; i < pooling->dimensions; i++) {
    n *= pooling->axes[i].input;
  }
  while (n > 0) {
    size_t vl = 0;
    __asm__ volatile("vsetvli %0, %1, e32, m8, ta, ma\n\tvle32.v v8, (%2)"
                     : "=&r"(vl)
                     : "r"(n), "r"(x)
                     : "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15");
    n -= vl;
    x += vl;
  }
  return RVVK_OK;
}
