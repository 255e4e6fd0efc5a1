// Checks a chain of post-ops on a dense tensor.

#include "kernel.h"
#include "shared/lengths.h"
#include "shared/magnitudes.h"

struct problem {
  size_t rows, channels;
  const element *x;
  element *y;
  const rvvk_postops *post;
};

#include "postops/refusals.h"

static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->rows, p->channels, p->x, p->y, p->post);
}

static void check_chain(const rvvk_postops *post, size_t rows, size_t channels, const element *x,
                        const element *old) {
  const size_t count = rows * channels;
  element *y = memcpy(guarded_elements(count), old, count * sizeof *y);
  expect_success(&(struct problem){rows, channels, old == x ? y : x, y, post});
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
  const rvvk_postops *post = make_chain_for(CHANNELS_LAST, count, channels, true);
  const element *x = eighths(count, 64);
  check_chain(post, rows, channels, x, random_below(4) ? random_elements(count, -2, 2) : x);
}

static void check_conventions(struct problem good) {
  const size_t huge = (size_t)1 << (4 * sizeof(size_t));
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.rows = it.channels = huge);
  EXPECT_WITH(good, RVVK_OK, it.rows = SIZE_MAX, it.channels = 0, it.x = it.y = NULL);
  EXPECT_WITH(good, RVVK_OK, it.rows = 0, it.channels = SIZE_MAX, it.x = it.y = NULL);

  enum { N = 21 };
  for (enum magnitudes magnitudes = VERY_LARGE; magnitudes < MAGNITUDES; magnitudes++) {
    check_chain(make_chain(N, N, true), 1, N, elements_among(magnitudes, N), eighths(N, 64));
  }
  // Only a sum whose factor is 0 does not read the NaNs in the output. The other scalars are no
  // halves.
  static const rvvk_postop steps[] = {{.op = RVVK_OP_SUM},
                                      {.op = RVVK_OP_SUM, .alpha = 1e-9f},
                                      {.op = RVVK_OP_RELU, .alpha = 1e5f},
                                      {.op = RVVK_OP_LINEAR, .alpha = 1e5f, .beta = -7e4f}};
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
    const rvvk_postops *given = make_chain(N, N, false);
    check_chain(given ? given : &(rvvk_postops){1, &steps[i]}, 1, N, eighths(N, 64), eighths(N, 2));
  }
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_problem(job_size("rows"), job_size("channels"));
    return;
  }
  const struct problem good = {1, 2, unmapped(), unmapped(), make_chain(2, 2, false)};
  expect_bad_chains_refused(good);
  if (conventions_apply()) {
    check_conventions(good);
  }
  const size_t lanes = vector_bytes() / sizeof(element);
  for (int round = 0; round < (job_effort() == QUICK ? 1 : 30); round++) {
    check_problem(0, 3);
    check_problem(2, 1030);
    check_problem(350, 3);
    check_problem(8 + random_below(12), 1 + random_below(20));  // joined, often with rows left over
    for (struct lengths at = lengths_around(lanes, 16); next_length(&at);) {
      check_problem(1 + random_below(2), at.n);
    }
  }
}

static struct problem workload;

void prepare(void) {
  workload.rows = job_size("rows");
  workload.channels = job_size("channels");
  const size_t count = workload.rows * workload.channels;
  workload.x = workload_elements(count, -4, 4);
  workload.y = workload_elements(count, -4, 4);
  workload.post = make_chain(count, workload.channels, false);
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&workload);
}
