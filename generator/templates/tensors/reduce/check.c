// Compares each reduction with a compensated sum in doubles, or with the exact extreme.

#include "kernel.h"

struct problem {
  rvvk_reduction reduction;
  size_t outer, length, inner;
  const float *x;
  float *y;
  const rvvk_work *work;
};

#include "parts.h"

enum { REDUCTIONS = RVVK_REDUCE_MIN + 1 };
enum values { ORDINARY, SPECIAL, LARGEST, ALIKE, KINDS_OF_VALUES };
static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->reduction, p->outer, p->length, p->inner, p->x, p->y, p->work);
}

struct answer {
  double exact, bound;
};

static struct answer sum_of(const struct problem *p, const float *x) {
  double sum = 0, lost = 0, magnitude = 0;
  for (size_t k = 0; k < p->length; k++) {
    const double next = x[k * p->inner], more = sum + next, taken = more - sum;
    lost += (sum - (more - taken)) + (next - taken);
    sum = more;
    magnitude += fabs(next);
  }
  const double divisor = p->reduction == RVVK_REDUCE_MEAN ? (double)p->length : 1;
  const double exact = (isfinite(sum) ? sum + lost : sum) / divisor;
  return (struct answer){exact,
                         ulp_of(exact) + ((double)p->length * 0x1p-52 * magnitude / divisor)};
}

static struct answer extreme_of(const struct problem *p, const float *x) {
  const double sign = p->reduction == RVVK_REDUCE_MAX ? 1 : -1;
  double most = -INFINITY;
  for (size_t k = 0; k < p->length && !isnan(most); k++) {
    const double next = sign * x[k * p->inner];
    most = next <= most ? most : next;
  }
  return (struct answer){sign * most, 0};
}

static void judge(const struct problem *p, size_t i, float got) {
  const float *x = p->x + (i / p->inner * p->length * p->inner) + (i % p->inner);
  const struct answer wanted = p->reduction <= RVVK_REDUCE_MEAN ? sum_of(p, x) : extreme_of(p, x);
  if (isnan(wanted.exact) ? isnan(got) : got == (float)wanted.exact) {
    return;
  }
  if (!isfinite(wanted.exact) || !(fabs(got - wanted.exact) <= wanted.bound)) {
    fail("output %zu is %.9g and not %.9g, with outer=%zu,length=%zu,inner=%zu,reduction=%d", i,
         got, wanted.exact, p->outer, p->length, p->inner, (int)p->reduction);
  }
}

static float *random_input(size_t outputs, size_t length, enum values values) {
  static const float specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0x1p-149F, 3e38F, -3e38F, 0};
  const size_t count = outputs * length;
  const double middle = 2 * ((double)random_below(3) - 1);
  float *x = values == LARGEST ? random_elements(count, random_below(2) ? 3e38 : -3e38, ELEMENT_MAX)
             : values == ALIKE ? workload_elements(count, 0.1, 0.1)
                               : random_elements(count, middle - 1, middle + 1);
  for (size_t i = 0; values == SPECIAL && count > 0 && i <= outputs; i++) {
    x[random_below(count)] = specials[random_below(sizeof specials / sizeof *specials)];
  }
  return x;
}

static void check_reduction(size_t reduction, size_t outer, size_t length, size_t inner,
                            enum values values) {
  guard_either_end();
  const size_t outputs = outer * inner;
  const struct problem p = {reduction, outer, length, inner, random_input(outputs, length, values),
                            NULL,      NULL};
  struct two_runs runs = {.old = random_elements(outputs, 5, 6), .count = outputs};
  const float *y = run_whole(p, &runs);
  for (size_t i = 0; i < outputs; i++) {
    judge(&p, i, y[i]);
  }
  expect_same_in_parts(p, &runs, 2 + random_below(4));
  count_cases(1);
  release_buffers();
}

static void check_refusals(void) {
  const struct problem good = {RVVK_REDUCE_SUM, 2, 3, 4, unmapped(), unmapped(), NULL};
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): that is the point.
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.reduction = (rvvk_reduction)REDUCTIONS);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.outer = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.length = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_OK, it.inner = 0, it.x = NULL, it.y = NULL);
  release_buffers();
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_reduction(job_size("reduction"), job_size("outer"), job_size("length"), job_size("inner"),
                    ORDINARY);
    return;
  }
  if (conventions_apply()) {
    check_refusals();
  }
  const size_t n = vector_bytes();  // the floats in four registers
  const size_t shapes[][3] = {
      {2, 0, 3},           {3, 1, 1},     {n + 3, 3, 1}, {4, 2 * n, 1}, {5, (3 * n) + 19, 1},
      {2, (3 * n) + 1, 3}, {n + 1, 3, 2}, {2, 5, n + 1}, {1, 9, 515}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    for (size_t reduction = 0; reduction < REDUCTIONS; reduction++) {
      const enum values values = reduction == RVVK_REDUCE_MEAN ? LARGEST : SPECIAL;
      check_reduction(reduction, shapes[i][0], shapes[i][1], shapes[i][2], values);
    }
  }
  for (struct rounds at = long_rounds(200); next_round(&at);) {
    if (at.round < 2) {
      check_reduction(at.round, 1, 1000000 >> at.round, 1 + at.round, ALIKE);
      continue;
    }
    const size_t inner = at.round % 3 ? 1 + random_below(at.round % 3 == 1 ? 12 : 200) : 1;
    const size_t length = 1 + random_below(random_below(2) ? 20 : 2000 / inner);
    check_reduction(random_below(REDUCTIONS), 1 + random_below(1 + (4000 / length / inner)), length,
                    inner, random_below(KINDS_OF_VALUES));
  }
}

static struct problem timed;

// Each input is at most 1.
static double workload_bound(size_t index, double result) {
  (void)index;
  const double length = (double)timed.length;
  return ulp_of(result) + (length * 0x1p-52 * (timed.reduction == RVVK_REDUCE_SUM ? length : 1));
}

void prepare(void) {
  const size_t outer = job_size("outer"), length = job_size("length"), inner = job_size("inner");
  timed = (struct problem){job_size("reduction"),
                           outer,
                           length,
                           inner,
                           workload_elements(outer * length * inner, -1, 1),
                           workload_elements(outer * inner, 0, 0),
                           NULL};
  if (timed.reduction <= RVVK_REDUCE_MEAN) {
    allow_error(timed.y, sizeof(float), workload_bound);
  }
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
