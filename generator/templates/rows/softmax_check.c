// Checks softmax against double precision. ROUNDINGS is the constant in the spec's bound.

#include "cases.h"

static double logit(size_t kind, bool chosen) {
  switch (kind) {
    case 0:
      return random_between(-4, 4);
    case 1:  // a mask
      return chosen || random_bits() % 2 ? random_between(-30, -20) : -INFINITY;
    case 2:
      return 1e4 + random_between(-20, 20);
    case 3:  // through the whole range of the exponential, and beyond
      return random_below(8) ? random_between(-0.8 * ELEMENT_BIAS, 0) : -ELEMENT_MAX;
    case 4:  // many terms that are each too small to count
      return chosen ? 0 : -0.7 * (ELEMENT_MANTISSA + 6);
    case 5:
      return -1e4;
    case 6:
      return chosen ? (random_bits() % 2 ? NAN : INFINITY) : random_between(-4, 4);
    default:
      return -INFINITY;
  }
}

static void fill_row(size_t kind, size_t n, element *x) {
  const size_t chosen = random_below(n);
  for (size_t i = 0; i < n; i++) {
    x[i] = element_of(logit(kind, i == chosen));
  }
}

static void run(any_function *kernel, const struct rows *rows) {
  ((kernel_function *)kernel)(rows->count, rows->n, rows->x, rows->x_stride, rows->y,
                              rows->y_stride);
}

static void run_case(any_function *kernel, const struct rows *rows) { run(kernel, rows); }

static double relative_bound(size_t n, double below_largest) {
  return ((ROUNDINGS + below_largest) * ELEMENT_EPSILON / 2) + ((double)n * 0x1p-27);
}

// A float may be lost below the smallest normal number. A half may only be rounded.
static double bound(double exact, double relative) {
  const double underflow = ELEMENT_BITS == 16 ? (relative * exact) + 0x1p-24 : ELEMENT_MIN;
  return exact < ELEMENT_MIN ? underflow : relative * exact;
}

static void judge_row(size_t n, const double *x, const element *y) {
  double largest = -INFINITY;
  for (size_t i = 0; i < n; i++) {
    largest = x[i] > largest ? x[i] : largest;
  }
  double sum = 0;
  for (size_t i = 0; i < n; i++) {
    sum += exp(x[i] - largest);
  }
  for (size_t i = 0; i < n; i++) {
    const double exact = exp(x[i] - largest) / sum;
    const double got = value_of(y[i]);
    if (got == exact || (isnan(got) && isnan(exact))) {
      continue;
    }
    const double relative = relative_bound(n, largest - x[i]);
    const double allowed = bound(exact, relative);
    const double error = fabs(got - exact);
    if (!(error <= allowed) || isinf(x[i]) || got < 0 || got > 1) {
      fail("gives %.9g for %.9g at %zu of %zu, not %.9g", got, x[i], i, n, exact);
    }
    if (exact >= ELEMENT_MIN && error > worst_share() * allowed) {
      note_error(error / allowed, "%.2g, relative, where the bound is %.2g", error / exact,
                 relative);
    }
  }
}

// That of a row's largest, which is the tightest.
static double workload_bound(size_t index, double result) {
  (void)index;
  return bound(result, relative_bound(workload.n, 0));
}

void prepare(void) {
  prepare_rows();
  allow_error(workload.y, sizeof(element), workload_bound);
}

void call(any_function *kernel) { run(kernel, &workload); }
