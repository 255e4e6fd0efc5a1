// Compares each gathered slice with the one that its index names.

#include "kernel.h"
#include "tensors/bytes.h"

struct problem {
  size_t outer, length, count, bytes;
  const unsigned char *x;
  const int64_t *indices;
  unsigned char *y;
  const rvvk_work *work;
};

#include "parts.h"

static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->outer, p->length, p->count, p->bytes, p->x, p->indices, p->y, p->work);
}

static int64_t *random_indices(size_t count, size_t length) {
  int64_t *indices = guarded(count * sizeof *indices);
  for (size_t i = 0; i < count; i++) {
    indices[i] = (int64_t)random_below(2 * length) - (int64_t)length;
  }
  return indices;
}

// Each tensor has so many bytes to spare, which spoil its alignment.
static void check_gather(size_t outer, size_t length, size_t count, size_t bytes, size_t x_spare,
                         size_t y_spare) {
  guard_either_end();
  const struct problem p = {outer,
                            length,
                            count,
                            bytes,
                            random_bytes((outer * length * bytes) + x_spare),
                            random_indices(count, length),
                            random_bytes((outer * count * bytes) + y_spare),
                            NULL};
  run_in_random_parts(p);
  for (size_t i = 0; i < outer * count; i++) {
    const size_t place = (size_t)(p.indices[i % count] + (int64_t)length) % length;
    if (memcmp(p.y + (i * bytes), p.x + (((i / count * length) + place) * bytes), bytes) != 0) {
      fail("slice %zu is wrong, with outer=%zu,length=%zu,count=%zu,bytes=%zu", i, outer, length,
           count, bytes);
    }
  }
  count_cases(1);
  release_buffers();
}

static void check_refusals(void) {
  const size_t count = vector_bytes() + 3;
  int64_t *indices = random_indices(count, 5);
  const struct problem good = {2, 5, count, 4, unmapped(), indices, unmapped(), NULL};
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.indices = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.length = 0);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.outer = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.length = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_OK, it.count = 0, it.x = NULL, it.indices = NULL, it.y = NULL);
  static const int64_t outside[] = {5, -6, INT64_MAX, INT64_MIN, (int64_t)1 << 32};
  static const rvvk_work first_of_many = {NULL, 0, 0, 7};
  for (size_t i = 0; i < count; i++) {
    indices[i] = outside[i % (sizeof outside / sizeof *outside)];
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.work = i % 2 ? &first_of_many : NULL);
    indices[i] = 0;
  }
  release_buffers();
}

// A longer table would miss the caches no more often, and might not fit in memory.
static size_t job_length(size_t most_bytes) {
  const size_t most = (most_bytes / job_size("outer") / job_size("bytes")) + 1;
  return job_size("length") < most ? job_size("length") : most;
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_gather(job_size("outer"), job_length(1 << 24), job_size("count"), job_size("bytes"), 0,
                 0);
    return;
  }
  if (conventions_apply()) {
    check_refusals();
  }
  for (size_t bytes = 1; bytes <= 8; bytes++) {
    check_gather(11, 7, vector_bytes() + 9, bytes, 0, 0);
    check_gather(2, 9, 10, bytes, bytes % 3, bytes % 3 == 0);
    check_gather(300, 3, 2, bytes, 0, 0);
  }
  for (size_t bytes = vector_bytes() / 2; bytes <= 64 * vector_bytes(); bytes *= 2) {
    const size_t count = bytes <= 8 * vector_bytes() ? 18 : 2;
    check_gather(1, 3, count, bytes, 0, 0);
    check_gather(1, 3, count, bytes + 1, 0, 0);
  }
  check_gather(4500, 2, 1, 1, 0, 0);
  check_gather(3, 3000, 20, 1, 0, 0);
  for (struct rounds at = long_rounds(150); next_round(&at);) {
    const size_t bytes = at.round % 2 ? (size_t)1 << random_below(4) : 1 + random_below(100);
    const size_t length = 1 + random_below(at.round % 6 == 1 ? 3000 : 40);
    check_gather(1 + random_below(12), length, 1 + random_below(80), bytes, random_below(4) == 0,
                 random_below(4) == 0);
  }
}

static struct problem timed;

void prepare(void) {
  const size_t outer = job_size("outer"), count = job_size("count"), bytes = job_size("bytes");
  const size_t length = job_length(1 << 26);
  guard_starts(true);
  unsigned char *x = guarded(outer * length * bytes), *y = guarded(outer * count * bytes);
  touch_pages(x, outer * length * bytes, 1);
  touch_pages(y, outer * count * bytes, 1);
  int64_t *indices = guarded(count * sizeof *indices);
  for (size_t i = 0; i < count; i++) {
    indices[i] = (int64_t)random_below(length);
  }
  timed = (struct problem){outer, length, count, bytes, x, indices, y, NULL};
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
