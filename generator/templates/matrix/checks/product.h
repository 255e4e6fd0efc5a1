// Checks a matrix product against double precision, and that neither the panel width, the split
// into parts nor scratch changes a bit of it. A format's check defines what problem.h asks for, and
// LARGEST_K.

#include "matrix/checks/problem.h"

static inline bool is_whole(enum values values) { return values == SMALL || values == EXTREME; }

// The factor that takes a sum of at most `largest` to its end of the range.
static inline double reach(enum values values, double largest) {
  if (values == HUGE_SUMS) {
    return 0.98 * ELEMENT_MAX / largest;
  }
  return values == TINY_SUMS ? ELEMENT_MIN / 2 : 1;
}

static double draw(enum values values, bool is_byte) {
  if (is_whole(values)) {
    return values == SMALL ? (double)((int)random_below(3) - 1) : -128;
  }
  return is_byte ? (double)((int)random_below(256) - 128) : random_between(-1, 1);
}

// With bytes, or with elements times `factor`. Returns the stored values, for the reference.
static double *fill(void *buffer, size_t count, size_t size, enum values values, double factor) {
  double *exact = guarded(count * sizeof(double));
  for (size_t i = 0; i < count; i++) {
    exact[i] = draw(values, size == 1);
    if (size == 1) {
      ((int8_t *)buffer)[i] = (int8_t)exact[i];
    } else {
      exact[i] = value_of(((element *)buffer)[i] = element_of(exact[i] * factor));
    }
  }
  return exact;
}

struct trial {
  struct problem problem;
  enum values values;
  const double *a, *b;
  const element *old;
  size_t c_span;
};

static struct trial new_trial(struct shape s, enum values values) {
  guard_either_end();
  struct trial t = {.problem = {.shape = s}, .values = values};
  struct problem *p = &t.problem;
  p->a_stride = s.k + random_below(3);
  const size_t a_span = span(s.batch * s.m, p->a_stride, s.k);
  p->a = guarded(a_span * sizeof(activation));
  const double largest_sum = (double)s.k * (sizeof(weight) == 1 ? 128 : 1);
  t.a = fill(p->a, a_span, sizeof(activation), values, reach(values, largest_sum));
  p->b = guarded(s.batch * s.k * s.n * sizeof(weight));
  t.b = fill(p->b, s.batch * s.k * s.n, sizeof(weight), values, 1);
  if (values != EXTREME && random_below(4)) {
    p->bias = guarded_elements(s.batch * s.n);
    fill(p->bias, s.batch * s.n, sizeof(element), values, values == TINY_SUMS ? ELEMENT_MIN : 1);
  }
  draw_parameters(p, values);
  // The outputs of a batch lie side by side, as the heads of attention do, or one after another.
  const bool beside = random_below(2);
  p->c_stride = ((beside ? s.batch : 1) * s.n) + random_below(3);
  p->c_batch_stride = beside ? s.n : s.m * p->c_stride;
  t.c_span = span(s.batch, p->c_batch_stride, span(s.m, p->c_stride, s.n));
  element *old = guarded_elements(t.c_span);
  fill_floats(old, t.c_span, sizeof(element), -1, 1);
  t.old = old;
  return t;
}

static struct output reference(const struct trial *t, size_t item, size_t i, size_t j) {
  const struct problem *p = &t->problem;
  const struct shape s = p->shape;
  const double *a = t->a + (((item * s.m) + i) * p->a_stride);
  const double *b = t->b + (item * s.k * s.n) + j;
  const struct meaning meaning = meaning_of(p, i, j);
  double sum = 0;
  double magnitude = 0;
  for (size_t step = 0; step < s.k; step++) {
    const double term = (a[step] - meaning.zero) * b[step * s.n];
    sum += term;
    magnitude += fabs(term);
  }
  const double bias = p->bias ? value_of(p->bias[(item * s.n) + j]) : 0;
  struct output out = {.exact = (sum * meaning.scale) + bias, .channel = j};
  out.index = (((item * s.m) + i) * s.n) + j;
  magnitude = ((meaning.exact_sum ? fabs(sum) : magnitude) * meaning.scale) + fabs(bias);
  if (!is_whole(t->values) || (sizeof(element) == 2 && magnitude > 2048)) {
    out.tolerance = meaning.roundings * SUM_ROUNDING * magnitude;
    out.tolerance += error_of_storing(out.exact, SUM_ROUNDING);
  } else if (magnitude > 0x1p24) {
    out.tolerance = ulp_of(out.exact) / 2;
  }
  return out;
}

