// Checks a function of two elements, which must be rounded correctly.
//
// The spec defines OP, its rvvk_op, and UNIFORM, where the second operand is one number.

#include "kernel.h"
#include "postops/meaning.h"
#include "shared/lengths.h"

static float alpha = -0.375f;

struct problem {
  size_t n;
  int8_t *condition;
  element *a, *b, *y;
  float scalar;  // in the place of b
};

static void run(any_function *function, const struct problem *p) {
  kernel_function *kernel = (kernel_function *)function;
#if UNIFORM
  const float b = p->scalar;
#else
  const element *b = p->b;
#endif
#if SELECTS
  kernel(p->n, p->condition, p->a, b, p->y);
#elif SCALES
  kernel(p->n, p->a, b, p->y, alpha);
#else
  kernel(p->n, p->a, b, p->y);
#endif
}

static element *mixed_elements(size_t n) {
  static const double common[] = {
      0,        -0.0,      1,  -1, 0.5, ELEMENT_MAX, -ELEMENT_MAX, ELEMENT_MIN * ELEMENT_EPSILON,
      INFINITY, -INFINITY, NAN};
  element *values = guarded_elements(n);
  for (size_t i = 0; i < n; i++) {
    const size_t draw = random_below(28);
    if (draw < sizeof common / sizeof *common) {
      values[i] = element_of(common[draw]);
    } else {
      values[i] = draw % 2 ? element_with_bits(random_bits()) : element_of(random_between(-4, 4));
    }
  }
  return values;
}

static bool is_element(float value) { return isnan(value) || value == value_of(element_of(value)); }

// How far a result may be from the exact one, where it need not be the nearest.
static double allowed_error(double exact, struct step_inputs in) {
  if (SCALES) {  // A double holds the exact result of no sum of a product.
    return ulp_of(exact) + (is_element(alpha) ? 0 : ulp_of(in.alpha * in.operand));
  }
  return OP <= RVVK_OP_DIV && !is_element((float)in.operand) ? ulp_of(exact) : 0;
}

static bool is_right(double got, double a, struct step_inputs in) {
  const double exact = postop_meaning(OP, a, in);
  const double error = allowed_error(exact, in);
  if (isunordered(got, exact)) {
    // Another library's max or min may drop a NaN, as XNNPACK's do.
    const bool may_drop = (OP == RVVK_OP_MAX || OP == RVVK_OP_MIN) && !conventions_apply();
    return isnan(exact) && (isnan(got) || (may_drop && got == (isnan(a) ? in.operand : a)));
  }
  const bool overflows = isinf(got) && got == value_of(element_of(exact + copysign(error, exact)));
  return got == value_of(element_of(exact)) || fabs(got - exact) <= error || overflows;
}

// `scalar` is NULL for one that is an element.
static void check_length(any_function *kernel, size_t n, const float *scalar) {
  element *a = mixed_elements(n);
  const element *b = mixed_elements(UNIFORM ? 1 : n);
  struct problem p = {n, guarded(n), a, (element *)b, guarded_elements(n), 0};
  p.scalar = scalar ? *scalar : UNIFORM ? (float)value_of(*b) : 0;
  // Some inputs cancel the scalar, or lie on either side of it.
  for (size_t i = 0; scalar && i < n; i += 3) {
    a[i] = element_with_bits(bits_of(element_of(i % 2 ? p.scalar : -p.scalar)) + (i / 6 % 3) - 1);
  }
  for (size_t i = 0; i < n; i++) {
    p.condition[i] = (int8_t)(random_bits() % 2 ? random_bits() : 0);
  }
  const size_t in_place = random_below(UNIFORM ? 2 : 3);
  if (in_place) {
    *(in_place == 1 ? &p.a : &p.b) = memcpy(p.y, in_place == 1 ? a : b, n * sizeof *a);
  }
  run(kernel, &p);
  for (size_t i = 0; i < n; i++) {
    const struct step_inputs in = {alpha, 0, UNIFORM ? p.scalar : value_of(b[i]),
                                   p.condition[i] != 0};
    if (!is_right(value_of(p.y[i]), value_of(a[i]), in)) {
      fail("gives %.9g for %.9g and %.9g at %zu of %zu, not %.9g", value_of(p.y[i]), value_of(a[i]),
           in.operand, i, n, postop_meaning(OP, value_of(a[i]), in));
    }
  }
  count_cases(n);
  release_buffers();
}

void check(any_function *kernel) {
  if (job_effort() == GIVEN) {
    check_length(kernel, job_size("n"), NULL);
    return;
  }
  const size_t lanes = vector_bytes() / sizeof(element);
  for (int round = 0; round < (job_effort() == QUICK ? 1 : 8); round++) {
    for (struct lengths at = lengths_around(lanes, 32); next_length(&at);) {
      check_length(kernel, at.n, NULL);
    }
  }
  // Most of these are no halves. A factor of 0 does not read its NaNs and infinities.
  static const float scalars[] = {0,    1e-9f,   -3e-6f, 0.1f,  0.3f,     1.0004f, -999.7f,
                                  2049, 65510.f, 1e5f,   -3e7f, INFINITY, NAN};
  const size_t count =
      (UNIFORM || SCALES) && conventions_apply() ? sizeof scalars / sizeof *scalars : 0;
  for (size_t i = 0; i < count; i++) {
    alpha = scalars[i];
    check_length(kernel, job_effort() == QUICK ? (2 * lanes) + 37 : 4000,
                 UNIFORM ? &scalars[i] : NULL);
  }
}

static struct problem workload;

void prepare(void) {
  const size_t n = job_size("n");
  workload = (struct problem){n,
                              guarded(n),
                              workload_elements(n, -4, 4),
                              workload_elements(n, 1, 4),
                              workload_elements(n, 0, 0),
                              2.5F};
}

void call(any_function *kernel) { run(kernel, &workload); }
