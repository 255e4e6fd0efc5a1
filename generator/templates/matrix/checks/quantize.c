// Every value must come back to within half a level, and the levels must be no coarser than the
// row's range needs.

#include <float.h>

#include "mechanics.h"

static void check_row(const float *x, const int8_t *q, size_t k, rvvk_quantization row) {
  double low = 0;
  double high = 0;
  for (size_t i = 0; i < k; i++) {
    if (!isfinite(x[i])) {
      if (!isnan(row.scale)) {
        fail("k=%zu: a row with %g has the scale %g", k, x[i], row.scale);
      }
      return;
    }
    low = fmin(low, x[i]);
    high = fmax(high, x[i]);
  }
  const double level = fmax((high - low) / 255, FLT_MIN);
  if (!(fabs(row.scale - level) <= 1e-6 * level) || row.zero_point < -128 || row.zero_point > 127) {
    fail("k=%zu: [%g, %g] has scale %g, zero %d", k, low, high, row.scale, (int)row.zero_point);
  }
  for (size_t i = 0; i < k; i++) {
    const double error = fabs((x[i] / (double)row.scale) - (q[i] - row.zero_point));
    if (error > (x[i] == 0 ? 0 : 0.501)) {
      fail("k=%zu: %g at %zu is off by %g levels", k, x[i], i, error);
    }
    if (error / 0.501 > worst_share()) {
      note_error(error / 0.501, "%.3f levels", error);
    }
  }
}

static void check_shape(kernel_function *quantize, size_t m, size_t k) {
  static const double ranges[][2] = {{-1, 1}, {2, 3},          {-7, -5},     {-0.01, 40},
                                     {0, 0},  {-1e-40, 1e-40}, {-3e38, 3e38}};
  static const float specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0F, 1000, -1000};
  const size_t x_stride = k + random_below(3);
  const size_t q_stride = k + random_below(3);
  guard_either_end();
  float *x = random_elements(m ? ((m - 1) * x_stride) + k : 0, 1e6, 2e6);
  const size_t q_size = m ? ((m - 1) * q_stride) + k : 0;
  int8_t *q = memset(guarded(q_size), 0x5a, q_size);
  rvvk_quantization *rows = guarded(m * sizeof *rows);
  for (size_t row = 0; row < m && k > 0; row++) {
    const double *range = ranges[random_below(sizeof ranges / sizeof *ranges)];
    for (size_t i = 0; i < k; i++) {
      x[(row * x_stride) + i] = (float)random_between(range[0], range[1]);
    }
    if (row % 2) {
      x[(row * x_stride) + random_below(k)] = specials[random_below(8)];
    }
  }
  quantize(m, k, x, x_stride, q, q_stride, rows);
  for (size_t row = 0; row < m; row++) {
    check_row(x + (row * x_stride), q + (row * q_stride), k, rows[row]);
    if (row + 1 < m && q_stride > k && q[(row * q_stride) + k] != 0x5a) {
      fail("k=%zu: wrote between rows", k);
    }
  }
  release_buffers();
  count_cases(m * k);
}

void check(any_function *kernel) {
  kernel_function *quantize = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_shape(quantize, job_size("m"), job_size("k"));
    return;
  }
  const size_t lanes = (size_t)job_value("axis_lmul", 8) * vector_bytes() / sizeof(float);
  const size_t lengths[] = {0, 1, 3, lanes - 1, lanes, lanes + 1, (2 * lanes) - 1, (3 * lanes) + 2};
  check_shape(quantize, 0, 5);
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    check_shape(quantize, 16, lengths[i]);
  }
  for (size_t k = vector_bytes() / sizeof(float); k < lanes; k *= 2) {  // each smaller group
    check_shape(quantize, 4, k);
    check_shape(quantize, 4, k + 1);
  }
  for (size_t k = 1; job_effort() != QUICK && k <= 3 * lanes; k++) {
    if (job_takes(k)) {
      check_shape(quantize, 16, k);
    }
  }
}

static size_t timed_m;
static size_t timed_k;
static float *timed_x;
static int8_t *timed_q;
static rvvk_quantization *timed_rows;

void prepare(void) {
  timed_m = job_size("m");
  timed_k = job_size("k");
  timed_x = workload_elements(timed_m * timed_k, -1, 1);
  // Every row has both signs, and so takes the same path.
  for (size_t row = 0; row < timed_m; row++) {
    timed_x[row * timed_k] = -1;
  }
  timed_q = guarded(timed_m * timed_k);
  timed_rows = guarded(timed_m * sizeof *timed_rows);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(timed_m, timed_k, timed_x, timed_k, timed_q, timed_k, timed_rows);
}
