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
};

static void run(any_function *function, const struct problem *p) {
  kernel_function *kernel = (kernel_function *)function;
#if UNIFORM
  const float b = (float)value_of(*p->b);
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

static void check_length(any_function *kernel, size_t n) {
  const element *a = mixed_elements(n);
  const element *b = mixed_elements(UNIFORM ? 1 : n);
  struct problem p = {n, guarded(n), (element *)a, (element *)b, guarded_elements(n)};
  for (size_t i = 0; i < n; i++) {
    p.condition[i] = (int8_t)(random_bits() % 2 ? random_bits() : 0);
  }
  const size_t in_place = random_below(UNIFORM ? 2 : 3);
  if (in_place) {
    *(in_place == 1 ? &p.a : &p.b) = memcpy(p.y, in_place == 1 ? a : b, n * sizeof *a);
  }
  run(kernel, &p);
  for (size_t i = 0; i < n; i++) {
    const struct step_inputs in = {value_of(element_of(alpha)), 0, value_of(b[UNIFORM ? 0 : i]),
                                   p.condition[i] != 0};
    const double exact = postop_meaning(OP, value_of(a[i]), in);
    const double want = value_of(element_of(exact));
    const double got = value_of(p.y[i]);
    // A double holds the exact result of no sum of a product.
    const bool close = SCALES && fabs(got - exact) <= ulp_of(exact);
    if (got != want && !(isnan(got) && isnan(want)) && !close) {
      fail("gives %.9g for %.9g and %.9g at %zu of %zu, not %.9g", got, value_of(a[i]), in.operand,
           i, n, want);
    }
  }
  count_cases(n);
  release_buffers();
}

void check(any_function *kernel) {
  if (job_effort() == GIVEN) {
    check_length(kernel, job_size("n"));
    return;
  }
  const size_t lanes = vector_bytes() / sizeof(element);
  for (int round = 0; round < (job_effort() == QUICK ? 1 : 8); round++) {
    for (struct lengths at = lengths_around(lanes, 32); next_length(&at);) {
      check_length(kernel, at.n);
    }
  }
  if (SCALES && conventions_apply()) {
    // A factor of 0, as the second is in f16, does not read its NaNs and infinities.
    static const float small[] = {0, 1e-9f};
    for (size_t i = 0; i < 2; i++) {
      alpha = small[i];
      check_length(kernel, (8 * lanes) + 3);
    }
  }
}

static struct problem workload;

void prepare(void) {
  const size_t n = job_size("n");
  workload = (struct problem){n, guarded(n), workload_elements(n, -4, 4),
                              workload_elements(n, 1, 4), workload_elements(n, 0, 0)};
}

void call(any_function *kernel) { run(kernel, &workload); }
