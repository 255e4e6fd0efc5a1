// Checks a product with block weights against double precision, and that neither the panel width,
// the split into parts nor scratch changes a bit of it.

#include "gguf/checks/values.h"

struct problem {
  size_t m, n, k;
  float *a;
  size_t a_stride;
  void *packed;
  float *y;
  size_t c_stride;
  const rvvk_postops *post;
  const rvvk_work *work;
};

#include "parts.h"
#include "postops/refusals.h"

static kernel_function *subject;

struct trial {
  struct problem problem;
  enum values values;
  struct block *blocks;
  const float *bias, *old;
  size_t c_span;
};

static rvvk_status invoke(const struct problem *p) {
  return subject(p->m, p->n, p->k, p->a, p->a_stride, p->packed, p->y, p->c_stride, p->post,
                 p->work);
}

static struct trial new_trial(size_t m, size_t n, size_t k, enum values values) {
  guard_either_end();
  struct trial t = {.problem = {.m = m, .n = n, .k = k}, .values = values};
  struct problem *p = &t.problem;
  p->a_stride = k + random_below(3);
  p->a = guarded_elements(span(m, p->a_stride, k));
  const size_t count = k / TYPE.steps;
  for (size_t i = 0; i < m * count; i++) {
    hard_activations(values, p->a + (i / count * p->a_stride) + (i % count * TYPE.steps));
  }
  t.blocks = guarded(n * count * sizeof *t.blocks);
  for (size_t i = 0; i < n * count; i++) {
    t.blocks[i] = hard_block(values);
  }
  if (values == NOT_FINITE && m * n * k > 0) {
    p->a[random_below(k)] = random_below(2) ? -NAN : INFINITY;
    t.blocks[random_below(count)].d = random_below(2) ? 0x7e00 : 0xfc00;
  }
  t.bias = values <= LOPSIDED ? random_bias(n) : NULL;
  p->packed = guarded_aligned(size_when_packed(n, k));
  if (PACK(n, k, as_in_file(t.blocks, n * count), t.bias, p->packed) != RVVK_OK) {
    fail("packing is refused");
  }
  p->c_stride = n + random_below(3);
  t.c_span = span(m, p->c_stride, n);
  float *old = guarded_elements(t.c_span);
  fill_floats(old, t.c_span, sizeof *old, -1, 1);
  t.old = old;
  return t;
}

// For each row and block, the largest activation as the bound counts it.
static double *largest_activations(const struct problem *p) {
  const size_t count = p->k / TYPE.steps;
  double *largest = guarded(p->m * count * sizeof(double));
  for (size_t i = 0; i < p->m * count; i++) {
    const float *x = p->a + (i / count * p->a_stride) + (i % count * TYPE.steps);
    largest[i] = 0x1p-119;
    for (size_t step = 0; step < TYPE.steps; step++) {
      largest[i] = fmax(largest[i], fabs((double)x[step]));
    }
  }
  return largest;
}

// Adds each row's exact sum and its bound, for column j.
static void add_column(const struct trial *t, size_t j, const double *largest, struct output *out) {
  const struct problem *p = &t->problem;
  const size_t count = p->k / TYPE.steps;
  for (size_t block = 0; block < count; block++) {
    float weights[256] = {0};
    dequantize(&t->blocks[(j * count) + block], weights);
    double magnitudes = 0;
    for (size_t step = 0; step < TYPE.steps; step++) {
      magnitudes += fabs((double)weights[step]);
    }
    for (size_t i = 0; i < p->m; i++) {
      const float *x = p->a + (i * p->a_stride) + (block * TYPE.steps);
      for (size_t step = 0; step < TYPE.steps; step++) {
        out[i].exact += (double)x[step] * weights[step];
      }
      out[i].tolerance += 0x1p-7 * largest[(i * count) + block] * magnitudes;
    }
  }
}

static void compare(const struct trial *t, const float *c) {
  const struct problem *p = &t->problem;
  float *rest = memcpy(guarded_elements(t->c_span), c, t->c_span * sizeof *c);
  const double *largest = largest_activations(p);
  struct output *column = guarded(p->m * sizeof *column);
  double squared_errors = 0;
  double squared_sums = 0;
  for (size_t j = 0; j < p->n; j++) {
    memset(column, 0, p->m * sizeof *column);
    add_column(t, j, largest, column);
    for (size_t i = 0; i < p->m; i++) {
      const size_t at = (i * p->c_stride) + j;
      struct output out = column[i];
      squared_sums += out.exact * out.exact;
      out.exact += t->bias ? t->bias[j] : 0;
      out.tolerance += (ulp_of(out.exact) / 2) + ELEMENT_MIN;
      out.index = (i * p->n) + j;
      out.channel = j;
      out.old = t->old[at];
      out.got = c[at];
      squared_errors += (out.got - out.exact) * (out.got - out.exact);
      if (isfinite(out.exact)) {
        expect_output(p->post, out);
      } else if (!p->post && isfinite(out.got)) {
        fail("gives %g where an operand is not finite", out.got);
      }
      rest[at] = t->old[at];
    }
  }
  if (memcmp(rest, t->old, t->c_span * sizeof *c) != 0) {
    fail("m=%zu n=%zu k=%zu: wrote between the rows of C", p->m, p->n, p->k);
  }
  const double rms = sqrt(squared_errors / squared_sums);
  // A row's outputs all share its rounding errors, so a few rows are too small a sample.
  const bool is_sample = p->m > 30 && p->m * p->n >= 2000 && p->k > 0;
  if (t->values == BELL && !p->post && is_sample && !(rms < 0.008)) {
    fail("the rms error is %.2f%%", 100 * rms);
  }
}

