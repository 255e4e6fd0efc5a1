#include "kernel.h"

static size_t count;
static uint8_t *x, *y;

static void draw(size_t n) {
  count = n;
  x = guarded((4 * n) + 1);
  y = guarded((4 * n) + 1);
  for (size_t i = 0; i < 4 * n; i++) {
    x[i] = (uint8_t)random_bits();
  }
}

void call(any_function *kernel) { ((kernel_function *)kernel)(count, x, y); }

void prepare(void) { draw(job_size("n")); }

void check(any_function *kernel) {
  require_own_code_to_run(true);
  for (size_t n = 0; n < 80; n++) {
    draw(n);
    call(kernel);
    for (size_t i = 0; i < n; i++) {
      uint32_t given = 0, got = 0;
      memcpy(&given, x + (4 * i), sizeof given);
      memcpy(&got, y + (4 * i), sizeof got);
      if (got != ((uint64_t)given + 1) / 2) {
        fail("element %zu of %zu is off", i, n);
      }
    }
    count_cases(1);
    release_buffers();
  }
}
