// Calls what release 2's harness.h lists beyond release 1's.

#include "kernel.h"
#include "shared/lengths.h"

static void check_length(kernel_function *squares, size_t n, void *scratch) {
  element *x = guarded_elements(n);
  element *y = guarded_elements(n);
  for (size_t i = 0; i < n; i++) {
    x[i] = element_of(((double)random_below(49) - 24) / 8);
  }
  if (squares(n, x, y, element_of(2), scratch) != (n ? bits_of(x[n - 1]) : 0)) {
    fail("misses the last of %zu, with an error of %s so far", n, noted_error_text());
  }
  const bool is_new = job_effort() == QUICK || note_results(y, n * sizeof *y);
  for (size_t i = 0; is_new && i < n; i++) {
    const double exact = ((value_of(x[i]) * value_of(x[i])) + 0.5) * 2;
    if (!identical(y[i], element_of(exact))) {
      fail("is %g ULP off", fabs(value_of(y[i]) - exact) / ulp_of(exact));
    }
  }
  count_cases(n);
  release_buffers();
}

void check(any_function *kernel) {
  kernel_function *squares = (kernel_function *)kernel;
  const size_t lanes = job_effort() == QUICK ? vector_bytes() / sizeof(element) : 16;
  for (struct lengths at = lengths_around(lanes, 8); next_length(&at);) {
    check_length(squares, at.n, NULL);
  }
  limit_stack(STACK_BYTES_WITH_SCRATCH);
  check_length(squares, 9, guarded_aligned(16));
  limit_stack(STACK_BYTES);
  if (CONVENTIONS && conventions_apply() && squares(0, NULL, NULL, 0, NULL)) {
    fail("finds a last input among none");
  }
}

static size_t length;
static element *values, *results;

void prepare(void) {
  length = job_size("m") * job_size("k");
  values = workload_elements(length, -3, 3);
  results = guarded_elements(length);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(length, values, results, element_of(2), NULL);
}
