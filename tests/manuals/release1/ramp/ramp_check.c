// Calls all that release 1's harness.h lists.

#include "kernel.h"

static const rvvk_f32_ramp_options options = {0.5f};

static double value(element x) { return sizeof x == 2 ? half_value((uint16_t)x) : x; }

static void check_length(kernel_function *ramp, size_t n) {
  guard_starts(random_bits() % 2);
  element *x = guarded(n * sizeof *x);
  element *y = guarded_aligned(n * sizeof *y);
  for (size_t i = 0; i < n; i++) {
    const double eighths = floor(random_between(-24, 24)) / 8;
    x[i] = sizeof *x == 2 ? nearest_half(eighths) : (element)eighths;
  }
  ramp(n, x, y, &options);
  for (size_t i = 0; i < n; i++) {
    const double a = value(x[i]);
    const double exact = a < 0 ? 0 : fmin(fmax((((1.5 * a) + 1) / 4) + 0.5, LOW), HIGH);
    const double share = fabs(value(y[i]) - exact) / 0x1p-20;
    if (!(share <= 1)) {
      fail("gives %g for %g, not %g", value(y[i]), a, exact);
    }
    if (share > worst_share()) {
      note_error(share, "%g of the bound", share);
    }
  }
  count_cases(n);
  release_buffers();
}

void check(any_function *kernel) {
  const enum effort effort = job_effort();
  if (effort == GIVEN && job_has("n")) {
    check_length((kernel_function *)kernel, job_size("n"));
    return;
  }
  const uint64_t rounds = effort == THOROUGH || effort == EXHAUSTIVE ? 40 : 10;
  for (uint64_t round = 0; round < rounds; round++) {
    if (effort == QUICK || job_takes(round)) {
      check_length((kernel_function *)kernel, (round * vector_bytes() / 2) + random_below(3));
    }
  }
}

static size_t length;
static element *values, *results;

void prepare(void) {
  length = (size_t)job_value("n", 1);
  values = guarded(length * sizeof *values);
  results = guarded(length * sizeof *results);
  fill_floats(values, length, sizeof *values, -3, 3);
}

void call(any_function *kernel) { ((kernel_function *)kernel)(length, values, results, &options); }
