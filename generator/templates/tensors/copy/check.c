// Compares a strided copy with one that goes element by element.

#include "kernel.h"
#include "tensors/bytes.h"

struct problem {
  rvvk_copying copying;
  bool has_no_copying;
  const unsigned char *x;
  unsigned char *y;
  const rvvk_work *work;
};

#include "parts.h"

static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->has_no_copying ? NULL : &p->copying, p->x, p->y, p->work);
}

// In bytes. The first element is the one whose indices are all 0.
struct extent {
  size_t bytes, first;
};

static struct extent extent_of(const rvvk_copying *c, const ptrdiff_t *strides) {
  struct extent extent = {c->element_size, 0};
  for (size_t i = 0; i < c->rank; i++) {
    const size_t stride = (size_t)(strides[i] < 0 ? -strides[i] : strides[i]);
    const size_t reach = (c->sizes[i] - 1) * stride * c->element_size;
    extent.bytes += reach;
    extent.first += strides[i] < 0 ? reach : 0;
  }
  return extent;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each axis
static void reference(const rvvk_copying *c, size_t axis, const unsigned char *x,
                      unsigned char *y) {
  const ptrdiff_t size = (ptrdiff_t)c->element_size;
  if (axis == c->rank) {
    for (ptrdiff_t i = 0; i < size; i++) {
      y[i] = x[i];
    }
    return;
  }
  for (ptrdiff_t i = 0; i < (ptrdiff_t)c->sizes[axis]; i++) {
    reference(c, axis + 1, x + (i * c->x_strides[axis] * size),
              y + (i * c->y_strides[axis] * size));
  }
}

static void check_copy(rvvk_copying c) {
  guard_either_end();
  const struct extent from = extent_of(&c, c.x_strides), to = extent_of(&c, c.y_strides);
  // A spare element now and then leaves a tensor aligned to no more than its elements.
  const size_t spare = random_below(4) ? 0 : c.element_size;
  const unsigned char *x = random_bytes(from.bytes + spare) + from.first;
  unsigned char *y = random_bytes(to.bytes), *wanted = copy_of(y, to.bytes);
  reference(&c, 0, x, wanted + to.first);
  run_in_random_parts((struct problem){.copying = c, .x = x, .y = y + to.first});
  if (memcmp(y, wanted, to.bytes) != 0) {
    fail("is wrong for elements of %zu bytes, rank %zu and sizes that start %zu, %zu, %zu",
         c.element_size, c.rank, c.sizes[0], c.sizes[1], c.sizes[2]);
  }
  count_cases(1);
  release_buffers();
}

static void check_plane(size_t size, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t x_row,
                        ptrdiff_t x_column, ptrdiff_t y_row, ptrdiff_t y_column) {
  check_copy((rvvk_copying){
      size, 2, {(size_t)rows, (size_t)columns}, {x_row, x_column}, {y_row, y_column}});
}

static void check_each_mover(size_t size) {
  const ptrdiff_t n = (ptrdiff_t)((2 * vector_bytes() / size) + 33 + random_below(8));
  for (ptrdiff_t few = 2; few <= 5; few++) {
    check_plane(size, n, few, 1, n, few, 1);
    check_plane(size, few, n, 1, few, n + 1, 1);
  }
  check_plane(size, n, 2, 1, 0, 2, 1);
  check_plane(size, n, 19, 1, n, 20, 1);
  check_plane(size, 3, 4 * n, 1, 0, (4 * n) + 1, 1);  // over a strip, even in four parts
  check_plane(size, 3, 5, 0, 0, 7, 1);
  check_plane(size, 3, n, 2 * n, -2, n, 1);
  check_plane(size, 2, n, n, 1, (2 * n) + 1, 2);
  check_plane(size, n, 2, 4, 1, 2, 1);
}

// The axes in a random order, some with gaps or backwards.
static void random_strides(const rvvk_copying *c, ptrdiff_t *strides, bool may_repeat) {
  size_t order[RVVK_MAX_RANK] = {0};
  const bool is_shuffled = random_below(2);
  for (size_t i = 0; i < c->rank; i++) {
    const size_t place = is_shuffled ? random_below(i + 1) : i;
    order[i] = order[place];
    order[place] = i;
  }
  ptrdiff_t stride = random_below(8) ? 1 : 2;
  for (size_t i = c->rank; i-- > 0;) {
    if (may_repeat && random_below(8) == 0) {
      strides[order[i]] = 0;
      continue;
    }
    strides[order[i]] = random_below(8) ? stride : -stride;
    stride = (stride * (ptrdiff_t)c->sizes[order[i]]) + (random_below(4) == 0);
  }
}

static void check_random(size_t most_elements) {
  rvvk_copying c = {.element_size = (size_t)1 << random_below(4),
                    .rank = random_below(RVVK_MAX_RANK + 1)};
  for (size_t i = c.rank; i-- > 0;) {
    const size_t most = random_below(2) ? 4 : 70;
    c.sizes[i] = 1 + random_below(most < most_elements ? most : most_elements);
    most_elements /= c.sizes[i];
  }
  random_strides(&c, c.x_strides, true);
  random_strides(&c, c.y_strides, false);
  check_copy(c);
}

static void check_refusals(void) {
  const struct problem good = {
      .copying = {4, 2, {2, 3}, {3, 1}, {1, 2}}, .x = unmapped(), .y = unmapped()};
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.has_no_copying = true);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.copying.element_size = 3);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.copying.rank = RVVK_MAX_RANK + 1);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.copying.y_strides[1] = 0);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.copying.sizes[0] = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.copying.x_strides[0] = PTRDIFF_MIN);
  EXPECT_WITH(good, RVVK_OK, it.copying.sizes[1] = 0, it.x = NULL, it.y = NULL);
  release_buffers();
}

