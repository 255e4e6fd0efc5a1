// Compares every pair of types with C's conversions.

#include "kernel.h"
#include "tensors/bytes.h"

struct problem {
  size_t n;
  rvvk_type from;
  const void *x;
  rvvk_type to;
  void *y;
};

#include "contract.h"

enum { TYPES = RVVK_I64 + 1 };
static const size_t sizes[TYPES] = {4, 8, 1, 1, 1, 2, 2, 4, 4, 8};
static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->n, p->from, p->x, p->to, p->y);
}

// An integer's low bytes come first.
union value {
  float f32;
  double f64;
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
};

static bool is_float(rvvk_type type) { return type == RVVK_F32 || type == RVVK_F64; }

static union value value_at(rvvk_type type, const void *values, size_t i) {
  union value value = {.i64 = 0};
  memcpy(&value, (const char *)values + (i * sizes[type]), sizes[type]);
  return value;
}

static double real_of(rvvk_type type, union value x) { return type == RVVK_F32 ? x.f32 : x.f64; }

static int64_t integer_of(rvvk_type type, union value x) {
  if (is_float(type)) {
    const double real = real_of(type, x);
    return fabs(real) < 0x1p63 ? (int64_t)real : isnan(real) ? 0 : real > 0 ? INT64_MAX : INT64_MIN;
  }
  return type == RVVK_BOOL  ? x.i64 != 0
         : type == RVVK_I8  ? x.i8
         : type == RVVK_I16 ? x.i16
         : type == RVVK_I32 ? x.i32
                            : x.i64;
}

static union value reference(rvvk_type from, union value x, rvvk_type to) {
  const int64_t integer = integer_of(from, x);
  const double real = is_float(from) ? real_of(from, x) : (double)integer;
  union value y = {.i64 = to == RVVK_BOOL ? real != 0 : integer};
  if (to == RVVK_F32) {
    y.f32 = is_float(from) ? (float)real : (float)integer;
  } else if (to == RVVK_F64) {
    y.f64 = real;
  }
  return value_at(to, &y, 0);
}

static union value random_value(rvvk_type type) {
  static const double reals[] = {0,      -0.0,   0.99,     -1.5,     255.9,     256,
                                 -129,   0x1p31, 0x1p63,   -0x1p63,  -0x1p64,   1e300,
                                 1e-300, 1e-40,  0x1p-149, INFINITY, -INFINITY, NAN};
  // The last would round to a tie as a double, and then the wrong way as a float.
  static const int64_t integers[] = {0,         1,         -1,        128,
                                     256,       32768,     INT32_MIN, 0x100000000,
                                     INT64_MAX, INT64_MIN, 0x1000001, 0x1000001000000001};
  const uint64_t high = random_bits();
  union value value = {.i64 = (int64_t)((high << 32) | random_bits())};
  const size_t kind = random_below(3);
  if (kind > 0 && is_float(type)) {
    const double real = kind == 1 ? reals[random_below(sizeof reals / sizeof *reals)]
                                  : random_between(-70000, 70000);
    value = type == RVVK_F32 ? (union value){.f32 = (float)real} : (union value){.f64 = real};
  } else if (kind == 1) {
    value.i64 = integers[random_below(sizeof integers / sizeof *integers)];
  }
  return value;
}

static void check_cast(size_t n, rvvk_type from, rvvk_type to) {
  guard_either_end();
  char *x = guarded(n * sizes[from]);
  for (size_t i = 0; i < n; i++) {
    const union value value = random_value(from);
    memcpy(x + (i * sizes[from]), &value, sizes[from]);
  }
  const struct problem p = {n, from, x, to, random_bytes(n * sizes[to])};
  expect_success(&p);
  for (size_t i = 0; i < n; i++) {
    const union value given = value_at(from, x, i), got = value_at(to, p.y, i);
    const union value wanted = reference(from, given, to);
    const bool are_nan = is_float(to) && isnan(real_of(to, got)) && isnan(real_of(to, wanted));
    if (got.i64 != wanted.i64 && !are_nan) {
      fail("from type %d to %d, the bits %llx give %llx and not %llx", (int)from, (int)to,
           (long long)given.i64, (long long)got.i64, (long long)wanted.i64);
    }
  }
  count_cases(1);
  release_buffers();
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_cast(job_size("n"), (rvvk_type)job_size("source"), (rvvk_type)job_size("result"));
    return;
  }
  if (conventions_apply()) {
    const struct problem good = {3, RVVK_F32, unmapped(), RVVK_I8, unmapped()};
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): that is the point.
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.from = (rvvk_type)TYPES);
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): that is the point.
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.to = (rvvk_type)TYPES);
    EXPECT_WITH(good, RVVK_TOO_LARGE, it.n = SIZE_MAX / 2);
    EXPECT_WITH(good, RVVK_OK, it.n = 0, it.x = NULL, it.y = NULL);
  }
  for (size_t pair = 0; pair < (size_t)TYPES * TYPES; pair++) {
    check_cast(vector_bytes() + 1 + random_below(40), pair / TYPES, pair % TYPES);
  }
  for (struct rounds at = long_rounds(300); next_round(&at);) {
    check_cast(random_below(600), at.round / TYPES % TYPES, at.round % TYPES);
  }
}

static struct problem timed;

void prepare(void) {
  const size_t n = job_size("n"), from = job_size("source"), to = job_size("result");
  timed = (struct problem){n, from, workload_elements(((n * sizes[from]) + 3) / 4, 1, 100), to,
                           workload_elements(((n * sizes[to]) + 3) / 4, 0, 0)};
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
