// Checks attention against double precision, and that a query's bits depend on nothing around it.

#include "reference.h"

#if ELEMENT_BITS == 16
#define scratch_bytes rvvk_f32_f16_attention_scratch_size
#else
#define scratch_bytes rvvk_f32_attention_scratch_size
#endif

// The tokens that the kernels weigh at once.
enum { SPAN = 4 * BLOCK };

static kernel_function *attend;

static rvvk_attention shape_of(size_t heads, size_t kv_heads, size_t head_size, size_t queries,
                               size_t tokens, bool causal) {
  return (rvvk_attention){heads, kv_heads, head_size, queries, tokens, 0, causal, NULL, 0};
}

static void run_part(const struct problem *p, const struct rows *y, const rvvk_work *work) {
  expect_status_of(
      "a good call",
      attend(&p->attention, p->q.x, p->q.stride, p->cache.start, y->x, y->stride, work), RVVK_OK);
}

static void expect_same(const struct rows *got, const struct rows *whole, const char *how) {
  for (size_t row = 0; row < got->count; row++) {
    if (!same_bytes(row_of(got, row), row_of(whole, row), got->n * sizeof(float))) {
      fail("gives other bits %s", how);
    }
  }
}

// Each head must come from one part alone. The parts differ in whether they have scratch.
static void check_parts(const struct problem *p, const struct rows *whole, size_t parts) {
  const size_t bytes = scratch_bytes(&p->attention);
  const size_t head_size = p->attention.head_size;
  char *scratch = memset(guarded_aligned(bytes), 0xff, bytes);
  const struct rows joined = new_rows(whole->count, whole->n);
  const struct rows own = new_rows(whole->count, whole->n);
  for (size_t part = 0; part < parts; part++) {
    run_part(p, &own, &(rvvk_work){scratch, part % 3 == 1 ? 0 : bytes, part, parts});
    for (size_t head = 0; head < whole->count * p->attention.heads; head++) {
      const size_t offset = head % p->attention.heads * head_size;
      float *from = row_of(&own, head / p->attention.heads) + offset;
      float *to = row_of(&joined, head / p->attention.heads) + offset;
      if (!is_untouched(from, 1)) {
        if (!is_untouched(to, 1)) {
          fail("has two of %zu parts write one head", parts);
        }
        memcpy(to, from, head_size * sizeof(float));
        memset(from, 0xff, head_size * sizeof(float));
      }
    }
  }
  if (!is_untouched(own.x, own.size)) {
    fail("has one of %zu parts write outside its heads", parts);
  }
  expect_same(&joined, whole, "in parts");
}

static void check_first_query_alone(struct problem p, const struct rows *whole) {
  p.attention.tokens -= p.attention.causal ? p.attention.queries - 1 : 0;
  p.attention.queries = 1;
  const struct rows y = new_rows(1, whole->n);
  run_part(&p, &y, NULL);
  expect_same(&y, whole, "for a query on its own");
}

static void check_problem(rvvk_attention shape, enum inputs inputs, enum mask mask, size_t parts) {
  guard_starts(random_below(2));
  const struct problem p = new_problem(shape, inputs, mask);
  const struct rows y = new_rows(shape.queries, p.q.n);
  struct seen_token *seen = guarded_aligned(shape.tokens * sizeof *seen);
  run_part(&p, &y, NULL);
  check_gaps(&y);
  for (size_t query = 0; query < shape.queries; query++) {
    for (size_t head = 0; head < shape.heads; head++) {
      judge_head(&p, query, head, row_of(&y, query) + (head * shape.head_size), seen);
    }
  }
  check_parts(&p, &y, parts);
  check_first_query_alone(p, &y);
  count_cases(y.count * y.n);
  release_buffers();
}

// A NaN in the last token reaches the last query, and changes no bit of the others.
static void check_nan_is_seen_by_its_query_alone(bool is_in_key) {
  const struct problem p = new_problem(shape_of(1, 1, 3, 4, 9, true), PLAIN, NO_MASK);
  const struct rows clean = new_rows(4, 3);
  struct rows y = new_rows(4, 3);
  run_part(&p, &clean, NULL);
  *(is_in_key ? key_of(&p.cache, 0, 8) : value_row_of(&p.cache, 0, 8)) = element_of(NAN);
  run_part(&p, &y, NULL);
  if (!isnan(*row_of(&y, 3))) {
    fail("loses a NaN that a query sees");
  }
  y.count--;
  expect_same(&y, &clean, "beside a hidden NaN");
  release_buffers();
}