static rvvk_copying job_copying(void) {
  const size_t outer = job_size("outer"), rows = job_size("rows"), columns = job_size("columns");
  rvvk_copying c = {job_size("size"),
                    3,
                    {1, rows, columns},
                    {0, (ptrdiff_t)job_size("x_row"), (ptrdiff_t)job_size("x_column")},
                    {0, (ptrdiff_t)job_size("y_row"), (ptrdiff_t)job_size("y_column")}};
  // Planes with wide gaps overlap, if they would take more memory than a board has.
  const size_t farthest = ((size_t)1 << 30) / outer;
  const size_t x_bytes = extent_of(&c, c.x_strides).bytes;
  const size_t y_bytes = extent_of(&c, c.y_strides).bytes;
  c.x_strides[0] = (ptrdiff_t)((x_bytes < farthest ? x_bytes : farthest) / c.element_size);
  c.y_strides[0] = (ptrdiff_t)((y_bytes < farthest ? y_bytes : farthest) / c.element_size);
  c.sizes[0] = outer;
  return c;
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_copy(job_copying());
    return;
  }
  if (conventions_apply()) {
    check_refusals();
  }
  for (size_t size = 1; size <= 8; size *= 2) {
    check_each_mover(size);
  }
  for (ptrdiff_t bytes = (ptrdiff_t)vector_bytes() / 2; bytes <= 64 * (ptrdiff_t)vector_bytes();
       bytes *= 2) {
    const ptrdiff_t rows = bytes <= 8 * (ptrdiff_t)vector_bytes() ? 9 : 2;
    check_plane(1, rows, bytes, bytes + 1, 1, bytes + 3, 1);
    check_plane(1, rows, bytes + 1, -bytes - 2, 1, bytes + 1, 1);
  }
  check_plane(1, 1100, 9, 1, 1100, 9, 1);
  check_plane(2, 5, 300, 1, 5, 300, 1);
  for (size_t i = 0; i < 40; i++) {
    check_random(300);
  }
  for (struct rounds at = long_rounds(500); next_round(&at);) {
    check_random(5000);
  }
}

static unsigned char *timed_tensor(const rvvk_copying *c, const ptrdiff_t *strides) {
  guard_starts(true);
  unsigned char *tensor = guarded(extent_of(c, strides).bytes);
  const size_t near = strides[1] < strides[2] ? 1 : 2, far = 3 - near;
  for (size_t i = 0; i < c->sizes[0]; i++) {
    for (size_t j = 0; j < c->sizes[far]; j++) {
      const size_t start = (i * (size_t)strides[0]) + (j * (size_t)strides[far]);
      touch_pages(tensor + (start * c->element_size), c->sizes[near],
                  (size_t)strides[near] * c->element_size);
    }
  }
  return tensor;
}

static struct problem timed;

void prepare(void) {
  timed.copying = job_copying();
  timed.x = timed_tensor(&timed.copying, timed.copying.x_strides);
  timed.y = timed_tensor(&timed.copying, timed.copying.y_strides);
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
