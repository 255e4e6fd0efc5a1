// Checks the product bit for bit, whatever the panel width, the split into parts and the scratch.

#include "matrix/checks/scratch.h"
#include "qs8/checks/layer.h"

static kernel_function *subject;

struct product {
  size_t m, n, k;
  const int8_t *a;
  size_t a_stride;
  const void *packed;
  int8_t *c;
  size_t c_stride;
};

static rvvk_status multiply(const struct product *p, const rvvk_work *work) {
  return subject(p->m, p->n, p->k, p->a, p->a_stride, p->packed, p->c, p->c_stride, work);
}

static void *pack(const struct layer *l) {
  void *packed = guarded_aligned(rvvk_qs8_gemm_packed_size(l->n, l->k));
  expect_status_of("packing",
                   rvvk_qs8_gemm_pack(l->n, l->k, l->weights, 1, l->k, l->scale, l->bias, l->input,
                                      l->output, packed),
                   RVVK_OK);
  return packed;
}

enum { UNTOUCHED = 0x5a };

static void expect_outputs(struct product p, const int8_t *expected, size_t parts, bool scratch) {
  const size_t c_span = span(p.m, p.c_stride, p.n);
  p.c = memset(guarded(c_span), UNTOUCHED, c_span);
  rvvk_work work = scratch ? work_with_scratch(rvvk_qs8_gemm_scratch_size(p.m, p.n, p.k), parts)
                           : work_without_scratch(parts);
  for (work.part = parts; work.part-- > 0;) {
    expect_status_of("a product", multiply(&p, parts > 1 || work.scratch ? &work : NULL), RVVK_OK);
  }
  for (size_t i = 0; i < c_span; i++) {
    if (p.c[i] != expected[i]) {
      fail("m=%zu n=%zu k=%zu in %zu parts: element %zu is %d, not %d", p.m, p.n, p.k, parts, i,
           p.c[i], expected[i]);
    }
  }
}

static void check_values(size_t m, size_t n, size_t k, enum values values) {
  guard_starts(random_below(4) == 0);
  const struct layer l = random_layer(n, k, values);
  struct product p = {m, n, k, .a_stride = k + random_below(3), .c_stride = n + random_below(3)};
  p.a = random_levels(span(m, p.a_stride, k), values, l.input.zero_point, INT8_MIN);
  const size_t c_span = span(m, p.c_stride, n);
  int8_t *expected = memset(guarded(c_span), UNTOUCHED, c_span);
  for (size_t i = 0; i < m * n; i++) {
    const int8_t *a = p.a + (i / n * p.a_stride);
    const int8_t *w = l.weights + (i % n * k);
    int64_t sum = 0;
    for (size_t step = 0; step < k; step++) {
      sum += (int64_t)(a[step] - l.input.zero_point) * w[step];
    }
    expected[(i / n * p.c_stride) + (i % n)] = (int8_t)level_of_sum(&l, i % n, sum);
  }
  const bool scratch_first = random_below(2);
  p.packed = pack(&l);
  expect_outputs(p, expected, 1, scratch_first);
  static const size_t panels[] = {1, 5, 16, 24, 32, 64, 128, 300};
  p.packed = layer_by_hand(&l, panels[random_below(sizeof panels / sizeof *panels)]);
  expect_outputs(p, expected, 1 + random_below(5), !scratch_first);
  release_buffers();
  count_cases(1);
}

static void check_shape(size_t m, size_t n, size_t k) { check_values(m, n, k, random_values()); }

// C is an unmapped page, so a refusal that comes late crashes.
static void check_refusals(void) {
  guard_starts(false);
  const struct layer l = random_layer(3, 5, SPREAD);
  struct header *packed = pack(&l);
  const struct product good = {2, 3, 5, guarded(10), 5, packed, guarded(0), 3};
  struct product bad[] = {good, good, good, good, good, good, good};
  bad[0].a = NULL;
  bad[1].packed = NULL;
  bad[2].c = NULL;
  bad[3].c_stride = 2;
  bad[4].c_stride = SIZE_MAX / 2;
  bad[5].a_stride = SIZE_MAX / 2;
  bad[6].k = 4;
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    const rvvk_status beyond_arguments = i < 6 ? RVVK_TOO_LARGE : RVVK_BAD_WEIGHTS;
    expect_status_of("a bad call", multiply(&bad[i], NULL),
                     i < 4 ? RVVK_INVALID_ARGUMENT : beyond_arguments);
  }
  expect_status_of("a part beyond the last", multiply(&good, &(rvvk_work){NULL, 0, 2, 2}),
                   RVVK_INVALID_ARGUMENT);
  packed->kind = WEIGHTS_I8;
  expect_status_of("another kind of weights", multiply(&good, NULL), RVVK_BAD_WEIGHTS);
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

static struct product timed;

void prepare(void) {
  const size_t m = job_size("m");
  const struct layer l = workload_layer(job_size("n"), job_size("k"));
  timed = (struct product){
      m, l.n, l.k, workload_levels(m * l.k), l.k, pack(&l), workload_levels(m * l.n), l.n};
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_status_of("the workload", multiply(&timed, NULL), RVVK_OK);
}
