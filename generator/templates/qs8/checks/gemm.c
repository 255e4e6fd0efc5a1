// Checks the product bit for bit, whatever the panel width, the split into parts and the scratch.

#include "qs8/checks/layer.h"

struct problem {
  size_t m, n, k;
  const int8_t *a;
  size_t a_stride;
  const void *packed;
  int8_t *y;
  size_t c_stride;
  const rvvk_work *work;
};

#include "parts.h"

static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->m, p->n, p->k, p->a, p->a_stride, p->packed, p->y, p->c_stride, p->work);
}

static void *pack(const struct layer *l) {
  void *packed = guarded_aligned(rvvk_qs8_gemm_packed_size(l->n, l->k));
  expect_status_of("packing",
                   rvvk_qs8_gemm_pack(l->n, l->k, l->weights, 1, l->k, l->scale, l->bias, l->input,
                                      l->output, packed),
                   RVVK_OK);
  return packed;
}

static void check_values(size_t m, size_t n, size_t k, enum values values) {
  guard_either_end();
  const struct layer l = random_layer(n, k, values);
  struct problem p = {m, n, k, .a_stride = k + random_below(3), .c_stride = n + random_below(3)};
  p.a = random_levels(span(m, p.a_stride, k), values, l.input.zero_point, INT8_MIN);
  const size_t c_span = span(m, p.c_stride, n);
  int8_t *expected = dirty_buffer(c_span);
  for (size_t i = 0; i < m * n; i++) {
    const int8_t *a = p.a + (i / n * p.a_stride);
    const int8_t *w = l.weights + (i % n * k);
    int64_t sum = 0;
    for (size_t step = 0; step < k; step++) {
      sum += (int64_t)(a[step] - l.input.zero_point) * w[step];
    }
    expected[(i / n * p.c_stride) + (i % n)] = (int8_t)level_of_sum(&l, i % n, sum);
  }
  struct two_runs runs = {dirty_buffer(c_span), c_span,
                          .scratch_bytes = rvvk_qs8_gemm_scratch_size(m, n, k)};
  p.packed = pack(&l);
  const int8_t *c = run_whole(p, &runs);
  for (size_t i = 0; i < c_span; i++) {
    if (c[i] != expected[i]) {
      fail("m=%zu n=%zu k=%zu: element %zu is %d, not %d", m, n, k, i, c[i], expected[i]);
    }
  }
  p.packed = layer_by_hand(&l, random_panel_width());
  expect_same_in_parts(p, &runs, 1 + random_below(5));
  release_buffers();
  count_cases(1);
}

static void check_shape(size_t m, size_t n, size_t k) { check_values(m, n, k, random_values()); }

static void check_refusals(void) {
  const struct layer l = random_layer(3, 5, SPREAD);
  struct header *packed = pack(&l);
  const struct problem good = {2, 3, 5, unmapped(), 5, packed, unmapped(), 3, NULL};
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.a = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.packed = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.c_stride = 2);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.c_stride = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.a_stride = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, it.k = 4);
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, packed->kind = WEIGHTS_I8);
  release_buffers();
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_values(job_size("m"), job_size("n"), job_size("k"), SPREAD);
    return;
  }
  check_refusals();
  const size_t rows = (size_t)job_value("axis_rows", 7);
  const size_t panel = vector_bytes();
  const size_t width = panel * (size_t)job_value("axis_vectors", 2);
  // Each size in turn is large enough for several cache blocks.
  const size_t depth = (size_t)job_value("axis_block_bytes", 24576) / panel;
  check_values(rows + 1, panel + 1, depth + 3, TIES);
  check_values(2, 3, (16 * depth) + 1, TIES);
  check_shape((2 * (size_t)job_value("axis_block_rows", 64)) + 1, 2, 2);
  check_shape(1, 600, 2);
  // Rows that fall in one set of L1 are copied.
  check_values(rows + 1, 2, 8192 - 3, TIES);
  // Too many rows, and without scratch too long ones, for IME to rearrange at once.
  check_shape(261, 2, 3);
  check_values(25, 2, 1100, SPREAD);
  for (size_t m = 0; m <= 2 * rows; m++) {
    check_shape(m, 1 + random_below(5), m % 10);
  }
  // A loop over pairs of steps may end anywhere in a pass.
  for (size_t k = 1; k <= (2 * (size_t)job_value("axis_unroll", 4)) + 4; k++) {
    check_shape(rows + 1, 3, k);
  }
  const size_t widths[] = {0, 1, (panel / 2) + 1, panel - 1, width, width + 1, (2 * width) - 1};
  for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
    check_shape(rows + 1, widths[i], 3 + i);
  }
  check_shape(rows, width, 0);
  check_values(rows + 1, width + 1, 6, EXTREME);
  for (enum values values = LOWEST_PAIRS; values <= HUGE_BIASES; values++) {
    check_values(5, panel + 3, 7, values);
    check_values(14, 2, 2, values);
    check_values(1, 67, 3, values);
  }
  if (job_effort() != QUICK && job_takes(1)) {
    check_values(2, 2, 300000, EXTREME);
  }
  for (size_t n = 1; job_effort() != QUICK && n <= width + panel; n++) {
    if (job_takes(n)) {
      check_shape(rows + (n % rows), n, 1 + random_below(40));
    }
  }
  if (job_effort() != QUICK && job_takes(0)) {
    check_values(31, width + 3, 530, SPREAD);
  }
}

static struct problem timed;

void prepare(void) {
  const size_t m = job_size("m");
  const struct layer l = workload_layer(job_size("n"), job_size("k"));
  timed = (struct problem){
      m, l.n, l.k, workload_levels(m * l.k), l.k, pack(&l), workload_levels(m * l.n), l.n, NULL};
  timed.work = workload_scratch(rvvk_qs8_gemm_scratch_size(m, l.n, l.k));
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
