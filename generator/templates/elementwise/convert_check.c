// Checks conversion between f32 and f16, which must be rounded correctly. The spec defines WIDENS.

#include "kernel.h"
#include "shared/lengths.h"

static void run(any_function *kernel, size_t n, float *floats, element *halves) {
#if WIDENS
  ((kernel_function *)kernel)(n, halves, floats);
#else
  ((kernel_function *)kernel)(n, floats, halves);
#endif
}

// A half, the midpoint to the next, a neighbour of either, or any float at all.
static float float_near(element half) {
  const double value = value_of(half);
  const float point = (float)(value + (random_bits() % 2 ? copysign(ulp_of(value) / 2, value) : 0));
  uint32_t bits = 0;
  memcpy(&bits, &point, sizeof bits);
  bits = random_below(8) ? bits + (uint32_t)random_below(3) - 1 : random_bits();
  float near = 0;
  memcpy(&near, &bits, sizeof near);
  return near;
}

static void check_run(any_function *kernel, size_t n, uint32_t first, uint32_t stride) {
  element *halves = guarded_elements(n);
  float *floats = guarded(n * sizeof *floats);
  for (size_t i = 0; i < n; i++) {
    halves[i] = element_with_bits(first + ((uint32_t)i * stride));
    floats[i] = float_near(halves[i]);
  }
  run(kernel, n, floats, halves);
  for (size_t i = 0; i < n; i++) {
    const bool exact = !WIDENS || isnan(floats[i]) || floats[i] == value_of(halves[i]);
    if (!exact || !identical(element_of(floats[i]), halves[i])) {
      fail("pairs the float %a with the half 0x%04x", floats[i], halves[i]);
    }
  }
  count_cases(n);
  release_buffers();
}

void check(any_function *kernel) {
  const size_t lanes = vector_bytes() / sizeof(float);
  for (struct lengths at = lengths_around(lanes, 32); next_length(&at);) {
    check_run(kernel, at.n, random_bits(), random_bits() | 1);
  }
  check_run(kernel, 64, 0, 1024);
  if (job_effort() != QUICK) {
    check_run(kernel, (size_t)job_value("n", 65536), 0, 1);
  }
}

static struct {
  size_t n;
  float *floats;
  element *halves;
} workload;

void prepare(void) {
  workload.n = job_size("n");
  workload.halves = workload_elements(workload.n, -4, 4);
  workload.floats = guarded(workload.n * sizeof(float));
  fill_floats(workload.floats, workload.n, sizeof(float), -4, 4);
}

void call(any_function *kernel) { run(kernel, workload.n, workload.floats, workload.halves); }
