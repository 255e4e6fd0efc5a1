// Checks the sum of two tensors of levels, bit for bit.

#include "qs8/checks/levels.h"
#include "shared/lengths.h"

static kernel_function *add;

static void check_sum(size_t n, enum values values, bool is_every_pair) {
  const rvvk_quantization a_levels = random_input(values);
  const rvvk_quantization b_levels = random_input(values);
  rvvk_qs8_output output = random_output(values);
  output.scale *= values == EXTREME ? 1e-4F : 1;
  int8_t *a = random_levels(n, SPREAD, 0, INT8_MIN);
  int8_t *b = random_levels(n, SPREAD, 0, INT8_MIN);
  int8_t *expected = guarded(n);
  for (size_t i = 0; i < n; i++) {
    if (is_every_pair) {
      a[i] = (int8_t)i;
      b[i] = (int8_t)(i >> 8);
    }
    const float left = (float)(a[i] - a_levels.zero_point) * (a_levels.scale / output.scale);
    const float sum =
        fmaf((float)(b[i] - b_levels.zero_point), b_levels.scale / output.scale, left);
    expected[i] = (int8_t)level_of(sum, output);
  }
  int8_t *outputs[] = {a, b, guarded(n)};
  int8_t *y = outputs[random_below(3)];
  expect_status_of("a sum", add(n, a, a_levels, b, b_levels, y, output), RVVK_OK);
  for (size_t i = 0; i < n; i++) {
    expect_level(y[i], expected[i], i);
  }
  count_cases(n);
  release_buffers();
}

static int8_t *nowhere;

static rvvk_status add_to_a(rvvk_quantization input, rvvk_qs8_output output) {
  return add(1, nowhere, input, nowhere, PLAIN_INPUT, nowhere, output);
}

static rvvk_status add_to_b(rvvk_quantization input, rvvk_qs8_output output) {
  return add(1, nowhere, PLAIN_INPUT, nowhere, input, nowhere, output);
}

static void check_refusals(void) {
  nowhere = unmapped();
  check_bad_levels(add_to_a, true);
  check_bad_levels(add_to_b, true);
  for (size_t i = 0; i < 3; i++) {
    int8_t *p[] = {nowhere, nowhere, nowhere};
    p[i] = NULL;
    expect_status_of("a null tensor",
                     add(1, p[0], PLAIN_INPUT, p[1], PLAIN_INPUT, p[2], PLAIN_OUTPUT),
                     RVVK_INVALID_ARGUMENT);
  }
}

void check(any_function *kernel) {
  add = (kernel_function *)kernel;
  check_refusals();
  for (struct lengths at = lengths_around(vector_bytes() / 4, 32); next_length(&at);) {
    check_sum(at.n, random_values(), false);
  }
  for (enum values values = SPREAD; values <= EXTREME && job_effort() != QUICK; values++) {
    check_sum((size_t)job_value("n", 65536), values, true);
  }
}

static struct {
  size_t n;
  int8_t *a, *b, *y;
} timed;

void prepare(void) {
  timed.n = job_size("n");
  timed.a = workload_levels(timed.n);
  timed.b = workload_levels(timed.n);
  timed.y = workload_levels(timed.n);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(timed.n, timed.a, (rvvk_quantization){0.3F, 3}, timed.b,
                              (rvvk_quantization){0.6F, -7}, timed.y, PLAIN_OUTPUT);
}