static void compare(const struct trial *t, const element *c) {
  const struct problem *p = &t->problem;
  const struct shape s = p->shape;
  element *rest = memcpy(guarded_elements(t->c_span), c, t->c_span * sizeof(element));
  for (size_t row = 0; row < s.batch * s.m; row++) {
    for (size_t j = 0; j < s.n; j++) {
      const size_t at = (row / s.m * p->c_batch_stride) + (row % s.m * p->c_stride) + j;
      struct output out = reference(t, row / s.m, row % s.m, j);
      out.old = value_of(t->old[at]);
      out.got = value_of(c[at]);
      expect_output(p->post, out);
      rest[at] = t->old[at];
    }
  }
  if (memcmp(rest, t->old, t->c_span * sizeof(element)) != 0) {
    fail("m=%zu n=%zu k=%zu: wrote between the rows of C", s.m, s.n, s.k);
  }
}

static void check_shape(struct shape s, enum values values, bool may_invent) {
  struct trial t = new_trial(s, values);
  t.problem.post = make_chain_for(CHANNELS_LAST, s.batch * s.m * s.n, s.n, may_invent);
  pack_operands(&t.problem, 0, 0);
  struct two_runs runs = {t.old, t.c_span, WEIGHTS_FUNCTION(scratch_size)(s.m, s.n, s.k),
                          .is_small = (s.m == 1 && !t.problem.post) || s.m * s.n * (s.k + 1) <= 64};
  compare(&t, run_whole(t.problem, &runs));
  const size_t panel = random_panel_width();
  const size_t parts = 1 + random_below(5);
  pack_operands(&t.problem, panel, random_below(2) ? 12 : 1 + random_below(20));
  expect_same_in_parts(t.problem, &runs, parts);
  release_buffers();
  count_cases(1);
}

static void check_conventions(struct problem good) {
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.a = NULL, it.packed_a = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.packed = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  if (good.parameters) {
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.parameters = NULL);
  }
  const size_t huge = (size_t)1 << 40;
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.shape.m = it.shape.n = it.c_stride = huge);
  EXPECT_WITH(good, RVVK_OK, it.shape = (struct shape){huge, 0, huge, 5}, it.c_stride = huge);
  EXPECT_WITH(good, RVVK_OK, it.shape = (struct shape){huge, huge, 0, 5}, it.c_stride = huge);
  if (!PACKED_A) {
    EXPECT_WITH(good, RVVK_TOO_LARGE, it.a_stride = SIZE_MAX / 2);
  }
  if (BATCHED) {
    // Each is a batch, a row stride and a batch stride, for matrices of 2 by 3.
    static const size_t overlaps[][3] = {{2, 3, 0}, {2, 3, 5},  {2, 9, 2},
                                         {2, 9, 7}, {2, 9, 11}, {3, 8, 3}};
    for (size_t i = 0; i < sizeof overlaps / sizeof *overlaps; i++) {
      good.shape.batch = overlaps[i][0];
      good.c_stride = overlaps[i][1];
      EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.c_batch_stride = overlaps[i][2]);
    }
    EXPECT_WITH(good, RVVK_TOO_LARGE, it.c_batch_stride = SIZE_MAX / 2);
  }
}

static void check_refusals(void) {
  struct problem good = new_trial((struct shape){1, 2, 3, 5}, ANY).problem;
  pack_operands(&good, 0, 0);
  good.post = make_chain(6, 3, false);
  good.y = unmapped();
  expect_bad_chains_refused(good);
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.c_stride = 2);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.c_stride = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, it.shape.k++);
  if (LARGEST_K < SIZE_MAX) {
    EXPECT_WITH(good, RVVK_TOO_LARGE, it.shape.k = LARGEST_K + 1);
  }
  if (conventions_apply()) {
    check_conventions(good);
  }
  struct header *header = (struct header *)good.packed;
  const uint32_t kind = header->kind;
  const struct header bad[] = {
      {3, kind, 3, 5, 4}, {1, (kind % 3) + 1, 3, 5, 4}, {1, kind, 4, 5, 4}, {1, kind, 3, 5, 0}};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    EXPECT_WITH(good, RVVK_BAD_WEIGHTS, *header = bad[i]);
  }
  release_buffers();
}

