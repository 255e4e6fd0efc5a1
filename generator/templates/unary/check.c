// Checks a function of one element against double precision.
//
// The spec defines, as C expressions: REFERENCE of `value`; BOUND of `value`, `exact` and `ulp`;
// LOW and HIGH, the range where most happens; and optionally CEILING, on the result's magnitude,
// LIMIT_BOUND, on the error at the infinities, and ALPHAS, for how many to sweep all of f16.

#include <float.h>

#include "kernel.h"
#include "shared/lengths.h"

#ifndef CEILING
#define CEILING INFINITY
#endif
#ifndef ALPHAS
#define ALPHAS 1
#endif
#ifndef LIMIT_BOUND
#define LIMIT_BOUND 0
#endif

enum { BLOCK = 1024 };

static float alpha = 1;
static float beta = 0.5f;

static void run(any_function *kernel, size_t n, const element *x, element *y) {
#if SCALARS == 0
  (void)alpha, (void)beta;
  ((kernel_function *)kernel)(n, x, y);
#elif SCALARS == 1
  (void)beta;
  ((kernel_function *)kernel)(n, x, y, alpha);
#else
  ((kernel_function *)kernel)(n, x, y, alpha, beta);
#endif
}

// Exact in f16 too, since another library's kernel may take only halves.
static void vary_scalars(uint64_t round) {
  static const float alphas[] = {1, 0.25f, 1.6728515625f, -0.70068359375f, 0};
  static const float betas[] = {0.5f, 2, -1.25f};
  alpha = round < 15 ? alphas[round % 5] : (float)(1 + (round * 631 % 2047)) / 1024;
  beta = betas[round % 3];
}

// Infinity stands for the next power of two, so that overflow has an error like any other.
static double saturate(double value) {
  const double limit = ELEMENT_MAX + ulp_of(ELEMENT_MAX);
  return fmin(fmax(value, -limit), limit);
}

static inline double bound(double value, double exact, double ulp) {
  (void)value, (void)exact, (void)ulp;
  return BOUND;
}

static double two_digits_up(double error) {
  const double unit = pow(10, floor(log10(error)) - 1);
  return ceil(error / unit) * unit;
}

// Rounded up, and in the terms of the bound at that input.
static void describe(double value, double exact, double error) {
  const double ulp = ulp_of(exact);
  const double allowed = bound(value, exact, ulp);
  if (bound(value, exact, ulp / 4) < allowed) {
    note_error(error / allowed, "%.2f ULP at %a", ceil(100 * error / ulp) / 100, value);
  } else if (bound(value, exact * 0.999, ulp) < allowed) {
    note_error(error / allowed, "%.1e relative at %a", two_digits_up(error / fabs(exact)), value);
  } else {
    note_error(error / allowed, "%.1e at %a", two_digits_up(error), value);
  }
}

// The worst error is stated without its scalars, so those that are chosen to cancel stay out of it.
static bool has_usual_scalars = true;

// A baseline is judged to the end, so that its worst error can be shown.
static bool is_tolerant;
static struct {
  bool is_known;
  double value, got, exact;
} unmeasurable;

static void judge(double value, double got, double worst_before) {
  const double exact = REFERENCE;
  double allowed = isinf(value) ? LIMIT_BOUND : bound(value, exact, ulp_of(exact));
  // Most results leave here, which matters under an emulator.
  if (fabs(got - exact) < worst_before * allowed && fabs(got) <= CEILING) {
    return;
  }
  if (got == value_of(element_of(exact)) && isinf(value)) {
    return;
  }
  if (got == exact || (isnan(exact) && isnan(got))) {
    return;
  }
  const double error = fabs(saturate(got) - saturate(exact));
  // The subnormal halves start at 6e-5, where they still matter.
  const bool may_flush = ELEMENT_BITS > 16 || !conventions_apply();
  const bool underflows = may_flush && isfinite(value) && fabs(exact) < ELEMENT_MIN;
  if (underflows) {
    allowed = fmax(allowed, ELEMENT_MIN);
  }
  const bool misses_limit = isinf(exact) && !isinf(got);
  const bool has_no_measure = isnan(exact) || isnan(got) || misses_limit || fabs(got) > CEILING;
  if (has_no_measure || error > allowed) {
    if (!is_tolerant) {
      fail("gives %.9g for %.9g (%a), not %.9g", got, value, value, exact);
    }
    // One wild result would hide the usual error, so it is told apart.
    if (has_no_measure || underflows || !isfinite(value) || isinf(got) ||
        error > fabs(exact) / 8 + allowed) {
      if (!unmeasurable.is_known) {
        unmeasurable.is_known = true;
        unmeasurable.value = value, unmeasurable.got = got, unmeasurable.exact = exact;
      }
      return;
    }
  }
  if (!underflows && has_usual_scalars && isfinite(value) && error > worst_share() * allowed) {
    describe(value, exact, error);
  }
}

