// Checks layer norm, if CENTRED, and otherwise RMS norm, against double precision.

#include "cases.h"

static const element *gains;
static const element *offsets;
static float epsilon = 1e-5f;

static double sample(size_t kind, size_t position, bool chosen) {
  const double large = 0.5 / ELEMENT_EPSILON;
  switch (kind) {
    case 0:
      return random_between(-3, 5);
    case 1:  // a mean that leaves the deviations only a few bits
      return large + random_between(-4, 4);
    case 2:
      return -1e4 + random_between(-20, 20);
    case 3:  // epsilon matters
      return random_between(-2e-3, 2e-3);
    case 4:  // an outlier comes first, and its square overflows a half
      return position ? random_between(-1, 1) : 6e4;
    case 5:
      return 1234.567;
    case 6:
      return chosen ? NAN : random_between(-1, 1);
    default:
      return chosen ? large + 1 : large;
  }
}

static void fill_row(size_t kind, size_t n, element *x) {
  const size_t chosen = random_below(n);
  for (size_t i = 0; i < n; i++) {
    x[i] = element_of(sample(kind, i, i == chosen));
  }
}

static void run(any_function *kernel, const struct rows *rows) {
  ((kernel_function *)kernel)(rows->count, rows->n, rows->x, rows->x_stride, rows->y,
                              rows->y_stride, gains, offsets, epsilon);
}

static void run_case(any_function *kernel, const struct rows *rows) {
  gains = random_below(3) ? random_elements(rows->n, -2, 2) : NULL;
  offsets = random_below(3) ? random_elements(rows->n, -2, 2) : NULL;
  epsilon = random_bits() % 2 ? 1e-5f : 1e-12f;
  if (rows->is_extreme && random_below(4)) {
    epsilon = 0;
  }
  run(kernel, rows);
}

// `z` is the normalised input.
static double bound(size_t n, double z, double gain, double exact) {
  const double relative = (32 + ((double)n / 8)) * 0x1p-24;
  // As rvvk.h says, a result that underflows in f32 may be off by the smallest normal number.
  const double ulp = fabs(exact) < 0x1p-126 ? fmax(ulp_of(exact), 0x1p-126) : ulp_of(exact);
  return ulp + (relative * fabs(gain) * (CENTRED + fabs(z)));
}

static void judge_row(size_t n, const double *x, const element *y) {
  double sum = 0;
  for (size_t i = 0; i < n; i++) {
    sum += x[i];
  }
  const double mean = CENTRED ? sum / (double)n : 0;
  double squares = 0;
  for (size_t i = 0; i < n; i++) {
    squares += (x[i] - mean) * (x[i] - mean);
  }
  const double scale = 1 / sqrt((squares / (double)n) + epsilon);
  for (size_t i = 0; i < n; i++) {
    const double z = (x[i] - mean) * scale;
    const double gain = gains ? value_of(gains[i]) : 1;
    const double exact = (gain * z) + (offsets ? value_of(offsets[i]) : 0);
    const double got = value_of(y[i]);
    if (isnan(got) && isnan(exact)) {
      continue;
    }
    const double allowed = bound(n, z, gain, exact);
    const double error = fabs(got - exact);
    if (!(error <= allowed)) {
      fail("gives %.9g for %.9g at %zu of %zu, not %.9g", got, x[i], i, n, exact);
    }
    if (error > worst_share() * allowed) {
      note_error(error / allowed, "%.2g, where the bound is %.2g", error, allowed);
    }
  }
}

static double workload_bound(size_t index, double result) {
  const size_t i = index % workload.n;
  const double gain = value_of(gains[i]);
  return bound(workload.n, (result - value_of(offsets[i])) / gain, gain, result);
}

void prepare(void) {
  prepare_rows();
  gains = workload_elements(workload.n, 0.5, 2);
  offsets = workload_elements(workload.n, -1, 1);
  allow_error(workload.y, sizeof(element), workload_bound);
}

void call(any_function *kernel) { run(kernel, &workload); }
