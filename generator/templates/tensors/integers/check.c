// Compares each operation with one in 128 bits, where nothing overflows.

#include "kernel.h"
#include "shared/lengths.h"
#include "tensors/bytes.h"

struct problem {
  size_t n;
  rvvk_integer_op op;
  const int64_t *a, *b;
  int64_t *y;
};

#include "contract.h"

enum { OPS = RVVK_INTEGER_LT + 1 };
static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->n, p->op, p->a, p->b, p->y);
}

__extension__ typedef __int128 wide;

static int64_t reference(rvvk_integer_op op, wide a, wide b) {
  const wide results[OPS] = {a + b,         a - b,         a * b,  b ? a / b : -1,
                             a > b ? a : b, a < b ? a : b, a == b, a < b};
  return (int64_t)results[op];
}

static int64_t *random_integers(size_t n) {
  static const int64_t edges[] = {0, -1, 7, -2, INT64_MIN, INT64_MAX};
  int64_t *values = (int64_t *)random_bytes(n * sizeof *values);
  for (size_t i = 0; i < n; i++) {
    if (random_below(4)) {
      values[i] = edges[random_below(sizeof edges / sizeof *edges)];
    }
  }
  return values;
}

static void check_op(size_t n, rvvk_integer_op op) {
  const int64_t *a = random_integers(n), *b = random_integers(n);
  const size_t in_place = random_below(3);
  int64_t *y = (int64_t *)copy_of(in_place == 1 ? a : b, n * sizeof *y);
  expect_success(&(struct problem){n, op, in_place == 1 ? y : a, in_place == 2 ? y : b, y});
  for (size_t i = 0; i < n; i++) {
    if (y[i] != reference(op, a[i], b[i])) {
      fail("operation %d gives %lld for %lld and %lld", (int)op, (long long)y[i], (long long)a[i],
           (long long)b[i]);
    }
  }
  count_cases(1);
  release_buffers();
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_op(job_size("n"), (rvvk_integer_op)job_size("op"));
    return;
  }
  if (conventions_apply()) {
    const struct problem good = {3, RVVK_INTEGER_ADD, unmapped(), unmapped(), unmapped()};
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.a = NULL);
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.b = NULL);
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): that is the point.
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.op = (rvvk_integer_op)OPS);
    EXPECT_WITH(good, RVVK_TOO_LARGE, it.n = SIZE_MAX / 2);
    EXPECT_WITH(good, RVVK_OK, it.n = 0, it.a = NULL, it.b = NULL, it.y = NULL);
  }
  for (struct lengths at = lengths_around(vector_bytes() / 8, 16); next_length(&at);) {
    check_op(at.n, random_below(OPS));
  }
  for (size_t op = 0; op < OPS; op++) {
    check_op(300, op);
  }
  for (struct rounds at = long_rounds(80); next_round(&at);) {
    check_op(random_below(1000), at.round % OPS);
  }
}

static int64_t *timed_integers(size_t n) { return (int64_t *)workload_elements(2 * n, 1, 2); }

static struct problem timed;

void prepare(void) {
  const size_t n = job_size("n");
  timed =
      (struct problem){n, job_size("op"), timed_integers(n), timed_integers(n), timed_integers(n)};
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