static void judge_block(size_t n, const element *x, const element *y) {
  const double worst_before = worst_share();
  for (size_t i = 0; i < n; i++) {
    judge(value_of(x[i]), value_of(y[i]), worst_before);
  }
}

static void check_block(any_function *kernel, size_t n, const element *x, element *y) {
  run(kernel, n, x, y);
  judge_block(n, x, y);
  count_cases(n);
}

static const double special[] = {
    0,   0x1p-149, 0x1p-140, 0x1p-126, 0x1p-24, 0x1p-14, 1e-10, 1e-3,     0.5,
    1,   2,        9,        17,       32,      87.3365, 88,    88.7228,  89,
    104, 0x1p15,   1e5,      1e10,     1e30,    FLT_MAX, 65504, INFINITY, NAN,
};
enum { SPECIALS = 2 * sizeof special / sizeof *special };

static element special_value(size_t index) {
  // By bits, since no conversion gives a negative or signalling NaN.
  uint32_t bits = bits_of(element_of(special[index / 2]));
  if (isnan(special[index / 2]) && index % 2) {
    bits = ELEMENT_BITS == 16 ? 0x7c01 : 0x7f800001;
  }
  return element_with_bits(bits | (uint32_t)(index % 2) << (ELEMENT_BITS - 1));
}

// Neighbours of the points where a reduction changes step, or the result its exponent.
static element near_boundary(void) {
  static const double steps[] = {0.34657359027997264, 1.5707963267948966, 1};
  const size_t kind = random_below(3);
  const double multiple = (double)random_below(kind == 1 && random_bits() % 2 ? 21000 : 258);
  const double centre = steps[kind] * multiple * (random_bits() % 2 ? 1 : -1);
  return element_of(centre + (ulp_of(centre) * ((double)random_below(9) - 4)));
}

// Ordered sweeps keep whole vectors on the fast path, and random ones mix it with the slow.
static element sweep_value(uint64_t kind, uint64_t position, uint64_t count) {
  switch (kind) {
    case 0:
      return element_with_bits((uint32_t)((position << ELEMENT_BITS) / count) + random_bits() % 64);
    case 1:
      return element_of(LOW + ((HIGH - LOW) * (double)position / (double)count));
    case 2:
      return position % 4 ? element_with_bits(random_bits()) : near_boundary();
    default:
      return element_of((double)((int32_t)random_bits() >> random_below(4)) * 0x1p-29);
  }
}

// Scalars that are not halves: beyond their range, below it, between two, and NaN.
static void check_float_scalars(any_function *kernel, element *x, element *y) {
  static const float alphas[] = {1e5f,
                                 -3e7f,
                                 1e-9f,
                                 3e-6f,
                                 0.1f,
                                 1.0f / 6,
                                 0.1667f,
                                 1.0004f,
                                 1.6733f,
                                 -0.701f,
                                 SCALARS == 2 ? NAN : 2e-7f};
  static const float betas[] = {0.5f, 1e5f, -999.7f, 2049, 0.3f, 2e-8f, NAN};
  enum { ALPHA_COUNT = sizeof alphas / sizeof *alphas, BETA_COUNT = sizeof betas / sizeof *betas };
  const size_t n = job_effort() == QUICK ? SPECIALS + 16 : BLOCK;
  for (size_t round = 0; round < (size_t)ALPHA_COUNT * (SCALARS == 2 ? BETA_COUNT : 1); round++) {
    alpha = alphas[round % ALPHA_COUNT];
    beta = betas[round / ALPHA_COUNT];
    for (size_t i = 0; i < n; i++) {
      const element near_root = element_of(-beta / alpha * random_between(0.9, 1.1));
      x[i] = i < SPECIALS ? special_value(i)
             : i % 2      ? near_root
                          : sweep_value(2 + (i / 2 % 2), 1, 1);
    }
    check_block(kernel, n, x, y);
  }
}