// The second span has the largest score, so what the first has added must be scaled down.
static void check_late_largest_score(void) {
  const struct problem p = new_problem(shape_of(1, 1, 1, 1, SPAN + 1, false), PLAIN, NO_MASK);
  const struct rows y = new_rows(1, 1);
  *p.q.x = 1;
  for (size_t token = 0; token <= SPAN; token++) {
    *key_of(&p.cache, 0, token) = element_of(token == SPAN ? 5 : 0);
  }
  run_part(&p, &y, NULL);
  judge_head(&p, 0, 0, y.x, guarded_aligned((SPAN + 1) * sizeof(struct seen_token)));
  release_buffers();
}

// The scores overflow a float, and so does the sum of an f32 cache's values. Two tokens share the
// weight.
static void check_huge_numbers(void) {
  struct problem p = new_problem(shape_of(1, 1, 1, 1, 3, false), PLAIN, NO_MASK);
  const struct rows y = new_rows(1, 1);
  *p.q.x = 1e38F;
  for (size_t token = 0; token < 3; token++) {
    *key_of(&p.cache, 0, token) = element_of(token == 1 ? 50 : 60);
    *value_row_of(&p.cache, 0, token) = element_of(token == 1 ? 0 : ELEMENT_MAX);
  }
  p.attention.scale = 1;
  run_part(&p, &y, NULL);
  if (*y.x != (float)ELEMENT_MAX) {
    fail("gives %g for huge but finite inputs", (double)*y.x);
  }
  release_buffers();
}

