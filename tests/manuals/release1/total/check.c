#include "kernel.h"

void check(any_function *kernel) {
  for (size_t n = 0; n < 140; n++) {
    uint32_t *x = guarded(n * sizeof *x);
    uint32_t want = 0;
    for (size_t i = 0; i < n; i++) {
      want += x[i] = random_bits();
    }
    if (((kernel_function *)kernel)(n, x) != want) {
      fail("the sum of %zu is off", n);
    }
    count_cases(1);
    release_buffers();
  }
}

static size_t count;
static uint32_t *values;

void prepare(void) {
  count = job_size("n");
  values = guarded(count * sizeof *values);
}

void call(any_function *kernel) { ((kernel_function *)kernel)(count, values); }
