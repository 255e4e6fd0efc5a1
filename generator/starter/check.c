// Compares a function with double precision. `prepare` and `call` are what is timed.

#include "kernel.h"

static struct {
  size_t n;
  int8_t *weights;
  uint16_t *scales;
  float *x;
} problem;

// Each buffer lies against an unmapped page, so that reading past it is a crash.
static void draw(size_t n) {
  const size_t blocks = (n + BLOCK - 1) / BLOCK;
  problem.n = n;
  problem.weights = guarded(n);
  problem.scales = guarded(blocks * sizeof *problem.scales);
  problem.x = random_elements(n, -2, 2);
  for (size_t i = 0; i < n; i++) {
    problem.weights[i] = (int8_t)((int)random_below(256) - 128);
  }
  for (size_t i = 0; i < blocks; i++) {
    problem.scales[i] = nearest_half(random_between(-0.1, 0.1));
  }
}

static float run(any_function *kernel) {
  return ((kernel_function *)kernel)(problem.n, problem.weights, problem.scales, problem.x);
}

static double term(size_t i) {
  return problem.weights[i] * half_value(problem.scales[i / BLOCK]) * problem.x[i];
}

// For a sum in any order. It is the same whatever the result, of which there is only one.
static double bound_of(size_t index, double result) {
  (void)index, (void)result;
  double magnitudes = 0;
  for (size_t i = 0; i < problem.n; i++) {
    magnitudes += fabs(term(i));
  }
  return (double)(problem.n + 2) * 0x1p-24 * magnitudes;
}

static void check_length(any_function *kernel, size_t n) {
  guard_starts(random_bits() % 2);
  draw(n);
  double exact = 0;
  for (size_t i = 0; i < n; i++) {
    exact += term(i);
  }
  const double got = run(kernel);
  const double error = fabs(got - exact);
  const double bound = bound_of(0, exact);
  if (!(error <= bound)) {
    fail("gives %.9g for %zu weights, not %.9g", got, n, exact);
  }
  if (error > 0) {
    note_error(error / bound, "%.1e at %zu weights", error, n);
  }
  count_cases(1);
  release_buffers();
}

void check(any_function *kernel) {
  require_own_code_to_run(true);  // A variant fails if these cases miss one of its functions.
  // Every variant gets the quick check, and winners the long one.
  const size_t longest = job_effort() == QUICK ? 9 * BLOCK : 40 * BLOCK;
  for (size_t n = 0; n <= longest && job_effort() != GIVEN; n++) {
    check_length(kernel, n);
  }
  if (job_has("n")) {
    check_length(kernel, job_size("n"));
  }
}

void prepare(void) {
  draw(job_size("n"));
  allow_error(NULL, sizeof(float), bound_of);  // A simulator's result may be so far from qemu's.
}

void call(any_function *kernel) { run(kernel); }
