#include "kernel.h"
#include "postops/reference.h"

static void check_problem(kernel_function *negate, size_t rows, size_t channels) {
  const size_t count = rows * channels;
  const rvvk_postops *post = make_chain(count, channels, true);
  const element *x = random_elements(count, -3, 3);
  const element *old = random_elements(count, -2, 2);
  element *y = memcpy(guarded_elements(count), old, count * sizeof *y);
  if (negate(rows, channels, x, y, post) != RVVK_OK) {
    fail("refuses a sound chain");
  }
  for (size_t i = 0; i < count; i++) {
    expect_output(post, (struct output){-x[i], 0, old[i], y[i], i, i % channels});
  }
  count_cases(count);
  release_buffers();
}

void check(any_function *kernel) {
  for (size_t channels = 1; channels < 1500; channels = (3 * channels) + 1) {
    check_problem((kernel_function *)kernel, 3, channels);
  }
}

static size_t timed_rows;
static size_t timed_channels;
static element *values;
static const rvvk_postops *chain;

void prepare(void) {
  timed_rows = job_size("rows");
  timed_channels = job_size("channels");
  values = workload_elements(timed_rows * timed_channels, -4, 4);
  chain = make_chain(timed_rows * timed_channels, timed_channels, false);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(timed_rows, timed_channels, values, values, chain);
}
