// Checks a chain of post-ops on a dense tensor.

#include "kernel.h"
#include "postops/reference.h"

static kernel_function *subject;

static void check_problem(size_t rows, size_t channels) {
  const size_t count = rows * channels;
  const rvvk_postops *post = make_chain(count, channels, true);
  element *x = guarded_elements(count);
  for (size_t i = 0; i < count; i++) {
    // Eighths, so that comparisons meet equal values too.
    x[i] = element_of(random_below(64) ? ((double)random_below(49) - 24) / 8 : NAN);
  }
  const bool in_place = random_below(4) == 0;
  const element *old = in_place ? x : random_elements(count, -2, 2);
  element *y = memcpy(guarded_elements(count), old, count * sizeof *y);
  if (subject(rows, channels, in_place ? y : x, y, post) != RVVK_OK) {
    fail("refuses a sound chain");
  }
  for (size_t i = 0; i < count; i++) {
    expect_output(post, (struct output){value_of(x[i]), 0, value_of(old[i]), value_of(y[i]), i,
                                        i % channels});
  }
  count_cases(count);
  release_buffers();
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
  const size_t lanes = vector_bytes() / sizeof(element);
  for (int round = 0; round < (job_effort() == QUICK ? 1 : 30); round++) {
    check_problem(0, 3);
    check_problem(3, 0);
    check_problem(2, 1030);
    check_problem(350, 3);
    for (size_t registers = 1; registers <= 16; registers *= 2) {
      for (size_t edge = 0; edge < 3; edge++) {
        guard_starts(edge == 1);
        check_problem(1 + random_below(2), (registers * lanes) + edge - 1);
      }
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
