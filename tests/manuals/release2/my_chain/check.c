// Checks a chain of post-ops on a dense tensor.

#include "kernel.h"
#include "postops/edges.h"
#include "postops/reference.h"
#include "shared/lengths.h"
#include "shared/magnitudes.h"

static kernel_function *subject;

static void check_chain(const rvvk_postops *post, size_t rows, size_t channels, const element *x,
                        const element *old) {
  const size_t count = rows * channels;
  element *y = memcpy(guarded_elements(count), old, count * sizeof *y);
  if (subject(rows, channels, old == x ? y : x, y, post) != RVVK_OK) {
    fail("refuses a sound chain");
  }
  for (size_t i = 0; i < count; i++) {
    expect_output(post, (struct output){value_of(x[i]), 0, value_of(old[i]), value_of(y[i]), i,
                                        i % channels});
  }
  count_cases(count);
  release_buffers();
}

// Eighths, so that comparisons meet equal values too. About one in `nan_period` is NaN.
static const element *eighths(size_t count, size_t nan_period) {
  element *x = guarded_elements(count);
  for (size_t i = 0; i < count; i++) {
    x[i] = element_of(random_below(nan_period) ? ((double)random_below(49) - 24) / 8 : NAN);
  }
  return x;
}

static void check_problem(size_t rows, size_t channels) {
  const size_t count = rows * channels;
  const rvvk_postops *post = make_chain(count, channels, true);
  const element *x = eighths(count, 64);
  check_chain(post, rows, channels, x, random_below(4) ? random_elements(count, -2, 2) : x);
}

static void check_conventions(void) {
  const rvvk_postops *post = make_chain(2, 2, false);
  const element x[2] = {0};
  element y[2] = {element_of(7)};
  const size_t huge = (size_t)1 << (4 * sizeof(size_t));
  expect_status("no input", subject(1, 2, NULL, y, post), RVVK_INVALID_ARGUMENT, y);
  expect_status("no output", subject(1, 2, x, NULL, post), RVVK_INVALID_ARGUMENT, y);
  expect_status("a size that overflows", subject(huge, huge, x, y, post), RVVK_TOO_LARGE, y);
  expect_status("countless empty rows", subject(SIZE_MAX, 0, NULL, NULL, post), RVVK_OK, y);
  expect_status("no rows", subject(0, SIZE_MAX, NULL, NULL, post), RVVK_OK, y);

  enum { N = 21 };
  for (enum magnitudes magnitudes = VERY_LARGE; magnitudes < MAGNITUDES; magnitudes++) {
    check_chain(make_chain(N, N, true), 1, N, elements_among(magnitudes, N), eighths(N, 64));
  }
  // A sum whose factor is 0, as the second is in f16, does not read the NaNs in the output.
  static const rvvk_postop sums[] = {{.op = RVVK_OP_SUM}, {.op = RVVK_OP_SUM, .alpha = 1e-9f}};
  for (size_t i = 0; i < 2; i++) {
    const rvvk_postops *given = make_chain(N, N, false);
    check_chain(given ? given : &(rvvk_postops){1, &sums[i]}, 1, N, eighths(N, 64), eighths(N, 2));
  }
}

static bool refuses(const rvvk_postops *post) {
  const element x = element_of(1);
  element y = element_of(2);
  return subject(1, 1, &x, &y, post) == RVVK_BAD_POSTOPS && value_of(y) == 2;
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_problem(job_size("rows"), job_size("channels"));
    return;
  }
  check_bad_chains(refuses);
  if (conventions_apply()) {
    check_conventions();
  }
  const size_t lanes = vector_bytes() / sizeof(element);
  for (int round = 0; round < (job_effort() == QUICK ? 1 : 30); round++) {
    check_problem(0, 3);
    check_problem(2, 1030);
    check_problem(350, 3);
    for (struct lengths at = lengths_around(lanes, 16); next_length(&at);) {
      check_problem(1 + random_below(2), at.n);
    }
  }
}

static struct {
  size_t rows, channels;
  element *x, *y;
  const rvvk_postops *post;
} workload;

void prepare(void) {
  workload.rows = job_size("rows");
  workload.channels = job_size("channels");
  const size_t count = workload.rows * workload.channels;
  workload.x = workload_elements(count, -4, 4);
  workload.y = workload_elements(count, -4, 4);
  workload.post = make_chain(count, workload.channels, false);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(workload.rows, workload.channels, workload.x, workload.y,
                              workload.post);
}