static void check_refusals(void) {
  const struct problem p = new_problem(shape_of(2, 1, 3, 2, 4, false), PLAIN, NO_MASK);
  const rvvk_attention *good = &p.attention;
  const char *cache = p.cache.start;
  const float *q = p.q.x;
  const struct rows out = new_rows(2, 6);
  float *y = out.x;
  const rvvk_status invalid = RVVK_INVALID_ARGUMENT;
  const struct {
    rvvk_attention attention;
    rvvk_status status;
    const char *what;
  } cases[] = {
      {{2, 1, 3, 0, 4, 0, 0, NULL, 0}, RVVK_OK, "no queries"},
      {{0, 0, 3, SIZE_MAX, 4, 0, 0, NULL, 0}, RVVK_OK, "no heads"},
      {{2, 0, 3, 2, 4, 0, 0, NULL, 0}, invalid, "no heads in the cache"},
      {{3, 2, 3, 2, 4, 0, 0, NULL, 0}, invalid, "uneven groups"},
      {{2, 1, 3, 2, 1, 0, 1, NULL, 0}, invalid, "more causal queries than tokens"},
      {{2, 1, 3, 2, 4, NAN, 0, NULL, 0}, invalid, "a scale of NaN"},
      {{2, 2, 3, 2, 4, 0, 0, NULL, 0}, RVVK_BAD_WEIGHTS, "other heads than the cache's"},
      {{2, 1, 2, 2, 4, 0, 0, NULL, 0}, RVVK_BAD_WEIGHTS, "another head size"},
      {{2, 1, 3, 2, 5, 0, 0, NULL, 0}, RVVK_TOO_LARGE, "tokens beyond the capacity"},
      {{2, 1, 3, SIZE_MAX, 4, 0, 0, NULL, 0}, RVVK_TOO_LARGE, "huge queries"},
      {{SIZE_MAX, 1, 3, 2, 4, 0, 0, NULL, 0}, RVVK_TOO_LARGE, "huge heads"},
      {{2, 1, 3, 2, 4, 0, 0, q, SIZE_MAX}, RVVK_TOO_LARGE, "a mask's huge stride"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    expect_status_of(cases[i].what, attend(&cases[i].attention, q, 6, cache, y, 6, NULL),
                     cases[i].status);
  }
  expect_status_of("no problem", attend(NULL, q, 6, cache, y, 6, NULL), invalid);
  expect_status_of("null queries", attend(good, NULL, 6, cache, y, 6, NULL), invalid);
  expect_status_of("no cache", attend(good, q, 6, NULL, y, 6, NULL), invalid);
  expect_status_of("no output", attend(good, q, 6, cache, NULL, 6, NULL), invalid);
  expect_status_of("outputs that overlap", attend(good, q, 6, cache, y, 5, NULL), invalid);
  expect_status_of("a call in place", attend(good, y, 6, cache, y, 6, NULL), invalid);
  expect_status_of("a huge stride", attend(good, q, SIZE_MAX, cache, y, 6, NULL), RVVK_TOO_LARGE);
  expect_status_of("a cache with no header", attend(good, q, 6, cache + HEADER_BYTES, y, 6, NULL),
                   RVVK_BAD_WEIGHTS);
  expect_status_of("a part beyond the last",
                   attend(good, q, 6, cache, y, 6, &(rvvk_work){NULL, 0, 2, 2}), invalid);
  expect_status_of("a part with nothing to do",
                   attend(good, q, 6, cache, y, 6, &(rvvk_work){NULL, 0, SIZE_MAX - 1, SIZE_MAX}),
                   RVVK_OK);
  if (!is_untouched(y, out.size)) {
    fail("wrote in a call that it refused");
  }
  release_buffers();
}

static void check_random_problem(void) {
  const size_t kv_heads = 1 + random_below(3);
  const size_t heads = kv_heads * (1 + random_below(4));
  const size_t queries = 1 + random_below(random_below(2) ? 2 : 12);
  const size_t head_size = 1 + random_below(random_below(4) ? 12 : 100);
  const size_t tokens = queries + random_below(random_below(2) ? SPAN : 3 * SPAN);
  const rvvk_attention shape =
      shape_of(heads, kv_heads, head_size, queries, tokens, random_below(2));
  const enum inputs inputs = random_below(INPUTS);
  const enum mask mask = random_below(MASKS);
  check_problem(shape, inputs, mask, 1 + random_below(9));
}

static rvvk_attention job_shape(void) {
  return shape_of(job_size("heads"), job_size("kv_heads"), job_size("head_size"),
                  job_size("queries"), job_size("tokens"), job_size("causal"));
}

void check(any_function *kernel) {
  attend = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_problem(job_shape(), PLAIN, NO_MASK, 1);
    return;
  }
  for (size_t rows = 1; rows <= 9; rows++) {  // every height of tile
    check_problem(shape_of(rows, 1, rows, 1, 12 - rows, false), rows % INPUTS, rows % MASKS, 1);
  }
  const size_t widest = 8 * vector_bytes() / sizeof(float);
  check_problem(shape_of(2, 1, widest + 3, 1, 5, true), PLAIN, NO_MASK, 2);
  // A last strip in each smaller group, and the weights of as few tokens.
  for (size_t few = widest / 8; few < widest; few *= 2) {
    check_problem(shape_of(3, 1, few - 1, 1, few, false), PLAIN,
                  few == widest / 4 ? HOLES : NO_MASK, 1);
  }
  // Values that are fetched ahead, in runs shorter than a block.
  check_problem(shape_of(1, 1, 258 / sizeof(element) + 1, 1, BLOCK + 3, false), PLAIN, WINDOW, 1);
  check_problem(shape_of(6, 2, 2, 9, 11, true), PLAIN, NO_MASK, 1);
  check_problem(shape_of(6, 3, 2, 5, 7, false), PLAIN, WINDOW, 4);
  check_problem(shape_of(1, 1, 3, 4, SPAN + 2, true), LARGE_SCORES, HOLES, 3);
  check_problem(shape_of(1, 1, 2, 2, (2 * SPAN) + 37, true), RISING_SCORES, NO_MASK, 1);
  check_problem(shape_of(1, 1, 2, 5, SPAN + BLOCK + 9, false), PLAIN, WINDOW, 2);
  check_problem(shape_of(2, 1, 3, 2, 0, false), PLAIN, NO_MASK, 1);
  check_late_largest_score();
  check_nan_is_seen_by_its_query_alone(true);
  check_nan_is_seen_by_its_query_alone(false);
  if (conventions_apply()) {
    check_huge_numbers();
    check_refusals();
  }
  if (job_effort() != QUICK) {
    check_problem(shape_of(2, 1, 4, 2, 5000, true), RISING_SCORES, HOLES, 2);
    check_problem(shape_of(30, 1, 3, 3, 70, true), PLAIN, NO_MASK, 2);
    check_problem(shape_of(3, 1, 131, 10, 40, true), PLAIN, HOLES, 1);    // several batches
    check_problem(shape_of(100, 1, 64, 8, 2, false), PLAIN, NO_MASK, 3);  // queries fetched ahead
  }
  for (struct rounds at = long_rounds(20); next_round(&at);) {
    check_random_problem();
  }
}

static rvvk_attention workload;
static struct cache workload_cache;
static const float *workload_q;
static float *workload_y;
static rvvk_work workload_work;

void prepare(void) {
  workload = job_shape();
  const size_t count = workload.queries * workload.heads * workload.head_size;
  workload_q = workload_floats(count);
  workload_y = workload_floats(count);
  workload_cache = new_cache(workload.kv_heads, workload.head_size, workload.tokens);
  fill_floats(block_of(&workload_cache, 0, 0),
              (workload_cache.bytes - HEADER_BYTES) / sizeof(element), sizeof(element), -2, 2);
  const size_t bytes = scratch_bytes(&workload);
  workload_work = (rvvk_work){guarded_scratch(bytes), bytes, 0, 1};
}

void call(any_function *kernel) {
  const size_t n = workload.heads * workload.head_size;
  ((kernel_function *)kernel)(&workload, workload_q, n, workload_cache.start, workload_y, n,
                              &workload_work);
}