static void check_sizes(size_t m, size_t n, size_t k) {
  const struct shape s = {BATCHED ? 1 + random_below(3) : 1, m, n, k};
  check_shape(s, random_below(3) ? ANY : SMALL, m * n < 200 || random_below(8) == 0);
}

enum { CROWDED_K = (8192 / sizeof(activation)) - 3 };

// Each size in turn is large enough for several cache blocks.
static void check_blocks(size_t rows, size_t panel) {
  const size_t depth = (size_t)job_value("axis_block_bytes", 24576) / (panel * sizeof(weight));
  check_shape((struct shape){1, rows + 1, panel + 1, depth + 3}, SMALL, false);
  check_sizes(2, 3, 16 * depth < LARGEST_K ? (16 * depth) + 1 : LARGEST_K);
  check_sizes((2 * (size_t)job_value("axis_block_rows", 64)) + 1, 2, 2);
  check_sizes(1, 600, 2);
  // Rows that fall in one set of L1 are copied.
  check_shape((struct shape){1, rows + 1, 2, CROWDED_K}, SMALL, false);
}

static struct shape given_shape(void) {
  const size_t batch = BATCHED ? (size_t)job_value("batch", 1) : 1;
  return (struct shape){batch, job_size("m"), job_size("n"), job_size("k")};
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_shape(given_shape(), ANY, false);
    return;
  }
  const size_t rows = (size_t)job_value("axis_rows", 7);
  const size_t panel = 4 * vector_bytes() / sizeof(element);
  const size_t width = panel * (size_t)job_value("axis_vectors", 2);
  check_refusals();
  check_blocks(rows, panel);
  for (size_t m = 0; m <= 2 * rows; m++) {
    check_sizes(m, 1 + random_below(5), m % 10);
  }
  const size_t widths[] = {0, 1, (panel / 2) + 1, panel - 1, width, width + 1, (2 * width) - 1};
  for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
    check_sizes(rows + 1, widths[i], 3 + i);
  }
  check_sizes(rows, width, 0);
  // A fused chain's own range is not the product's.
  for (size_t k = 1; k <= 9 && conventions_apply() && !job_has("steps"); k += 8) {
    check_shape((struct shape){1, rows + 1, 3, k}, HUGE_SUMS, false);
    check_shape((struct shape){1, rows + 1, 3, k}, TINY_SUMS, false);
  }
  if (job_effort() == QUICK) {
    return;
  }
  for (size_t n = 1; n <= width + panel; n++) {
    if (job_takes(n)) {
      check_sizes(rows + (n % rows), n, 1 + random_below(9));
    }
  }
  if (job_takes(0)) {
    check_shape((struct shape){1, 31, width + 3, 530}, ANY, true);
  }
  if (job_takes(2)) {
    // Several blocks of a copy, by rows and by columns.
    check_shape((struct shape){1, 131, 2, CROWDED_K}, SMALL, true);
    check_shape((struct shape){1, 5, 261, CROWDED_K}, SMALL, true);
  }
  if (LARGEST_K < SIZE_MAX && job_takes(1)) {
    check_shape((struct shape){1, rows + 1, 2, LARGEST_K}, EXTREME, false);
  }
}

static struct problem timed;

void prepare(void) {
  const struct shape s = given_shape();
  timed = (struct problem){.shape = s, .a_stride = s.k, .c_stride = s.n};
  timed.c_batch_stride = s.m * s.n;
  // As integers, the bytes of these are as good as any.
  timed.a = (activation *)workload_elements(s.batch * s.m * s.k, -1, 1);
  timed.b = (weight *)workload_elements(s.batch * s.k * s.n, -1, 1);
  timed.bias = workload_elements(s.batch * s.n, -1, 1);
  timed.y = workload_elements(s.batch * s.m * s.n, -1, 1);
  draw_parameters(&timed, ANY);
  pack_operands(&timed, 0, 0);
  timed.post = make_chain(s.batch * s.m * s.n, s.n, false);
  timed.work = workload_scratch(WEIGHTS_FUNCTION(scratch_size)(s.m, s.n, s.k));
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
