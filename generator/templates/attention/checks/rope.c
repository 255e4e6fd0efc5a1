// Checks the rotary embedding and its table against double precision.

#include "rows.h"
#include "shared/lengths.h"

static kernel_function *turn;

static size_t turned_by(const rvvk_rope *rope) {
  return rope->rotary_size ? rope->rotary_size : rope->head_size;
}

static void judge_head(const rvvk_rope *rope, const float *table, const float *x, const float *y) {
  const size_t pairs = turned_by(rope) / 2;
  const bool halves = rope->pairing == RVVK_ROPE_HALVES;
  for (size_t i = 0; i < 2 * pairs; i++) {
    const size_t pair = halves ? i % pairs : i / 2;
    const size_t partner = halves ? (i + pairs) % (2 * pairs) : i ^ 1;
    const double own = (double)x[i] * table[pair];
    const double other = (double)x[partner] * table[pairs + pair];
    const double exact = partner > i ? own - other : own + other;
    const double allowed = (3 * 0x1p-24 * (fabs(own) + fabs(other))) + ELEMENT_MIN;
    const double error = fabs(y[i] - exact);
    if (!(error <= allowed)) {
      fail("gives %.9g, not %.9g, at %zu of %zu in pairing %d", y[i], exact, i, 2 * pairs,
           rope->pairing);
    }
    if (error > worst_share() * allowed) {
      note_error(error / allowed, "%.2g of the bound", error / allowed);
    }
  }
  if (!same_bytes(x + (2 * pairs), y + (2 * pairs), (rope->head_size - (2 * pairs)) * sizeof *x)) {
    fail("changes what lies beyond the rotary size");
  }
}

static void check_rope(rvvk_rope rope, size_t tokens, size_t heads) {
  static const double sizes[] = {4, 1e38, 1e-38};
  const struct rows x = random_rows(tokens, heads * rope.head_size, sizes[random_below(3)]);
  const float *table = random_elements(tokens * turned_by(&rope), -1, 1);
  struct rows y = new_rows(tokens, x.n);
  const bool in_place = random_below(2);
  if (in_place) {
    y = x;
    y.x = memcpy(guarded_elements(x.size), x.x, x.size * sizeof(float));
  }
  expect_status_of("a good call",
                   turn(&rope, tokens, heads, table, in_place ? y.x : x.x, x.stride, y.x, y.stride),
                   RVVK_OK);
  check_gaps(&y);
  for (size_t token = 0; token < tokens; token++) {
    for (size_t at = 0; at < x.n; at += rope.head_size) {
      judge_head(&rope, table + (token * turned_by(&rope)), row_of(&x, token) + at,
                 row_of(&y, token) + at);
    }
  }
  count_cases(tokens * x.n);
  release_buffers();
}

// With a theta of 2^16 and 4 pairs, each frequency is a power of two and each angle exact.
static void check_table(const double *frequencies, size_t position) {
  enum { PAIRS = 4, TOKENS = 2 };
  const rvvk_rope rope = {RVVK_ROPE_HALVES, 11, 2 * (size_t)PAIRS, 0x1p16, frequencies};
  float *table = guarded_elements(TOKENS * rope.rotary_size);
  expect_status_of("a good table", rvvk_f32_rope_table(&rope, position, TOKENS, table), RVVK_OK);
  for (size_t token = 0; token < TOKENS; token++, table += rope.rotary_size) {
    for (int i = 0; i < PAIRS; i++) {
      const double frequency = frequencies ? frequencies[i] : ldexp(1, -4 * i);
      const double angle = (double)(position + token) * frequency;
      const double allowed = 0x1p-24 + (0x1p-48 * angle);
      if (!(fabs(table[i] - cos(angle)) <= allowed &&
            fabs(table[PAIRS + i] - sin(angle)) <= allowed)) {
        fail("has a wrong table for pair %d at position %zu", i, position + token);
      }
    }
  }
  release_buffers();
}