static void check_shape(size_t m, size_t n, size_t k, enum values values, bool may_invent) {
  struct trial t = new_trial(m, n, k, values);
  t.problem.post = make_chain_for(CHANNELS_LAST, m * n, n, may_invent && values <= SPARSE);
  struct two_runs runs = {t.old, t.c_span, .scratch_bytes = SCRATCH_SIZE(m, n, k)};
  compare(&t, run_whole(t.problem, &runs));
  const size_t panel = random_panel_width();
  t.problem.packed = pack_by_hand(n, k, t.blocks, t.bias, n > 16 * panel ? 40 : panel);
  expect_same_in_parts(t.problem, &runs, 1 + random_below(5));
  release_buffers();
  count_cases(1);
}

static void check_refusals(void) {
  struct problem good = new_trial(2, 3, TYPE.steps, BELL).problem;
  good.post = make_chain(6, 3, false);
  good.y = unmapped();
  expect_bad_chains_refused(good);
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.k += 16);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.c_stride = 2);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.a = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.packed = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.a_stride = SIZE_MAX / 2);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.k = RVVK_BLOCKS_MAX_K + TYPE.steps);
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, it.k *= 2);
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, it.n = 2);
  good.packed = memcpy(guarded_aligned(64), good.packed, 64);
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, ((struct header *)it.packed)->kind++);
  release_buffers();
}

// Without scratch, these rows are too long to be narrowed whole: all, some, or even one of them.
static void check_long_rows(size_t rows) {
  const size_t shapes[][2] = {{40, 2048}, {17, 8192}, {rows + 1, 20480}, {1, 90112}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    if (job_takes(i)) {
      check_shape(shapes[i][0], 2, shapes[i][1], i % 2 ? BELL : ONE_SIGN, false);
    }
  }
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_shape(job_size("m"), job_size("n"), job_size("k"), BELL, false);
    return;
  }
  const size_t rows = (size_t)job_value("axis_rows", 4);
  const size_t lanes = (size_t)job_value("axis_lmul", 4) * vector_bytes() / sizeof(float);
  const size_t k = TYPE.steps;
  // A fused chain's own range is not the product's.
  const size_t kinds = conventions_apply() && !job_has("steps") ? KINDS_OF_VALUES : SPARSE + 1;
  if (conventions_apply()) {
    check_refusals();
  }
  for (size_t values = 0; values < kinds; values++) {
    check_shape(rows + 1, 3, values == FAR_APART ? 2 * k : k, (enum values)values, false);
  }
  for (size_t m = 0; m <= 2 * rows; m += 1 + (m > 3)) {
    check_shape(m, random_below(4), k, (enum values)random_below(2), true);
  }
  check_shape(rows, 5, 0, BELL, true);
  check_shape(rows + 1, lanes + 1, k, SPARSE, true);
  check_shape(2, 2, 768, BELL, false);
  check_shape(1, lanes + (lanes / 2), k, BELL, false);
  if (job_effort() == QUICK) {
    return;
  }
  const size_t panel = 2 * vector_bytes();
  for (size_t n = 1; n <= (2 * panel) + 1; n += 1 + (n % 8 == 1 ? 4 : 0)) {
    if (job_takes(n)) {
      const enum values values = (enum values)random_below(kinds);
      check_shape(1 + random_below(rows + 1), n, k < 64 ? 64 : k, values, n < 20);
    }
  }
  if (job_takes(0)) {
    check_shape(31, panel + 3, 768, BELL, false);
  }
  if (job_takes(1)) {
    check_shape(131, 9, 256, BELL, true);
  }
  check_long_rows(rows);
}

static struct problem timed;

void prepare(void) {
  const size_t m = job_size("m");
  const size_t n = job_size("n");
  const size_t k = job_size("k");
  timed = (struct problem){m, n, k, .a_stride = k, .c_stride = n};
  timed.a = workload_elements(m * k, -1, 1);
  timed.y = workload_elements(m * n, -1, 1);
  timed.packed = guarded_aligned(size_when_packed(n, k));
  PACK(n, k, workload_file(n, k), workload_elements(n, -1, 1), timed.packed);
  timed.post = make_chain(m * n, n, false);
  timed.work = workload_scratch(SCRATCH_SIZE(m, n, k));
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
