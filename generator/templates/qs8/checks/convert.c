// Checks conversion between f32 and levels, bit for bit. The spec defines QUANTIZES.

#include "qs8/checks/levels.h"
#include "shared/lengths.h"

static kernel_function *subject;

static rvvk_status convert(size_t n, float *floats, int8_t *levels, rvvk_quantization q) {
#if QUANTIZES
  return subject(n, floats, levels, q);
#else
  return subject(n, levels, floats, q);
#endif
}

// Midway between two levels, a neighbour of that, or any float at all.
static float hard_float(float scale) {
  static const float special[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0F, 40000, -40000, 3e9F};
  const float midway = ((float)random_below(600) - 299.5F) * scale;
  if (random_below(8) == 0) {
    return random_below(2) ? special[random_below(8)] : element_with_bits(random_bits());
  }
  return element_with_bits(bits_of(midway) + (uint32_t)random_below(3) - 1);
}

static void check_run(size_t n) {
  const rvvk_quantization q = random_input(random_values());
  const rvvk_qs8_output output = {q.scale, q.zero_point, INT8_MIN, INT8_MAX};
  int8_t *levels = random_levels(n, SPREAD, 0, INT8_MIN);
  float *floats = guarded_elements(n);
  for (size_t i = 0; i < n; i++) {
    floats[i] = hard_float(q.scale);
  }
  expect_status_of("a conversion", convert(n, floats, levels, q), RVVK_OK);
  for (size_t i = 0; i < n; i++) {
    if (QUANTIZES) {
      expect_level(levels[i], isnan(floats[i]) ? INT8_MAX : level_of(floats[i] / q.scale, output),
                   i);
    } else if (!identical(floats[i], (float)(levels[i] - q.zero_point) * q.scale)) {
      fail("makes %a of level %d", floats[i], levels[i]);
    }
  }
  count_cases(n);
  release_buffers();
}

static rvvk_status convert_one(rvvk_quantization input, rvvk_qs8_output output) {
  (void)output;
  return convert(1, guarded(0), guarded(0), input);
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  check_bad_levels(convert_one, false);
  expect_status_of("no floats", convert(1, NULL, guarded(0), PLAIN_INPUT), RVVK_INVALID_ARGUMENT);
  expect_status_of("no levels", convert(1, guarded(0), NULL, PLAIN_INPUT), RVVK_INVALID_ARGUMENT);
  for (struct lengths at = lengths_around(vector_bytes() / 4, 32); next_length(&at);) {
    check_run(at.n);
  }
  if (job_effort() != QUICK) {
    check_run((size_t)job_value("n", 65536));
  }
}

static struct {
  size_t n;
  float *floats;
  int8_t *levels;
} timed;

void prepare(void) {
  timed.n = job_size("n");
  timed.floats = workload_elements(timed.n, -4, 4);
  timed.levels = workload_levels(timed.n);
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  convert(timed.n, timed.floats, timed.levels, (rvvk_quantization){0.03F, 3});
}
