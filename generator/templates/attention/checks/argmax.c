// Checks argmax on ties, zeros of both signs, infinities and NaN.

#include "kernel.h"
#include "shared/lengths.h"

enum { KINDS = 6 };

// The largest come seldom, so that the first may lie anywhere.
static float draw(size_t kind, bool is_rare) {
  const float nan = element_with_bits(random_below(2) ? 0xffc00000 : 0x7f800001);
  switch (kind) {
    case 0:
      return (float)random_between(-9, 9);
    case 1:
      return is_rare ? nan : (float)random_between(-9, 9);
    case 2:
      return is_rare ? (random_below(2) ? 0.0f : -0.0f) : -0x1p-149f;
    case 3:
      return is_rare ? INFINITY : (float)ELEMENT_MAX;
    case 4:
      return random_below(2) ? -INFINITY : (float)random_below(3) - 1;
    default:
      return nan;
  }
}

static void check_row(any_function *kernel, size_t n, size_t kind) {
  float *x = guarded_elements(n);
  size_t wanted = 0;
  for (size_t i = 0; i < n; i++) {
    x[i] = draw(kind, random_below(n) < 3);
    wanted = !isnan(x[wanted]) && (isnan(x[i]) || x[i] > x[wanted]) ? i : wanted;
  }
  const size_t got = ((kernel_function *)kernel)(n, n ? x : NULL);
  if (got != wanted) {
    fail("gives %zu of %zu, not %zu, which holds %g", got, n, wanted, n ? x[wanted] : 0);
  }
  count_cases(n);
  release_buffers();
}

void check(any_function *kernel) {
  if (job_effort() == GIVEN) {
    check_row(kernel, job_size("n"), 0);
    return;
  }
  const size_t lanes = vector_bytes() / sizeof(float);
  for (struct lengths at = lengths_around(lanes, 32); next_length(&at);) {
    check_row(kernel, at.n, 0);
    check_row(kernel, at.n, random_below(KINDS));
  }
  const uint64_t rounds = job_effort() == QUICK ? KINDS : job_effort() == THOROUGH ? 120 : 12000;
  for (uint64_t round = 0; round < rounds; round++) {
    if (job_effort() == QUICK || job_takes(round)) {
      check_row(kernel, (800 * lanes) + random_below(400 * lanes), round % KINDS);
    }
  }
}

static size_t length;
static const float *logits;

void prepare(void) {
  length = job_size("n");
  logits = workload_elements(length, -10, 10);
}

void call(any_function *kernel) { ((kernel_function *)kernel)(length, logits); }