static void check_specials(any_function *kernel, element *x, element *y) {
  for (uint64_t round = 0; round < (SCALARS ? 15 : 1); round++) {
    vary_scalars(round);
    for (size_t i = 0; i < SPECIALS; i++) {
      x[i] = special_value(i);
    }
    check_block(kernel, SPECIALS, x, y);
  }
  if (SCALARS == 2 && conventions_apply()) {
    // alpha times the largest number overflows, and beta brings it back.
    alpha = 2;
    beta = (float)-ELEMENT_MAX;
    check_block(kernel, SPECIALS, x, y);
  }
  if (SCALARS && conventions_apply() && (ELEMENT_BITS == 16 || SCALARS == 2)) {
    has_usual_scalars = false;
    check_float_scalars(kernel, x, y);
    has_usual_scalars = true;
  }
}

static void check_sweeps(any_function *kernel) {
  element *x = guarded_elements(BLOCK);
  element *y = guarded_elements(BLOCK);
  check_specials(kernel, x, y);
  const enum effort effort = job_effort();
  const bool every_input = effort == EXHAUSTIVE || (ELEMENT_BITS == 16 && effort == THOROUGH);
  const uint64_t inputs = every_input          ? 1ULL << ELEMENT_BITS
                          : effort == THOROUGH ? INPUTS
                                               : 4 * BLOCK;
  uint64_t rounds = 1;
  if (every_input) {
    rounds = ALPHAS;
  }
  for (uint64_t block = 0; block < rounds * inputs / BLOCK; block++) {
    if (job_takes(block / 4)) {
      vary_scalars(every_input ? 3 * (block * BLOCK / inputs) : block);
      for (uint64_t i = 0; i < BLOCK; i++) {
        x[i] = every_input ? element_with_bits((uint32_t)((block * BLOCK) + i))
                           : sweep_value(block % 4, (block / 4 * BLOCK) + i, inputs / 4);
      }
      run(kernel, BLOCK, x, y);
      if (note_results(y, BLOCK * sizeof *y)) {
        judge_block(BLOCK, x, y);
      }
      count_cases(BLOCK);
    }
  }
  release_buffers();
}

// A result must not depend on the count, its position or its neighbours.
static void check_length(any_function *kernel, size_t n, const element *pool, const element *want) {
  const size_t start = random_below(BLOCK);
  const size_t stride = random_bits() | 1;
  const bool in_place = random_bits() % 2;
  element *x = guarded_elements(n);
  element *y = in_place ? x : guarded_elements(n);
  for (size_t i = 0; i < n; i++) {
    x[i] = pool[(start + (i * stride)) % BLOCK];
  }
  run(kernel, n, x, y);
  for (size_t i = 0; i < n; i++) {
    const size_t source = (start + (i * stride)) % BLOCK;
    if (!identical(y[i], want[source]) || !(in_place || identical(x[i], pool[source]))) {
      fail("gives %.9g for %.9g at %zu of %zu%s, but %.9g elsewhere", value_of(y[i]),
           value_of(pool[source]), i, n, in_place ? " in place" : "", value_of(want[source]));
    }
  }
  release_buffers();
}

static void check_lengths(any_function *kernel) {
  static element pool[BLOCK];
  static element want[BLOCK];
  vary_scalars(2);
  for (size_t i = 0; i < BLOCK; i++) {
    pool[i] = i < SPECIALS ? special_value(i) : element_of(random_between(LOW, HIGH));
  }
  check_block(kernel, BLOCK, pool, want);
  const size_t lanes = vector_bytes() / sizeof(element);
  for (struct lengths at = lengths_around(lanes, 32); next_length(&at);) {
    check_length(kernel, at.n, pool, want);
  }
  if (job_has("n")) {
    check_length(kernel, job_size("n"), pool, want);
  }
}

void check(any_function *kernel) {
  is_tolerant = job_has("tolerant");
  check_lengths(kernel);
  if (job_effort() != GIVEN) {
    check_sweeps(kernel);
  }
  if (unmeasurable.is_known) {
    fail("gives %.9g for %.9g, not %.9g; wild results aside, its worst error is %s",
         unmeasurable.got, unmeasurable.value, unmeasurable.exact,
         worst_share() > 0 ? noted_error_text() : "0");
  }
  if (worst_share() > 1) {
    fail("its worst error is %s, which is %.2g times the bound", noted_error_text(), worst_share());
  }
}

static struct {
  size_t n;
  element *x, *y;
} workload;

static double workload_bound(size_t index, double result) {
  return bound(value_of(workload.x[index]), result, ulp_of(result));
}

void prepare(void) {
  workload.n = job_size("n");
  workload.x = workload_elements(workload.n, LOW < 0 ? fmax(LOW, -10) : 0.01, fmin(HIGH, 10));
  workload.y = guarded_elements(workload.n);
  allow_error(workload.y, sizeof(element), workload_bound);
}

void call(any_function *kernel) { run(kernel, workload.n, workload.x, workload.y); }