static void check_refusals(void) {
  const rvvk_rope good = {RVVK_ROPE_ADJACENT, 4, 0, 1e4, NULL};
  const rvvk_rope bad[] = {{RVVK_ROPE_ADJACENT, 3, 0, 1e4, NULL},
                           {RVVK_ROPE_HALVES, 4, 3, 1e4, NULL},
                           {RVVK_ROPE_HALVES, 4, 6, 1e4, NULL}};
  const rvvk_status invalid = RVVK_INVALID_ARGUMENT;
  const float x[8] = {0};
  const struct rows out = new_rows(2, 4);
  float *y = out.x;
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    expect_status_of("a bad rotary size", turn(&bad[i], 1, 1, x, x, 4, y, 4), invalid);
    expect_status_of("a table of a bad size", rvvk_f32_rope_table(&bad[i], 0, 1, y), invalid);
  }
  rvvk_rope changed = good;
  memset(&changed.pairing, 1, sizeof changed.pairing);
  expect_status_of("an unknown pairing", turn(&changed, 1, 1, x, x, 4, y, 4), invalid);
  expect_status_of("no heads", turn(&good, SIZE_MAX, 0, NULL, NULL, 0, NULL, 0), RVVK_OK);
  expect_status_of("no rope", turn(NULL, 1, 1, x, x, 4, y, 4), invalid);
  expect_status_of("no table", turn(&good, 1, 1, NULL, x, 4, y, 4), invalid);
  expect_status_of("no input", turn(&good, 1, 1, x, NULL, 4, y, 4), invalid);
  expect_status_of("no output", turn(&good, 1, 1, x, x, 4, NULL, 4), invalid);
  expect_status_of("outputs that overlap", turn(&good, 2, 1, x, x, 4, y, 3), invalid);
  expect_status_of("two strides in place", turn(&good, 2, 1, x, y, 0, y, 4), invalid);
  expect_status_of("huge heads", turn(&good, 1, SIZE_MAX, x, x, 4, y, 4), RVVK_TOO_LARGE);
  expect_status_of("a huge stride", turn(&good, 2, 1, x, x, SIZE_MAX, y, 4), RVVK_TOO_LARGE);
  changed = good;
  changed.theta = 0;
  expect_status_of("no theta", rvvk_f32_rope_table(&changed, 0, 1, y), invalid);
  expect_status_of("filling no table", rvvk_f32_rope_table(&good, 0, 1, NULL), invalid);
  expect_status_of("a huge position", rvvk_f32_rope_table(&good, SIZE_MAX, 2, y), RVVK_TOO_LARGE);
  if (!is_untouched(y, out.size)) {
    fail("wrote in a call that it refused");
  }
  release_buffers();
}

static void check_both_pairings(size_t pairs, size_t tokens, size_t heads) {
  const size_t rest = random_below(2) * random_below(6);
  rvvk_rope rope = {RVVK_ROPE_ADJACENT, (2 * pairs) + rest, rest ? 2 * pairs : 0, 0, NULL};
  check_rope(rope, tokens, heads);
  rope.pairing = RVVK_ROPE_HALVES;
  check_rope(rope, tokens, heads);
}

static rvvk_rope job_rope(void) {
  return (rvvk_rope){.pairing = job_size("halves") ? RVVK_ROPE_HALVES : RVVK_ROPE_ADJACENT,
                     .head_size = job_size("head_size")};
}

void check(any_function *kernel) {
  turn = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_rope(job_rope(), job_size("tokens"), job_size("heads"));
    return;
  }
  for (struct lengths at = lengths_around(vector_bytes() / sizeof(float), 8); next_length(&at);) {
    if (at.n > 0) {
      check_both_pairings(at.n, 1, 2);
    }
  }
  check_both_pairings(5, 3, 3);
  check_table(NULL, 0);
  check_table(NULL, 123456789);
  check_table((const double[]){0.3, 1e-3, 0, 2}, 1000003);
  if (conventions_apply()) {
    check_refusals();
  }
  for (struct rounds at = long_rounds(60); next_round(&at);) {
    check_both_pairings(1 + random_below(150), 1 + random_below(4), 1 + random_below(5));
  }
}

static struct {
  rvvk_rope rope;
  size_t tokens, heads;
  float *table, *x, *y;
} workload;

void prepare(void) {
  workload.rope = job_rope();
  workload.tokens = job_size("tokens");
  workload.heads = job_size("heads");
  const size_t count = workload.tokens * workload.rope.head_size;
  workload.table = workload_floats(count);
  workload.x = workload_floats(count * workload.heads);
  workload.y = workload_floats(count * workload.heads);
}

void call(any_function *kernel) {
  const size_t n = workload.heads * workload.rope.head_size;
  ((kernel_function *)kernel)(&workload.rope, workload.tokens, workload.heads, workload.table,
                              workload.x, n, workload.y, n);
}
